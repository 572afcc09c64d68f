"""What every format's reader takes and gives."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from expertbank.errors import UserError
from expertbank.files.tree import MEGABYTE, Tree, text_at
from expertbank.llm.models import Message, Tool
from expertbank.prompts.variables import as_text
from expertbank.safety.escaping import shorten

MAX_PROMPT_BYTES = MEGABYTE
MOST_LOOKUPS = 100

_SYSTEM_ROLES = ("system", "developer")
_TURN_ROLES: dict[str, Literal["user", "assistant"]] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "model": "assistant",
    "ai": "assistant",
}
ROLES = (*_SYSTEM_ROLES, *_TURN_ROLES)

Variables = Mapping[str, Any]


class BadPrompt(UserError):
    """The file cannot be turned into messages."""


class NotExamined(BadPrompt):
    """It is a prompt, or looks like one, and cannot be run."""

    def __init__(self, place: str, reason: str) -> None:
        super().__init__(f"Not examined: {place}: {reason}")


@dataclass(frozen=True)
class Rendered:
    system: str
    messages: tuple[Message, ...] = ()
    """Turns that the prompt itself holds. A scenario's input follows them."""
    unfilled: frozenset[str] = frozenset()
    schema: dict[str, Any] | None = None
    """The JSON Schema that the file holds its answers to."""
    tools: tuple[Tool, ...] = ()


@dataclass(frozen=True)
class Reading:
    render: Callable[[Variables], Rendered]
    body: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    """The header, with its keys in lower case."""
    model: Any = None
    defaults: Variables = field(default_factory=dict)
    unsent: Mapping[str, Any] = field(default_factory=dict)
    """Settings such as temperature, which the file gives and a review never sends."""
    as_nunjucks: Callable[[Variables], Rendered] | None = None
    """How promptfoo renders the file, where that differs."""
    notes: tuple[str, ...] = ()


@dataclass
class Neighbours:
    """The files that one prompt includes, all from its own version of the repository."""

    _path: str
    tree: Tree | None
    seen: dict[str, str | None] = field(default_factory=dict)
    seconds: float = 0.0
    """Processor time that the prompt's templates have taken so far."""

    def text(self, path: str | None) -> str | None:
        if path is None or self.tree is None:
            return None
        if path not in self.seen:
            # One name is looked for in several folders.
            found = sum(text is not None for text in self.seen.values())
            if found >= MOST_LOOKUPS or len(self.seen) >= 10 * MOST_LOOKUPS:
                raise BadPrompt(f"{self._path}: refers to more than {MOST_LOOKUPS} other files. Include fewer.")
            self.seen[path] = text_at(self.tree, path, MAX_PROMPT_BYTES)
        return self.seen[path]


def from_turns(path: str, turns: Iterable[tuple[str, str]], unfilled: Iterable[str] = ()) -> Rendered:
    """Empty turns are dropped and neighbours of one role are joined, since not every server takes them."""
    system: list[str] = []
    groups: list[tuple[Literal["user", "assistant"], list[str]]] = []
    for written, content in turns:
        if (role := written.strip().lower()) not in ROLES:
            raise BadPrompt(f"{path}: the role '{shorten(written, 40)}' cannot be sent. Use system, user or assistant.")
        if not content.strip():
            continue
        if role in _SYSTEM_ROLES:
            system.append(content)
        elif groups and groups[-1][0] == _TURN_ROLES[role]:
            groups[-1][1].append(content)
        else:
            groups.append((_TURN_ROLES[role], [content]))
    messages = tuple(Message(role, "\n\n".join(contents)) for role, contents in groups)
    return Rendered("\n\n".join(system), messages, frozenset(unfilled))


def mapping(value: Any) -> dict[str, Any]:
    """`value` if it is keys with values. Headers written for other tools hold all sorts of things."""
    return {str(key): item for key, item in value.items()} if isinstance(value, dict) else {}


def with_text_keys(schema: Any) -> Any:
    """YAML reads a property named 2024 or true as a number or a boolean, and JSON has no such keys."""
    if isinstance(schema, list):
        return list(map(with_text_keys, schema))
    if not isinstance(schema, dict):
        return schema
    fields = {as_text(key): with_text_keys(value) for key, value in schema.items()}
    if isinstance(fields.get("required"), list):
        fields["required"] = list(map(as_text, fields["required"]))
    return fields


def endless(path: str) -> BadPrompt:
    return BadPrompt(f"{path}: was stopped, as it loops or expands past the limits on a template. Simplify it.")


def read_tools(written: Any) -> tuple[Tool, ...]:
    """Raises ValueError, with the fix."""
    tools = tuple(map(_tool, written if isinstance(written, list) else [written]))
    if len({tool.name for tool in tools}) < len(tools):
        raise ValueError("two tools have one name. Rename one.")
    return tools


def _tool(written: Any) -> Tool:
    given = {"name": written} if isinstance(written, str) else mapping(written)
    fields = {key.lower().replace("_", ""): value for key, value in mapping(given.get("function", given)).items()}
    name = fields.get("name")
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ValueError("a tool needs a 'name' of up to 64 letters, digits, _ and -.")
    if unknown := set(fields) - {"name", "description", "parameters", "inputschema", "type", "strict", "cachecontrol"}:
        raise ValueError(f"{name}: unknown key '{min(unknown)}'. Use name, description and parameters.")
    parameters = fields.get("parameters") or fields.get("inputschema") or {"type": "object", "properties": {}}
    if mapping(parameters).get("type") != "object":
        raise ValueError(f'{name}: its parameters must be a JSON Schema with "type": "object".')
    return Tool(name, str(fields.get("description") or ""), with_text_keys(parameters))
