"""Is a regression gone? "No worse than base" would not do: too few samples can show that of any draft."""

from collections.abc import Sequence

from expertbank.trials.paired import EVIDENCE_TO_NAME
from expertbank.trials.protocol import Draw, Passed, Steps

MOST_SAMPLES = 30
_ROUND = 3
_HALF_REPAIRED = 0.55


def recovery_trial(rates: Sequence[float]) -> Steps[list[Passed]]:
    """For each scenario, whether head passes at its old rate rather than at about half of that."""
    odds = [1.0] * len(rates)
    gaps: set[int] = set()
    for first in range(0, MOST_SAMPLES, _ROUND):
        undecided = [at for at, each in enumerate(odds) if 1 / EVIDENCE_TO_NAME < each < EVIDENCE_TO_NAME]
        draws = [Draw(at, "head", first + n) for at in undecided if at not in gaps for n in range(_ROUND)]
        if not draws:
            break
        for draw, passed in zip(draws, (yield draws), strict=True):
            good = min(max(rates[draw.scenario], 0.5), 0.9)
            if passed is None:
                gaps.add(draw.scenario)
            else:
                odds[draw.scenario] *= 1 / _HALF_REPAIRED if passed else (1 - good) / (1 - good * _HALF_REPAIRED)
    return [None if at in gaps else each >= EVIDENCE_TO_NAME for at, each in enumerate(odds)]
