"""Prompt files that a change adds to a promptfoo config. They are held to the tests that the config had before."""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from expertbank.errors import UserError
from expertbank.experts.imported.discovery import read_config
from expertbank.experts.library import Library
from expertbank.files.tree import Change
from expertbank.review.changes.units import MOST_FOLDERS
from expertbank.review.comparison import Comparison

if TYPE_CHECKING:
    from expertbank.experts.imported.promptfoo import PromptfooConfig

MOST_NEW_FILES = 3000

_WILDCARD = re.compile(r"[*?]")


def newly_listed(comparison: Comparison, library: Library) -> Iterator[Change]:
    """A file that takes the place of another is compared with it. Any other is new."""
    for change in comparison.changes:
        old_path = change.old_path or change.path
        if change.status in ("added", "deleted") or not library.promptfoo.is_config(old_path):
            continue
        try:
            before, after = read_config(comparison.base, old_path), read_config(comparison.head, change.path)
            judging = library.promptfoo.get(old_path if comparison.untrusted else change.path)
        except UserError:
            continue  # Reported with the other edits to the rules.
        files = [path for path in _candidates(before, after, comparison) if not before.entry_for(path)]
        entries = {path: entry for path in files if path != after.path and (entry := after.entry_for(path))}
        replaced = _replaced(before, after, library) if len(entries) == 1 else None
        for path, entry in entries.items():
            library.promptfoo.adopt(path, judging, entry)
            yield Change(path, "renamed", replaced) if replaced else Change(path, "added")


def _candidates(before: "PromptfooConfig", after: "PromptfooConfig", comparison: Comparison) -> list[str]:
    known = set(before.listed)
    new = [path for path in after.listed if path not in known]
    files = [path for path in new if not _WILDCARD.search(path)]
    if folders := list(dict.fromkeys(posixpath.dirname(path) for path in new if _WILDCARD.search(path))):
        files += [change.path for change in comparison.changes if change.status != "deleted"]
        for folder in folders[:MOST_FOLDERS]:
            files += [] if _WILDCARD.search(folder) else comparison.head.files_in(folder)
    return list(dict.fromkeys(files))[:MOST_NEW_FILES]


def _replaced(before: "PromptfooConfig", after: "PromptfooConfig", library: Library) -> str | None:
    dropped = [path for path in before.listed if not after.entry_for(path)]
    if len(dropped) != 1 or _WILDCARD.search(dropped[0]):
        return None
    # Its successor would be held to its other scenarios too, and only this config has moved on.
    has_others = any(suite.path not in (before.path, after.path) for suite in library.suites_naming(dropped[0]))
    return None if has_others else dropped[0]
