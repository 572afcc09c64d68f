"""Naming a model, reaching its provider, and what is sent and comes back, the same for every provider."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic import BaseModel

from expertbank.errors import UserError

DEFAULT_MODEL = "claude-sonnet-5-6"
# As agents and skills name them. Opus 5.6 is refused to accounts without 30-day data retention.
MODEL_ALIASES = {"haiku": "claude-haiku-5-5", "sonnet": DEFAULT_MODEL, "opus": "claude-opus-5-5"}
SMALL_LOCAL_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"


@dataclass(frozen=True)
class Provider:
    connection: str
    """The `Connection` class, as module:name. An SDK takes seconds to import, which a cached run never pays."""
    key_variable: str = ""
    url_variable: str = ""
    self_hosted: bool = False
    """An address will do without a key."""
    local: bool = False
    """Runs in this process: free, and one call at a time."""
    prompt_cache: bool = False
    """Takes `Request.cache_prompt`."""
    batch_connection: str = ""
    extra: tuple[str, ...] = ()
    """The extra that it needs, then that extra's modules."""


PROVIDERS = {
    "anthropic": Provider(
        "expertbank.llm.providers.anthropic:AnthropicProvider",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
        prompt_cache=True,
        batch_connection="expertbank.llm.providers.batches:BatchProvider",
    ),
    "openai": Provider(
        "expertbank.llm.providers.openai:OpenAIProvider",
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL",
        self_hosted=True,
        extra=("openai", "openai"),
    ),
    "local": Provider(
        "expertbank.llm.providers.local:LocalProvider",
        local=True,
        extra=("local", "xllamacpp", "gguf", "huggingface_hub"),
    ),
}
"""By the prefix of a model's name. A new provider is a row here and a module in `providers`."""


@dataclass(frozen=True)
class Model:
    provider: str
    name: str

    @classmethod
    def parse(cls, text: str) -> "Model":
        prefix, colon, name = (part.strip() for part in text.partition(":"))
        provider, name = (prefix.lower(), name) if colon else ("anthropic", prefix)
        if name and provider in PROVIDERS:
            return cls(provider, name)
        *forms, last = (f"{known}:{'REPO_OR_FILE' if row.local else 'ID'}" for known, row in PROVIDERS.items())
        raise UserError(f"'{text}' does not name a model. Write {', '.join(forms)} or {last}.")

    @property
    def is_local(self) -> bool:
        return PROVIDERS[self.provider].local

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"


@dataclass(frozen=True)
class Endpoints:
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Those of the providers' variables that are set."""

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Endpoints":
        variables = {}
        for row in PROVIDERS.values():
            for name in (row.key_variable, row.url_variable):
                if not (value := environment.get(name, "").strip()):
                    continue
                if not (value.isascii() and value.isprintable()):
                    raise UserError(f"{name} holds a line break or a character that is not ASCII. Copy it again.")
                if name == row.url_variable and not value.startswith(("http://", "https://")):
                    raise UserError(f"{name} is not an address. Start it with https:// or http://.")
                variables[name] = value
        return cls(variables)

    @property
    def secrets(self) -> list[str]:
        # Self-hosted servers take any key, and masking "x" or "none" everywhere would ruin a report.
        return [key for row in PROVIDERS.values() if len(key := self.variables.get(row.key_variable, "")) >= 8]

    def key_of(self, model: Model) -> str:
        return self.variables.get(PROVIDERS[model.provider].key_variable, "")

    def url_of(self, model: Model) -> str:
        return self.variables.get(PROVIDERS[model.provider].url_variable, "")

    def can_reach(self, model: Model) -> bool:
        row = PROVIDERS[model.provider]
        return bool(not row.key_variable or self.key_of(model) or (row.self_hosted and self.url_of(model)))

    def require(self, model: Model) -> None:
        if not self.can_reach(model):
            row = PROVIDERS[model.provider]
            needed = f"{row.key_variable} or {row.url_variable}" if row.self_hosted else row.key_variable
            raise UserError(
                f"{model} needs {needed}, which is not set.\n"
                f"With no key, a small model can run on this machine: add --model {SMALL_LOCAL_MODEL}"
            )


@dataclass(frozen=True)
class Image:
    data: str = field(repr=False)
    """In base64."""
    caption: str = ""
    """Sent just before it, so that a reply can say which image it means."""
    media_type: str = "image/jpeg"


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
    id: str = ""
    """What its result refers to it by."""

    def __str__(self) -> str:
        return f"[calls {self.name} with {json.dumps(self.arguments, ensure_ascii=False)}]"


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    content: str
    is_error: bool = False


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    content: str
    images: tuple[Image, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    """In an assistant's turn. The next turn must hold a result for each."""
    results: tuple[ToolResult, ...] = ()
    """In a user's turn, where `content` may then be empty."""
    verbatim: Any = field(default=None, repr=False)
    """See `Answer.verbatim`."""

    @property
    def characters(self) -> int:
        tools = sum(len(str(call)) for call in self.calls) + sum(len(result.content) for result in self.results)
        return len(self.content) + max(tools, len(str(self.verbatim or "")))


@dataclass(frozen=True)
class Tokens:
    input: int = 0
    """All of the input, including what the provider read from or wrote to its prompt cache."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    batched: bool = False


@dataclass(frozen=True)
class Answer:
    text: str
    calls: tuple[ToolCall, ...] = ()
    tokens: Tokens = field(default_factory=Tokens)
    seconds: float = 0.0
    """How long the model took, whenever that was. Waits for a turn or a retry do not count."""
    verbatim: Any = field(default=None, repr=False)
    """With calls: JSON that the provider wants back untouched beside their results, such as signed thinking."""

    def as_message(self) -> Message:
        return Message("assistant", self.text, calls=self.calls, verbatim=self.verbatim)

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
        return len(self.system) + sum(message.characters for message in self.messages) + shapes


@dataclass(frozen=True)
class RateLimit:
    """What is left of a rate limit."""

    calls: int
    seconds_per_call: float
    """How fast it refills."""


@dataclass(frozen=True)
class Reply(Answer):
    unfinished: str | None = None
    """Why this is not a whole answer, when it is not."""
    rate_limit: RateLimit | None = None


@dataclass(frozen=True)
class ConnectionOptions:
    model: Model
    key: str = field(repr=False)
    url: str
    timeout: float
    announce: Callable[[str], None]


class Connection(Protocol):
    """Built from `ConnectionOptions`, on the first call that the cache cannot answer."""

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
