"""Markdown with a YAML header. The body comes back untouched, which `frontmatter.parse` would strip."""

import re
from dataclasses import dataclass
from typing import Any

from frontmatter.default_handlers import YAMLHandler

from expertbank.errors import UserError
from expertbank.files.authored import Model, validate
from expertbank.files.parsing import parse

_KEY_LINE = re.compile(r"^([A-Za-z_$][\w.$-]*)[ \t]*:(?:[ \t]+(.*))?$", re.MULTILINE)


@dataclass(frozen=True)
class Document:
    header: str
    """The YAML, after one blank line for each line above it, so that its line numbers are the file's."""
    body: str
    body_line: int
    """The line of the file on which the body starts."""


def split(text: str) -> Document:
    lines = text.split("\n")
    opening = next((number for number, line in enumerate(lines) if line.strip()), 0)
    if YAMLHandler.FM_BOUNDARY.match(lines[opening]):
        for closing in range(opening + 1, len(lines)):
            if YAMLHandler.FM_BOUNDARY.match(lines[closing]):
                header = lines[opening + 1 : closing]
                if _opens_with_a_key(header):
                    return Document(
                        "\n" * (opening + 1) + "\n".join(header), "\n".join(lines[closing + 1 :]), closing + 2
                    )
                break
    return Document("", text, 1)


def load(model: type[Model], text: str, name: str) -> tuple[Model, str]:
    """The validated header and the body, for our own formats."""
    document = split(text)
    if not document.header.strip():
        raise UserError(
            f"{name}, line 1: no front matter. Start the file with 'key: value' lines between two --- lines."
        )
    return validate(model, parse(document.header, name), name, document.header), document.body


def loose_fields(header: str) -> dict[str, Any]:
    """The keys, in lower case, of a header written for another tool. Many of those are not valid YAML."""
    try:
        data = parse(header, "front matter")
    except UserError:
        data = {key: value.strip().strip("\"'") for key, value in _KEY_LINE.findall(header)}
    return {str(key).lower(): value for key, value in data.items()} if isinstance(data, dict) else {}


def _opens_with_a_key(header: list[str]) -> bool:
    # Prose between two horizontal rules is part of the body.
    written = [line.strip() for line in header if line.strip()]
    first = next((line for line in written if not line.startswith("#")), None)
    return not written or (first is not None and _KEY_LINE.match(first.replace('"', "")) is not None)
