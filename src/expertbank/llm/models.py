"""Naming a model, reaching its provider, and what is sent and comes back, the same for every provider."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic import BaseModel

from expertbank.errors import UserError
from expertbank.llm.provider_table import PROVIDERS as PROVIDERS

PDF = "application/pdf"
DEFAULT_MODEL = "claude-sonnet-5-6"
# As agents and skills name them. Opus 5.6 is refused to accounts without 30-day data retention.
MODEL_ALIASES = {"haiku": "claude-haiku-5-5", "sonnet": DEFAULT_MODEL, "opus": "claude-opus-5-5"}
SMALL_LOCAL_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"

_PUBLISHERS = {"anthropic": "anthropic", "openai": "openai", "googleai": "gemini", "google": "gemini"}
_FAMILIES = {"claude-": "anthropic", "gemini-": "gemini"} | dict.fromkeys(("gpt-", "o1", "o3", "o4"), "openai")
_SECRET = re.compile("_(KEY|SECRET|TOKEN|TOKEN_BEDROCK)$")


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

    @classmethod
    def named(cls, written: str) -> "Model | None":
        """As a prompt file names one: by an alias, a bare id, or its publisher and a slash."""
        name = MODEL_ALIASES.get(written.lower(), written)
        publisher, slash, rest = name.partition("/")
        if slash and publisher.lower() in _PUBLISHERS:
            name = f"{_PUBLISHERS[publisher.lower()]}:{rest}"
        elif ":" not in name:
            name = next((f"{owner}:{name}" for start, owner in _FAMILIES.items() if name.startswith(start)), "")
        try:
            return cls.parse(name)
        except UserError:
            return None

    def answers_to(self, written: str) -> bool:
        """Whether a prompt that names `written` means this model, perhaps from another seller."""
        named = Model.named(written)
        name = named.name if named and ":" not in written else written
        return named == self or self.name == name or self.name.endswith((f".{name}", f"/{name}"))

    @property
    def claude_version(self) -> tuple[int, int] | None:
        """Each cloud wraps Claude's ids in its own way."""
        found = re.search(r"claude-(?:[a-z]+-)?(\d\d?)\b(?:[-.](\d)\b)?", self.name)
        return (int(found[1]), int(found[2] or 0)) if found else None

    @property
    def takes_effort(self) -> bool:
        return (self.claude_version or (0, 0)) >= (4, 6)

    @property
    def is_local(self) -> bool:
        return PROVIDERS[self.provider].local

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"


def secrets_in(environment: Mapping[str, str]) -> list[str]:
    """Self-hosted servers take any key, and masking "x" or "none" everywhere would ruin a report."""
    names = dict.fromkeys(name for row in PROVIDERS.values() for name in row.read if _SECRET.search(name))
    return [value for name in names if len(value := environment.get(name, "").strip()) >= 8]


@dataclass(frozen=True)
class Endpoints:
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Those of the providers' variables that are set."""

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Endpoints":
        variables = {}
        for row in PROVIDERS.values():
            for name in row.read:
                if not (value := environment.get(name, "").strip()):
                    continue
                if not name.endswith(("_FILE", "_PATH", "_PROFILE")) and not (value.isascii() and value.isprintable()):
                    raise UserError(f"{name} holds a line break or a character that is not ASCII. Copy it again.")
                if name == row.url_variable and not value.startswith(("http://", "https://")):
                    raise UserError(f"{name} is not an address. Start it with https:// or http://.")
                variables[name] = value
        return cls(variables)

    @property
    def secrets(self) -> list[str]:
        return secrets_in(self.variables)

    def key_of(self, model: Model) -> str:
        return self.variables.get(PROVIDERS[model.provider].key_variable, "")

    def url_of(self, model: Model) -> str:
        return self.variables.get(PROVIDERS[model.provider].url_variable, "")

    def server_of(self, model: Model) -> str:
        """What tells two servers of one provider apart, where each may give one name to another model."""
        places = {"foundry": "ANTHROPIC_FOUNDRY_RESOURCE", "ollama": "OLLAMA_HOST"}
        return self.url_of(model) or self.variables.get(places.get(model.provider, ""), "")

    def is_set_up(self, model: Model) -> bool:
        needed = PROVIDERS[model.provider].needed
        return not needed or any(name in self.variables for name in needed)

    def can_reach(self, model: Model) -> bool:
        return self.is_set_up(model) or PROVIDERS[model.provider].finds_credentials

    def require(self, model: Model) -> None:
        if not self.can_reach(model):
            needed, *others = PROVIDERS[model.provider].needed
            instead = "".join(f" {name} can take its place." for name in others)
            raise UserError(
                f"{model} needs {needed}, which is not set.{instead}\n"
                f"With no key, a small model can run on this machine: add --model {SMALL_LOCAL_MODEL}"
            )


@dataclass(frozen=True)
class Image:
    data: str = field(repr=False)
    """In base64."""
    caption: str = ""
    """Sent just before it, so that a reply can say which image it means."""
    media_type: str = "image/jpeg"

    @property
    def is_document(self) -> bool:
        return self.media_type == PDF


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
    caveats: tuple[str, ...] = ()
    """Sentences on what the request asked for and the server could not give."""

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
    sampling: Mapping[str, Any] = field(default_factory=dict)
    """From `sampling_for`. A reply that is cut off at the `max_tokens` here is whole, as a user would get it."""
    checked: bool = False
    """Set by the client, for a schema of ours that it validates. Such a reply may always give an optional field."""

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
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)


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
