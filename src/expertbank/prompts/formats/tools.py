"""A file of tool definitions: a list in JSON or YAML, as the APIs and MCP servers write it, or Python literals."""

import ast
import contextlib
from collections.abc import Iterator
from typing import Any

from expertbank.errors import UserError
from expertbank.files.authored import fold, parse
from expertbank.llm.models import Tool
from expertbank.prompts.reading import BadPrompt, Reading, Rendered, mapping, read_tools

_SCHEMA_KEYS = ("parameters", "inputschema")
_SENT = ("name", "description", *_SCHEMA_KEYS)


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
    """Many other things have a name and parameters, so each must have a description and an object's schema too."""
    if "description" in text and "object" in text:
        with contextlib.suppress(UserError, ValueError):
            entries = _entries(path, text)
            return bool(entries) and all(each.get("description") and _has_schema(each) for each in entries)
    return False


def read(path: str, text: str) -> Reading | None:
    """The tools with no prompt beside them. None for any other file."""
    if not is_tool_file(path, text):
        return None
    rendered = Rendered("", tools=tools_in(path, text))
    return Reading(lambda variables: rendered, "")


def _entries(path: str, text: str) -> list[dict[str, Any]]:
    if path.lower().endswith(".py"):
        return list(_literals(text))
    data = parse(text, path)
    listed = _folded(data).get("tools", [data]) if isinstance(data, dict) else data
    return list(map(_sent, listed)) if isinstance(listed, list) else []


def _literals(source: str) -> Iterator[dict[str, Any]]:
    try:
        nodes = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Dict)]
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"not valid Python ({error}).") from error
    for node in sorted(nodes, key=lambda each: (each.lineno, each.col_offset)):
        keys = {fold(str(key.value)) for key in node.keys if isinstance(key, ast.Constant)}
        if "name" in keys and keys & {*_SCHEMA_KEYS}:
            try:
                yield _sent(ast.literal_eval(node))
            except (ValueError, TypeError) as error:
                raise ValueError(f"the tool on line {node.lineno} is built by code. Write it as a literal.") from error


def _sent(entry: Any) -> dict[str, Any]:
    fields = _folded(_folded(entry).get("function", entry))
    return {key: fields[key] for key in _SENT if key in fields}


def _has_schema(entry: dict[str, Any]) -> bool:
    return any(mapping(entry.get(key)).get("type") == "object" for key in _SCHEMA_KEYS)


def _folded(value: Any) -> dict[str, Any]:
    return {fold(key): item for key, item in mapping(value).items()}
