"""Naming a model, reaching its provider, and what is sent and comes back, the same for every provider."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, get_args

from pydantic import BaseModel

from expertbank.errors import UserError

DEFAULT_MODEL = "claude-sonnet-5-6"
SMALL_LOCAL_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"

ProviderName = Literal["anthropic", "openai", "local"]


@dataclass(frozen=True)
class Model:
    provider: ProviderName
    name: str

    @classmethod
    def parse(cls, text: str) -> "Model":
        prefix, colon, name = (part.strip() for part in text.partition(":"))
        provider, name = (prefix.lower(), name) if colon else ("anthropic", prefix)
        for known in get_args(ProviderName):
            if name and provider == known:
                return cls(known, name)
        raise UserError(f"'{text}' does not name a model. Write anthropic:ID, openai:ID or local:REPO_OR_FILE.")

    @property
    def is_local(self) -> bool:
        return self.provider == "local"

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"


@dataclass(frozen=True)
class Endpoints:
    anthropic_key: str = field(default="", repr=False)
    anthropic_url: str = ""
    openai_key: str = field(default="", repr=False)
    openai_url: str = ""

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Endpoints":
        names = ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL")
        values = [environment.get(name, "").strip() for name in names]
        for name, value in zip(names, values, strict=True):
            if not (value.isascii() and value.isprintable()):
                raise UserError(f"{name} holds a line break or a character that is not ASCII. Copy it again.")
            if value and name.endswith("URL") and not value.startswith(("http://", "https://")):
                raise UserError(f"{name} is not an address. Start it with https:// or http://.")
        return cls(*values)

    @property
    def secrets(self) -> list[str]:
        # Self-hosted servers take any key, and masking "x" or "none" everywhere would ruin a report.
        return [key for key in (self.anthropic_key, self.openai_key) if len(key) >= 8]

    def url_of(self, model: Model) -> str:
        return {"anthropic": self.anthropic_url, "openai": self.openai_url, "local": ""}[model.provider]

    def can_reach(self, model: Model) -> bool:
        if model.provider == "openai":
            return bool(self.openai_key or self.openai_url)
        return model.is_local or bool(self.anthropic_key)

    def require(self, model: Model) -> None:
        if not self.can_reach(model):
            needed = "OPENAI_API_KEY or OPENAI_BASE_URL" if model.provider == "openai" else "ANTHROPIC_API_KEY"
            raise UserError(
                f"{model} needs {needed}, which is not set.\n"
                f"With no key, a small model can run on this machine: add --model {SMALL_LOCAL_MODEL}"
            )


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
class RateLimit:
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
    rate_limit: RateLimit | None = None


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
