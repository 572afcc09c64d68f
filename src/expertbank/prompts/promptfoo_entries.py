"""The `prompts` of a promptfoo config: files, and prompts that are written in place."""

import json
import re
from dataclasses import dataclass
from typing import Any

from expertbank.prompts.reading import mapping

CONFIG_NAME = re.compile(r"(^|/)promptfooconfig(\.[\w.-]+)?\.(ya?ml|json)$", re.IGNORECASE)

_FILE = re.compile(
    r"file://.+|[^\s{}]+\.(txt|md|jsonl?|ya?ml|csv|j2|jinja2?|njk|prompty?|py|[cm]?[jt]s)(:[\w.]+)?", re.I
)
_BY_CODE = re.compile(r"(exec:|\w+://).*|\S+\.(py|[cm]?[jt]s|sh|rb|csv|jsonl)(:[\w.]+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    name: str
    """Its label, or its number in the list."""
    file: str | None = None
    """A path or a pattern, from the config's folder."""
    text: str | None = None
    """With neither this nor `file`, code or a service makes the prompt."""


def entries(config: Any) -> list[Entry]:
    written = mapping(config).get("prompts") or []
    if isinstance(written, dict):
        written = [{"id": file, "label": label} for file, label in written.items()]
    return [_entry(each, number) for number, each in enumerate(written if isinstance(written, list) else [written], 1)]


def _entry(written: Any, number: int) -> Entry:
    fields = mapping(written)
    name = str(fields.get("label") or (fields.get("raw") and fields.get("id")) or number)
    value = fields.get("raw", fields.get("id")) if fields else written
    if not isinstance(value, str):
        return Entry(name, text=json.dumps(value) if isinstance(value, list) else None)
    target = value.strip().removeprefix("file://")
    if _BY_CODE.fullmatch(target):
        return Entry(name)
    return Entry(name, file=target) if _FILE.fullmatch(value.strip()) else Entry(name, text=value)
