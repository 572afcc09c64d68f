"""What a host shows its model of each skill, agent, command or rule, so that it can choose one."""

import contextlib
import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from expertbank.errors import UserError
from expertbank.files import front_matter
from expertbank.files.tree import Tree, text_at
from expertbank.prompts.reading import MAX_PROMPT_BYTES
from expertbank.prompts.skills import is_skill
from expertbank.prompts.variables import as_text
from expertbank.safety.escaping import shorten

MOST_NEIGHBOURS = 100
DESCRIPTION_CHARACTERS = 1536
"""Claude Code cuts a description here."""


@dataclass(frozen=True)
class Entry:
    name: str
    """In lower case."""
    description: str
    path: str
    line: int = 1

    def __str__(self) -> str:
        return f"- {self.name}: {self.description}"


def is_hosted(path: str, header: Mapping[str, Any]) -> bool:
    """In other formats a description is for people."""
    path = path.lower()
    is_named = "name" in header and ("description" in header or "agents/" in path)
    return path.endswith((".md", ".mdc")) and (
        is_named or is_skill(path) or path.endswith(".mdc") or "commands/" in path
    )


def name_of(path: str, header: Mapping[str, Any]) -> str:
    stem = posixpath.basename(posixpath.dirname(path) if is_skill(path) else posixpath.splitext(path)[0])
    return shorten(" ".join(as_text(header.get("name") or stem or "skill").split()).lower(), 100)


def description_of(header: Mapping[str, Any]) -> str:
    parts = (as_text(header.get(key) or "") for key in ("description", "when_to_use", "when-to-use"))
    return " ".join(" ".join(parts).split())


def entry_of(path: str, header: Mapping[str, Any], line: int = 1) -> Entry | None:
    """None for one that a model cannot choose."""
    is_manual = str(header.get("disable-model-invocation")).lower() == "true"
    if is_manual or not is_hosted(path, header) or not (description := description_of(header)):
        return None
    return Entry(name_of(path, header), shorten(description, DESCRIPTION_CHARACTERS), path, line)


def neighbours_of(tree: Tree, path: str) -> list[str]:
    """The skills in the folders beside a skill's, or the files beside any other."""

    def shelf(each: str) -> tuple[str, str]:
        folder = posixpath.dirname(each)
        return (posixpath.dirname(folder), "skill") if is_skill(each) else (folder, posixpath.splitext(each)[1])

    own = shelf(path)
    return sorted(
        each for each in tree.all_files().paths if each.startswith(own[0]) and each != path and shelf(each) == own
    )


def read_entries(tree: Tree, paths: Sequence[str]) -> list[Entry]:
    entries = []
    for path in paths:
        with contextlib.suppress(UserError):  # No host could list it either.
            header = front_matter.split(text_at(tree, path, MAX_PROMPT_BYTES) or "").header
            line = header.count("\n", 0, max(header.lower().find("description:"), 0)) + 1
            entries.append(entry_of(path, front_matter.loose_fields(header), line))
    return [each for each in entries if each]


def nearest(text: str, entries: Sequence[Entry]) -> list[Entry]:
    """By the words that they share with `text`, where a word counts for less the more of them use it."""
    words = {each: _words(f"{each.name} {each.description}") for each in entries}
    uses, wanted = Counter(word for each in words.values() for word in each), _words(text)
    return sorted(entries, key=lambda each: -sum(1 / uses[word] for word in words[each] & wanted))


def _words(text: str) -> set[str]:
    return {word[:6] for word in re.findall(r"\w{3,}", text.lower())}
