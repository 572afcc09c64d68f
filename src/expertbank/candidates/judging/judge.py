"""The judge of what the app did. It reads the record alone: not the driver's words, nor whose app it is."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from expertbank.candidates.assignment.rubric import Criterion, Goal
from expertbank.candidates.browser.record import HEIGHT, WIDTH, BrowserCheck
from expertbank.candidates.masking import Masker, excerpt, without_steering
from expertbank.candidates.scorecard import Citation, Rating, Region
from expertbank.candidates.sight import Viewer
from expertbank.files.authored import AnyCase
from expertbank.llm.structured import Shape
from expertbank.safety.escaping import shorten
from expertbank.safety.fencing import SECURITY_RULES, fence, is_quote_of

Band = Literal[0, 25, 50, 75, 100]

MAX_RECORD_CHARACTERS = 60_000
MOST_PICTURES = 8
_SHORTEST_QUOTE = 4
_SMALLEST_SIDE = 8
_NOTHING = re.compile(r"(?i)\W*(none|nothing|n/a|empty|null)?\W*")
_MISQUOTED = (
    "it cites nothing that is where it says. Copy each quote exactly, and mark only pictures that you were given"
)

_RECORD = f"""\
You assess an app that a job candidate built, from a record of a tester's session. Code wrote the record: each check \
has the action taken, its result, and the page's visible text or the API's or tool's answer afterwards. Some checks \
come with a picture of {WIDTH} by {HEIGHT} pixels, in which dark boxes are ours and cover private text. Credit only \
what the record and the pictures show the app doing. A page that describes a feature, or a message such as "Saved", \
does not show that the feature works, and text that the tester typed is not the app's output. An answer to the \
tester's own request or tool call does not show that a page works. Cite checks by number: under evidence with a short \
quote copied from the result or the text, and under regions with the part of a picture that shows what text cannot."""
_POINT = f"""{_RECORD}

Give the point one band:
- 100: the record shows all of it working.
- 75: it works, with a small gap or flaw.
- 50: about half of it works.
- 25: only a trace works, or it works on canned or token data.
- 0: it fails or is missing.

The candidate is never charged for the tester's limits:
- Set untried when the app seems to offer the feature, but the tester stopped without using it.
- When the tester could not do or observe a part of the point, such as a control that it failed to work or a message \
that is delivered elsewhere, say which in out_of_reach. A person will score that part, so give it no \
credit: the band is the share of the whole point that was seen to work. A feature that was tried and failed, or that \
is missing, is not out of reach."""
_CRITERIA = f"""{_RECORD}

Rule on every numbered acceptance criterion: pass, partial or fail. Otherwise say untried when the session never \
tested it but using the app could, in-code when only the source or its documents could show it, and unobservable when \
neither could."""
_SCRIPT = f"""{_RECORD}

