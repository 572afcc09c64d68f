"""From changed files to changed targets: a file can be one, hold several, or be a piece of others."""

import difflib
import fnmatch
import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.files.tree import Change, Folder, Listing, Tree, exists_in
from expertbank.prompts.formats import chat
from expertbank.prompts.locations import (
    DEFAULT_PATTERNS,
    SEPARATOR,
    Patterns,
    file_of,
)
from expertbank.prompts.parts import CONFIG_NAME, Part, readable_parts
from expertbank.prompts.prompt import source_of
from expertbank.review.comparison import Comparison, git
from expertbank.review.rule_edits import is_rule_file
from expertbank.settings import Settings, load_settings

_SIMILAR = 0.5
_MOST_MOVE_CANDIDATES = 400
# Past this many of a submission's JSON and YAML files, each counts as a prompt, and the cap on prompts ends the search.
_MOST_LOOKS = 200


def changed_targets(
    comparison: Comparison, settings: Settings, library: Library | None, named: Sequence[str] = ()
) -> list[Change]:
    """`named` holds files, which are prompts whatever the patterns say, and folders, which narrow the search."""
    finder = _Finder(comparison, settings, library)
    changes = [each for each in comparison.changes if finder.is_prompt(each.path) or finder.is_prompt(each.old_path)]
    changes = [Change(each.path, "added") if finder.is_promoted(each) else each for each in changes]
    if library:
        ignored = Patterns(settings.ignore)
        changes = _with_listed(
            changes, [each for each in _newly_named(comparison, library) if not ignored.match(each.path)]
        )
    known = {change.path: change for change in comparison.changes}
    files = [path for path in dict.fromkeys(map(file_of, named)) if path in known or exists_in(comparison.head, path)]
    for path in set(files) - {change.path for change in changes}:
        # Git does not list a file that is unchanged, or one that it ignores, such as a generated prompt.
        changes.append(known.get(path) or Change(path, "modified" if exists_in(comparison.base, path) else "added"))
    changes = [unit for change in changes for unit in finder.prompts_in(change, is_named=change.path in files)]
    changes = _pair_moves(sorted(changes, key=lambda change: change.path), comparison)
    changes = _pair_last_two(changes, comparison, library) if library else changes
    for name in named:
        if SEPARATOR in name and not any(_is_among(change, [name]) for change in changes):
            raise UserError(
                f"{name}: {file_of(name)} has no prompt of that name. "
                "Check the spelling, and that the settings list a Python constant under `python-prompts`."
            )
    return [change for change in changes if not named or _is_among(change, named)]


class _Finder:
    def __init__(self, comparison: Comparison, settings: Settings, library: Library | None) -> None:
        self._comparison, self._sources = comparison, library.sources if library else []
        self._by_default = settings.prompts is None
        self._prompts = Patterns(DEFAULT_PATTERNS if settings.prompts is None else settings.prompts)
        self._ignored = Patterns(settings.ignore)
        self._python = [(Patterns([pattern]), names) for pattern, names in settings.python_prompts.items()]
        self._looks = 0

    def is_prompt(self, path: str | None) -> bool:
        if not path or self._ignored.match(path) or is_rule_file(path):
            return False
        if self._constants_in(path) or any(source.names(path) for source in self._sources):
            return True
        return self._prompts.match(path) and not CONFIG_NAME.search(path) and self._may_hold_messages(path)

    def is_promoted(self, change: Change) -> bool:
        """Moved in from a place where it was no prompt, so that its old text was never reviewed."""
        if change.status != "renamed" or self.is_prompt(change.old_path):
            return False
        if self._comparison.untrusted:
            return True
        try:  # The rules come from head here, and may have followed the move.
            return not self._on_base.is_prompt(change.old_path)
        except UserError:
            return False

    @functools.cached_property
    def _on_base(self) -> "_Finder":
        settings = load_settings(self._comparison.base)
        return _Finder(self._comparison, settings, Library(self._comparison.base, settings))

    def prompts_in(self, change: Change, is_named: bool) -> list[Change]:
        patterns = self._constants_in(change.path) or self._constants_in(change.old_path or "")
        if any(source.has_parts(change, self._comparison.base, self._comparison.head) for source in self._sources):
            patterns = ["*"]
        if not patterns:
            return [change]
        parts = changed_parts(change, self._comparison, patterns, unchanged_too=is_named)
        return [part for part in parts if is_named or not self._ignored.match(part.path)]

    def _constants_in(self, path: str) -> list[str]:
        is_python = path.lower().endswith(".py")
        return [name for files, names in self._python if is_python and files.match(path) for name in names]

    def _may_hold_messages(self, path: str) -> bool:
        name = path.lower()
        if not self._by_default or not name.endswith(chat.SUFFIXES) or name.endswith(chat.GITHUB_SUFFIXES):
            return True
        self._looks += self._comparison.untrusted
        sides = (_text(tree, path) for tree in (self._comparison.head, self._comparison.base))
        return self._looks > _MOST_LOOKS or any(chat.is_prompt(path, text) for text in sides)


