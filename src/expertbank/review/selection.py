"""Which of the changed files are prompts."""

import difflib
from collections.abc import Sequence

from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.files.text import TooLarge
from expertbank.files.tree import Change, Tree, text_at
from expertbank.prompts.locations import DEFAULT_PATTERNS, Patterns
from expertbank.prompts.prompt import MAX_PROMPT_BYTES
from expertbank.review.comparison import Comparison
from expertbank.review.rule_edits import is_rule_file
from expertbank.settings import Settings

_SIMILAR = 0.5
_MOST_MOVE_CANDIDATES = 400


def changed_prompts(
    comparison: Comparison, settings: Settings, library: Library | None, named: Sequence[str] = ()
) -> list[Change]:
    """`named` holds files, which are prompts whatever the patterns say, and folders, which narrow the search."""
    prompts = Patterns(DEFAULT_PATTERNS if settings.prompts is None else settings.prompts)
    ignored = Patterns(settings.ignore)

    def is_prompt(path: str | None) -> bool:
        if not path or ignored.match(path) or is_rule_file(path):
            return False
        return prompts.match(path) or bool(library and library.suites_naming(path))

    changes = [each for each in comparison.changes if is_prompt(each.path) or is_prompt(each.old_path)]
    known = {change.path: change for change in comparison.changes}
    files = [path for path in dict.fromkeys(named) if path in known or _exists(comparison.head, path)]
    for path in set(files) - {change.path for change in changes}:
        # Git does not list a file that is unchanged, or one that it ignores, such as a generated prompt.
        changes.append(known.get(path) or Change(path, "modified" if _exists(comparison.base, path) else "added"))
    changes = _pair_moves(sorted(changes, key=lambda change: change.path), comparison)
    return [change for change in changes if not named or _is_among(change, named)]


def _is_among(change: Change, named: Sequence[str]) -> bool:
    paths = [path for path in (change.path, change.old_path) if path]
    return any(name in (".", path) or path.startswith(f"{name}/") for name in named for path in paths)


def _exists(tree: Tree, path: str) -> bool:
    try:
        return tree.read(path, MAX_PROMPT_BYTES) is not None
    except TooLarge:
        return True


def _pair_moves(changes: list[Change], comparison: Comparison) -> list[Change]:
    """Git sees no rename in a file that was moved but not staged, and a new prompt meets an easier test."""
    deleted, added = ([each.path for each in changes if each.status == status] for status in ("deleted", "added"))
    if not 0 < len(deleted) * len(added) <= _MOST_MOVE_CANDIDATES:
        return changes
    before = {path: _words(comparison.base, path) for path in deleted}
    after = {path: _words(comparison.head, path) for path in added}
    likeness = {
        (old, new): difflib.SequenceMatcher(None, before[old], after[new]).ratio()
        for old in deleted
        for new in added
        if before[old] and after[new]
    }
    moved: dict[str, str] = {}
    for old, new in sorted(likeness, key=lambda pair: -likeness[pair]):
        if likeness[old, new] >= _SIMILAR and new not in moved and old not in moved.values():
            moved[new] = old
    kept = [change for change in changes if change.path not in moved.values()]
    return [Change(each.path, "renamed", moved[each.path]) if each.path in moved else each for each in kept]


def _words(tree: Tree, path: str) -> list[str]:
    try:
        return (text_at(tree, path, MAX_PROMPT_BYTES) or "").split()[:1000]
    except UserError:
        return []  # The file's own review will say what is wrong with it.
