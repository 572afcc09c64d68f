"""Markdown with a YAML header.

Only python-frontmatter's boundary is used. Its parser strips the body, loses the line numbers that errors and blame
need, and drops prose between two horizontal rules.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

from frontmatter.default_handlers import YAMLHandler

from expertbank.errors import UserError
from expertbank.files.authored import BadYaml, Model, parse, validate

_KEY_LINE = re.compile(r"^([A-Za-z_$][\w.$-]*)[ \t]*:(?:[ \t]+(.*))?$", re.MULTILINE)
_BARE_VALUE = re.compile(r"""( *(?:- +)?[\w.$-]+ *: +)([^\s"'\[{|>].*)""")
_MOST_REPAIRS = 20
_LONGEST_REPAIRED = 20_000


@dataclass(frozen=True)
class Document:
    header: str
    """The YAML, after one blank line for each line above it, so that its line numbers are the file's."""
    body: str
    body_line: int
    """The line of the file on which the body starts."""


def split(text: str, after_comments: bool = False) -> Document:
    """`after_comments` lets `#` lines stand above the header. In Markdown they are headings."""
    lines = text.split("\n")
    written = (number for number, line in enumerate(lines) if line.strip() and not (after_comments and line[0] == "#"))
    opening = next(written, 0)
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
    return validate(model, _parse_header(document.header, name), name, document.header), document.body


def fields_of(header: str, name: str) -> dict[str, Any]:
    """The keys, in lower case, of a header that its own tool reads as YAML. Raises `UserError`."""
    data = _parse_header(header, name)
    return {str(key).lower(): value for key, value in data.items()} if isinstance(data, dict) else {}


def loose_fields(header: str) -> dict[str, Any]:
    """The keys, in lower case, of a header written for another tool. Many of those are not valid YAML."""
    try:
        return fields_of(header, "front matter")
    except UserError:
        return {key.lower(): value.strip().strip("\"'") for key, value in _KEY_LINE.findall(header)}


def _parse_header(header: str, name: str) -> Any:
    """`title: Part 2: Search` and `globs: **/*` are not YAML, but can mean only one thing."""
    lines = header.split("\n")
    for _ in range(_MOST_REPAIRS if len(header) <= _LONGEST_REPAIRED else 0):
        try:
            return parse("\n".join(lines), name)
        except BadYaml as error:
            if not (0 < error.line <= len(lines) and (bare := _BARE_VALUE.fullmatch(lines[error.line - 1].rstrip()))):
                break
            lines[error.line - 1] = bare[1] + json.dumps(bare[2], ensure_ascii=False)
    return parse(header, name)


def _opens_with_a_key(header: list[str]) -> bool:
    # Prose between two horizontal rules is part of the body.
    written = [line.strip() for line in header if line.strip()]
    first = next((line for line in written if not line.startswith("#")), None)
    return not written or (first is not None and _KEY_LINE.match(first.replace('"', "")) is not None)
