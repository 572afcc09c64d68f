"""Which prompts are made of a changed file: an include, a partial or a `file://` reference."""

import contextlib
import re
from collections.abc import Callable

from expertbank.errors import UserError
from expertbank.prompts.formats import plain
from expertbank.prompts.locations import JINJA_SUFFIXES, ancestors, partner_of
from expertbank.review.comparison import Comparison
from expertbank.targets.kinds import read_target

# On GitHub each of these is a request.
MOST_FOLDERS = 20
MOST_INCLUDERS = 50
_TEMPLATES = (*JINJA_SUFFIXES, ".prompt", ".prompty")
# A change to source code alone must not start a search, so other kinds count only in a folder of prompts.
_PIECES = (*_TEMPLATES, ".md", ".txt", ".json", ".jsonl", ".yml", ".yaml", ".csv", ".tsv", ".xml")
_AMONG_PROMPTS = re.compile(r"(^|/)prompts?/")


def includers(comparison: Comparison, is_prompt: Callable[[str], bool]) -> list[str]:
    """The prompts, in a changed file's folder or above it, that include it."""
    changed = dict.fromkeys(path for each in comparison.changes for path in (each.path, each.old_path) if path)
    pieces = [path for path in changed if path.lower().endswith(_PIECES) or _AMONG_PROMPTS.search(path.lower())]
    folders = dict.fromkeys(folder for path in pieces for folder in ancestors(path))
    listed = (path for folder in sorted(folders, key=len)[:MOST_FOLDERS] for path in comparison.head.files_in(folder))
    able = (path for path in listed if path.lower().endswith((*_TEMPLATES, *plain.IMPORTING_FILES)) and is_prompt(path))
    return [path for path in list(able)[:MOST_INCLUDERS] if changed.keys() & _included_by(path, comparison)]


def _included_by(path: str, comparison: Comparison) -> set[str]:
    with contextlib.suppress(UserError):
        if target := read_target(comparison.head, path):
            return target.depends_on() - {partner_of(path)}
    return set()
