"""What every format's reader takes and gives."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from expertbank.errors import UserError
from expertbank.files import front_matter
from expertbank.files.tree import MEGABYTE, NotText, Tree, text_at
from expertbank.llm.models import Message, Tool
from expertbank.llm.schemas import ANY_OBJECT, Schema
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


class NotChat(NotText):
    """It is for a model that writes no text, so it is skipped as any other file is that never was a prompt."""

    def __init__(self, path: str, kind: str) -> None:
        super().__init__(f"{path}: is for a model of the type '{shorten(kind, 40)}'. Only chat prompts can be run.")


@dataclass(frozen=True)
class Rendered:
    system: str
    messages: tuple[Message, ...] = ()
    """Turns that the prompt itself holds. A scenario's input follows them."""
    unfilled: frozenset[str] = frozenset()
    schema: dict[str, Any] | None = None
    """The JSON Schema that the file holds its answers to."""
    tools: tuple[Tool, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Such as temperature, where a scenario's source gives them. They win over the file's own."""
    takes_media: bool = False
    """It has a place for an image or a document, which a scenario must attach."""


@dataclass(frozen=True)
class Reading:
    render: Callable[[Variables], Rendered]
    body: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    """The header, with its keys in lower case."""
    model: Any = None
    defaults: Variables = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Such as temperature, as the file spells them."""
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


def turns_in(history: Any) -> list[tuple[str, str]]:
    """Earlier messages that a variable holds. Content is text, or parts that have some."""

    def text_of(content: Any) -> str:
        parts = content if isinstance(content, list) else [content]
        return "".join(as_text(it.get("text", it.get("value", "")) if isinstance(it, dict) else it) for it in parts)

    messages = map(mapping, history if isinstance(history, list) else [])
    return [(str(each.get("role", "user")), text_of(each.get("content", ""))) for each in messages]


def header_of(path: str, document: front_matter.Document) -> dict[str, Any]:
    """For a format whose own tools refuse a header that is not YAML."""
    try:
        return front_matter.fields_of(document.header, path)
    except UserError as error:
        raise BadPrompt(str(error)) from error


def schema_in(response_format: Any) -> Schema | None:
    """From OpenAI's `response_format`, or just its type. Raises ValueError, with the fix."""
    given = {"type": response_format} if isinstance(response_format, str) else mapping(response_format)
    kind = str(given.get("type") or ("json_schema" if given.get("json_schema") else "text")).strip().lower()
    if kind in ("text", "json_object"):
        return None if kind == "text" else ANY_OBJECT
    if kind != "json_schema":
        raise ValueError(f"'{shorten(kind, 40)}' is no response format. Use text, json_object or json_schema.")
    wrapper = mapping(given.get("json_schema")) or {"schema": given.get("schema")}
    if not (schema := mapping(with_text_keys(wrapper.get("schema", wrapper)))):
        raise ValueError("its response format is json_schema, but it has no schema. Add one.")
    return schema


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
