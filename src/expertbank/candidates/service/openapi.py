"""An OpenAPI description, cut down to what a model needs to make a request."""

import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

from expertbank.errors import UserError
from expertbank.files.authored import parse
from expertbank.safety.escaping import shorten

_METHODS = ("get", "post", "put", "patch", "delete")
_DEEPEST = 4


@dataclass(frozen=True)
class Description:
    url: str
    base: str
    """What the operations' paths are under, on the origin that served the description."""
    operations: list[str]


def read_description(url: str, text: str) -> Description | None:
    """None for anything else, such as the front page that many apps serve at every path."""
    try:
        document = parse(text, "a.json" if text.lstrip().startswith("{") else "a.yml")
        if not ("openapi" in document or "swagger" in document):
            return None
        operations = [
            _operation(document, method, path, item)
            for path, item in document["paths"].items()
            for method in _METHODS
            if method in item
        ]
        # Its host is often left as localhost, and is never followed.
        server = (document.get("servers") or [{}])[0].get("url") or document.get("basePath") or "/"
        return Description(url, urljoin(url, "/" + urlsplit(server).path.lstrip("/")).rstrip("/"), operations)
    except (UserError, AttributeError, LookupError, TypeError, ValueError):
        return None


def _operation(document: Any, method: str, path: str, item: Any) -> str:
    operation = item[method]
    parameters = [_followed(document, each) for each in (*item.get("parameters", ()), *operation.get("parameters", ()))]
    parts = [f"{method.upper()} {path}", shorten(" ".join(str(operation.get("summary", "")).split()), 120)]
    parts += [
        f"{each.get('in')} {each.get('name')}{'' if each.get('required') else '?'}: "
        + json.dumps(_shape(document, each.get("schema", each), 0))
        for each in parameters
    ]
    for kind, content in list(_followed(document, operation.get("requestBody", {})).get("content", {}).items())[:1]:
        parts.append(f"body ({kind}): {json.dumps(_shape(document, content.get('schema', {}), 0))}")
    return shorten("; ".join(filter(None, parts)), 800)


def _followed(document: Any, node: Any) -> Any:
    """Only references within the document. No other is ever fetched."""
    if not (isinstance(node, dict) and str(node.get("$ref", "")).startswith("#/")):
        return node if isinstance(node, dict) else {}
    for step in node["$ref"][2:].split("/"):
        document = document.get(step.replace("~1", "/").replace("~0", "~"), {})
    return document


def _shape(document: Any, schema: Any, depth: int) -> Any:
    schema = _followed(document, schema)
    if depth == _DEEPEST:
        return "..."
    if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return _shape(document, choices[0], depth + 1)
    if "properties" in schema:
        needed, fields = schema.get("required", ()), list(schema["properties"].items())[:15]
        return {f"{name}{'' if name in needed else '?'}": _shape(document, inner, depth + 1) for name, inner in fields}
    if "items" in schema:
        return [_shape(document, schema["items"], depth + 1)]
    return " | ".join(map(str, schema.get("enum", ()))) or schema.get("type", "any")
