"""From changed files to changed prompts: a file can hold several, or be a piece of others."""

import fnmatch
import re
from collections.abc import Callable, Iterable

from expertbank.errors import UserError
from expertbank.experts.imported.discovery import ancestors
from expertbank.files.tree import Change, Tree
from expertbank.prompts.formats import plain, templates
from expertbank.prompts.parts import SEPARATOR, Part, read_parts
from expertbank.prompts.prompt import read_prompt
from expertbank.review.comparison import Comparison

# On GitHub each of these is a request.
MOST_FOLDERS = 20
MOST_INCLUDERS = 50

_TEMPLATES = (*templates.SUFFIXES, ".prompt", ".prompty")
# A change to source code alone must not start a search, so other kinds count only in a folder of prompts.
_PIECES = (*_TEMPLATES, ".md", ".txt", ".json", ".jsonl", ".yml", ".yaml", ".csv", ".tsv", ".xml")
_AMONG_PROMPTS = re.compile(r"(^|/)prompts?/")


def changed_parts(change: Change, comparison: Comparison, patterns: list[str], unchanged_too: bool) -> list[Change]:
    """One change for each part whose name fits a pattern. Numbered parts are paired in order, not by number."""
    old_file = change.old_path or change.path
    before = {} if change.status == "added" else _parts(comparison.base, old_file, patterns) or {}
    after = _parts(comparison.head, change.path, patterns)
    if after is None:  # Its own review will say why it cannot be read.
        return [Change(f"{change.path}{SEPARATOR}{next(iter(before), patterns[0])}", "added")]
    pairs = {name: name for name in after if name in before and not name.isdecimal()}
    for same_text in (True, False):
        free = [name for name in before if name.isdecimal() and name not in pairs.values()]
        for name in [name for name in after if name.isdecimal() and name not in pairs]:
            if old := next((each for each in free if before[each] == after[name] or not same_text), None):
                pairs[name] = old
                free.remove(old)
    changes = [Change(f"{old_file}{SEPARATOR}{name}", "deleted") for name in before.keys() - pairs.values()]
    changes = [each for each in changes if before[each.path.rpartition(SEPARATOR)[2]].text is not None]
    for name, part in after.items():
        path, old_path = f"{change.path}{SEPARATOR}{name}", f"{old_file}{SEPARATOR}{pairs.get(name)}"
        if name not in pairs:
            changes += [Change(path, "added")] * (part.text is not None or name in patterns)
        elif part != before[pairs[name]] or (unchanged_too and part.text is not None):
            changes.append(Change(path, "modified") if path == old_path else Change(path, "renamed", old_path))
    return changes


def has_sections(change: Change, comparison: Comparison) -> bool:
    """Whether promptfoo would read this text file as several prompts."""
    sides = ((comparison.base, change.old_path or change.path), (comparison.head, change.path))
    return change.path.lower().endswith(".txt") and any(len(_parts(*side, ["*"]) or ()) > 1 for side in sides)


def includers(comparison: Comparison, is_prompt: Callable[[str], bool]) -> list[str]:
    """The prompts, in a changed file's folder or above it, that include it."""
    changed = dict.fromkeys(path for each in comparison.changes for path in (each.path, each.old_path) if path)
    pieces = [path for path in changed if path.lower().endswith(_PIECES) or _AMONG_PROMPTS.search(path.lower())]
    folders = dict.fromkeys(folder for path in pieces for folder in ancestors(path))
    listed = (path for folder in sorted(folders, key=len)[:MOST_FOLDERS] for path in comparison.head.files_in(folder))
    able = (path for path in listed if path.lower().endswith((*_TEMPLATES, *plain.IMPORTING_FILES)) and is_prompt(path))
    return [path for path in list(able)[:MOST_INCLUDERS] if changed.keys() & _included_by(path, comparison)]


def _included_by(path: str, comparison: Comparison) -> Iterable[str]:
    prompt = None
    try:
        if prompt := read_prompt(comparison.head, path):
            prompt.render({})
    except UserError:
        pass  # What it had included by then still counts.
    return prompt.neighbours.seen.keys() - {templates.partner_of(path)} if prompt else ()


def _parts(tree: Tree, path: str, patterns: list[str]) -> dict[str, Part] | None:
    try:
        parts = read_parts(tree, path)
    except UserError:
        return None

    def is_wanted(name: str) -> bool:
        return any(fnmatch.fnmatchcase(form, each) for each in patterns for form in (name, name.rpartition(".")[2]))

    return {name: part for name, part in parts.items() if is_wanted(name)}
