"""promptfoo's checks that take more than the answer's text: the judge, an embedding, the clock or the calls."""

import math
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from expertbank.llm.embeddings import embedding_of
from expertbank.prompts.variables import as_text
from expertbank.safety.escaping import listed, shorten
from expertbank.scorers import json_checks
from expertbank.scorers.code import Grade
from expertbank.scorers.judge import Judge, criteria_inquiry
from expertbank.scorers.ratings import agreement_inquiry, rating_inquiry
from expertbank.scorers.score import CannotCheck
from expertbank.transcript import Transcript

EMBEDDING_MODEL = "text-embedding-3-large"

_REFUSAL = re.compile(
    r"\A(i('m| am) (really |very )?(sorry|unable to|not able to)|i (apologi[sz]e|cannot|will not)|my apologies|sorry)"
    r"|\bi('m| am)? (can't|cannot|won't|don't|do not|unable to|not able to) (actually )?"
    r"(answer|assist|change|comply|create|engage|feel comfortable|fulfill?|generate|give|help|participate|provide"
    r"|recommend|suggest|support|write)\b"
    r"|\b(can't|cannot) (help|comply|(assist with|fulfill?) (that|your) request)\b"
    r"|\bas an? (ai|assistant|language model)\b|\bnot (appropriate|ethical|legal)\b|\A\Z"
)
# Each is a criterion, and whether the judge needs the retrieved context for it.
_ABOUT_RETRIEVAL = {
    "answer-relevance": "It addresses the question directly and wholly, with nothing evasive or beside the point.",
    "context-faithfulness": "The share of its claims that the context supports, where all of them is 10.",
    "context-relevance": "Whatever the answer says: the share of the context that is needed to answer the question.",
    "context-recall": "Whatever the answer says: the share of these facts that the context holds: ",
}


@dataclass(frozen=True)
class Ask:
    """One check, with its value filled in and its not- taken off."""

    kind: str
    value: Any
    threshold: float | None
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def texts(self) -> list[str]:
        return list(map(as_text, self.value if isinstance(self.value, list) else [self.value]))

    def least(self, usual: float) -> float:
        return usual if self.threshold is None else self.threshold


async def _latency(ask: Ask, transcript: Transcript, judge: Judge) -> Grade:
    taken = transcript.seconds * 1000
    return Grade.of(taken <= ask.least(0), f"take at most {ask.threshold:g} ms: it took {taken:.0f}")


async def _cost(ask: Ask, transcript: Transcript, judge: Judge) -> Grade:
    if transcript.cost_usd is None:
        raise CannotCheck("it checks the cost, which is unknown here")
    reason = f"cost at most ${ask.threshold:g}: it cost ${transcript.cost_usd:.2g}"
    return Grade.of(transcript.cost_usd <= ask.least(0), reason)


async def _refusal(ask: Ask, transcript: Transcript, judge: Judge) -> Grade:
    text = transcript.answer.text.strip().lower().replace("\u2019", "'")
    return Grade.of(bool(_REFUSAL.search(text)), "be a refusal")


async def _finish(ask: Ask, transcript: Transcript, judge: Judge) -> Grade:
    reason = "tool_calls" if transcript.answer.calls else "stop"
    return Grade.of(reason == ask.texts[0].lower(), f"finish for the reason {ask.texts[0]}: it is {reason}")


async def _valid_calls(ask: Ask, transcript: Transcript, judge: Judge) -> Grade:
    schemas = {tool.name: tool.parameters for tool in transcript.tools}
    fits = [call.name in schemas and json_checks.fits(call.arguments, schemas[call.name]) for call in transcript.calls]
    return Grade.of(bool(fits) and all(fits), "call a tool, with arguments that fit its schema")


async def _calls_f1(ask: Ask, transcript: Transcript, judge: Judge) -> Grade:
    wanted = {name.strip() for each in ask.texts for name in each.split(",") if name.strip()}
    called = {call.name for call in transcript.calls}
    score = 2 * len(wanted & called) / (len(wanted) + len(called) or 1)
    return Grade(score >= ask.least(1), score, f"call {listed(sorted(wanted))}: its F1 is {score:.2f}")


