"""What every scorer takes and gives."""

from dataclasses import dataclass
from typing import Any, Protocol

from expertbank.scorers.judge import Judge
from expertbank.transcript import Transcript


class CannotCheck(Exception):
    """A check could not be run to its end, which says nothing about the answer."""


@dataclass(frozen=True)
class Score:
    value: float
    """From 0 to 1. A sample passes when each of its scores does."""
    reason: str = ""
    """Why it falls short, worded to follow "This answer"."""
    quote: str = ""
    """The words of the answer that the judge relied on."""
    observed: Any = None
    """What the judge saw, where an expert's metrics may want it."""
    grade: float | None = None
    """How well it did, from 0 to 1, where a check says more than pass or fail. A steady fall is a regression."""

    @property
    def passed(self) -> bool:
        return self.value >= 1


class Scorer(Protocol):
    @property
    def needs_judge(self) -> bool: ...

    async def score(self, transcript: Transcript, judge: Judge) -> Score:
        """Raises `CannotCheck` or `NoAnswer` when it cannot tell."""
