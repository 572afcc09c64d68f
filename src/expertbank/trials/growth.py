"""Do head's answers cost more, run longer or take more time or steps? And does head alone get refused or cut off?

Like the paired trial, each only follows up what the screen saw, and counts only pairs that are drawn together.
"""

import itertools
import math
import random
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Literal, NamedTuple, TypeVar

from expertbank.trials.paired import SUSPECT_STAKE
from expertbank.trials.protocol import EVIDENCE_TO_FAIL, MOST_HARMLESS_GAPS
from expertbank.trials.tries import Amount, Try, Unfinished

Finding = Literal["grew", "past-limit", "undecided"]

NOTABLE = 1.5
FEWEST_PAIRS, MOST_FIRST_PAIRS, MOST_LOOKS = 12, 40, 3
STOP_PAIRS, MOST_STOP_LOOKS = 8, 8

# With no limit set, less than this for each answer is not worth a call: in dollars, characters, seconds and steps.
_SMALLEST_GROWTH: dict[Amount, float] = {"cost": 0.0002, "length": 25, "latency": 1, "steps": 0.5}
# Student's t for an interval of 99%, by degrees of freedom.
_T = {1: 63.66, 2: 9.92, 3: 5.84, 4: 4.6, 5: 4.03, 7: 3.5, 10: 3.17, 15: 2.95, 20: 2.85, 30: 2.75, 60: 2.66}
_Z = 2.576


class Pair(NamedTuple):
    base: Try
    head: Try


@dataclass(frozen=True)
class Compared:
    base: float
    head: float
    pairs: int
    interval: tuple[float, float] | None = None
    """Of head over base for an amount, and of head less base for a share."""
    finding: Finding | None = None


Found = TypeVar("Found")
Pairs = Generator[list[int], list[Pair], Found]
"""Yields a scenario for each pair that it wants."""


def compare_amount(pairs: Sequence[Pair], name: Amount) -> Compared | None:
    both = [
        (base.amounts[name], head.amounts[name])
        for base, head in pairs
        if name in base.amounts and name in head.amounts
    ]
    if not both:
        return None
    base, head = map(fmean, zip(*both, strict=True))
    if len(both) < 2 or not base or not head:
        return Compared(base, head, len(both))
    # The standard error of the ratio's logarithm.
    error = stdev(new / head - old / base for old, new in both) / math.sqrt(len(both))
    factor = math.exp(min(error * _T[max(each for each in _T if each < len(both))], 20))
    return Compared(base, head, len(both), (head / base / factor, head / base * factor))


def compare_stops(pairs: Sequence[Pair], name: Unfinished) -> Compared | None:
    if not (known := [pair for pair in pairs if pair.base.is_known and pair.head.is_known]):
        return None
    base, head = (sum(each.stop == name for each in side) for side in zip(*known, strict=True))
    # Agresti and Caffo's interval, which holds up on few samples and at a share of none.
    old, new = ((count + 1) / (len(known) + 2) for count in (base, head))
    margin = _Z * math.sqrt((old * (1 - old) + new * (1 - new)) / (len(known) + 2))
    interval = max(new - old - margin, -1), min(new - old + margin, 1)
    return Compared(base / len(known), head / len(known), len(known), interval)


def growth_trial(screen: Mapping[int, Pair], limits: Mapping[Amount, float]) -> Pairs[dict[Amount, Compared]]:
    """`screen` has a pair for each scenario, whose base may be old. `limits` are on head over base."""
    found = {name: seen for name in _SMALLEST_GROWTH if (seen := compare_amount([*screen.values()], name))}
    open_ = [name for name, seen in found.items() if _is_notable(name, seen) or _is_over(seen, limits.get(name))]
    scenarios, pairs = _in_turn([*screen]), list[Pair]()
    for look in range(MOST_LOOKS):
        if not open_:
            break
        wanted = len(pairs) or min(max(len(screen), FEWEST_PAIRS), MOST_FIRST_PAIRS)
        pairs += yield [*itertools.islice(scenarios, wanted)]
        for name in open_:
            seen = compare_amount(pairs, name)
            if seen and seen.pairs >= len(pairs) / 2:
                found[name] = replace(seen, finding=_finding(name, seen, limits.get(name)))
            else:
                found[name] = replace(found[name], finding="undecided")
        # Lengths are skewed, so a few pairs can give an interval that is too narrow. A fail takes a second look.
        doubted = ("undecided",) if look else ("undecided", "past-limit")
        open_ = [name for name in open_ if found[name].finding in doubted]
    return found


def _finding(name: Amount, seen: Compared, limit: float | None) -> Finding | None:
    low, high = seen.interval or (0, math.inf)
    if limit and low > limit:
        return "past-limit"
    if limit and high > limit and _is_over(seen, limit):
        return "undecided"
    if _is_notable(name, seen):
        return "grew" if low > 1 else "undecided"
    return None


def _is_notable(name: Amount, seen: Compared) -> bool:
    return seen.head >= NOTABLE * seen.base > 0 and seen.head - seen.base >= _SMALLEST_GROWTH[name]


def _is_over(seen: Compared, limit: float | None) -> bool:
    return limit is not None and seen.head > limit * seen.base > 0


def stops_trial(suspects: Mapping[Unfinished, Sequence[int]]) -> Pairs[dict[Unfinished, Compared]]:
    """`suspects` are the scenarios in which head was seen to stop so. Gives only what needs a reader."""
    found = {}
    for name, its in suspects.items():
        scenarios, pairs, evidence = _in_turn(its), list[Pair](), 1.0
        for _ in range(MOST_STOP_LOOKS if its else 0):
            pairs += yield [*itertools.islice(scenarios, STOP_PAIRS)]
            known = [pair for pair in pairs if pair.base.is_known and pair.head.is_known]
            leads = ((head.stop == name) - (base.stop == name) for base, head in known)
            evidence = math.prod(1 + SUSPECT_STAKE * lead for lead in leads)
            seen = compare_stops(pairs, name) or Compared(0, 0, 0)
            if evidence >= EVIDENCE_TO_FAIL:
                found[name] = replace(seen, finding="grew")
            elif len(pairs) - len(known) > MOST_HARMLESS_GAPS * len(pairs) + 1:
                found[name] = replace(seen, finding="undecided")
            if name in found or evidence <= 1:
                break
    return found


def _in_turn(scenarios: Sequence[int]) -> Iterator[int]:
    """Shuffled, since a file groups its scenarios, and alike on every run, so that a re-run finds them cached."""
    return itertools.cycle(random.Random(0).sample(scenarios, len(scenarios)))