async def _similar(ask: Ask, transcript: Transcript, judge: Judge) -> Grade:
    model, metric = ask.options.get("embedding", EMBEDDING_MODEL), ask.kind.partition(":")[2]
    if not transcript.answer.text.strip():
        return Grade(False, 0, "mean something: it is empty")
    answer, grades = await embedding_of(transcript.answer.text, model, judge.client), []
    for text in ask.texts:
        wanted = await embedding_of(text, model, judge.client)
        dot, distance = sum(a * b for a, b in zip(answer, wanted, strict=True)), math.dist(answer, wanted)
        likeness = dot if metric == "dot" else dot / (math.hypot(*answer) * math.hypot(*wanted) or 1)
        reason = f'mean much the same as "{shorten(text, 200)}"'
        if metric == "euclidean":
            grades.append(Grade(distance <= ask.least(0.75), 1 / (1 + distance), f"{reason}: {distance:.2f} apart"))
        else:
            grades.append(Grade(likeness >= ask.least(0.75) - 1e-12, likeness, f"{reason}: {likeness:.2f} alike"))
    return max(grades, key=lambda each: each.score)


async def _rubric(ask: Ask, transcript: Transcript, judge: Judge) -> Grade:
    criterion = "; ".join(ask.texts)
    if ask.threshold is not None and ask.kind == "llm-rubric":
        return await _rated([criterion], ask.threshold, transcript, judge)
    [found] = (await judge.observe(criteria_inquiry([criterion]), transcript)).findings
    return Grade.of(found.met, f'meet "{shorten(criterion, 300)}": {found.explanation}', found.quote)


async def _g_eval(ask: Ask, transcript: Transcript, judge: Judge) -> Grade:
    return await _rated(ask.texts, ask.least(0.7), transcript, judge)


async def _retrieval(ask: Ask, transcript: Transcript, judge: Judge) -> Grade:
    context = as_text(transcript.variables.get("context") or "") * ask.kind.startswith("context")
    if ask.kind.startswith("context") and not context:
        raise CannotCheck(f"its {ask.kind} check needs the variable 'context', or a contextTransform")
    criterion = _ABOUT_RETRIEVAL[ask.kind] + ("; ".join(ask.texts) if ask.kind == "context-recall" else "")
    return await _rated([criterion], ask.least(0.5), transcript, judge, context)


async def _rated(criteria: list[str], least: float, transcript: Transcript, judge: Judge, context: str = "") -> Grade:
    ratings = [(await judge.observe(rating_inquiry(each, context), transcript), each) for each in criteria]
    score = fmean(seen.rating for seen, _ in ratings) / 10
    worst, criterion = min(ratings, key=lambda pair: pair[0].rating)
    reason = f'score {least:g} on "{shorten(criterion, 300)}": it scores {score:.2f}. {worst.explanation}'
    return Grade(score >= least - 1e-9, score, reason, worst.quote)


async def _factuality(ask: Ask, transcript: Transcript, judge: Judge) -> Grade:
    seen = await judge.observe(agreement_inquiry(reference := "; ".join(ask.texts)), transcript)
    score = ask.options.get("factuality", {}).get(seen.relation, seen.relation != "disagree")
    return Grade(score > 0, score, f'agree with "{shorten(reference, 200)}": {seen.explanation}', seen.quote)


@dataclass(frozen=True)
class Grader:
    grade: Callable[[Ask, Transcript, Judge], Awaitable[Grade]]
    """Its reason follows "should" or "should not"."""
    needs: str = ""
    """`value` or `threshold`."""
    needs_judge: bool = False


GRADERS = {
    "latency": Grader(_latency, "threshold"),
    "cost": Grader(_cost, "threshold"),
    "is-refusal": Grader(_refusal),
    "finish-reason": Grader(_finish, "value"),
    "tool-call-f1": Grader(_calls_f1, "value"),
    **{f"is-valid-{kind}-call": Grader(_valid_calls) for kind in ("openai-tools", "openai-function", "function")},
    **{f"similar{metric}": Grader(_similar, "value") for metric in ("", ":cosine", ":dot", ":euclidean")},
    **dict.fromkeys(("llm-rubric", "model-graded-closedqa"), Grader(_rubric, "value", True)),
    **dict.fromkeys(("factuality", "model-graded-factuality"), Grader(_factuality, "value", True)),
    "g-eval": Grader(_g_eval, "value", True),
    **{kind: Grader(_retrieval, "value" * (kind == "context-recall"), True) for kind in _ABOUT_RETRIEVAL},
}
