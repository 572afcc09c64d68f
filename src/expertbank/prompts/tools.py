"""Tool definitions, as either provider's API writes them."""

import re
from typing import Any

from expertbank.llm.models import Tool
from expertbank.prompts.reading import mapping, with_text_keys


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
