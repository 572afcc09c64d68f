"""Holding scenarios back from the loop, and testing its best draft on samples that played no part in choosing it."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from expertbank.results import Verdict
from expertbank.review.blame import Reviewed
from expertbank.review.result import FixCheck, mean_rate
from expertbank.review.run import Sample, require_scored
from expertbank.review.verdict import tally
from expertbank.safety.escaping import listed
from expertbank.scenarios.scenario import Scenario
from expertbank.targets.target import Target
from expertbank.trials.paired import EVIDENCE_TO_NAME, paired_trial
from expertbank.trials.protocol import Returned, Side, Steps
from expertbank.trials.recovery import recovery_trial
from expertbank.trials.threshold import threshold_trial

MOST_SHOWN_TARGETS = 12
MOST_WATCHED = 20


@dataclass(frozen=True)
class Split:
    targets: list[Scenario]
    others: list[Scenario]
    shown: list[Scenario]
    """The targets whose answers the critic sees."""
    watched: list[Scenario]
    """Others that each draft is tried on, so that the loop learns of what it breaks."""

    def is_held_back(self, scenario: Scenario) -> bool:
        return scenario not in self.shown and scenario not in self.watched


def split(reviewed: Reviewed) -> Split:
    def is_target(scenario: Scenario) -> bool:
        seen = reviewed.seen[scenario.name]
        return seen.at_fault or (not reviewed.plan.base and seen.head.samples > 0 and not seen.head.passed)

    # By hash: the same on every run, whatever the order in the file.
    scenarios = sorted(reviewed.scenarios, key=lambda each: hashlib.sha256(each.name.encode(errors="replace")).digest())
    targets = [each for each in scenarios if is_target(each)]
    others = [each for each in scenarios if not is_target(each)]
    # A failure is held back only if another with the same cause is shown. Nobody could repair it otherwise.
    by_cause: dict[object, list[Scenario]] = defaultdict(list)
    for each in targets:
        lines = tuple(blame.start_line for blame in reviewed.blame if each.name in blame.scenarios)
        by_cause[lines or each.name].append(each)
    shown = [each for group in by_cause.values() for each in _two_thirds(group) or group]
    steady = [
        each for each in others if 0 < reviewed.seen[each.name].head.samples == reviewed.seen[each.name].head.passed
    ]
    return Split(targets, others, shown[:MOST_SHOWN_TARGETS], _two_thirds(steady)[:MOST_WATCHED])


def _two_thirds(scenarios: list[Scenario]) -> list[Scenario]:
    return scenarios[: 2 * len(scenarios) // 3]


_FIRST_SAMPLE = 3000


@dataclass
class Proof:
    reviewed: Reviewed
    split: Split
    draft: Target
    pass_rate: float
    repaired: list[Scenario] = field(default_factory=list)
    _samples: dict[str, list[Sample]] = field(default_factory=dict)

    @property
    def checks(self) -> list[FixCheck]:
        return [
            FixCheck(
                name=each.name,
                target=each in self.split.targets,
                held_back=self.split.is_held_back(each),
                head=self.reviewed.seen[each.name].head,
                fixed=tally(self._samples[each.name]),
            )
            for each in self.reviewed.scenarios
            if each.name in self._samples
        ]

    async def flaw(self) -> str | None:
        """Why the draft cannot be offered, worded to follow "It". Raises `NoAnswer`."""
        plan, targets = self.reviewed.plan, self.split.targets
        rates = [mean_rate([self.reviewed.seen[each.name].base]) if plan.base else 1.0 for each in targets]
        recovered = await self._play(recovery_trial(rates), targets)
        self.repaired = [each for each, is_gone in zip(targets, recovered, strict=True) if is_gone]
        left = [each for each in targets if each not in self.repaired]
        # A prompt with no base is held to the pass rate, which need not take every failure.
        if not self.repaired or (left and plan.base):
            return f"still fails {self._named(left)}"
        # Against head as well, since what the edit improved must survive the fix.
        for reference in plan.sides.values():
            if worse := await self._worse_than(reference):
                return worse
        if not plan.base:
            critical = [each.critical for each in self.reviewed.scenarios]
            trial = threshold_trial(critical, self.pass_rate, EVIDENCE_TO_NAME)
            if (await self._play(trial, self.reviewed.scenarios)).verdict != Verdict.PASS:
                return f"does not reach the pass rate of {self.pass_rate:.0%} with every critical scenario passed"
        return None

    async def _worse_than(self, reference: Target) -> str | None:
        if not (others := self.split.others):
            return None
        # Refusing a good fix costs less than failing a good change, so this takes less evidence than a verdict.
        decision = await self._play(
            paired_trial([each.critical for each in others], EVIDENCE_TO_NAME, self.reviewed.plan.depth),
            others,
            reference,
        )
        if decision.verdict == Verdict.FAIL:
            return f"breaks {self._named([others[at] for at in decision.at_fault])}"
        return "may make other scenarios worse" if decision.verdict == Verdict.INCONCLUSIVE else None

    async def _play(
        self, trial: Steps[Returned], scenarios: Sequence[Scenario], reference: Target | None = None
    ) -> Returned:
        versions: dict[Side, Target] = {"head": self.draft, "base": reference or self.draft}
        outcome, samples = await self.reviewed.sampler.play(
            _afresh(trial), versions, scenarios, self.reviewed.plan.expert, self.reviewed.found.cutoffs
        )
        for at, scenario in enumerate(scenarios):
            # Trials share the draft's samples, so the longest list holds them all.
            self._samples[scenario.name] = max(self._samples.get(scenario.name, []), samples[at, "head"], key=len)
        require_scored([sample for each in samples.values() for sample in each])
        return outcome

    def _named(self, scenarios: list[Scenario]) -> str:
        return listed([f"{each.name}{' (held back)' * self.split.is_held_back(each)}" for each in scenarios])


def _afresh(trial: Steps[Returned]) -> Steps[Returned]:
    """The same trial, with sample numbers that the draft has never been asked for."""
    draws = next(trial)
    while True:
        passed = yield [
            each._replace(sample=each.sample + _FIRST_SAMPLE * (each.side == "head" and each.kind == "shared"))
            for each in draws
        ]
        try:
            draws = trial.send(passed)
        except StopIteration as finished:
            outcome: Returned = finished.value
            return outcome
