"""A trial is a generator. It yields the samples that it wants, is told which passed, and returns a decision."""

from collections.abc import Generator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple, TypeVar

from expertbank.results import Verdict

# Evidence is an e-value: if nothing is wrong, the chance that it ever reaches E is at most 1/E.
EVIDENCE_TO_FAIL = 100
CRITICAL_SAMPLES = 3
# Past this share of unscored work there is no pass, even if no single gap could hide a failure.
MOST_HARMLESS_GAPS = 0.2

Side = Literal["base", "head"]
Passed = bool | None
"""None is a sample that could not be scored."""


class Draw(NamedTuple):
    scenario: int
    side: Side
    sample: int
    kind: Literal["shared", "own", "paired"] = "shared"
    """A shared sample may come from any earlier review. An own one is drawn for these two versions, and a paired one
    also at the same time as the other side's of that number."""


class Seen(NamedTuple):
    """A sample, for a trial that can use more than whether it passed."""

    passed: Passed
    grades: tuple[float, ...] = ()
    """Its graded scores, in the order of the checks, as far as they were made."""
    refused: bool = False
    """It is unscored because the provider refused it on every try."""


class Cutoff(NamedTuple):
    """A grade that one of a sample's graded scores must reach."""

    check: int
    grade: float

    def is_reached(self, grades: tuple[float, ...]) -> bool:
        return self.check < len(grades) and grades[self.check] >= self.grade


Returned = TypeVar("Returned")
Steps = Generator[list[Draw], list[Passed], Returned]


class Outcome(StrEnum):
    SAME = "same"
    IMPROVED = "improved"
    REGRESSED = "regressed"
    FLAKY = "flaky"
    UNSCORED = "unscored"
    NOT_APPLICABLE = "not-applicable"


Conclusion = Literal[
    "no-regression",
    "regression",
    "decline",
    "nothing-passes",
    "rate-met",
    "rate-missed",
    "critical-failed",
    "unscored",
    "too-close",
]


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    ground: Conclusion
    outcomes: list[Outcome]
    at_fault: list[int] = field(default_factory=list)
    """The scenarios behind a fail."""
    evidence: float = 1.0
    pooled_evidence: float = 1.0
    improved: bool = False
    """Head was confirmed to do better than base."""
    refused: list[int] = field(default_factory=list)
    """The scenarios that were left out because both sides are refused."""
    cutoffs: dict[int, Cutoff] = field(default_factory=dict)
    """For the scenarios that are at fault through a fall in a graded score."""
