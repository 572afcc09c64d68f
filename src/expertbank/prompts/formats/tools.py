"""A file of tool definitions: a list in JSON or YAML, as the APIs and MCP servers write it."""

import contextlib
import functools
from typing import Any

from expertbank.errors import UserError
from expertbank.files.authored import fold, parse
from expertbank.llm.models import Tool
from expertbank.prompts.reading import BadPrompt, Reading, Rendered, mapping, read_tools

_SCHEMA_KEYS = ("parameters", "inputschema")
_SENT = ("name", "description", *_SCHEMA_KEYS)


@functools.lru_cache(maxsize=64)
def tools_in(path: str, text: str) -> tuple[Tool, ...]:
    """Raises `BadPrompt`."""
    try:
        if not (written := _entries(path, text)):
            raise ValueError("holds no tool. Write a list of them, each with a name, a description and parameters.")
        return read_tools(written)
    except UserError as error:
        raise BadPrompt(str(error)) from error
    except ValueError as error:
        raise BadPrompt(f"{path}: {error}") from error


def is_tool_file(path: str, text: str) -> bool:
    """Many other things have a name and parameters, so each must have an object's schema."""
    if "description" in text and "object" in text:
        with contextlib.suppress(UserError, ValueError):
            entries = _entries(path, text)
            return any(each.get("description") for each in entries) and all(map(_has_schema, entries))
    return False


def read(path: str, text: str) -> Reading:
    """The tools, with no prompt beside them."""
    rendered = Rendered("", tools=tools_in(path, text))
    return Reading(lambda variables: rendered, "")


def _entries(path: str, text: str) -> list[dict[str, Any]]:
    data = parse(text, path)
    listed = _folded(data).get("tools", [data]) if isinstance(data, dict) else data
    return list(map(_sent, listed)) if isinstance(listed, list) else []


def _sent(entry: Any) -> dict[str, Any]:
    fields = _folded(_folded(entry).get("function", entry))
    return {key: fields[key] for key in _SENT if key in fields}


def _has_schema(entry: dict[str, Any]) -> bool:
    return any(mapping(entry.get(key)).get("type") == "object" for key in _SCHEMA_KEYS)


def _folded(value: Any) -> dict[str, Any]:
    return {fold(key): item for key, item in mapping(value).items()}
