"""The tools that source code defines: as objects with a description and a schema, or as decorated Python functions."""

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from expertbank.files.authored import fold
from expertbank.prompts.part import Part
from expertbank.prompts.strings.python import module_of
from expertbank.prompts.strings.syntax import Node

_SIGN = re.compile(r"""input_?schema|@[\w.]{0,80}tool|\bparameters["']? ?[:=]""")
_DECORATOR = re.compile(r"(?i)(\w+\.)*(\w+_)?tool(_plain)?(\(.*)?", re.DOTALL)
_CONSTANTS = {"True": True, "true": True, "False": False, "false": False}
_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "list": "array", "dict": "object"}
_MOST_HOPS = 5

Names = Mapping[str, Node]


def may_define_tools(source: str) -> bool:
    return "tool" in (lower := source.lower()) and bool(_SIGN.search(lower))


def part_of(path: str, source: str, nodes: Sequence[Node]) -> Part | None:
    """All of them, one a line. A schema that only running the code would give is left open."""
    if not may_define_tools(source):
        return None
    names = {each.children[0].name: each.children[1] for each in _walk(nodes) if each.kind == "assign"}
    found = [*_objects(nodes, "", names), *(_functions(path, source) if path.lower().endswith(".py") else ())]
    tools = {tool["name"]: (line, tool) for line, tool in sorted(found, key=lambda pair: pair[0])}
    if not tools:
        return None
    text = "".join(f"- {json.dumps(tool, ensure_ascii=False)}\n" for _, tool in tools.values())
    lines = tuple(line for line, _ in tools.values())
    return Part(text, lines[0], rank="tools", lines=lines)


def _walk(nodes: Sequence[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from _walk(node.children)


def _tool(name: str, description: str, schema: Any) -> dict[str, Any]:
    is_known = isinstance(schema, dict) and schema.get("type") == "object"
    name = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "tool"
    return {"name": name, "description": description.strip(), "parameters": schema if is_known else {"type": "object"}}


def _objects(nodes: Sequence[Node], label: str, names: Names) -> Iterator[tuple[int, dict[str, Any]]]:
    """One with no `name` goes by the text before it in a call, or else by what it is assigned to."""
    for node in nodes:
        fields = {fold(each.name): each.children[0] for each in node.children if each.kind == "field" and each.children}
        schema = fields.get("inputschema") or fields.get("parameters")
        if schema and "description" in fields and isinstance(said := _value(fields["description"], names), str):
            name, parameters = _value(fields["name"], names) if "name" in fields else None, _value(schema, names)
            if isinstance(parameters, dict) and not isinstance(parameters.get("type"), str):
                parameters = _object_of(parameters)
            # An endpoint or a command has a description and parameters too, but as a list.
            if said.strip() and not isinstance(parameters, list):
                yield node.line, _tool(name if isinstance(name, str) else label, said, parameters)
                continue
        first = node.children[1].text if node.kind == "call" and len(node.children) > 2 else ""
        own = node.children[0].name if node.kind == "assign" else node.name * (node.kind in ("field", "function"))
        yield from _objects(node.children, first or own or label, names)


def _value(node: Node, names: Names, hops: int = 0) -> Any:
    """None for what is not known."""
    inner = [each for each in node.children if each.kind == "field" and each.children]
    match node.kind:
        case "text":
            return node.text
        case "sum" | "template":
            pieces = [_value(each, names, hops) for each in node.children]
            return "".join(each if isinstance(each, str) else "…" for each in pieces)
        case "number":
            return json.loads(node.name) if re.fullmatch(r"(0|[1-9]\d{0,15})(\.\d+)?", node.name) else None
        case "list":
            return [each for child in node.children if (each := _value(child, names, hops)) is not None]
        case "record":
            return {it.name: each for it in inner if (each := _value(it.children[0], names, hops)) is not None}
        case "name" if node.name in names and hops < _MOST_HOPS:
            return _value(names[node.name], names, hops + 1)
        case "call":
            return _zod(node.children[0], [_value(each, names, hops) for each in node.children[1:]], names, hops)
    return _CONSTANTS.get(node.name)


def _zod(callee: Node, given: list[Any], names: Names, hops: int) -> Any:
    """A call such as z.string().describe("A city"), as JSON Schema."""
    first, owner = next(iter(given), None), callee.children[0] if callee.kind == "member" else None
    if owner is None or (owner.kind == "name" and owner.name not in ("z", *names)):
        if callee.name == "Optional" and isinstance(first, dict):
            return first | {"default": None}
        return first  # A wrapper, such as dedent or TypeBox's.
    if owner.name == "z":
        forms = {
            "object": _object_of(first),
            "array": {"type": "array", "items": first or {}},
            "enum": {"enum": first or []},
        }
        return forms.get(callee.name, {"type": callee.name} if callee.name in _TYPES.values() else {})
    if not isinstance(schema := _value(owner, names, hops), dict):
        return schema
    if callee.name in ("optional", "nullish", "default"):
        return schema | {"default": first}
    return schema | {"description": first} if callee.name == "describe" and isinstance(first, str) else schema


def _object_of(shape: Any) -> dict[str, Any]:
    """A property with a default need not be given."""
    properties = {
        name: each for name, each in (shape if isinstance(shape, dict) else {}).items() if isinstance(each, dict)
    }
    known = {name: {key: it for key, it in each.items() if it is not None} for name, each in properties.items()}
    return {
        "type": "object",
        "properties": known,
        "required": [it for it in properties if "default" not in properties[it]],
    }


def _functions(path: str, source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for node in ast.walk(module_of(path, source)):
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        if (said := ast.get_docstring(node)) and any(
            _DECORATOR.fullmatch(ast.unparse(it)) for it in node.decorator_list
        ):
            first_default, shape = len(node.args.args) - len(node.args.defaults), {}
            for at, each in enumerate(node.args.args):
                written = ast.unparse(each.annotation) if each.annotation else "str"
                if each.arg not in ("self", "cls") and "Context" not in written:
                    kind = _TYPES.get(written.lower(), "")
                    shape[each.arg] = ({"type": kind} if kind else {"description": written}) | (
                        {"default": None} if at >= first_default else {}
                    )
            yield node.lineno, _tool(node.name, said, _object_of(shape))
