"""From changed files to changed targets: a file can be one, hold several, or be a piece of others."""

import difflib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.files.tree import Change, Folder, Listing, Tree, exists_in
from expertbank.prompts.locations import SEPARATOR, Patterns, file_of, split_address
from expertbank.prompts.prompt import source_of
from expertbank.review.comparison import Comparison, git
from expertbank.review.finding.finder import Finder
from expertbank.settings import Settings, load_settings

_SIMILAR = 0.5
_MOST_MOVE_CANDIDATES = 400


def changed_targets(
    comparison: Comparison, settings: Settings, library: Library | None, named: Sequence[str] = ()
) -> list[Change]:
    """`named` holds files, which are prompts whatever the patterns say, and folders, which narrow the search."""
    finder, known = Finder(comparison, settings, library, named), {each.path: each for each in comparison.changes}
    ignored = Patterns(settings.ignore)
    listed = [each for each in _newly_named(comparison, library) if not ignored.match(each.path)] if library else []
    files = [path for path in dict.fromkeys(map(file_of, named)) if path in known or exists_in(comparison.head, path)]
    wanted = [each for each in comparison.changes if not named or _is_among(each, [*map(file_of, named)])]
    found = {each.path: finder.targets_of(each) for each in wanted if each.path not in files}
    for path in files:
        # Git does not list a file that is unchanged, or one that it ignores, such as a generated prompt.
        change = known.get(path) or Change(path, "modified" if exists_in(comparison.base, path) else "added")
        found[path] = finder.targets_of(change, is_asked_for=True)
    for change in listed:  # A prompt that has a base version of its own is still compared with that.
        if all(each.status == "added" for each in found.get(change.path, ())):
            found[change.path] = finder.targets_of(change, is_asked_for=change.path in files, is_listed=True)
    changes = [change for each in found.values() for change in each]
    moved = {change.old_path for change in changes}
    changes = [change for change in changes if change.status != "deleted" or change.path not in moved]
    changes = _pair_moves(sorted(changes, key=lambda change: change.path), comparison)
    changes = _pair_last_two(changes, comparison, library) if library else changes
    for name in named:
        if split_address(name)[1] and not any(_is_among(change, [name]) for change in changes):
            raise UserError(
                f"{name}: {file_of(name)} has no prompt of that name. "
                f"To see the names of its prompts, run: expertbank review {file_of(name)} --dry-run"
            )
    return [change for change in changes if not named or _is_among(change, named)]


def _newly_named(comparison: Comparison, library: Library) -> Iterator[Change]:
    for source in library.sources:
        for change in source.newly_named(comparison.changes, comparison.base, comparison.head, comparison.untrusted):
            # A successor would be held to all of the old file's scenarios, and only those of one file have moved on.
            suites = library.suites_naming(change.old_path)
            has_moved_on = all(source.kind_of(each.path) and comparison.touches(each.path) for each in suites)
            yield change if has_moved_on else Change(change.path, "added")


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


def all_prompts(root: Path) -> list[str]:
    """Every prompt that a review would notice a change to."""
    listed = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split(b"\0")
    added = [Change(os.fsdecode(path), "added") for path in listed if path]
    tree = Folder(root)
    settings = load_settings(tree)
    from_nothing = Comparison(NoFiles(), tree, tree, added, "", "", untrusted=False)
    return [change.path for change in changed_targets(from_nothing, settings, Library(tree, settings))]


class NoFiles:
    def all_files(self) -> Listing:
        return Listing()

    def files_in(self, folder: str) -> list[str]:
        return []

    def read(self, path: str, limit: int) -> None:
        return None
