"""A prompt as sentences that know their lines, and which of them an edit touches. No model has a say in this."""

import bisect
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from expertbank.llm.models import Tool
from expertbank.prompts.reading import mapping
from expertbank.prompts.variables import as_text
from expertbank.review.edits import Edit
from expertbank.safety.fencing import plain
from expertbank.targets.target import Target

_SENTENCE = re.compile(r"\s*\S(?:.{0,1000}?(?:(?<!\d)[.!?](?=\s)|[。\uff01\uff1f]|$)|.{1000})\s*", re.MULTILINE)
# Renumbering a list, or changing its bullets, rewords nothing.
_LIST_MARK = re.compile(r"^(?:[-*+•]|\d{1,3}[.)]) ")


@dataclass(frozen=True)
class Sentence:
    path: str
    line: int
    written: str
    """With the space around it, so that sentences join up to the text."""

    @property
    def words(self) -> str:
        return _LIST_MARK.sub("", " ".join(self.written.split()))


def sentences_of(target: Target) -> list[Sentence]:
    """Those of its own body and tools, then those of each file that it includes."""
    above = target.text.removesuffix(target.body).count("\n") if target.text.endswith(target.body) else None

    def place(index: int, written: str) -> tuple[str, int]:
        if above is not None:
            return target.place_of(above + index)
        # The body was taken out of JSON or YAML, where its lines are other lines.
        start = written.strip()[:40]
        spellings = (start, json.dumps(start, ensure_ascii=False)[1:-1], json.dumps(start)[1:-1], start[:12])
        found = next((at for each in spellings if (at := target.text.find(each)) >= 0), 0)
        return target.place_of(target.text.count("\n", 0, found))

    found = [Sentence(*place(index, written), written) for index, written in _split(target.body)]
    for tool in target.tools():
        found += _of_tool(tool, target)
    for path, text in target.included().items():
        found += [Sentence(path, index + 1, written) for index, written in _split(text)]
    return found


def _of_tool(tool: Tool, target: Target) -> Iterator[Sentence]:
    """What a tool's definition tells the model is as much an instruction as the prompt's own words."""
    start, schema = max(target.text.find(tool.name), 0), dict(tool.parameters)
    parameters, rest = mapping(schema.pop("properties", None)), {key: schema[key] for key in schema if key != "type"}
    lines = [(said.strip()[:20], f"Tool {tool.name}: {said.strip()}") for _, said in _split(tool.description)]
    lines += [(name, f"Tool {tool.name}, parameter {name}: {as_text(each)}") for name, each in parameters.items()]
    lines += [(key, f"Tool {tool.name}, {key}: {as_text(value)}") for key, value in rest.items()]
    for words, line in lines:
        index = target.text.count("\n", 0, max(target.text.find(words, start), start))
        yield Sentence(*target.place_of(index), f"\n{line}")


def text_of(sentences: Sequence[Sentence]) -> str:
    files = itertools.groupby(sentences, key=lambda each: each.path)
    return "\n\n".join("".join(each.written for each in group).strip("\n") for _, group in files)


def find(quote: str, sentences: Sequence[Sentence]) -> range | None:
    """The sentences in which a quote stands, apart from case, spacing and emphasis marks."""
    texts, needle = [plain(each.written) for each in sentences], plain(quote).replace(" ", "")
    ends = list(itertools.accumulate(len(text.replace(" ", "")) for text in texts))
    if not needle or (start := "".join(texts).replace(" ", "").find(needle)) < 0:
        return None
    return range(bisect.bisect_right(ends, start), bisect.bisect_left(ends, start + len(needle)) + 1)


class SentenceEdit:
    def __init__(self, base: Target, head: Target) -> None:
        self.old, self.new = sentences_of(base), sentences_of(head)
        # A sentence that a template now comments out, or puts under a condition, is as good as removed.
        was, now = (" ".join(side.as_sent().split()) for side in (base, head))
        sent = {each.words for each in self.old if each.words not in now and each.words in was}
        self.new = [each for each in self.new if each.words not in sent]
        edit = Edit(*("".join(f"{each.words}\n" for each in side) for side in (self.old, self.new)))
        self.hunks = edit.hunks
        self._successors = {at: part.new for part in edit.parts for at in part.old}
        self._standing = {each.words for each in self.new}
        known = {each.words for each in self.old}
        self.added = [at for hunk in edit.hunks for at in hunk.new if self.new[at].words not in known]

    def touches(self, span: range) -> bool:
        """True for a move as well, since "Never" over a list gives it another meaning than "Always"."""
        return any(at in self._successors for at in span)

    def still_stands(self, span: range) -> bool:
        return all(self.old[at].words in self._standing for at in span)

    def insertions(self) -> list[int]:
        """Head's new sentences that take the place of none."""
        return sorted({*self.added} - {new for span in self._successors.values() for new in span})

    def successor(self, span: range) -> str:
        """What head has in the place of these sentences. If some were only removed, that is the rest of them."""
        new = [self.new[new] for at in span for new in self._successors.get(at, ())]
        return text_of(new or [self.old[at] for at in span if at not in self._successors]).strip()

    def diff(self, context: int = 2) -> str:
        """For a model to read."""
        lines = []
        for hunk in self.hunks:
            lines += [
                "@@",
                *(f"  {each.words}" for each in self.old[max(hunk.old.start - context, 0) : hunk.old.start]),
            ]
            lines += [f"- {self.old[at].words}" for at in hunk.old] + [f"+ {self.new[at].words}" for at in hunk.new]
            lines += [f"  {each.words}" for each in self.new[hunk.new.stop : hunk.new.stop + context]]
        return "\n".join(lines)


def _split(text: str) -> Iterator[tuple[int, str]]:
    """Each sentence, after the index of its line."""
    index = 0
    for match in _SENTENCE.finditer(text):
        written = match[0]
        yield index + written[: len(written) - len(written.lstrip())].count("\n"), written
        index += written.count("\n")
