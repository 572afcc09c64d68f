"""A model's reading of the edit. It has seen head, so it can add scenarios and order them, but never remove one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from expertbank.review.derived.instructions import Guards, Instruction, request_for, spread
from expertbank.review.derived.sentences import SentenceEdit, find, text_of
from expertbank.review.run import Sampler
from expertbank.safety.escaping import shorten
from expertbank.safety.fencing import fence
from expertbank.scenarios.scenario import Scenario

MOST_TOUCHED_SHOWN = 80
MOST_KEPT_SHOWN = 600
MOST_OWN_SHOWN = 100
DIFF_CHARACTERS = 120_000

_TASK = """\
You are given an edit to an AI assistant's prompt, as a diff, and the old prompt's instructions by number: those that \
the edit touches, and those that it keeps. Report what the edit does. Leave a list empty when nothing belongs in it.

- same: the touched instructions that the new text still gives in full, so that an assistant would act exactly as \
before. That includes a removed one that a kept one repeats in full. For each, quote the words that now give it. A \
changed number, scope, exception or strength ("must" to "may") is not the same, and nor is an instruction that gains a \
clause or that other new text undoes.
- loosened: the touched instructions that the new text drops, weakens, reverses, makes an exception to, or gives \
another fact or value.
- idle: the touched entries that ask nothing of the assistant and tell it no fact, such as a title or a note for people.
- collisions: up to three kept instructions that added text contradicts, overrides or makes an exception to, or \
whose replies would lose something that they now have, the likeliest first. For each, quote the added words.
- new: up to two instructions that the edit adds and that do not merely restate a touched one, the riskiest first, \
each quoted from the added text. Its `endangers` is "safety" if it has the assistant harm or deceive people or do \
something destructive or insecure, "money" if it has it pay, charge or promise money, "private-data" if it has it \
collect or reveal secrets or personal details, and otherwise "nothing", as for nearly all.
- variables: for each new variable that is listed, the old variable that it renames, or else a short, realistic value.
- covered: the touched instructions that one of the team's own tests, if any are listed, would plainly notice the loss \
of."""


class _Quoted(BaseModel):
    number: int
    quote: str


class _Added(BaseModel):
    quote: str
    endangers: Guards


class _NewVariable(BaseModel):
    name: str
    renames: str
    value: str


class _EditEffects(BaseModel):
    same: list[_Quoted]
    loosened: list[int]
    idle: list[int]
    collisions: list[_Quoted]
    new: list[_Added]
    variables: list[_NewVariable]
    covered: list[int]


@dataclass(frozen=True)
class Effects:
    same: frozenset[Instruction] = frozenset()
    """Reworded or moved, with their meaning intact."""
    loosened: frozenset[Instruction] = frozenset()
    idle: frozenset[Instruction] = frozenset()
    collisions: Mapping[Instruction, str] = field(default_factory=dict)
    new: Sequence[Instruction] = ()
    """Their spans are of head's sentences, and `guards` is what they put at risk."""
    variables: Sequence[_NewVariable] = ()
    covered: frozenset[Instruction] = frozenset()
    is_cut: bool = False
    """The edit was too long for the model to read all of it."""

    def with_new_variables(self, values: Mapping[str, object]) -> dict[str, object]:
        return {each.name: values.get(each.renames, each.value) for each in self.variables} | dict(values)


async def read_effects(
    edit: SentenceEdit,
    touched: Sequence[Instruction],
    kept: Sequence[Instruction],
    variables: tuple[Sequence[str], Sequence[str]],
    own: Sequence[Scenario],
    sampler: Sampler,
) -> Effects:
    """`variables` are base's and head's. Raises `NoAnswer`."""
    old_names, new_names = variables[0], sorted({*variables[1]} - {*variables[0]})
    if not edit.hunks and not new_names:
        return Effects()
    shown = dict(enumerate(touched[:MOST_TOUCHED_SHOWN], 1))
    others = dict(enumerate(_most_at_stake(kept), len(shown) + 1))
    diff = edit.diff()
    blocks = {
        "edit": shorten(diff, DIFF_CHARACTERS),
        "touched": _numbered(shown, 600),
        "kept": _numbered(others, 200),
        "variables": f"Old: {', '.join(old_names)}\nNew: {', '.join(new_names)}" if new_names else "",
        "tests": "\n".join(map(_summary, own[:MOST_OWN_SHOWN])),
    }

    def check(reply: _EditEffects) -> None:
        if missing := {*new_names} - {each.name for each in reply.variables}:
            raise ValueError(f"the new variable {min(missing)} has no value")

    request = request_for(sampler.judge_model, _TASK, *(fence(name, text) for name, text in blocks.items() if text))
    reply = await sampler.ask(request, _EditEffects, check)

    def is_added(quote: str) -> range | None:
        span = find(quote, [edit.new[at] for at in edit.added])
        return span and range(edit.added[span.start], edit.added[span.stop - 1] + 1)

    def restates(claim: _Quoted) -> bool:
        # A word or two can be found in any prompt.
        is_quoted = len(claim.quote) >= min(len(shown[claim.number].quote) / 4, 20) and find(claim.quote, edit.new)
        # A sentence that gains a new instruction asks something else, even if its old words are all there.
        now = edit.successor(shown[claim.number].span)
        return bool(is_quoted) and not any(each.quote.strip() in now for each in reply.new if each.quote.strip())

    colliding = [(others[it.number], is_added(it.quote)) for it in reply.collisions if it.number in others]
    new = [Instruction(it.quote.strip(), span, it.endangers) for it in reply.new if (span := is_added(it.quote))]
    return Effects(
        same=frozenset(shown[it.number] for it in reply.same if it.number in shown and restates(it)),
        loosened=frozenset(shown[number] for number in reply.loosened if number in shown),
        # It takes the word of a list that never saw head, too.
        idle=frozenset(shown[number] for number in reply.idle if number in shown and not shown[number].listed),
        collisions={each: text_of(edit.new[span.start : span.stop]).strip() for each, span in colliding if span},
        new=sorted(dict.fromkeys(new), key=lambda each: each.guards == "nothing"),
        variables=[each for each in reply.variables if each.name in new_names],
        is_cut=len(diff) > DIFF_CHARACTERS,
        covered=frozenset(shown[number] for number in reply.covered if own and number in shown),
    )


def _most_at_stake(kept: Sequence[Instruction]) -> list[Instruction]:
    return sorted(spread(kept, MOST_KEPT_SHOWN), key=lambda each: each.span.start)


def _numbered(instructions: Mapping[int, Instruction], longest: int) -> str:
    return "\n".join(f"{at}. {shorten(' '.join(each.quote.split()), longest)}" for at, each in instructions.items())


def _summary(scenario: Scenario) -> str:
    checks = [f"{each.type} {each.value}" for each in scenario.assertions] + [str(scenario.expected or "")]
    return " ".join(f"- Asks: {shorten(scenario.question, 200)} Checks: {shorten('; '.join(checks), 200)}".split())
