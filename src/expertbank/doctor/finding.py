"""What one check found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Status = Literal["works", "limited", "broken", "unknown", "skipped"]
"""Only some reviews need what is `limited`, and an outage leaves a thing `unknown`."""


@dataclass(frozen=True)
class Finding:
    subject: str
    """A model, or GitHub."""
    check: str
    status: Status
    detail: str = ""


def exit_code(findings: Sequence[Finding]) -> int:
    found = {each.status for each in findings}
    return 2 if "broken" in found else 3 if "unknown" in found else 0
