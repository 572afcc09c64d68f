"""TOML, YAML and JSON as `syntax.Node`s, so that their values are read as strings in code are."""

import tomllib
from typing import Any

from expertbank.errors import UserError
from expertbank.files import authored
from expertbank.prompts.reading import NotExamined
from expertbank.prompts.strings import placeholders
from expertbank.prompts.strings.pieces import Locator
from expertbank.prompts.strings.syntax import Node


def parse(path: str, source: str) -> list[Node]:
    try:
        data = tomllib.loads(source) if path.lower().endswith(".toml") else authored.parse(source, path)
    except (tomllib.TOMLDecodeError, UserError) as error:
        raise NotExamined(path, f"cannot be parsed. {error}") from error
    return [_node(data, Locator(source))]


def _node(value: Any, locator: Locator) -> Node:
    """Values come in the file's order, so one pass over the source places them all."""
    if isinstance(value, str):
        pieces = locator.pieces(value)
        return Node("text", locator.line, pieces=placeholders.in_python(pieces))
    if isinstance(value, list):
        return Node("list", locator.line, children=[_node(item, locator) for item in value])
    if not isinstance(value, dict):
        return Node("other", locator.line)
    fields = []
    for key, item in value.items():
        locator.skip_to(str(key), reach=50_000)
        fields.append(Node("field", locator.line, str(key), [_node(item, locator)]))
    return Node("record", locator.line, children=fields)
