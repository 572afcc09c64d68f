"""One version of a prompt file, and what a model is sent for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from expertbank.files import front_matter
from expertbank.files.text import MEGABYTE
from expertbank.llm.messages import Message
from expertbank.prompts.variables import fill, unfilled

MAX_PROMPT_BYTES = MEGABYTE


@dataclass(frozen=True)
class Rendered:
    system: str
    messages: tuple[Message, ...] = ()
    """Turns that the prompt itself holds. A scenario's input follows them."""
    unfilled: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Prompt:
    path: str
    text: str
    """The whole file."""
    body: str
    domain: str | None = None
    model: str | None = None
    """The model that the file names, as it is written there."""

    def render(self, variables: Mapping[str, Any]) -> Rendered:
        return Rendered(fill(self.body, variables), unfilled=frozenset(unfilled(self.body, variables)))


def load_prompt(path: str, text: str) -> Prompt:
    document = front_matter.split(text)
    fields = front_matter.loose_fields(document.header)
    domain, model = (
        value.strip() if isinstance(value, str) else None for value in map(fields.get, ("domain", "model"))
    )
    return Prompt(path, text, document.body, domain.lower() if domain else None, model or None)
