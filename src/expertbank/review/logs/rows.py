"""The request in one row of a log, as Anthropic's and OpenAI's APIs take it, or as a column of text."""

import contextlib
import json
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from expertbank.files.authored import fold
from expertbank.llm.models import Message
from expertbank.prompts.variables import as_text

# The first of these that a row has is the request, or holds it.
REQUEST_NAMES = (
    *("messages", "request", "request-body", "body", "params", "conversation", "input", "inputs"),
    *("question", "query", "user-message", "user-input", "user-query", "message", "prompt", "text"),
)
_SYSTEM_NAMES = ("system", "system-prompt", "instructions")
_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "system": "system", "developer": "system"}
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_MEDIA = ("image", "audio", "file", "document", "video")
_DEEPEST = 6


class BadRow(Exception):
    """Worded to follow "Line 7". It never quotes the row, which is not masked yet."""


@dataclass(frozen=True)
class Logged:
    line: int
    turns: list[Message]
    """Up to the last thing that the user said."""
    system: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    """For the prompt's variables."""

    @property
    def text(self) -> str:
        return "\n".join([*(turn.content for turn in self.turns), *map(as_text, self.values.values())])


_REQUEST_KEYS, _SYSTEM_KEYS = list(map(fold, REQUEST_NAMES)), list(map(fold, _SYSTEM_NAMES))


def read_row(line: int, row: Any, variables: Collection[str]) -> Logged:
    """Raises `BadRow`."""
    system, values = "", dict[str, Any]()
    for _ in range(_DEEPEST):
        if not isinstance(row, dict) or "role" in row:
            break
        fields = {fold(key): value for key, value in row.items() if value not in (None, "")}
        system = next((_text(fields[key]) for key in _SYSTEM_KEYS if key in fields), system)
        given = _unpacked(fields.get("vars") or fields.get("variables"))
        key = next((key for key in _REQUEST_KEYS if key in fields), None)
        named = {fold(name): value for name, value in given.items()} if isinstance(given, dict) else {}
        named = {name: value for name, value in fields.items() if name != key} | named
        values |= {name: named[fold(name)] for name in variables if fold(name) in named}
        if key is None and values:
            return Logged(line, [], system, values)
        if key is None:
            raise BadRow("has no request. Put it under 'messages', or the user's words under 'input'.")
        row = _unpacked(fields[key])
    messages = row if isinstance(row, list) else [row if isinstance(row, dict) else {"role": "user", "content": row}]
    above, turns = _conversation(messages)
    return Logged(line, turns, above or system, values)


def _unpacked(value: Any) -> Any:
    """A cell, or a field that was logged as a string, may hold JSON. What a user typed stays text."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            data = json.loads(value)
            first = data[0] if isinstance(data, list) and data else data
            if isinstance(first, dict) and first.keys() & {"role", "messages", "model"}:
                return data
    return value


def _conversation(messages: list[Any]) -> tuple[str, list[Message]]:
    """Tool calls and their results are left out."""
    system, turns = "", list[Message]()
    for each in messages:
        if not isinstance(each, dict) or not each.keys() & {"role", "type"}:
            raise BadRow("has a message with no 'role'.")
        role = _ROLES.get(str(each.get("role")).strip().lower())
        if not role or not (text := _text(each.get("content")).strip()):
            continue
        if role == "system":
            system = f"{system}\n\n{text}".strip()
        elif turns and turns[-1].role == role:
            turns[-1] = Message(turns[-1].role, f"{turns[-1].content}\n\n{text}")
        elif turns or role == "user":
            turns.append(Message("user" if role == "user" else "assistant", text))
    if not turns:
        raise BadRow("has no message with the role 'user' and some 'content'.")
    return system, turns if turns[-1].role == "user" else turns[:-1]


def _text(content: Any) -> str:
    if not isinstance(content, list):
        return "" if content is None else as_text(content)
    blocks = [each if isinstance(each, dict) else {"text": each} for each in content]
    if any(kind in str(block.get("type")) for block in blocks for kind in _MEDIA):
        raise BadRow("holds an image, a file or a sound, which a scenario cannot send.")
    return "\n".join(as_text(block.get("text") or "") for block in blocks if block.get("type", "text") in _TEXT_BLOCKS)
