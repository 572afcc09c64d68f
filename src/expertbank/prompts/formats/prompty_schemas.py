"""Prompty's `outputs` and `tools`, which list properties by `kind`, as JSON Schema."""

from typing import Any

from expertbank.llm.models import Tool
from expertbank.llm.schemas import Schema
from expertbank.prompts.formats.picoschema import nullable
from expertbank.prompts.reading import mapping, read_tools

_TYPES = {kind: kind for kind in ("string", "integer", "number", "boolean", "array", "object")} | {"float": "number"}
_KINDS_OF_VALUES = {bool: "boolean", int: "integer", float: "float", list: "array"}


def by_name(written: Any) -> dict[str, dict[str, Any]]:
    """Properties and tools come as a list, by name, or under `properties`. A bare value is a property's default."""
    if isinstance(written, dict) and isinstance(written.get("properties"), list | dict):
        written = written["properties"] if set(written) <= {"properties", "strict", "examples"} else written
    if isinstance(written, list):
        if not all(mapping(each).get("name") for each in written):
            raise ValueError("each entry of a list of inputs, outputs, tools or parameters needs a 'name'.")
        return {str(each["name"]): mapping(each) for each in written}
    return {
        name: mapping(each) if isinstance(each, dict) else {"kind": _KINDS_OF_VALUES.get(type(each)), "default": each}
        for name, each in mapping(written).items()
    }


def output_schema(outputs: Any) -> Schema | None:
    """As Prompty sends it: every field is there, and an optional one may be null. Raises ValueError."""
    return _object(properties, is_output=True) if (properties := by_name(outputs)) else None


def tools_of(written: Any) -> tuple[tuple[Tool, ...], list[str]]:
    """The functions, and the names of the tools that only a server could describe. Raises ValueError."""
    if isinstance(written, list) and all("function" in mapping(each) for each in written):
        return read_tools(written), []
    functions, others = [], []
    for name, tool in by_name(written).items():
        if str(tool.get("kind", tool.get("type", "function"))).lower() != "function":
            others.append(name)
        elif mapping(parameters := tool.get("parameters")).get("type") == "object":
            functions.append({"name": name, "description": tool.get("description"), "parameters": parameters})
        else:
            bound = by_name(tool.get("bindings"))  # The application fills these in, and the model never sees them.
            shown = _object({key: it for key, it in by_name(parameters).items() if key not in bound}, is_output=False)
            functions.append({"name": name, "description": tool.get("description"), "parameters": shown})
    return read_tools(functions), others


def _object(properties: dict[str, dict[str, Any]], is_output: bool) -> Schema:
    fields = {name: _property(each, is_output) for name, each in properties.items()}
    required = [name for name, each in properties.items() if each.get("required")]
    if not is_output:
        return {"type": "object", "properties": fields} | ({"required": required} if required else {})
    fields = {name: field if name in required else nullable(field) for name, field in fields.items()}
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _property(written: dict[str, Any], is_output: bool) -> Schema:
    if (kind := str(written.get("kind") or written.get("type") or "string").lower()) not in _TYPES:
        raise ValueError(f"'{kind[:40]}' is no kind for an output or a parameter. Use {', '.join(_TYPES)}.")
    schema: Schema = {"type": _TYPES[kind]}
    if kind == "object" and (inner := by_name(written.get("properties"))):
        schema = _object(inner, is_output)
    if kind == "array" and (items := written.get("items")):
        schema["items"] = _property(mapping(items) or {"kind": items}, is_output)
    if isinstance(choices := written.get("enumValues", written.get("enum")), list):
        schema["enum"] = choices
    return schema | {"description": str(written["description"])} if written.get("description") else schema
