"""What one run of a target did. Targets make one, and scorers read it."""

from dataclasses import dataclass

from expertbank.llm.models import Message, ToolCall


@dataclass(frozen=True)
class Transcript:
    question: str
    """All that was said before the answer, as a judge reads it."""
    answer: str
    calls: tuple[ToolCall, ...] = ()
    messages: tuple[Message, ...] = ()
