"""Comparing both sides on more than passes: on what their answers take, and on how often they give none."""

from collections import Counter
from dataclasses import replace
from typing import get_args

from expertbank.results import Verdict
from expertbank.review.growth.measures import IMPROVED, account, ruling
from expertbank.review.pairing import Pairing
from expertbank.review.plan import TargetPlan
from expertbank.review.result import Headline, Measure
from expertbank.review.run import Sampler, TrialRun, all_of
from expertbank.review.verdict import WORST_FIRST, TargetVerdict
from expertbank.safety.escaping import listed
from expertbank.settings import Settings
from expertbank.trials.depths import EFFORTS
from expertbank.trials.growth import (
    Compared,
    Found,
    Pair,
    Pairs,
    compare_amount,
    compare_stops,
    growth_trial,
    stops_trial,
)
from expertbank.trials.protocol import Draw, Side
from expertbank.trials.tries import Amount, Try, Unfinished

_BASE_UNRUN = ", and base did not run where head passed, so cost and length were not compared"
_FIRST_PAIR = 10_000  # Past every number that the trial used, since it chose its pairs by their results.


async def with_measures(
    found: TargetVerdict, plan: TargetPlan, trial: TrialRun | None, settings: Settings, sampler: Sampler
) -> TargetVerdict:
    """`found` is what the scenarios alone showed in `trial`. Measures can make it worse, and never better."""
    # The answer to a trigger query is a name, whose length and cost say nothing of the skill.
    if not trial or not plan.base or all(each.is_trigger for each in trial.scenarios):
        return found
    decision, has_failed = trial.decision, found.verdict == Verdict.FAIL
    measures = await _measure(plan, trial, settings, sampler, follow_up=not has_failed)
    cutoffs = {trial.scenarios[at].name: each for at, each in decision.cutoffs.items()}
    found = replace(found, measures=measures, cutoffs=cutoffs)
    if unseen := sorted({*settings.max_growth.limits} - {each.name for each in measures}):
        found = replace(found, reason=f"{found.reason} Not examined: max-growth for {listed(unseen)}, with no figures.")
    found = _ruled(found)
    if found.verdict != Verdict.PASS:
        return found
    missed = EFFORTS[plan.depth].could_miss + ("" if measures else _BASE_UNRUN)
    reason = f"{found.reason} {IMPROVED}" if decision.improved else found.reason
    return replace(found, reason=reason, improved=decision.improved, could_miss=f"{missed}.")


def _ruled(found: TargetVerdict) -> TargetVerdict:
    said, ruled = account(found.measures), ruling(found.measures)
    if not ruled or _standing(found.verdict, found.headline) < _standing(*ruled[:2]):
        return replace(found, reason=f"{found.reason} {said}".strip())
    verdict, headline, ground = ruled
    found = replace(found, headline=headline, reason=f"{headline}: {said} {found.reason}")
    return replace(found, verdict=verdict, ground=ground) if ground else found


def _standing(verdict: Verdict, headline: Headline | None) -> tuple[int, int]:
    """The lower leads."""
    return min(WORST_FIRST.index(verdict), 2), (*get_args(Headline), None).index(headline)


async def _measure(
    plan: TargetPlan, trial: TrialRun, settings: Settings, sampler: Sampler, follow_up: bool
) -> list[Measure]:
    """Without `follow_up` nothing more is drawn, and so nothing is confirmed."""
    screen = _screen(trial)
    found: dict[Amount | Unfinished, Compared | None] = {}
    found |= {name: compare_amount([*screen.values()], name) for name in get_args(Amount)}
    found |= {name: compare_stops([*screen.values()], name) for name in get_args(Unfinished)}
    limits = settings.max_growth.limits
    if follow_up:
        drawer = _Drawer(plan, trial, sampler)
        suspects = {name: _stopped_on_head(trial, name) for name in get_args(Unfinished)}
        found.update((await drawer.play(stops_trial(suspects))).items())
        answered = {at: pair for at, pair in screen.items() if pair.base.amounts and pair.head.amounts}
        found.update((await drawer.play(growth_trial(answered, limits))).items())
    return [
        Measure.model_validate(vars(seen) | {"name": name, "limit": dict[str, float](limits.items()).get(name)})
        for name, seen in found.items()
        if seen
    ]


def _screen(trial: TrialRun) -> dict[int, Pair]:
    """Each scenario's first try on each side. Nothing if base ran only where head fell short, a slanted sample."""
    sides = [(trial.samples[at, "base"], trial.samples[at, "head"]) for at in range(len(trial.scenarios))]
    if not all(base for base, _ in sides):
        return {}
    return {at: Pair(base[0].tries[0], head[0].tries[0]) for at, (base, head) in enumerate(sides)}


def _stopped_on_head(trial: TrialRun, name: Unfinished) -> list[int]:
    return [
        at
        for at in range(len(trial.scenarios))
        if any(each.stop == name for sample in trial.samples[at, "head"] for each in sample.tries)
        if at not in trial.decision.refused
    ]


class _Drawer:
    """These pairs are not scored, so they cost no judge."""

    def __init__(self, plan: TargetPlan, trial: TrialRun, sampler: Sampler) -> None:
        self._sides, self._scenarios, self._sampler = plan.sides, trial.scenarios, sampler
        self._pairing = Pairing(plan.sides, trial.scenarios, sampler.client)
        self._drawn = Counter[int]()

    async def play(self, steps: Pairs[Found]) -> Found:
        try:
            wanted = next(steps)
            while True:
                wanted = steps.send(await all_of(self._pair(at, turn) for turn, at in enumerate(wanted)))
        except StopIteration as finished:
            found: Found = finished.value
            return found

    async def _pair(self, scenario: int, turn: int) -> Pair:
        self._drawn[scenario] += 1
        draw = Draw(scenario, "base", _FIRST_PAIR + self._drawn[scenario], "paired")
        # Whichever side is sent second may wait longer on a busy server.
        order: tuple[Side, Side] = ("head", "base") if turn % 2 else ("base", "head")
        tries = await all_of(self._try(draw._replace(side=side)) for side in order)
        return Pair(**dict(zip(order, tries, strict=True)))

    async def _try(self, draw: Draw) -> Try:
        target, scenario = self._sides[draw.side], self._scenarios[draw.scenario]
        tried = await self._sampler.try_once(target, scenario, self._pairing.number(draw))
        if tried.is_known:
            self._pairing.finished(draw)
        return tried
