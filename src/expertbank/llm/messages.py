"""What is sent to a model and what comes back, the same for every provider."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic import BaseModel

from expertbank.llm.models import Model


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    content: str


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

    @property
    def characters(self) -> int:
        return len(self.system) + sum(len(message.content) for message in self.messages) + len(str(self.schema or ""))


@dataclass(frozen=True)
class Tokens:
    input: int = 0
    """All of the input, including what the provider read from or wrote to its prompt cache."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class Reply:
    text: str
    tokens: Tokens = field(default_factory=Tokens)
    unfinished: str | None = None
    """Why this is not a whole answer, when it is not."""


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
