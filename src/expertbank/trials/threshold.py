"""Is a new prompt good enough? It has no base, so it must reach a pass rate and pass each critical scenario."""

import math
from collections.abc import Iterable, Sequence

from expertbank.results import Verdict
from expertbank.trials.protocol import (
    CRITICAL_SAMPLES,
    MOST_HARMLESS_GAPS,
    Conclusion,
    Decision,
    Draw,
    Outcome,
    Passed,
    Steps,
)

FEWEST_ROUNDS = 2
MOST_ROUNDS = 12
MOST_CRITICAL_SAMPLES = 30
CRITICAL_RATE = 0.9
"""A critical scenario counts as failed once it is shown to pass less often than this."""

_CLEARED = 0.15  # Three passes, or one failure and five passes.
_ROUNDING = 1e-9


def threshold_trial(
    critical: Sequence[bool], pass_rate: float, evidence_to_fail: float, most_rounds: int = MOST_ROUNDS
) -> Steps[Decision]:
    samples: list[list[Passed]] = [[] for _ in critical]
    must_pass = [scenario for scenario, flag in enumerate(critical) if flag]
    bar = evidence_to_fail * (1 + len(must_pass))  # The rate and each critical scenario share the error bound.

    def fill(wanted: dict[int, int]) -> Steps[None]:
        draws = [Draw(at, "head", number) for at, count in wanted.items() for number in range(len(samples[at]), count)]
        for draw, passed in zip(draws, (yield draws), strict=True):
            samples[draw.scenario].append(passed)

    def decision(verdict: Verdict, ground: Conclusion, at_fault: Iterable[int] = (), evidence: float = 1.0) -> Decision:
        return Decision(verdict, ground, [_outcome(each) for each in samples], list(at_fault), evidence)

    yield from fill({at: CRITICAL_SAMPLES if flag else FEWEST_ROUNDS for at, flag in enumerate(critical)})
    while doubtful := [at for at in must_pass if _worth_sampling(samples[at], bar)]:
        yield from fill({at: len(samples[at]) + 1 for at in doubtful})
    against = {at: _winnings(samples[at], CRITICAL_RATE, stake=0.55) for at in must_pass}
    if broken := [at for at in must_pass if against[at] >= bar]:
        return decision(Verdict.FAIL, "critical-failed", broken, max(against.values()))

    for rounds in range(FEWEST_ROUNDS, most_rounds + 1):
        yield from fill(dict.fromkeys(range(len(samples)), rounds))
        table = [each[:rounds] for each in samples]
        needed = pass_rate * rounds * len(table) - _ROUNDING
        passes, gaps = (sum(row.count(kind) for row in table) for kind in (True, None))
        if (evidence := _evidence_below(table, pass_rate)) >= bar and passes + gaps < needed:
            failing = (at for at, row in enumerate(table) if row.count(False) >= rounds / 2)
            return decision(Verdict.FAIL, "rate-missed", failing, evidence)
        if passes + gaps >= needed:
            cleared = all(against[at] <= _CLEARED and None not in samples[at] for at in must_pass)
            if cleared and passes >= needed and gaps <= MOST_HARMLESS_GAPS * rounds * len(table):
                return decision(Verdict.PASS, "rate-met")
            break
    return decision(Verdict.INCONCLUSIVE, "unscored" if any(None in each for each in samples) else "too-close")


def _worth_sampling(samples: list[Passed], bar: float) -> bool:
    undecided = _CLEARED < _winnings(samples, CRITICAL_RATE, stake=0.55) < bar
    return undecided and None not in samples and len(samples) < MOST_CRITICAL_SAMPLES


def _evidence_below(table: list[list[Passed]], pass_rate: float) -> float:
    """The mean of two bets. One covers every sample; the other settles a steady near miss far sooner."""
    overall = _winnings([passed for row in table for passed in row], pass_rate, stake=0.25)
    failed_first = [row for row in table if row[0] is False]
    if not failed_first:
        return overall / 2
    # Even if the other scenarios always passed, these would have to pass this often.
    their_rate = (pass_rate * len(table) - (len(table) - len(failed_first))) / len(failed_first)
    return (overall + _winnings([passed for row in failed_first for passed in row[1:]], their_rate, stake=0.9)) / 2


def _winnings(samples: list[Passed], rate: float, stake: float) -> float:
    """An e-value against "these pass at least `rate` of the time". An unscored sample counts as a lost bet."""
    if rate <= 0:
        return 0.0
    rate = min(rate, 0.95)  # Against a rate of 100%, one slip would be proof.
    failures = samples.count(False)
    logarithm = failures * math.log1p(stake * rate / (1 - rate)) + (len(samples) - failures) * math.log1p(-stake)
    return math.exp(min(logarithm, 100))


def _outcome(samples: list[Passed]) -> Outcome:
    if None in samples:
        return Outcome.UNSCORED
    return Outcome.SAME if len(set(samples)) == 1 else Outcome.FLAKY
