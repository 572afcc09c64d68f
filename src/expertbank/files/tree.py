"""One version of a repository's files, wherever it is kept, and the one place where bytes become text."""

import codecs
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from expertbank.errors import UserError

MEGABYTE = 1024 * 1024

# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


class NotText(UserError):
    pass


class TooLarge(UserError):
    def __init__(self, name: str, limit: int) -> None:
        size = f"{limit / MEGABYTE:g} MB" if limit >= MEGABYTE else f"{limit / 1024:g} KB"
        super().__init__(f"{name}: larger than the limit of {size}. Split it or shorten it.")


def decode(data: bytes, name: str) -> str:
    """Text with LF line ends, from UTF-8, UTF-16, UTF-32 or Windows-1252."""
    for encoding in _likely_encodings(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    raise NotText(f"{name}: not a text file. If it is meant to be one, save it as UTF-8.")


def read_bytes(path: Path, limit: int, name: str | None = None) -> bytes:
    name = name or str(path)
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UserError(f"{name}: cannot be read ({error.strerror}). Check the path and its permissions.") from error
    if len(data) > limit:
        raise TooLarge(name, limit)
    return data


def read_text(path: Path, limit: int = MEGABYTE) -> str:
    return decode(read_bytes(path, limit), str(path))


def _likely_encodings(data: bytes) -> tuple[str, ...]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return (encoding,)
    # Without a mark, UTF-16 shows as a zero in nearly every second byte.
    even, odd = data[:2000:2], data[1:2000:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if high.count(0) > 0.6 * len(high) and low.count(0) <= 0.05 * len(low):
            return (encoding,)
    return ("utf-8", "cp1252")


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
