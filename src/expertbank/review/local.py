"""A review of the repository on this machine: what is compared, and which paths were asked for."""

import os
from collections.abc import Iterable
from pathlib import Path

from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.files.project import from_root
from expertbank.files.tree import Change, Folder
from expertbank.prompts.parts import file_of
from expertbank.review.changes.selection import changed_prompts
from expertbank.review.comparison import Comparison
from expertbank.review.git import find_root, git, of_repository
from expertbank.settings import load_settings


def compare(
    folder: Path, paths: Iterable[Path], base: str | None = None, head: str | None = None
) -> tuple[Comparison, tuple[str, ...]]:
    """The comparison in the repository around `folder`, and the paths from that repository's root."""
    root = find_root(folder)
    comparison = of_repository(root, base, head)
    named = []
    for path in paths:
        named.append(from_root(folder / path, root))
        file = file_of(named[-1])
        if not (root / file).exists() and not comparison.touches(file):
            raise UserError(f"{path}: there is no such file. Check the path.")
    return comparison, tuple(named)


def all_prompts(root: Path) -> list[str]:
    """Every prompt that a review would notice a change to."""
    listed = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split(b"\0")
    added = [Change(os.fsdecode(path), "added") for path in listed if path]
    tree = Folder(root)
    settings = load_settings(tree)
    from_nothing = Comparison(_NoFiles(), tree, tree, added, "", "", untrusted=False)
    return [change.path for change in changed_prompts(from_nothing, settings, Library(tree, settings))]


class _NoFiles:
    def files_in(self, folder: str) -> list[str]:
        return []

    def read(self, path: str, limit: int) -> None:
        return None
