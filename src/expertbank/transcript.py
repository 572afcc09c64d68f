"""All that one run of a target did. Targets make one, and scorers read it."""

from dataclasses import dataclass
from typing import Literal

from expertbank.llm.models import Answer, Message, ToolCall, ToolResult


@dataclass(frozen=True)
class Step:
    """One turn in which the model called tools, and what they gave it."""

    text: str
    calls: tuple[ToolCall, ...]
    results: tuple[ToolResult, ...] = ()
    """In the order of `calls`. An app that runs its own tools may leave them out."""


@dataclass(frozen=True)
class Transcript:
    question: str
    """What was said before the answer, as a judge reads it."""
    answer: Answer
    """Its text, and the tools that it calls."""
    messages: tuple[Message | Answer, ...] = ()
    """Every turn in order, with the answer last."""
    stop: Literal["answered", "called-a-tool", "step-limit"] = "answered"
    tokens: int = 0
    cost_usd: float | None = None
    seconds: float = 0.0
    """These three are what the run took when it was made, even if it now comes from the cache."""
    steps: tuple[Step, ...] = ()
    """Those before the answer."""

    @property
    def calls(self) -> list[ToolCall]:
        """Every call of the run, in order."""
        return [*(call for step in self.steps for call in step.calls), *self.answer.calls]
