"""All that one run of a target did. Targets make one, and scorers read it."""

from dataclasses import dataclass
from typing import Literal

from expertbank.llm.models import Answer, Message


@dataclass(frozen=True)
class Transcript:
    question: str
    """What was said before the answer, as a judge reads it."""
    answer: Answer
    """Its text, and the tools that it calls."""
    messages: tuple[Message | Answer, ...] = ()
    """Every turn in order, with the answer last."""
    stop: Literal["answered", "called-a-tool"] = "answered"
    tokens: int = 0
    cost_usd: float | None = None
    seconds: float = 0.0
    """These three are what the run took when it was made, even if it now comes from the cache."""
