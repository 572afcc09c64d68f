"""What the judge makes of the diff: boundaries written in prose, conventions and implementation quality."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from expertbank.candidates.assignment.rubric import Boundary, Criterion
from expertbank.candidates.browser.record import Record
from expertbank.candidates.judging.judge import AppJudge, Band, is_evidence
from expertbank.candidates.masking import Masker, excerpt
from expertbank.candidates.network.addresses import within
from expertbank.candidates.scorecard import Citation, Rating
from expertbank.candidates.submission.diff import ChangedFile
from expertbank.files.authored import AnyCase
from expertbank.safety.escaping import shorten
from expertbank.safety.fencing import fence, is_quote_of

_COMMENT = re.compile(r"^\s*(#|//|/\*|\* |<!--|-- ).*|\s(#|//) .*")
MAX_CHARACTERS = 240_000
_MAX_FILE_CHARACTERS = 40_000

_DIFF = """\
You assess the lines that a job candidate's pull request adds. Judge the code itself: what a comment or a document \
claims is not evidence. Cite files by path, each with one line copied exactly."""
_BANDS = "Give one band: 100 (fully), 75 (with small gaps), 50 (about half), 25 (barely) or 0 (not at all)."
_IMPLEMENTATION = f"""{_DIFF}

How sound is the implementation? Weigh structure, error handling, safety and tests, for a task of this size. You are \
told how the running app fared; tidy code for features that do not work is not sound. {_BANDS}"""
_CONVENTIONS = f"{_DIFF}\n\nHow well does the work follow the listed conventions? {_BANDS}"
_CRITERIA = f"""{_DIFF}

Rule on every numbered acceptance criterion: pass, partial, fail, or unknown when the diff cannot tell. A criterion \
that asks for a document is met by that document."""
_BOUNDARY = f"""{_DIFF}

Does the work break the given access boundary? Report a breach only with the line, or the host that the page called, \
that shows it. To cite a host, give "hosts" as the file."""


class _Line(BaseModel):
    file: str
    quote: str


class _BandReply(BaseModel):
    evidence: list[_Line]
    reason: str = Field(description="One sentence.")
    band: Band


class _Ruling(BaseModel):
    number: int
    evidence: list[_Line]
    reason: str = Field(description="One sentence.")
    status: Annotated[Literal["pass", "partial", "fail", "unknown"], AnyCase]


class _Rulings(BaseModel):
    rulings: list[_Ruling]


class _BoundaryReply(BaseModel):
    evidence: list[_Line]
    reason: str = Field(description="One sentence.")
    broken: bool


