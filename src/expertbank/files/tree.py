"""One version of a repository's files, wherever it is kept."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from expertbank.errors import UserError
from expertbank.files.text import MEGABYTE, TooLarge, decode, read_bytes


class Tree(Protocol):
    def files_in(self, folder: str) -> list[str]:
        """Paths, from the repository's root, of the files directly in `folder`."""

    def read(self, path: str, limit: int) -> bytes | None:
        """None when there is no such file. Raises `TooLarge` past `limit` bytes."""


@dataclass(frozen=True)
class Change:
    path: str
    status: Literal["added", "modified", "renamed", "deleted"]
    old_path: str | None = None
    """Where a renamed file used to be."""


@dataclass(frozen=True)
class Folder:
    root: Path

    def files_in(self, folder: str) -> list[str]:
        return sorted(
            path.relative_to(self.root).as_posix() for path in (self.root / folder).glob("*") if path.is_file()
        )

    def read(self, path: str, limit: int) -> bytes | None:
        file = self.root / path
        if not file.is_file():
            return None
        if not file.resolve().is_relative_to(self.root.resolve()):
            raise UserError(f"{path}: links to a file outside the repository. Keep the file itself here.")
        return read_bytes(file, limit, path)


def text_at(tree: Tree, path: str, limit: int = MEGABYTE) -> str | None:
    data = tree.read(path, limit)
    return None if data is None else decode(data, path)


def exists_in(tree: Tree, path: str) -> bool:
    try:
        return tree.read(path, MEGABYTE) is not None
    except TooLarge:
        return True


def bundled_root() -> Path:
    """The folder that holds the shipped experts, scenarios and examples: in the wheel, or a clone's top level."""
    package = Path(__file__).parent.parent
    return package / "bundled" if (package / "bundled").is_dir() else package.parent.parent
