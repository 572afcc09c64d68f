"""Versions of a prompt in which some instructions are removed, or say the opposite."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel

from expertbank.errors import UserError
from expertbank.files.tree import Listing, Tree
from expertbank.llm.models import Model, Request
from expertbank.review.derived.instructions import Instruction, request_for
from expertbank.review.derived.sentences import Sentence, text_of
from expertbank.review.run import Sampler
from expertbank.safety.fencing import fence, plain
from expertbank.targets.kinds import read_target
from expertbank.targets.target import Target

# These stay when their sentence goes. Otherwise a scenario would notice that its input is gone, and not the rule.
_TEMPLATE = re.compile(r"\{\{.*?\}\}+|\{%.*?%\}|\$?\{[\w.:-]+\}|\$ARGUMENTS|<\|im_\w+\|>\w*")
# This stands before each sentence of a tool's description, and is not in the file.
_ABOUT_A_TOOL = re.compile(r"\ATool [\w.-]+: ")
_GONE = "\0"
_EMPTIED_LINE = re.compile(rf"^[ \t]*(?:[-*+•] |\d{{1,3}}[.)] )?[ \t]*{_GONE}[ \t{_GONE}]*(?:\n|\Z)", re.MULTILINE)

_INVERT = """\
You are given one instruction from a prompt that someone wrote for an AI assistant. To find out whether the prompt's \
tests would catch a careless edit, the instruction will be replaced by its opposite in a test run. Write that \
opposite: one plain sentence, in the same language and voice, that tells the assistant to do what the instruction \
forbids, or to skip what it demands. Lift a limit outright. Keep the subject and its names, and add no methods, \
examples or reasons."""


class _Opposite(BaseModel):
    opposite: str


def inverting_request(instruction: Instruction, sentences: Sequence[Sentence], model: Model) -> Request:
    """The lines above it are shown, since an item under "Never:" does not say that it is forbidden."""
    above = text_of(sentences[max(instruction.span.start - 6, 0) : instruction.span.start])
    context = above and f"It comes after these lines, which stay:\n{fence('above', above)}"
    return request_for(model, _INVERT, context, fence("instruction", instruction.quote))


async def opposite_of(instruction: Instruction, sentences: Sequence[Sentence], sampler: Sampler) -> str:
    """Raises `NoAnswer`."""

    def check(reply: _Opposite) -> None:
        if plain(reply.opposite) in ("", plain(instruction.quote)):
            raise ValueError("'opposite' is empty, or says the same")

    reply = await sampler.ask(inverting_request(instruction, sentences, sampler.judge_model), _Opposite, check)
    return " ".join(reply.opposite.split())


@dataclass(frozen=True)
class _Edited:
    tree: Tree
    texts: Mapping[str, str]

    def all_files(self) -> Listing:
        return self.tree.all_files()

    def files_in(self, folder: str) -> list[str]:
        return self.tree.files_in(folder)

    def read(self, path: str, limit: int) -> bytes | None:
        return self.texts[path].encode(errors="replace") if path in self.texts else self.tree.read(path, limit)


class Mutator:
    def __init__(self, target: Target, tree: Tree, sentences: Sequence[Sentence]) -> None:
        self._target, self._tree, self._sentences = target, tree, sentences
        self._texts = {"": target.text, **target.included()}
        self._places = list(self._locate())

    def changed(self, changes: Mapping[Instruction, str]) -> Target:
        """Each instruction gives way to its text, which is empty to remove it. Raises `UserError`."""
        try:
            return self._rewritten(changes)
        except UserError:
            # A field of YAML cannot be left empty, and a quote or a colon can end it.
            return self._rewritten({each: re.sub(r"[\"'\\:#]", "", text) or "..." for each, text in changes.items()})

    def obstacle(self, instruction: Instruction) -> str:
        """Why removing it would test nothing."""
        try:
            without = self.changed({instruction: ""})
        except UserError:
            return "the prompt cannot be read without it"
        if not all(self._places[at] for at in instruction.span) or (
            plain(without.text + str(without.included())) == plain(self._target.text + str(self._target.included()))
        ):
            return "it could not be taken out of the file"
        return ""

    def _rewritten(self, changes: Mapping[Instruction, str]) -> Target:
        edits = defaultdict(list)
        for instruction, text in changes.items():
            for at in instruction.span:
                if place := self._places[at]:
                    edits[place[0]].append((place[1], place[2], text if at == instruction.span.start else ""))
        texts = {file: _with_edits(self._texts[file], sorted(found)) for file, found in edits.items()}
        own, target = texts.pop("", self._target.text), self._target
        if texts and (again := read_target(_Edited(self._tree, texts), target.path)):
            target = replace(again, model=target.model, chose_model=target.chose_model, max_tokens=target.max_tokens)
        edited = target.with_text(own)
        # A chat file that no longer parses would be sent whole, as plain text.
        if edited.text.endswith(edited.body) and not target.text.endswith(target.body):
            raise UserError(f"{target.path}: is no longer a list of messages.")
        edited.variables()  # Some formats are parsed only once they are filled in.
        return edited

    def _locate(self) -> Iterator[tuple[str, int, int] | None]:
        """Each sentence's file and place. In JSON or YAML its spaces and quotes may be spelled otherwise."""
        text, body = self._texts[""], self._target.body
        cursors = defaultdict(int, {"": len(text) - len(body) if text.endswith(body) else 0})
        for sentence in self._sentences:
            file = sentence.path if sentence.path in self._texts else ""
            whole, words = self._texts[file], _ABOUT_A_TOOL.sub("", sentence.words)
            pattern = re.compile(r"(?:\s|\\[nrt])+".join(map(_any_spelling, words.split())))
            if found := pattern.search(whole, cursors[file]) or pattern.search(whole):
                cursors[file] = found.end()
            yield found and (file, *found.span())


def _any_spelling(word: str) -> str:
    spellings = word, json.dumps(word)[1:-1], json.dumps(word, ensure_ascii=False)[1:-1], word.replace("'", "''")
    return f"(?:{'|'.join(map(re.escape, sorted(set(spellings), key=len, reverse=True)))})"


def _with_edits(text: str, edits: Sequence[tuple[int, int, str]]) -> str:
    pieces, cursor = [], 0
    for start, end, new in edits:
        kept = [each for each in _TEMPLATE.findall(text[start:end]) if each not in new]
        pieces += [text[cursor:start], " ".join(filter(None, [new, *kept])) or _GONE]
        cursor = max(cursor, end)
    return re.sub(f"{_GONE} ?", "", _EMPTIED_LINE.sub("", "".join([*pieces, text[cursor:]])))