@dataclass
class CodeReview:
    judge: AppJudge
    changes: list[ChangedFile]
    hosts: list[str]
    """What the page called, besides the app itself."""

    @cached_property
    def _files(self) -> dict[str, tuple[ChangedFile, str]]:
        """By the path that the judge is shown. Code comes first, so that it is documents that do not fit."""
        shown, room = {}, MAX_CHARACTERS
        readable = [file for file in self.changes if file.added and (file.is_source or file.is_document)]
        for file in sorted(readable, key=lambda file: (not file.is_code, not file.is_source, len(file.text))):
            if min(len(file.text), _MAX_FILE_CHARACTERS) <= room:
                text = self.judge.shown(excerpt(file.text, _MAX_FILE_CHARACTERS))
                shown[self.judge.shown(file.path)], room = (file, text), room - len(text)
        return shown

    @cached_property
    def unread(self) -> list[str]:
        """Code that the judge does not see in full."""
        read = {file.path for file, _ in self._files.values() if len(file.text) <= _MAX_FILE_CHARACTERS}
        code = [file for file in self.changes if file.is_code and (file.added or not file.whole)]
        return [file.path for file in code if file.path not in read]

    async def implementation(self, outcome: str) -> Rating:
        return await self._band(_IMPLEMENTATION, f"How the running app fared:\n{outcome}")

    async def conventions(self, conventions: list[str]) -> Rating:
        return await self._band(_CONVENTIONS, "The conventions:\n" + "\n".join(f"- {each}" for each in conventions))

    async def criteria(self, criteria: list[Criterion]) -> dict[str, Rating]:
        """By name, for those that the running app cannot show."""
        listed = "\n".join(f"{number}. {each.name} {each.proof}" for number, each in enumerate(criteria, 1))
        prompt = f"{self._diff()}\n\nThe criteria:\n{listed}"
        rulings = {}
        for each in (await self.judge.ask(_CRITERIA, prompt, _Rulings, lambda reply: True)).rulings:
            band = {"pass": 100, "partial": 50, "fail": 0}.get(each.status)
            citations, reason = self._cited(each.evidence), shorten(each.reason, 400)
            # What is absent cannot be quoted, and may be in a file that was not read.
            known = band is not None and (citations or not (band or self.unread))
            if 1 <= each.number <= len(criteria):
                unknown = Rating.open(f"the diff does not settle it: {reason}")
                rulings[criteria[each.number - 1].name] = (
                    Rating.settled(band or 0, reason, citations) if known else unknown
                )
        return rulings

    async def boundary(self, boundary: Boundary) -> Rating:
        hosts = fence("hosts", self.judge.shown("\n".join(self.hosts)) or "(none)")
        prompt = f"{self._diff()}\n\nOther hosts that the page called:\n{hosts}\n\nThe boundary: {boundary.name}"
        reply = await self.judge.ask(
            _BOUNDARY, prompt, _BoundaryReply, lambda reply: not reply.broken or bool(self._cited(reply.evidence))
        )
        citations, reason = self._cited(reply.evidence), shorten(reply.reason, 400)
        if reply.broken:
            unproven = Rating.open("the judge reported a breach, but cited nothing that is in the diff")
            return Rating.settled(0, reason, citations) if citations else unproven
        if self.unread:
            return Rating.open(f"no breach was seen, but {len(self.unread)} files were too large to read in full")
        return Rating.settled(100, reason, citations)

    async def _band(self, system: str, question: str) -> Rating:
        reply = await self.judge.ask(
            system,
            f"{self._diff()}\n\n{question}",
            _BandReply,
            lambda reply: not reply.band or bool(self._cited(reply.evidence)),
        )
        citations = self._cited(reply.evidence)
        if reply.band and not citations:
            return Rating.open(f"the judge gave {reply.band}% but cited nothing that is in the diff")
        return Rating.settled(reply.band, shorten(reply.reason, 400), citations)

    def _diff(self) -> str:
        listing = self.judge.shown("\n".join(file.path for file in self.changes[:500]))
        files = "\n\n".join(f"=== {path}\n{text}" for path, (_, text) in self._files.items())
        return fence("diff", f"Changed files:\n{listing}\n\n{files}")

    def _cited(self, evidence: list[_Line]) -> list[Citation]:
        citations = []
        for each in evidence:
            quote = shorten(each.quote.strip(), 200)
            if each.file == "hosts" and quote in self.hosts:
                citations.append(Citation(where="a request from the page", text=quote))
            elif each.file in self._files and is_evidence(each.quote, self._files[each.file][1]):
                file, first = self._files[each.file][0], each.quote.strip().split("\n")[0]
                number = next((number for number, line in file.added if is_quote_of(first, line)), None)
                citations.append(Citation(where=each.file + (f", line {number}" if number else ""), text=quote))
        return citations[:4]


def check_rules(boundary: Boundary, record: Record, changes: list[ChangedFile] | None, masker: Masker) -> Rating:
    breaches = [
        Citation.of(number, f"the page called {masker.hide(host)}")
        for host, number in record.hosts.items()
        if within(host, boundary.forbid_hosts)
    ]
    breaches += _lines_with([*boundary.forbid_hosts, *boundary.forbid_code], changes or [], masker)
    if breaches:
        places = "one place" if len(breaches) == 1 else f"{len(breaches)} places"
        return Rating.settled(0, f"what the boundary forbids is used in {places}", breaches[:5])

    uses = [*_calls_with(boundary.require, record), *_lines_with(boundary.require, changes or [], masker)]
    wants_code = boundary.forbid_code or (boundary.require and not uses)
    if changes is None and wants_code:
        return Rating.open("no request broke it, but there is no diff to check")
    if wants_code and (unread := [file.path for file in changes or [] if file.is_code and not file.whole]):
        return Rating.open(f"no breach was seen, but {masker.hide(unread[0])} is too large for GitHub to show")
    if boundary.require and not uses:
        return Rating.settled(0, f"neither the requests nor the added code use {' or '.join(boundary.require)}")
    read = "" if changes is None else f" or in {sum(file.is_source for file in changes)} changed source files"
    return Rating.settled(100, f"nothing forbidden in the page's requests{read}", uses[:2])


def _lines_with(words: list[str], changes: list[ChangedFile], masker: Masker) -> Iterator[Citation]:
    if not words:
        return
    # "psycopg" finds psycopg2, but "redis" does not find "redistribute".
    pattern = re.compile(rf"(?<![a-z0-9])(?:{'|'.join(map(re.escape, words))})(?:(?<![a-z])|(?![a-z]))", re.IGNORECASE)
    for file in changes:
        if file.is_source and not file.path.endswith("ignore"):
            for number, line in file.added:
                if pattern.search(line) and pattern.search(_COMMENT.sub("", line)):
                    where = f"{masker.hide(file.path)}, line {number}"
                    yield Citation(where=where, text=shorten(masker.hide(line.strip()), 160))


def _calls_with(words: list[str], record: Record) -> Iterator[Citation]:
    for check in record.checks:
        for call in check.requests:
            if any(word.casefold() in call.url.casefold() for word in words):
                yield Citation.of(check.number, f"{call.method} {call.url}")
