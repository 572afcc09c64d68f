"""What one run of a target took, apart from whether it passed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Amount = Literal["cost", "length", "latency", "steps"]
Unfinished = Literal["refusals", "cut-offs"]


@dataclass(frozen=True)
class Try:
    """It has amounts, or why it gave no answer. After an outage it has neither."""

    amounts: Mapping[Amount, float] = field(default_factory=dict)
    stop: Unfinished | None = None

    @property
    def is_known(self) -> bool:
        return bool(self.amounts or self.stop)
