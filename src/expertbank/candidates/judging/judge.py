"""The judge of what the app did. It reads the record alone: not the driver's words, nor whose app it is."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from expertbank.candidates.assignment.rubric import Criterion, Goal
from expertbank.candidates.browser.record import BrowserCheck
from expertbank.candidates.masking import Masker, excerpt, without_steering
from expertbank.candidates.scorecard import Citation, Rating
from expertbank.files.authored import AnyCase
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Message, Model, Request
from expertbank.llm.structured import Shape
from expertbank.safety.escaping import shorten
from expertbank.safety.fencing import SECURITY_RULES, fence, is_quote_of

Band = Literal[0, 25, 50, 75, 100]

MAX_RECORD_CHARACTERS = 60_000
_SHORTEST_QUOTE = 4
_MISQUOTED = "it quotes words that are not where it says. Copy each quote exactly"

_RECORD = """\
You assess a web app that a job candidate built, from a record of a browser session. Code wrote the record: each check \
has the action taken, its result and the page's visible text afterwards. Credit only what the record shows the app \
doing. A page that describes a feature, or a message such as "Saved", does not show that the feature works, and text \
that the tester typed is not the app's output. Cite checks by number, each with a short quote copied from its result \
or page text."""
_POINT = f"""{_RECORD}

Give the point one band:
- 100: the record shows all of it working.
- 75: it works, with a small gap or flaw.
- 50: about half of it works.
- 25: only a trace works, or it works on canned or token data.
- 0: it fails or is missing.

Set untried when the app seems to offer the feature, but the tester stopped without using it. That is the tester's \
fault and not the app's."""
_CRITERIA = f"""{_RECORD}

Rule on every numbered acceptance criterion: pass, partial, fail, or untried when the session never tested it."""
_DEMO = f"""{_RECORD}

You are also given the candidate's written demo. Say whether it walks through the story's real outcome, and agrees \
with what the app was seen to do. Quote the line of the demo that decides it."""


class _CheckQuote(BaseModel):
    check: int
    quote: str


class _PointReply(BaseModel):
    evidence: list[_CheckQuote]
    reason: str = Field(description="One sentence: what was done, and what the app did.")
    untried: bool
    band: Band


class _CriterionReply(BaseModel):
    number: int
    evidence: list[_CheckQuote]
    reason: str
    status: Annotated[Literal["pass", "partial", "fail", "untried"], AnyCase]


class _CriteriaReply(BaseModel):
    criteria: list[_CriterionReply]


class _DemoReply(BaseModel):
    quote: str
    reason: str
    shows_outcome: bool


def is_evidence(quote: str, text: str) -> bool:
    """A letter or two would be found in anything."""
    longest = max(len(piece.strip(" .\"'")) for piece in re.split(r"\.\.\.|…", quote))
    return longest >= _SHORTEST_QUOTE and is_quote_of(quote, text)


@dataclass(frozen=True)
class AppJudge:
    client: ModelClient
    model: Model
    story: str
    masker: Masker

    async def ask(self, system: str, prompt: str, shape: type[Shape], grounded: Callable[[Shape], bool]) -> Shape:
        """A reply whose quotes are not found gets one more try. The caller weighs a second such reply."""
        task = Message("user", f"The story that the candidate was given:\n{self.story}\n\n{prompt}")
        request = Request(self.model, f"{system}\n\n{SECURITY_RULES}", (task,), effort="medium")
        return await self.client.structured(
            request, shape, objection=lambda reply: None if grounded(reply) else _MISQUOTED
        )

    def shown(self, text: str) -> str:
        return self.masker.anonymous(without_steering(self.masker.hide(text))[0])

    async def point(self, goal: Goal, checks: list[BrowserCheck]) -> Rating | None:
        """None when the driver never put the point to the test."""
        prompt = f"The point: {goal.name}\n{goal.proof}\n\n{self._record(checks)}"
        reply = await self.ask(
            _POINT, prompt, _PointReply, lambda reply: not reply.band or bool(self._cited(reply.evidence, checks))
        )
        if reply.untried:
            return None
        citations = self._cited(reply.evidence, checks)
        if reply.band and not citations:
            return Rating.settled(0, f"the judge gave {reply.band}% but cited nothing that is in the record")
        last = checks[-1]
        ending = Citation.of(last.number, f"{last.action} → {last.actual}")
        return Rating.settled(reply.band, shorten(reply.reason, 400), citations or [ending])

    async def criteria(self, criteria: list[Criterion], checks: list[BrowserCheck]) -> list[Rating | None]:
        """None for a criterion that the record does not settle."""
        listed = "\n".join(f"{number}. {each.name} {each.proof}" for number, each in enumerate(criteria, 1))
        prompt = f"The criteria:\n{listed}\n\n{self._record(checks)}"
        reply = await self.ask(_CRITERIA, prompt, _CriteriaReply, lambda reply: True)
        ratings: list[Rating | None] = [None] * len(criteria)
        for each in reply.criteria:
            citations = self._cited(each.evidence, checks)
            if citations and each.status != "untried" and 1 <= each.number <= len(criteria):
                band = {"pass": 100, "partial": 50, "fail": 0}[each.status]
                ratings[each.number - 1] = Rating.settled(band, shorten(each.reason, 400), citations)
        return ratings

    async def demo(self, name: str, script: str, checks: list[BrowserCheck]) -> Rating:
        text = excerpt(self.shown(script), 20_000)
        prompt = f"{fence('demo', text)}\n\n{self._record(checks)}"
        reply = await self.ask(_DEMO, prompt, _DemoReply, lambda reply: is_quote_of(reply.quote, text))
        if not is_quote_of(reply.quote, text):
            return Rating.open("the written demo could not be assessed")
        verdict = "shows" if reply.shows_outcome else "does not show"
        reason = f"the written demo was read, and {verdict} the real outcome ({shorten(reply.reason, 300)})"
        return Rating.settled(100 * reply.shows_outcome, reason, [Citation(where=name, text=shorten(reply.quote, 200))])

    def _record(self, checks: list[BrowserCheck]) -> str:
        room, entries, previous = MAX_RECORD_CHARACTERS // max(1, len(checks)), [], None
        for check in checks:
            failed = [
                f"{call.method} {call.url}: {call.status}" for call in check.requests if (call.status or 0) >= 400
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

    def _cited(self, evidence: list[_CheckQuote], checks: list[BrowserCheck]) -> list[Citation]:
        by_number, citations = {check.number: check for check in checks}, []
        for each in evidence:
            check = by_number.get(each.check)
            if check and is_evidence(each.quote, self.shown(f"{check.actual}\n{check.appeared}\n{check.text}")):
                citations.append(Citation.of(check.number, f'{check.action} → "{shorten(each.quote, 200)}"'))
        return citations[:4]


@dataclass(frozen=True)
class Models:
    client: ModelClient
    driver: Model
    judge: AppJudge
