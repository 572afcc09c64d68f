"""Picoschema, Dotprompt's shorthand for JSON Schema, in which `tags?(array, what they are for): string` is a field."""

import re
from typing import Any

from expertbank.llm.schemas import Schema
from expertbank.prompts.variables import as_text

_SCALARS = ("string", "number", "integer", "boolean", "null")
_FIELD = re.compile(r"([^(]*?)(\??) *(?:\((.*)\))?", re.DOTALL)


class NamedSchema(Exception):
    """It names a schema that the application registers."""


def json_schema(written: Any) -> Schema:
    """Raises `NamedSchema`, or ValueError with the fix."""
    if isinstance(written, dict) and written.get("type") in (*_SCALARS, "object", "array"):
        return written
    if isinstance(written, dict) and isinstance(written.get("properties"), dict):
        return {"type": "object", **written}
    return _shorthand(written)


def nullable(schema: Schema) -> Schema:
    if "enum" in schema and None not in schema["enum"]:
        schema = schema | {"enum": [*schema["enum"], None]}
    return schema | {"type": [schema["type"], "null"]} if schema.get("type", "null") != "null" else schema


def _shorthand(written: Any) -> Schema:
    if isinstance(written, dict):
        return _object(written)
    if written is not None and not isinstance(written, str):
        raise ValueError(f"{as_text(written)[:40]} is no type. Write a list as 'name(array): string'.")
    kind, _, description = as_text(written).partition(",")
    if kind.strip() not in (*_SCALARS, "any"):
        raise NamedSchema(kind.strip())
    return _described({} if kind.strip() == "any" else {"type": kind.strip()}, description)


def _object(written: dict[str, Any]) -> Schema:
    schema: Schema = {"type": "object", "properties": {}, "additionalProperties": False}
    for key, value in written.items():
        if key == "(*)":
            schema["additionalProperties"] = _shorthand(value)
            continue
        if len(key) > 2000 or not (found := _FIELD.fullmatch(key)):
            raise ValueError(f"'{key[:40]}' is no field. Write it like 'tags?(array, what they are for)'.")
        kind, _, description = (found[3] or "").partition(",")
        field = _described(_field(found[1], kind.strip(), value), description)
        schema["properties"][found[1]] = nullable(field) if found[2] else field
        if not found[2]:
            schema.setdefault("required", []).append(found[1])
    return schema


def _field(name: str, kind: str, value: Any) -> Schema:
    if kind == "array":
        return {"type": "array", "items": _shorthand(value)}
    if kind == "enum" and isinstance(value, list):
        return {"enum": value}
    if kind not in ("", "object"):
        raise ValueError(f"'{name}' has '{kind[:40]}' in brackets. Write array, object, or enum before a list.")
    return _shorthand(value)


def _described(schema: Schema, description: str) -> Schema:
    return schema | {"description": description.strip()} if description.strip() else schema
