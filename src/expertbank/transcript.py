"""All that one run of a target did. Targets make one, and scorers read it."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from expertbank.llm.models import Answer, Message, Tool, ToolCall, ToolResult
from expertbank.safety.escaping import shorten

Stop = Literal["answered", "called-a-tool", "step-limit"]


@dataclass(frozen=True)
class Step:
    """One turn in which the model called tools, and what they gave it."""

    text: str
    calls: tuple[ToolCall, ...]
    results: tuple[ToolResult, ...] = ()
    """In the order of `calls`. An app that runs its own tools may leave them out."""

    def account(self, longest: int) -> str:
        """Each result is cut to `longest` characters."""
        lines = [self.text.strip()] * bool(self.text.strip())
        for call, result in itertools.zip_longest(self.calls, self.results):
            lines.append(str(call))
            if result:
                lines.append(f"[{'error' if result.is_error else 'result'}: {shorten(result.content, longest)}]")
        return "\n".join(lines)


@dataclass(frozen=True)
class Choice:
    """Among a skill, agent or command and its neighbours. Names are in lower case."""

    chosen: str | None
    own: str


@dataclass(frozen=True)
class Transcript:
    question: str
    """What was said before the answer, as a judge reads it."""
    answer: Answer
    """Its text, and the tools that it calls."""
    messages: tuple[Message | Answer, ...] = ()
    """Every turn in order, with the answer last."""
    stop: Stop = "answered"
    tokens: int = 0
    cost_usd: float | None = None
    seconds: float = 0.0
    """These three are what the run took when it was made, even if it now comes from the cache."""
    steps: tuple[Step, ...] = ()
    """Those before the answer."""
    crash: str = ""
    """How an app failed to answer, worded to follow "This answer". The answer is then its error output."""
    tools: tuple[Tool, ...] = ()
    """Those that the model was offered."""
    data: Any = None
    """The answer as JSON, where it was given as more than text."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    variables: Mapping[str, Any] = field(default_factory=dict)
    test: Mapping[str, Any] = field(default_factory=dict)
    """These three are for a team's own checks: what the app added, the scenario's values, and its other fields."""
    choice: Choice | None = None

    @property
    def rounds(self) -> list[tuple[ToolCall, ...]]:
        """The calls that were made together, in order."""
        return [calls for calls in (*(step.calls for step in self.steps), self.answer.calls) if calls]

    @property
    def calls(self) -> list[ToolCall]:
        """Every call of the run, in order."""
        return [call for calls in self.rounds for call in calls]
