"""Files that hold several prompts. Each is addressed as `file::name`."""

import functools
import re
from dataclasses import dataclass, field

from expertbank.errors import UserError
from expertbank.files.authored import line_of, parse
from expertbank.files.tree import Tree, text_at
from expertbank.prompts.promptfoo_entries import entries
from expertbank.prompts.reading import MAX_PROMPT_BYTES


@dataclass(frozen=True)
class Part:
    text: str | None
    """None where only running code would tell."""
    line: int = field(compare=False)
    recipe: str = ""
    """With no text, a digest of the code that makes it."""


def read_parts(tree: Tree, file: str) -> dict[str, Part]:
    is_config = file.lower().endswith((".json", ".yml", ".yaml"))  # Its tests can make it far larger than a prompt.
    text = text_at(tree, file, MAX_PROMPT_BYTES * (20 if is_config else 1))
    return {} if text is None else _parts_of(file, text)


@functools.lru_cache(maxsize=8)
def _parts_of(path: str, text: str) -> dict[str, Part]:
    """A Python file's constants, a text's sections between --- lines, or the prompts written in a promptfoo config."""
    if path.lower().endswith(".py"):
        from expertbank.prompts.python_constants import constants

        return {name: Part(*found) for name, found in constants(path, text).items()}
    if path.lower().endswith(".txt"):
        sections, line = [], 1
        for section in re.split(r"(?m)^[ \t]*---[ \t]*$", text):
            if section.strip():
                sections.append(Part(section.strip(), line + section[: -len(section.lstrip())].count("\n")))
            line += section.count("\n")
        return {str(number): section for number, section in enumerate(sections, 1)}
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