def _newly_named(comparison: Comparison, library: Library) -> Iterator[Change]:
    for source in library.sources:
        for change in source.newly_named(comparison.changes, comparison.base, comparison.head, comparison.untrusted):
            # A successor would be held to all of the old file's scenarios, and only those of one file have moved on.
            suites = library.suites_naming(change.old_path)
            has_moved_on = all(source.kind_of(each.path) and comparison.touches(each.path) for each in suites)
            yield change if has_moved_on else Change(change.path, "added")


def _with_listed(changes: list[Change], listed: list[Change]) -> list[Change]:
    """A prompt that has a base version of its own is still compared with that."""
    by_path = {change.path: change for change in changes}
    for change in listed:
        if change.path not in by_path or by_path[change.path].status == "added":
            by_path[change.path] = change
    moved = {change.old_path for change in by_path.values()}
    return [change for change in by_path.values() if change.status != "deleted" or change.path not in moved]


def _is_among(change: Change, named: Sequence[str]) -> bool:
    paths = [path for path in (change.path, change.old_path) if path]
    return any(
        name in (".", path) or path.startswith((f"{name}/", name + SEPARATOR)) for name in named for path in paths
    )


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


def _pair_last_two(changes: list[Change], comparison: Comparison, library: Library) -> list[Change]:
    """A prompt that is moved and rewritten at once must not leave its scenarios behind."""
    deleted, added = ([each for each in changes if each.status == status] for status in ("deleted", "added"))
    if len(deleted) != 1 or len(added) != 1:
        return changes
    old, new = deleted[0], added[0]
    before, after = ({suite.path for suite in library.suites_naming(each.path)} for each in (old, new))
    retired = {each.path for each in comparison.changes if each.status == "deleted"}
    if not before - retired or after - before:
        return changes
    return [Change(new.path, "renamed", old.path) if each == new else each for each in changes if each != old]


def _words(tree: Tree, path: str) -> list[str]:
    return _text(tree, path).split()[:1000]


def _text(tree: Tree, path: str) -> str:
    try:
        part = source_of(tree, path)
    except UserError:
        return ""  # If it is a prompt, its own review will say what is wrong with it.
    return (part and part.text) or ""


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


def _parts(tree: Tree, path: str, patterns: list[str]) -> dict[str, Part] | None:
    if (parts := readable_parts(tree, path)) is None:
        return None

    def is_wanted(name: str) -> bool:
        return any(fnmatch.fnmatchcase(form, each) for each in patterns for form in (name, name.rpartition(".")[2]))

    return {name: part for name, part in parts.items() if is_wanted(name)}


def all_prompts(root: Path) -> list[str]:
    """Every prompt that a review would notice a change to."""
    listed = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split(b"\0")
    added = [Change(os.fsdecode(path), "added") for path in listed if path]
    tree = Folder(root)
    settings = load_settings(tree)
    from_nothing = Comparison(_NoFiles(), tree, tree, added, "", "", untrusted=False)
    return [change.path for change in changed_targets(from_nothing, settings, Library(tree, settings))]


class _NoFiles:
    def all_files(self) -> Listing:
        return Listing()

    def files_in(self, folder: str) -> list[str]:
        return []

    def read(self, path: str, limit: int) -> None:
        return None
