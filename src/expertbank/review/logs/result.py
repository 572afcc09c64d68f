"""What an import made of a log."""

from typing import Literal

from pydantic import BaseModel

from expertbank.review.result import Estimate, GeneratedSuite


class RowLeftOut(BaseModel):
    line: int
    reason: str


class LogReading(BaseModel):
    file: str
    rows: int = 0
    bad: int = 0
    bad_rows: list[RowLeftOut] = []
    """The first of them."""
    for_other_prompts: int = 0
    picked: list[int] = []
    """Their lines."""


class ImportedSuite(GeneratedSuite):
    kind: Literal["import"] = "import"  # type: ignore[assignment]
    log: LogReading
    unwritten: list[RowLeftOut] = []
    """Picked rows that got no scenario."""
    notes: list[str] = []
    estimate: Estimate | None = None
