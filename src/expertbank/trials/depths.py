"""What each depth spends. None of these figures affects the error bound."""

from dataclasses import dataclass

from expertbank.settings import Depth


@dataclass(frozen=True)
class Effort:
    head_samples: int
    """For each scenario, in the screen."""
    screens_base: bool
    least_odds: float
    """A suspect is dropped once its odds of a loss are under this."""
    least_decline_odds: float
    """From these odds of a decline in the whole suite, suspects are kept for the pool's sake."""
    most_pairs: int
    resampling: float
    """Calls after the screen, for each scenario of a harmless edit, as `make bench-verdicts` measures it."""
    could_miss: str
    """Said of a pass, from the same benchmark."""


EFFORTS: dict[Depth, Effort] = {
    "quick": Effort(
        head_samples=1,
        screens_base=False,
        least_odds=0.45,
        least_decline_odds=3,
        most_pairs=40,
        resampling=0.8,
        could_miss="At quick depth, a review of steady scenarios misses about 1 in 15 that broke outright and "
        "half of those that now fail half the time",
    ),
    "normal": Effort(
        head_samples=1,
        screens_base=True,
        least_odds=0.25,
        least_decline_odds=3,
        most_pairs=60,
        resampling=1.05,
        could_miss="At normal depth, a review of steady scenarios misses about 1 in 20 that broke outright "
        "and half of those that now fail half the time",
    ),
    "thorough": Effort(
        head_samples=3,
        screens_base=True,
        least_odds=0.08,
        least_decline_odds=1,
        most_pairs=80,
        resampling=2.1,
        could_miss="At thorough depth, a review of steady scenarios seldom misses one that broke outright, but "
        "misses about 1 in 6 that now fail half the time",
    ),
}
