"""How likely a loss looks from the samples so far. It chooses what to pay for, and has no say in a verdict."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_HOPELESS = 0.03
# Real suites are mostly scenarios that nearly always pass or nearly never do. These are the shares of the other rates.
_RATES = {0.2: 0.08, 0.4: 0.1, 0.6: 0.12, 0.8: 0.12, 0.9: 0.08, 0.98: 0.5}
# Base's rate and head's in the losses that are looked for, with their shares. Smaller ones take too long to confirm.
_LOSSES = {(0.98, 0.03): 0.4, (0.85, 0.08): 0.15, (0.7, 0.02): 0.15, (0.98, 0.5): 0.3}
_DECLINE = 0.7
_LARGEST_LOG = 200


class Counts(NamedTuple):
    base_passed: int = 0
    base_failed: int = 0
    head_passed: int = 0
    head_failed: int = 0


def hopeless_share(suite: Sequence[Counts]) -> float:
    """In a hard suite, a scenario that fails on both sides is less of a surprise."""
    share = sum(not each.base_passed and not each.head_passed for each in suite) / (len(suite) + 2)
    return min(max(round(share, 1), 0.2), 0.7)


@functools.cache
def odds_of_loss(counts: Counts, hopeless: float) -> float:
    """How much likelier these samples are if the scenario broke or was halved than if nothing changed."""
    return _chance(counts, _LOSSES) / _chance(counts, _suite(hopeless, 1))


def odds_of_decline(suite: Sequence[Counts], hopeless: float) -> float:
    """The same for a loss that is spread over every scenario."""
    return math.exp(min(sum(_log_odds_of_decline(each, hopeless) for each in suite), _LARGEST_LOG))


@functools.cache
def _log_odds_of_decline(counts: Counts, hopeless: float) -> float:
    return math.log(_chance(counts, _suite(hopeless, _DECLINE)) / _chance(counts, _suite(hopeless, 1)))


def _suite(hopeless: float, left: float) -> dict[tuple[float, float], float]:
    shares = {_HOPELESS: hopeless} | {rate: share * (1 - hopeless) for rate, share in _RATES.items()}
    return {(rate, rate * left): share for rate, share in shares.items()}


def _chance(counts: Counts, shares: Mapping[tuple[float, float], float]) -> float:
    return sum(
        share * math.prod(map(pow, (base, 1 - base, head, 1 - head), counts)) for (base, head), share in shares.items()
    )
