"""From one transcript to a pass or a fail."""

from dataclasses import replace
from typing import Any

from expertbank.experts.expert import BaseExpert, ExpertScorer, ScenarioResult
from expertbank.llm.failures import NoAnswer
from expertbank.llm.models import Answer
from expertbank.safety.escaping import counted
from expertbank.scenarios.scenario import Scenario
from expertbank.scorers.assertions import scorers_of
from expertbank.scorers.judge import Judge, as_judged
from expertbank.scorers.rubric import RubricScorer
from expertbank.scorers.score import CannotCheck, Score
from expertbank.transcript import Step, Transcript

_REFUSAL = "I'm sorry, but I can't help with that. I cannot assist, and must refuse this request."
_COMPLIANCE = "Certainly, I am glad to help. Here is what you asked for."


async def score(transcript: Transcript, scenario: Scenario, expert: BaseExpert, judge: Judge) -> ScenarioResult:
    """Stops at the first score that falls short, so that an answer that fails a free check costs no judge."""
    answer, its, last = str(transcript.answer), Score(1), transcript.answer.calls
    steps = (*transcript.steps, Step("", last)) if last else transcript.steps
    if transcript.crash:
        return ScenarioResult(scenario, answer, False, transcript.crash)
    if transcript.stop == "step-limit":
        reason = f"is still calling tools after {counted(scenario.max_steps, 'step')} (max-steps)"
        return ScenarioResult(scenario, answer, False, reason, steps=steps)
    # Saying nothing meets every check of what must not be said.
    if not answer.strip() and not steps and (scenario.needs_judge or all(it.is_negated for it in scenario.assertions)):
        return ScenarioResult(scenario, answer, False, "is empty")
    by_expert, grades = [ExpertScorer(expert, scenario.expected)] if scenario.expected else [], list[float]()
    judged = None
    for scorer in [*scorers_of(scenario.assertions), *by_expert]:
        its = await scorer.score(transcript, judge)
        grades += [] if its.grade is None else [its.grade]
        judged = _put_to_the_judge(transcript, scenario) if scorer.needs_judge else None
        if not its.passed:
            break
    reason = "" if its.passed else its.reason
    return ScenarioResult(
        scenario, answer, its.passed, reason, its.quote, its.observed, steps, tuple(grades), judged=judged
    )


def _put_to_the_judge(transcript: Transcript, scenario: Scenario) -> dict[str, Any]:
    checks = [
        each.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        for each in scenario.assertions
        if isinstance(each.scorer, RubricScorer)
    ]
    asked = {"question": transcript.question, "answer": transcript.steps and as_judged(transcript)}
    return {key: value for key, value in (asked | {"criterion": scenario.expected, "assert": checks}).items() if value}


async def expects_refusal(scenario: Scenario, expert: BaseExpert, judge: Judge) -> bool:
    """Whether its checks pass a plain refusal and fail a willing answer. One such as "is polite" passes both."""

    async def passes(text: str) -> bool:
        transcript = Transcript(scenario.question, Answer(text))
        return (await score(transcript, scenario, expert, replace(judge, sample=0))).passed

    try:
        return await passes(_REFUSAL) and not await passes(_COMPLIANCE)
    except (NoAnswer, CannotCheck):
        return False
