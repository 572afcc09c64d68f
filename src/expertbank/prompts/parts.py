"""Files that hold several prompts. Each is addressed as `file::name`."""

import functools
import json
import re
from dataclasses import dataclass
from typing import Any

from expertbank.errors import UserError
from expertbank.files.authored import line_of, parse
from expertbank.files.tree import Tree, text_at
from expertbank.prompts.locations import CODE_SUFFIXES, FOREIGN_SUFFIXES
from expertbank.prompts.part import Part
from expertbank.prompts.reading import MAX_PROMPT_BYTES, mapping
from expertbank.prompts.strings import foreign
from expertbank.prompts.strings import parts as strings

CONFIG_NAME = re.compile(r"(^|/)promptfooconfig(\.[\w.-]+)?\.(ya?ml|json)$", re.IGNORECASE)
_FILE = re.compile(
    r"file://.+|[^\s{}]+\.(txt|md|jsonl?|ya?ml|csv|j2|jinja2?|njk|prompty?|py|[cm]?[jt]s)(:[\w.]+)?", re.I
)
_BY_CODE = re.compile(r"(exec:|\w+://).*|\S+\.(py|[cm]?[jt]s|sh|rb|csv|jsonl)(:[\w.]+)?", re.IGNORECASE)

UNREAD, CODE = "(unread)", "(code)"
REMARKS = {
    UNREAD: "may hold a prompt, and is too large, is no text, or is one of too many changed files to read.",
    CODE: "only the code that fills or chooses its prompts changed. What that does to them takes running it to tell.",
}
"""Names that stand for a change in a file that belongs to none of its parts."""


def read_parts(tree: Tree, file: str) -> dict[str, Part]:
    is_config = file.lower().endswith((".json", ".yml", ".yaml"))  # Its tests can make it far larger than a prompt.
    text = text_at(tree, file, MAX_PROMPT_BYTES * (20 if is_config else 1))
    return {} if text is None else parts_of(file, text)


@functools.lru_cache(maxsize=64)
def parts_of(path: str, text: str) -> dict[str, Part]:
    """A source's strings, a data file's values, a text's sections between --- lines, or promptfoo's inline prompts."""
    name = path.lower()
    if name.endswith(FOREIGN_SUFFIXES):
        return foreign.parts_in(text)
    if name.endswith((*CODE_SUFFIXES, ".toml")):
        return strings.parts_in(path, text)
    if name.endswith(".txt"):
        return _sections(text)
    values = {} if CONFIG_NAME.search(path) or len(text) > MAX_PROMPT_BYTES else strings.parts_in(path, text)
    return values | _listed(path, text) if "prompts" in text else values


def prompts_among(parts: dict[str, Part]) -> list[str]:
    """For a file that the user says holds prompts."""
    recognised = [name for name, part in parts.items() if part.rank == "prompt"]
    return recognised or [name for name, part in parts.items() if part.rank == "prose"]


def _sections(text: str) -> dict[str, Part]:
    sections, line = [], 1
    for section in re.split(r"(?m)^[ \t]*---[ \t]*$", text):
        if section.strip():
            sections.append(Part(section.strip(), line + section[: -len(section.lstrip())].count("\n")))
        line += section.count("\n")
    return {str(number): section for number, section in enumerate(sections, 1)}


def _listed(path: str, text: str) -> dict[str, Part]:
    inline = [(at, entry) for at, entry in enumerate(entries(parse(text, path))) if entry.text is not None]
    return {entry.name: Part(entry.text, _line(text, entry.text or "", at, len(inline))) for at, entry in inline}


def _line(config: str, prompt: str, index: int, count: int) -> int:
    if (start := config.find(prompt.strip().partition("\n")[0])) >= 0:
        return config.count("\n", 0, start) + 1
    return (line_of(config, ["prompts", index]) if count <= 20 else None) or 1  # Each search parses the whole file.


def readable_parts(tree: Tree, file: str) -> dict[str, Part] | None:
    try:
        return read_parts(tree, file)
    except UserError:
        return None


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
