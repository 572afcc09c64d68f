"""Dotprompt: front matter, then Handlebars in which {{role "system"}} starts a turn."""

import re
from dataclasses import replace
from typing import Any

from expertbank.files import front_matter
from expertbank.prompts.engines.handlebars import Handlebars
from expertbank.prompts.engines.handlebars_syntax import parse
from expertbank.prompts.engines.references import preload
from expertbank.prompts.reading import Neighbours, Reading, Rendered, Variables, from_turns, mapping, with_text_keys

_SCALARS = ("string", "number", "integer", "boolean", "null")
_FIELD = re.compile(r"([^?(]*)(\??)(?:\((\w+),? *(.*)\))?.*", re.DOTALL)


def read(path: str, text: str, neighbours: Neighbours) -> Reading:
    document = front_matter.split(text, after_comments=True)
    fields = front_matter.loose_fields(document.header)
    nodes = parse(path, document.body, document.body_line)
    preload(neighbours, path, document.body)
    unsent = mapping(fields.get("config")) | ({"tools": fields["tools"]} if "tools" in fields else {})
    schema, notes = None, list[str]()
    if written := mapping(fields.get("output")).get("schema"):
        try:
            schema = _json_schema(with_text_keys(written))
        except LookupError:
            notes.append("Its output schema was not sent, since it names a type that only the application knows.")

    def render(variables: Variables) -> Rendered:
        engine = Handlebars(path, neighbours)
        turns = [(role, content.strip()) for role, content in engine.turns(nodes, variables)]
        return replace(from_turns(path, turns, engine.missing), schema=schema)

    defaults = mapping(mapping(fields.get("input")).get("default"))
    return Reading(render, document.body, fields, fields.get("model"), defaults, unsent, notes=tuple(notes))


def _json_schema(written: Any) -> dict[str, Any]:
    """From Picoschema, the shorthand in which `tags?(array, what they are for): string` is a field."""
    if not isinstance(written, dict):
        kind, _, description = str(written).partition(",")
        if kind.strip() not in _SCALARS:
            raise LookupError(kind)
        return _described({"type": kind.strip()}, description)
    if written.get("type") in ("object", "array") or isinstance(written.get("properties"), dict):
        return written
    properties, required = {}, []
    for key, value in mapping(written).items():
        name, optional, kind, description = _FIELD.findall(key)[0]
        schema = {"type": "string", "enum": value} if kind == "enum" else _json_schema(value)
        if not name:
            continue  # `(*)` stands for any other field.
        properties[name] = _described({"type": "array", "items": schema} if kind == "array" else schema, description)
        required += [] if optional else [name]
    return {"type": "object", "properties": properties, "required": required}


def _described(schema: dict[str, Any], description: str) -> dict[str, Any]:
    return schema | {"description": description.strip()} if description.strip() else schema
