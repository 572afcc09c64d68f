"""What coverage found."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel

from expertbank.results import Result, Verdict
from expertbank.review.result import Estimate, Tally

Status = Literal["protected", "unprotected", "no-effect", "unknown"]


class CoveredInstruction(BaseModel):
    quote: str
    path: str
    line: int
    tokens: int
    """Roughly what it adds to every call."""
    guards: Literal["safety", "money", "private-data"] | None = None
    status: Status = "unknown"
    inverted: str = ""
    """What stood in its place, where it was inverted because removing it showed nothing."""
    scenario: str = ""
    """The team's if it is protected, and otherwise one that a model wrote."""
    question: str = ""
    looks_for: str = ""
    as_written: Tally = Tally()
    changed: Tally = Tally()
    note: str = ""
    """Why it is unknown."""
    definition: dict[str, Any] | None = None
    """For an unprotected one, the scenario that `--write` adds."""


class Piece(BaseModel):
    text: str
    instruction: int | None = None
    """Its place in the prompt's `instructions`."""


class Line(BaseModel):
    path: str
    number: int
    pieces: list[Piece] = []


class PromptCoverage(BaseModel):
    path: str
    model: str
    scenarios: int
    """How many of the team's were tried."""
    instructions: list[CoveredInstruction] = []
    lines: list[Line] = []
    notes: list[str] = []
    gaps: list[str] = []
    """What an outage, the budget or a limit kept from being tested."""
    written: str | None = None
    """The file to which scenarios were added."""

    def having(self, status: Status) -> list[CoveredInstruction]:
        return [each for each in self.instructions if each.status == status]


class Coverage(Result):
    """Pass: it was measured. Fail: it is under the share that was asked for. Skipped: a dry run."""

    kind: Literal["coverage"] = "coverage"
    verdict: Verdict
    reason: str
    share: float | None = None
    """From 0 to 1: the protected instructions, among all but those with no effect seen."""
    prompts: list[PromptCoverage] = []
    estimate: Estimate | None = None


def count(prompts: Sequence[PromptCoverage], status: Status) -> int:
    return sum(len(each.having(status)) for each in prompts)
