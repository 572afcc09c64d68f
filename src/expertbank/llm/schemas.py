"""Fitting a reply's JSON Schema to servers that enforce only closed objects, without changing what it allows."""

import json
from collections.abc import Callable, Iterator
from typing import Any

Schema = dict[str, Any]

ANY_OBJECT: Schema = {"type": "object"}
"""What JSON mode asks for."""

_NAMED = ("properties", "$defs", "definitions")
_NESTED = ("items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties")
_KINDS = ("type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf")


def in_words(schema: Schema) -> str:
    """For a server that cannot enforce it."""
    if schema == ANY_OBJECT:
        return "Reply with one JSON object and nothing else."
    written = json.dumps(schema, ensure_ascii=False, default=str)
    return f"Reply with JSON and nothing else. It must fit this JSON Schema:\n{written}"


def modern(schema: Schema) -> Schema:
    """With the spellings that servers know: `$defs`, and a `type` wherever there are `properties`."""

    def respelled(part: Schema) -> Schema:
        if isinstance(part.get("$ref"), str):
            part["$ref"] = part["$ref"].replace("#/definitions/", "#/$defs/")
        if isinstance(part.get("definitions"), dict):
            part["$defs"] = part.pop("definitions") | _mapping(part.get("$defs"))
        if "properties" in part:
            part.setdefault("type", "object")
        if isinstance(part.get("type"), str) and part.pop("nullable", False):
            part["type"] = [part["type"], "null"]
        return {key: value for key, value in part.items() if key != "$schema"}

    return _rewritten(schema, respelled)


def can_be_closed(schema: Schema) -> bool:
    """Whether every value that it asks for still fits once objects may hold only the fields that they list."""
    references = {"#", *(f"#/$defs/{name}" for name in _mapping(schema.get("$defs")))}
    return all(str(part.get("$ref", "#")) in references and _lists_its_fields(part) for part in _parts(schema))


def has_optional_fields(schema: Schema) -> bool:
    return any(set(_mapping(part.get("properties"))) - _required(part) for part in _parts(schema))


def strict(schema: Schema) -> Schema:
    """OpenAI wants every property required, no others allowed, no defaults, and nothing beside a reference."""

    def closed(part: Schema) -> Schema:
        if "$ref" in part:
            return {key: value for key, value in part.items() if key in ("$ref", "$defs")}
        part.pop("default", None)
        fields = {"additionalProperties": False, "required": list(_mapping(part.get("properties")))}
        return part | fields if _is_object(part) else part

    return _rewritten(schema, closed)


def _lists_its_fields(part: Schema) -> bool:
    if not part.keys() & _KINDS or (isinstance(part.get("allOf"), list) and len(part["allOf"]) > 1):
        return False
    if part.get("type") == "array":
        return isinstance(part.get("items"), dict)
    if not _is_object(part):
        return True
    fields, others = _mapping(part.get("properties")), part.get("additionalProperties")
    is_open = others is not False and (others is not None or not fields)
    is_combined = part.keys() & {"patternProperties", "anyOf", "oneOf", "allOf"}
    are_schemas = all(isinstance(each, dict) for each in fields.values())
    return are_schemas and not is_open and not is_combined and _required(part) <= fields.keys()


def _is_object(part: Schema) -> bool:
    return "object" in (part["type"] if isinstance(part.get("type"), list) else [part.get("type")])


def _required(part: Schema) -> set[str]:
    return set(map(str, part["required"])) if isinstance(part.get("required"), list) else set()


def _mapping(value: Any) -> Schema:
    return value if isinstance(value, dict) else {}


def _parts(schema: Schema) -> Iterator[Schema]:
    yield schema
    for key, inner in schema.items():
        nested = _mapping(inner).values() if key in _NAMED else inner if isinstance(inner, list) else [inner]
        for each in nested if key in _NAMED + _NESTED else ():
            if isinstance(each, dict):
                yield from _parts(each)


def _rewritten(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    def within(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(within, value))
        return _rewritten(value, change) if isinstance(value, dict) else value

    part = dict(schema)
    for key, inner in schema.items():
        if key in _NAMED and isinstance(inner, dict):
            part[key] = {name: within(each) for name, each in inner.items()}
        elif key in _NESTED:
            part[key] = within(inner)
    return change(part)
