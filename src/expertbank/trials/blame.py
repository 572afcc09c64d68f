"""Finding the parts of an edit behind a regression. Like a trial, it asks for samples and calls no model itself.

Apply the parts in order, and at some point the scenario starts to fail. That point is found by bisection that keeps a
probability for each place, so one misleading answer is outweighed instead of followed. The search only proposes:
a part is named once fresh pairs, with it and without it, give the evidence that the verdict needs to name a scenario.
"""

import itertools
import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from expertbank.trials.paired import EVIDENCE_TO_NAME, SUSPECT_STAKE

MOST_CAUSES = 3
"""Parts that each break the scenario on their own."""
MOST_TOGETHER = 3
"""Parts that break it only together."""

_MOST_TURNS = 100
_SURE = 0.985
_ACTS_ALONE = 0.6
_MOST_STEPS = 40
_MOST_PAIRS = 30
_MOST_BROKEN_VERSIONS = 30
_LOST_BET = 0.02

Parts = frozenset[int]
Found = TypeVar("Found")


class Try(NamedTuple):
    undone: Parts
    turn: int
    """Counts up through a search, so that no sample is used twice."""


Tries = Generator[list[Try], list[bool], Found]


@dataclass(frozen=True)
class Culprit:
    parts: Parts
    """One part, or several where the file does not load with only some of them undone."""
    accomplices: list[Parts] = field(default_factory=list)
    """It does harm only together with these."""
    undone: Sequence[bool] = ()
    kept: Sequence[bool] = ()


class Search:
    """`base_rate` and `head_rate` are how often the scenario passes, and `loads` says if a version can be run."""

    def __init__(self, parts: Parts, base_rate: float, head_rate: float, loads: Callable[[Parts], bool]) -> None:
        self._parts, self._loads = parts, loads
        # However steady the samples looked, allow for a slip.
        self._good = min(max(base_rate, 0.3), 0.93)
        self._bad = max(min(head_rate, self._good - 0.2), 0.07)
        self._turn = 0

    def culprits(self, hints: Sequence[Culprit] = ()) -> Tries[list[Culprit]]:
        """Empty if no part can be singled out. `hints` broke other scenarios, so they are tried first."""
        causes = yield from self._causes(hints)
        undone = frozenset().union(*itertools.chain(*causes))
        culprits = []
        for cause in causes:
            others = undone.difference(*cause)
            confirmed = []
            for group in cause:
                if samples := (yield from self._confirm(group, others)):
                    confirmed.append((group, samples))
            if not confirmed:  # A wrong turn of the search, so the rest are tested with it back in place.
                undone = others
            culprits += [
                Culprit(group, [other for other, _ in confirmed if other != group], *samples)
                for group, samples in confirmed
            ]
        return culprits

    def _causes(self, hints: Sequence[Culprit]) -> Tries[list[list[Parts]]]:
        """Causes that, all undone, cure the scenario. Each is the parts that it takes to break it."""
        for hint in hints:
            if not hint.accomplices and (yield from self._is_cured_by(hint.parts)):
                return [[hint.parts]]
        causes: list[list[Parts]] = []
        undone: Parts = frozenset()
        while len(causes) < MOST_CAUSES and undone != self._parts and self._turn < _MOST_TURNS:
            if not (cause := (yield from self._cause(undone))):
                break
            causes.append(cause)
            undone = undone.union(*cause)
            if (yield from self._is_cured_by(undone)):
                return causes
        return []

    def _is_cured_by(self, undone: Parts) -> Tries[bool]:
        """Whether the scenario passes as it did on base, rather than as it does on head."""
        odds = 1.0
        for _ in range(_MOST_STEPS if self._loads(undone) else 0):
            (passed,) = yield from self._draw(undone)
            odds *= self._chance(passed, self._good) / self._chance(passed, self._bad)
            if not 1 / EVIDENCE_TO_NAME < odds < EVIDENCE_TO_NAME:
                break
        return odds >= EVIDENCE_TO_NAME

    def _cause(self, undone: Parts) -> Tries[list[Parts]]:
        """The fewest parts that fail the scenario when they alone are applied to base. Empty if that is many."""
        groups: list[Parts] = []
        candidates = sorted(self._parts - undone)
        while candidates and len(groups) <= MOST_TOGETHER:
            group = yield from self._tipping_point(candidates, frozenset().union(*groups))
            if not group:
                break
            groups.append(group)
            candidates = [part for part in candidates if part < min(group)]
        return groups if len(groups) <= MOST_TOGETHER else []

    def _tipping_point(self, candidates: list[int], applied: Parts) -> Tries[Parts]:
        """The candidate at which applying them in order, after `applied`, starts to fail. Empty if it takes none."""
        # belief[k] is the chance that it takes k candidates. Trying the first c of them fails if k <= c.
        alone = _ACTS_ALONE if applied else 0.0
        belief = [alone] + [(1 - alone) / len(candidates)] * len(candidates)
        cuts = list(range(0 if applied else 1, len(candidates)))
        steps = broken = 0
        while True:
            below = [0.0, *itertools.accumulate(belief)]
            spans = itertools.pairwise([0, *(cut + 1 for cut in cuts), len(belief)])
            mass, start, stop = max((below[stop] - below[start], start, stop) for start, stop in spans)
            if mass >= _SURE or steps >= _MOST_STEPS or broken >= _MOST_BROKEN_VERSIONS:
                return frozenset() if applied and not start else frozenset(candidates[max(start - 1, 0) : stop - 1])
            _, cut = min((abs(below[cut + 1] - 0.5), cut) for cut in cuts)
            undone = self._parts - applied - set(candidates[:cut])
            if not self._loads(undone):
                cuts.remove(cut)
                broken += 1
                continue
            (passed,) = yield from self._draw(undone)
            steps += 1
            belief = [was * self._chance(passed, self._bad if k <= cut else self._good) for k, was in enumerate(belief)]
            total = sum(belief)
            belief = [each / total for each in belief]

    def _confirm(self, group: Parts, others: Parts) -> Tries[tuple[list[bool], list[bool]] | None]:
        """The samples without `group` and with it, if they show that it does harm."""
        if not (self._loads(others | group) and self._loads(others)):
            return None
        undone: list[bool] = []
        kept: list[bool] = []
        evidence, most, agreeing = 1.0, 1.0, 0
        patience = 3 / (self._good - self._bad)
        while evidence > _LOST_BET and agreeing < patience and len(kept) < _MOST_PAIRS:
            # As many pairs at once as it would take if all went well, since rounds wait on one another.
            pairs = math.ceil(math.log(EVIDENCE_TO_NAME / max(evidence, 1), 1 + SUSPECT_STAKE))
            passed = yield from self._draw(others | group, others, times=pairs)
            for without, with_it in zip(passed[:pairs], passed[pairs:], strict=True):
                undone.append(without)
                kept.append(with_it)
                evidence *= 1 + SUSPECT_STAKE * (without - with_it)
                most = max(most, evidence)
                agreeing = agreeing + 1 if without == with_it else 0
            if most >= EVIDENCE_TO_NAME:
                return undone, kept
        return None

    def _draw(self, *versions: Parts, times: int = 1) -> Tries[list[bool]]:
        turns = range(self._turn, self._turn + times)
        self._turn += times
        return (yield [Try(undone, turn) for undone in versions for turn in turns])

    @staticmethod
    def _chance(passed: bool, rate: float) -> float:
        return rate if passed else 1 - rate
