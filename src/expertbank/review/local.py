"""A review of the repository on this machine: what is compared, and which paths were asked for."""

from collections.abc import Iterable
from pathlib import Path

from expertbank.errors import UserError
from expertbank.files.project import from_root
from expertbank.prompts.parts import file_of
from expertbank.review.comparison import Comparison
from expertbank.review.git import find_root, of_repository


def compare(
    folder: Path, paths: Iterable[Path], base: str | None = None, head: str | None = None
) -> tuple[Comparison, tuple[str, ...]]:
    """The comparison in the repository around `folder`, and the paths from that repository's root."""
    root = find_root(folder)
    comparison = of_repository(root, base, head)
    changed = [name for change in comparison.changes for name in (change.path, change.old_path) if name]
    named = []
    for path in paths:
        named.append(from_root(folder / path, root))
        file = file_of(named[-1])
        if not (root / file).exists() and not any(f"{name}/".startswith(f"{file}/") for name in changed):
            raise UserError(f"{path}: there is no such file. Check the path.")
    return comparison, tuple(named)
