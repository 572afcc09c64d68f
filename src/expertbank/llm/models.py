"""Naming a model, and where its provider is reached."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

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
