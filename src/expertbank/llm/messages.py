"""What is sent to a model and what comes back, the same for every provider."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic import BaseModel

from expertbank.llm.models import Model


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    content: str


@dataclass(frozen=True)
class Tool:
    """Offered to a model. Nothing here ever runs one."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Any
    """An object, or the text that the model gave where that is not JSON."""

    def __str__(self) -> str:
        return f"[calls {self.name} with {json.dumps(self.arguments, ensure_ascii=False)}]"


@dataclass(frozen=True)
class Answer:
    text: str
    calls: tuple[ToolCall, ...] = ()

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.text, *map(str, self.calls)]))


@dataclass(frozen=True)
class Request:
    model: Model
    system: str
    messages: tuple[Message, ...]
    max_tokens: int = 8192
    """Thinking counts toward this, so it is far more than an answer needs."""
    effort: Literal["low", "medium", "high"] | None = None
    schema: dict[str, Any] | None = None
    sample: int = 0
    """Requests that differ only in this number are separate draws, cached apart."""
    series: str = ""
    """Whose samples these are. Two scenarios that shared one reply would count it as evidence twice."""
    tools: tuple[Tool, ...] = ()
    """A request with tools goes to `ModelClient.answer`."""
    cache_prompt: bool = False
    """Set by the client, for a system prompt that other calls share. It does not affect the reply."""

    @property
    def characters(self) -> int:
        shapes = len(str(self.schema or "")) + len(str(self.tools or ""))
        return len(self.system) + sum(len(message.content) for message in self.messages) + shapes


@dataclass(frozen=True)
class Tokens:
    input: int = 0
    """All of the input, including what the provider read from or wrote to its prompt cache."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    batched: bool = False


@dataclass(frozen=True)
class Allowance:
    """What is left of a rate limit."""

    calls: int
    seconds_per_call: float
    """How fast it refills."""


@dataclass(frozen=True)
class Reply:
    text: str
    tokens: Tokens = field(default_factory=Tokens)
    unfinished: str | None = None
    """Why this is not a whole answer, when it is not."""
    calls: tuple[ToolCall, ...] = ()
    allowance: Allowance | None = None


class Provider(Protocol):
    async def send(self, request: Request) -> Reply:
        """One attempt. Raises `TryAgain`, `NoAnswer` or `UserError`."""

    async def close(self) -> None: ...


class Usage(BaseModel):
    requests: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0
    unpriced_models: list[str] = []
    """Models with no known price. Their calls are missing from `cost_usd`, and the budget cannot hold them."""
