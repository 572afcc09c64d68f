"""The result of grading, and its arithmetic."""

from datetime import datetime
from enum import StrEnum
from typing import Literal, Self

from pydantic import BaseModel, computed_field

from expertbank.candidates.assignment.rubric import Thresholds
from expertbank.candidates.browser.record import BrowserCheck, DataCount, Steering
from expertbank.candidates.gates import Gate, OperatorRequest
from expertbank.candidates.submission.reading import Credentials
from expertbank.results import Result

BANDS = (0, 25, 50, 75, 100)
TOY_BAND = 25
DEMO = "Demo"

DIMENSIONS = {
    "functional": "Functional outcome",
    "runtime": "Runtime & demo quality",
    "evidence": "Evidence quality",
    "boundaries": "Access-boundary compliance",
    "reproducibility": "Reproducibility",
    "implementation": "Implementation quality",
    "conventions": "Required conventions",
    "speed": "Delivery speed",
}


def points_for(weight: int, band: int) -> int:
    """Half rounds up. Python's own `round` would take 2.5 to 2."""
    return (weight * band + 50) // 100


def band_for(part: int, whole: int) -> int:
    """The highest band that the share reaches."""
    return 4 * part // whole * 25 if whole else 100


class Region(BaseModel):
    """Of a check's picture, in pixels."""

    x: int
    y: int
    width: int
    height: int


class Citation(BaseModel):
    where: str
    """A check's number as "check 7", or a file and line."""
    text: str
    check: int | None = None
    region: Region | None = None

    @classmethod
    def of(cls, check: int, text: str) -> Self:
        return cls(where=f"check {check}", text=text, check=check)


class Rating(BaseModel):
    """A band, and how high it might have been had the grader been able to tell everything."""

    band: int
    ceiling: int
    reason: str
    citations: list[Citation] = []

    @classmethod
    def settled(cls, band: int, reason: str, citations: list[Citation] | None = None) -> Self:
        return cls(band=band, ceiling=band, reason=reason, citations=citations or [])

    @classmethod
    def open(cls, reason: str) -> Self:
        return cls(band=0, ceiling=100, reason=reason)


class ScoreRow(BaseModel):
    name: str
    weight: int
    band: int | None
    """None when nothing of it could be scored, and for the functional outcome, which is a sum."""
    points: int
    unscored: int
    """Points that were neither earned nor lost."""
    ceiling: int | None = None
    """The highest band that it might have had."""
    by_operator: bool = False
    reason: str
    citations: list[Citation] = []

    @classmethod
    def of(cls, name: str, weight: int, rating: Rating) -> Self:
        points = points_for(weight, rating.band)
        return cls(
            name=name,
            weight=weight,
            band=None if rating.ceiling > rating.band == 0 else rating.band,
            points=points,
            unscored=points_for(weight, rating.ceiling) - points,
            ceiling=rating.ceiling,
            reason=rating.reason,
            citations=rating.citations,
        )


class PointRow(ScoreRow):
    data: DataCount | None = None


class Status(StrEnum):
    PASS = "pass"
    PARTIAL = "partial"
    FAIL = "fail"
    BLOCKED = "blocked"

    @classmethod
    def of(cls, rating: Rating) -> "Status":
        if rating.band == 100:
            return cls.PASS
        if rating.ceiling > rating.band:
            return cls.BLOCKED
        return cls.PARTIAL if rating.band > TOY_BAND else cls.FAIL


class Ruling(BaseModel):
    """On one acceptance criterion or access boundary."""

    name: str
    status: Status
    reason: str
    citations: list[Citation] = []
    point: str | None = None
    """The point that it follows."""
    by_operator: bool = False

    @classmethod
    def of(cls, name: str, rating: Rating, point: str | None = None) -> Self:
        return cls(name=name, status=Status.of(rating), reason=rating.reason, citations=rating.citations, point=point)


class Correction(BaseModel):
    """A band that a person set."""

    name: str
    band: int
    was: str
    """What stood there before, with its reason."""
    reason: str
    by: str | None = None
    at: datetime


class Grade(StrEnum):
    PASS = "pass"
    PARTIAL_PASS = "partial-pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
    SKIPPED = "skipped"

    @property
    def exit_code(self) -> int:
        return {Grade.FAIL: 1, Grade.INCONCLUSIVE: 3}.get(self, 0)

    @property
    def words(self) -> str:
        return self.replace("-", " ").title()

    @classmethod
    def for_score(cls, score: int, thresholds: Thresholds) -> "Grade":
        if score >= thresholds.pass_from:
            return cls.PASS
        return cls.PARTIAL_PASS if score >= thresholds.partial_from else cls.FAIL


class DemoSeen(StrEnum):
    READ = "read"
    WATCHED = "watched"
    BY_OPERATOR = "by-operator"
    REACHABLE = "reachable"
    UNCHECKED = "unchecked"


class SubmissionSummary(BaseModel):
    """What was found in the submission, and where."""

    runtime_url: str | None
    demo: str | None
    credentials: Credentials
    runtime_source: str | None = None
    demo_source: str | None = None


class Scorecard(Result):
    kind: Literal["grade"] = "grade"
    verdict: Grade
    """`skipped` is for a dry run in which no gate fails."""
    reason: str
    score: int | None = None
    """Points earned, out of 100. None when no evaluation took place."""
    unscored: int = 0
    """Points that were neither earned nor lost."""
    title: str
    pull_request: str | None = None
    commit: str | None = None
    sent: datetime | None = None
    final: bool = False
    model: str | None = None
    judge_model: str | None = None
    submission: SubmissionSummary
    gates: list[Gate]
    """What had to hold before scoring."""
    operator_request: OperatorRequest | None = None
    """What the operator is asked for, when the app could not be exercised."""
    demo_seen: DemoSeen = DemoSeen.UNCHECKED
    demo: Rating | None = None
    """Whether the demo shows the outcome, which is a quarter of the runtime's band."""
    pass_from: int | None = None
    partial_from: int | None = None
    corrections: list[Correction] = []
    """The bands that an operator set."""
    points: list[PointRow] = []
    """The assignment's points."""
    dimensions: list[ScoreRow] = []
    """The eight parts of the score."""
    boundaries: list[Ruling] = []
    criteria: list[Ruling] = []
    steering: list[Steering] = []
    """Text that addressed the grader, and was kept from the judge."""
    notes: list[str] = []
    checks: list[BrowserCheck] = []
    """Everything that the grader did, and what it saw."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def needs_operator(self) -> bool:
        return self.operator_request is not None
