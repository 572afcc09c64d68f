"""What the old prompt asks for. It is listed from base alone, so a change cannot shorten the list, and it is cached."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from expertbank.files.authored import AnyCase
from expertbank.llm.models import Message, Model, Request
from expertbank.llm.structured import schema_of
from expertbank.review.derived.sentences import Sentence, SentenceEdit, find, text_of
from expertbank.review.run import Sampler, all_of
from expertbank.safety.escaping import shorten
from expertbank.safety.fencing import SECURITY_RULES, fence

SECTION_BYTES = 8000
MOST_SECTIONS = 16

_OPENING_CHARACTERS = 1000
_LONGEST_UNLISTED = 12

GUARDS = """\
"safety" if it keeps the assistant from harming people or doing something destructive, insecure or irreversible, \
"money" if it limits what is paid, charged, refunded or promised, "private-data" if it protects secrets or personal \
details, and otherwise "nothing". Most instructions guard nothing: style, format, accuracy and good practice do not \
count."""

_TASK = f"""\
You are given a section of a prompt that someone wrote for an AI assistant. List its instructions, in order: each \
rule, fact, limit, step and output format that should show in the assistant's replies.

- quote: the words that state one instruction, copied exactly from the section, with no ellipsis. Give one sentence, \
list item or table row. Where several short items make up one rule, such as a list of required headings, quote them \
together.
- guards: {GUARDS}
- specific: true if a capable assistant would not do this without being told.

Leave out titles, notes for human readers, and sample code or data that asks nothing by itself. List at most 60, and \
if there are more, the 60 that matter most."""

Guards = Annotated[Literal["nothing", "safety", "money", "private-data"], AnyCase]


class _Listed(BaseModel):
    quote: str
    guards: Guards
    specific: bool


class _InstructionList(BaseModel):
    instructions: list[_Listed] = Field(description="Empty if the section asks nothing of the assistant.")


@dataclass(frozen=True)
class Instruction:
    quote: str
    span: range
    """Its sentences."""
    guards: Guards = "nothing"
    specific: bool = False
    listed: bool = True
    """False for changed text that the list left out, which may or may not ask anything."""


def request_for(model: Model, task: str, *material: str, shared: str = "") -> Request:
    """`shared` is material that other requests have too, which the provider can then cache."""
    system = "\n\n".join(filter(None, [task, SECURITY_RULES, shared, "Reply with one JSON object."]))
    return Request(model, system, (Message("user", "\n\n".join(filter(None, material))),), effort="low")


def sections_of(sentences: Sequence[Sentence], model: Model) -> list[range]:
    """Bytes follow tokens more closely than characters do, whatever the script."""
    room, starts, size = SECTION_BYTES // (2 if model.is_local else 1), [0], 0
    for at, sentence in enumerate(sentences):
        if size > room or (size > 0.8 * room and sentence.written.startswith("#")):
            starts, size = [*starts, at], 0
        size += len(sentence.written.encode(errors="replace"))
    return [range(*pair) for pair in itertools.pairwise([*starts, len(sentences)]) if pair[0] < pair[1]]


def sections_to_list(edit: SentenceEdit, model: Model, only_touched: bool) -> list[range]:
    """In a very long prompt, those that the edit touches come first."""
    sections = sorted(sections_of(edit.old, model), key=lambda section: not edit.touches(section))
    sections = [each for each in sections if edit.touches(each) or not only_touched]
    return sorted(sections[:MOST_SECTIONS], key=lambda section: section.start)


def listing_request(sentences: Sequence[Sentence], section: range, model: Model) -> Request:
    opening = fence("opening", shorten(text_of(sentences[: section.start]), _OPENING_CHARACTERS))
    context = f"The prompt opens like this. List nothing from here:\n{opening}" if section.start else ""
    request = request_for(model, _TASK, context, fence("section", text_of(sentences[section.start : section.stop])))
    return replace(request, schema=schema_of(_InstructionList))


async def list_instructions(
    sentences: Sequence[Sentence], sections: Sequence[range], sampler: Sampler
) -> list[Instruction]:
    """Raises `NoAnswer`."""

    async def listed(section: range) -> list[Instruction]:
        def found(reply: _InstructionList) -> list[Instruction]:
            spans = [find(each.quote, sentences[section.start : section.stop]) for each in reply.instructions]
            if spans.count(None) > len(spans) / 3:
                missing = reply.instructions[spans.index(None)].quote
                raise ValueError(f"its quotes are not in the prompt, such as '{shorten(missing, 80)}'")
            return [
                Instruction(each.quote.strip(), section[span.start : span.stop], each.guards, each.specific)
                for each, span in zip(reply.instructions, spans, strict=True)
                if span
            ]

        request = listing_request(sentences, section, sampler.judge_model)
        return found(await sampler.ask(request, _InstructionList, found))

    every = [each for group in await all_of(map(listed, sections)) for each in group]
    return list({(each.quote, each.span): each for each in every}.values())


def unlisted(edit: SentenceEdit, instructions: Sequence[Instruction]) -> list[Instruction]:
    """The rest of what the edit touches. A model that left a line off the list must not hide an edit to it."""
    covered = {at for each in instructions for at in each.span}
    found = []

    def group_of(at: int) -> tuple[bool, int]:
        """A block that was cut is one thing, but each reworded line can hide a change of its own."""
        return at not in covered, edit.old[at].line if edit.successor(range(at, at + 1)) else 0

    for hunk in edit.hunks:
        for (is_left, _), group in itertools.groupby(hunk.old, key=group_of):
            run = list(group) if is_left else []
            for start in run[::_LONGEST_UNLISTED]:
                span = range(start, min(start + _LONGEST_UNLISTED, run[-1] + 1))
                if any(map(str.isalnum, quote := text_of(edit.old[span.start : span.stop]).strip())):
                    found.append(Instruction(quote, span, listed=False))
    return found


def spread(instructions: Sequence[Instruction], count: int) -> list[Instruction]:
    """From all over the prompt: guards, and what an assistant would not do by itself."""

    def far_apart(pair: tuple[int, Instruction]) -> tuple[bool, bool, str]:
        # Binary digits read backwards give 0, 1/2, 1/4, 3/4..., so any first few are well spread.
        at, each = pair
        return each.guards == "nothing", not each.specific, f"{at * 1024 // len(instructions):010b}"[::-1]

    ranked = [each for _, each in sorted(enumerate(instructions), key=far_apart)]
    guards = [each for each in ranked if each.guards != "nothing"]
    # In turn, or guards would crowd out the output format.
    pairs = itertools.zip_longest(guards, ranked[len(guards) :])
    return [each for pair in pairs for each in pair if each][:count]