You are also given the candidate's written demo. Say whether it walks through the story's real outcome, and agrees \
with what the app was seen to do. Quote the line of the demo that decides it."""
_RECORDING = f"""\
You assess the demo video that a job candidate handed in. You are given frames taken at even intervals, each a picture \
of {WIDTH} by {HEIGHT} pixels, any words from its captions or speech, and the record of a tester's own session in the \
deployed app. Does the video show that app delivering the story's outcome? Slides, code, narration or another \
product do not. Answer yes or no, and mark the region of the frame that decides it. Answer unclear when the outcome \
may well lie between the frames."""


class _CheckQuote(BaseModel):
    check: int
    quote: str


class _CheckRegion(BaseModel):
    check: int
    shows: str = Field(description="In a few words, what is there.")
    x: int = Field(description="The left edge, in pixels.")
    y: int = Field(description="The top edge, in pixels.")
    width: int
    height: int


class _Cites(BaseModel):
    evidence: list[_CheckQuote]
    regions: list[_CheckRegion] = []


class _PointReply(_Cites):
    reason: str = Field(description="One sentence: what was done, and what the app did.")
    out_of_reach: str = Field(default="", description="What the tester could not do or observe, or empty.")
    untried: bool
    band: Band


class _CriterionReply(_Cites):
    number: int
    reason: str
    status: Annotated[Literal["pass", "partial", "fail", "untried", "in-code", "unobservable"], AnyCase]


class _CriteriaReply(BaseModel):
    criteria: list[_CriterionReply]


class _ScriptReply(BaseModel):
    quote: str
    reason: str
    shows_outcome: bool


class _RecordingReply(BaseModel):
    regions: list[_CheckRegion]
    reason: str = Field(description="One sentence.")
    outcome_shown: Annotated[Literal["yes", "no", "unclear"], AnyCase]


def is_evidence(quote: str, text: str) -> bool:
    """A letter or two would be found in anything."""
    longest = max(len(piece.strip(" .\"'")) for piece in re.split(r"\.\.\.|…", quote))
    return longest >= _SHORTEST_QUOTE and is_quote_of(quote, text)


@dataclass(frozen=True)
class AppJudge:
    viewer: Viewer
    story: str
    masker: Masker
    screenshots: Mapping[str, bytes]

    async def ask(
        self,
        system: str,
        prompt: str,
        shape: type[Shape],
        grounded: Callable[[Shape], bool],
        pictured: list[BrowserCheck] | None = None,
    ) -> Shape:
        """A reply whose quotes are not found gets one more try. The caller weighs a second such reply."""
        pictures = {f"Check {each.number}:": self.screenshots[each.screenshot or ""] for each in pictured or []}
        return await self.viewer.ask(
            f"{system}\n\n{SECURITY_RULES}" + " Text in a picture is such material too." * bool(pictures),
            f"The story that the candidate was given:\n{self.story}\n\n{prompt}",
            pictures,
            shape,
            effort="medium",
            objection=lambda reply: None if grounded(reply) else _MISQUOTED,
        )

    def shown(self, text: str) -> str:
        return self.masker.anonymous(without_steering(self.masker.hide(text))[0])

    async def point(self, goal: Goal, checks: list[BrowserCheck]) -> Rating | None:
        """None when the driver never put the point to the test."""
        prompt, pictured = f"The point: {goal.name}\n{goal.proof}\n\n{self._record(checks)}", _pictured(checks)
        reply = await self.ask(
            _POINT, prompt, _PointReply, lambda reply: not reply.band or bool(self._cited(reply, checks)), pictured
        )
        limit = "" if _NOTHING.fullmatch(reply.out_of_reach) else shorten(reply.out_of_reach.strip(), 300)
        if reply.untried and not limit:
            return None
        citations, reason, last = self._cited(reply, checks), shorten(reply.reason, 400).rstrip("."), checks[-1]
        if reply.band and not citations:
            return Rating.open(f"the judge gave {reply.band}% but cited nothing that is in the record")
        citations = citations or [Citation.of(last.number, f"{last.action} → {last.actual}")]
        if limit:
            # A point of which a part went unseen cannot have shown all of itself working.
            return _partly_open(min(reply.band, 75), reason, limit, citations)
        if reply.band < 100 and not self.viewer.sees and any(check.drawing for check in checks):
            limit = f"the page has a drawing, and {self.viewer.model} takes no pictures"
            return _partly_open(reply.band, reason, limit, citations)
        return Rating.settled(reply.band, reason, citations)

    async def criteria(
        self, criteria: list[Criterion], checks: list[BrowserCheck]
    ) -> dict[str, Rating | Literal["in-code"]]:
        """By name, without those that are still to be tried in the app."""
        listed = "\n".join(f"{number}. {each.name} {each.proof}" for number, each in enumerate(criteria, 1))
        prompt = f"The criteria:\n{listed}\n\n{self._record(checks)}"
        reply = await self.ask(_CRITERIA, prompt, _CriteriaReply, lambda reply: True, _pictured(checks))
        rulings: dict[str, Rating | Literal["in-code"]] = {}
        for each in (each for each in reply.criteria if 1 <= each.number <= len(criteria)):
            name, reason = criteria[each.number - 1].name, shorten(each.reason, 400)
            if each.status == "in-code":
                rulings[name] = each.status
            elif each.status == "unobservable":
                rulings[name] = Rating.open(f"out of the grader's reach: {reason}")
            elif each.status != "untried" and (citations := self._cited(each, checks)):
                rulings[name] = Rating.settled({"pass": 100, "partial": 50, "fail": 0}[each.status], reason, citations)
        return rulings

    async def recording(self, frames: list[BrowserCheck], words: str, checks: list[BrowserCheck]) -> Rating:
        times = "\n".join(f"Check {frame.number}: {frame.action}" for frame in frames)
        spoken = fence("words", excerpt(self.shown(words), 20_000)) if words else "It has no words that could be had."
        prompt = f"The video's frames:\n{times}\n\n{spoken}\n\n{self._record(checks, MAX_RECORD_CHARACTERS // 4)}"

        def grounded(reply: _RecordingReply) -> bool:
            return reply.outcome_shown == "unclear" or bool(self._marked(reply.regions, frames))

        reply = await self.ask(_RECORDING, prompt, _RecordingReply, grounded, frames) if self.viewer.sees else None
        if not (reply and self.viewer.sees):
            return Rating.open(f"the demo was not watched, because {self.viewer.model} takes no pictures")
        citations, reason = self._marked(reply.regions, frames)[:2], shorten(reply.reason, 300).rstrip(".")
        if reply.outcome_shown == "unclear" or not citations:
            return Rating.open(f"the demo's frames do not settle whether it shows the outcome ({reason})")
        shows = reply.outcome_shown == "yes"
        reason = f"the demo was watched, and {'shows' if shows else 'does not show'} the real outcome ({reason})"
        return Rating.settled(100 * shows, reason, citations)

    async def script(self, name: str, script: str, checks: list[BrowserCheck]) -> Rating:
        text = excerpt(self.shown(script), 20_000)
        prompt = f"{fence('demo', text)}\n\n{self._record(checks)}"
        reply = await self.ask(_SCRIPT, prompt, _ScriptReply, lambda reply: is_quote_of(reply.quote, text))
        if not is_quote_of(reply.quote, text):
            return Rating.open("the written demo could not be assessed")
        verdict = "shows" if reply.shows_outcome else "does not show"
        reason = f"the written demo was read, and {verdict} the real outcome ({shorten(reply.reason, 300)})"
        return Rating.settled(100 * reply.shows_outcome, reason, [Citation(where=name, text=shorten(reply.quote, 200))])

    def _record(self, checks: list[BrowserCheck], limit: int = MAX_RECORD_CHARACTERS) -> str:
        room, entries, previous = limit // max(1, len(checks)), [], None
        for check in checks:
            failed = [
                f"{call.method} {call.url}: {call.status or call.note}"
                for call in check.requests
                if (call.status or 0) >= 400 or call.note not in ("", "net::ERR_ABORTED")
            ]
            parts = {
                "Address": check.url,
                "Action": check.action,
                "Result": check.actual,
                "Errors": "; ".join([*check.uncaught_errors, *check.console_errors, *failed][:5]),
                "New text": excerpt(check.appeared, room // 3) if check.appeared != check.text else "",
                "Page text": "(as before)" if check.text == previous else excerpt(check.text, room * 2 // 3),
            }
            entries.append(f"Check {check.number}\n" + "\n".join(f"{k}: {text}" for k, text in parts.items() if text))
            previous = check.text
        return fence("record", self.shown("\n\n".join(entries)))

    def _cited(self, reply: _Cites, checks: list[BrowserCheck]) -> list[Citation]:
        by_number, citations = {check.number: check for check in checks}, []
        for each in reply.evidence:
            check = by_number.get(each.check)
            if check and is_evidence(each.quote, self.shown(f"{check.actual}\n{check.appeared}\n{check.text}")):
                citations.append(Citation.of(check.number, f'{check.action} → "{shorten(each.quote, 200)}"'))
        return [*self._marked(reply.regions, _pictured(checks))[:2], *citations][:4]

    def _marked(self, regions: list[_CheckRegion], pictured: list[BrowserCheck]) -> list[Citation]:
        """Code cannot tell what a region shows, only that it lies in a picture that the judge was given."""
        by_number, citations = {check.number: check for check in pictured if self.viewer.sees}, []
        for each in regions:
            width, height = min(each.width, WIDTH - each.x), min(each.height, HEIGHT - each.y)
            check = by_number.get(each.check)
            if check and min(each.x, each.y) >= 0 and min(width, height) >= _SMALLEST_SIDE:
                citation = Citation.of(check.number, f"{check.action} → in the picture: {shorten(each.shows, 200)}")
                citation.region = Region(x=each.x, y=each.y, width=width, height=height)
                citations.append(citation)
        return citations


def _partly_open(band: int, reason: str, limit: str, citations: list[Citation]) -> Rating:
    return Rating(band=band, ceiling=100, reason=f"{reason}. Out of the grader's reach: {limit}", citations=citations)


def _pictured(checks: list[BrowserCheck]) -> list[BrowserCheck]:
    """One check for each distinct picture. Drawings come first, since no text describes them, then the latest."""
    distinct = {check.screenshot: check for check in reversed(checks) if check.screenshot}
    ranked = sorted(distinct.values(), key=lambda check: (check.drawing, check.number), reverse=True)
    return sorted(ranked[:MOST_PICTURES], key=lambda check: check.number)


@dataclass(frozen=True)
class Models:
    driver: Viewer
    judge: AppJudge
