"""Reviewing a prompt with a legacy expert, whose verdict is all that can be seen of its work.

One rejection may be noise. Each fresh run is a bet against "it would accept this change at least half the time", so a
change of which that is true fails within the run's error bound. Whether the expert is right cannot be told from here.
"""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from expertbank.experts.legacy.adapter import LegacyExpertAdapter, ModelCalls, Opinion
from expertbank.experts.legacy.process import NoOpinion
from expertbank.results import Verdict
from expertbank.review.plan import TargetPlan, not_covered
from expertbank.review.result import Metric
from expertbank.review.run import Sampler, all_of
from expertbank.review.verdict import TargetVerdict
from expertbank.settings import Settings

STAKE = 0.9
MOST_RUNS = 20
RUNS_AT_ONCE = 4

_SIDES = {"old": "base", "before": "base", "base": "base", "new": "head", "after": "head", "head": "head"}


async def legacy_verdict(
    plan: TargetPlan, expert: LegacyExpertAdapter, settings: Settings, sampler: Sampler
) -> TargetVerdict:
    old, new, model, bar = plan.base.text if plan.base else "", plan.head.text, plan.head.model, plan.evidence_to_fail

    async def run(number: int, head: str = new) -> Opinion:
        calls = ModelCalls(sampler.client, model, settings.max_tokens, number)
        with sampler.counting():
            return await expert.evaluate_prompts(old, head, calls, settings.legacy_timeout)

    opinions: list[Opinion] = []
    try:
        while wanted := runs_wanted([each.accepts for each in opinions], bar):
            opinions += await all_of(run(len(opinions) + number) for number in range(wanted))
            if model.is_local:
                break
    except NoOpinion as error:
        unconfirmed = "Its rejection could not be confirmed. " if opinions else ""
        return TargetVerdict(Verdict.INCONCLUSIVE, f"{unconfirmed}{expert.definition.path} {str(error).rstrip('.')}.")
    accepted = [each.accepts for each in opinions]
    verdict = verdict_of(accepted, bar)
    shown = next(each for each in opinions if each.accepts == (verdict == Verdict.PASS))
    alike = f" in {accepted.count(shown.accepts)} of {len(opinions)} runs" if len(opinions) > 1 else ""
    reason = f"{expert.name} recommends {shown.recommendation}{alike}."
    if model.is_local:
        verdict, reason = not_covered(settings), f"Advice only, since a small local judge is too often wrong. {reason}"
    elif verdict == Verdict.INCONCLUSIVE:
        reason += " That is too unsteady to fail the change or to pass it."
    notes = []
    if verdict == Verdict.FAIL and old:
        with contextlib.suppress(NoOpinion):
            if not (await run(0, head=old)).accepts:
                notes.append("It also rejected the base version against itself, so the edit may not be why.")
    rounded = round(evidence(accepted), 2)
    return TargetVerdict(verdict, reason, [], notes, rounded, metrics=_metrics(shown), legacy_report=shown.report)


def evidence(accepted: list[bool]) -> float:
    return math.prod(1 - STAKE if accepts else 1 + STAKE for accepts in accepted)


def verdict_of(accepted: list[bool], bar: float) -> Verdict:
    if evidence(accepted) >= bar:
        return Verdict.FAIL
    return Verdict.PASS if accepted.count(True) > accepted.count(False) else Verdict.INCONCLUSIVE


def runs_wanted(accepted: list[bool], bar: float) -> int:
    if not accepted:
        return 1
    if verdict_of(accepted, bar) != Verdict.INCONCLUSIVE:
        return 0
    to_fail = max(1, math.ceil(math.log(bar / evidence(accepted), 1 + STAKE)))
    to_pass, left = accepted.count(False) - accepted.count(True) + 1, MOST_RUNS - len(accepted)
    # Once a fail is out of reach, only a near tie is worth more runs.
    return min(to_fail, to_pass, left, RUNS_AT_ONCE) if to_fail <= left or to_pass <= 2 else 0


def _metrics(opinion: Opinion) -> list[Metric]:
    rows: dict[str, dict[str, str]] = {}
    for steps, value in _leaves({"improvement": opinion.improvement, "": opinion.metrics}, ()):
        side = next((_SIDES[step.lower()] for step in steps if step.lower() in _SIDES), "head")
        label = " ".join(step for step in steps if step.lower() not in _SIDES).strip() or "score"
        rows.setdefault(label, {})[side] = f"{value:.4g}" if isinstance(value, float) else str(value)
    return [Metric(label=label[0].upper() + label[1:], **sides) for label, sides in rows.items()]


def _leaves(data: Any, steps: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _leaves(value, (*steps, key))
    elif isinstance(data, str | int | float):
        yield steps, data
