"""Reading one version of a repository's files, wherever it is kept, and writing a file whole or not at all."""

import contextlib
import functools
import logging
import os
import secrets
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import chardet

from expertbank.errors import UserError

MEGABYTE = 1024 * 1024

# These give plain ASCII another meaning, so valid UTF-8 could be taken for them.
_NEVER_GUESSED = ("iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext", "shift_jis_2004")


class NotText(UserError):
    pass


class TooLarge(UserError):
    def __init__(self, name: str, limit: int) -> None:
        size = f"{limit / MEGABYTE:g} MB" if limit >= MEGABYTE else f"{limit / 1024:g} KB"
        super().__init__(f"{name}: larger than the limit of {size}. Split it or shorten it.")


def encoding_of(data: bytes) -> str:
    guess = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=_NEVER_GUESSED,
        max_bytes=len(data) + 1,
        prefer_superset=True,
        compat_names=False,
    )
    # It names none for what looks binary, and a prompt that opens with "BMW" looks like a bitmap.
    return guess["encoding"] or "utf-8"


def decode(data: bytes, name: str) -> str:
    """Text with LF line ends. An encoding that is not Unicode is a guess, so it is logged."""
    encoding = encoding_of(data)
    with contextlib.suppress(UnicodeDecodeError):
        if "\0" not in (text := data.decode(encoding)):
            if not (encoding.startswith("utf") or text.isascii()):
                logging.getLogger(__name__).warning("%s: read as %s. If that is wrong, use UTF-8.", name, encoding)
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


@dataclass(frozen=True)
class Listing:
    paths: frozenset[str] = frozenset()
    shortfall: str | None = None
    """Why `paths` is incomplete."""
    most_reads: int = 5000
    """How many of these files one search can afford to read."""


class Tree(Protocol):
    def all_files(self) -> Listing:
        """Every file, at any depth. It is listed once, so asking again costs nothing."""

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

    def all_files(self) -> Listing:
        return self._listing

    @functools.cached_property
    def _listing(self) -> Listing:
        """Without what git ignores, which can be most of the folder."""
        command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        try:
            listed = subprocess.run(command, cwd=self.root, capture_output=True, check=True).stdout
            paths = map(os.fsdecode, listed.split(b"\0"))
        except (OSError, subprocess.CalledProcessError):
            return Listing(frozenset(_walk(self.root)))
        return Listing(frozenset(path for path in paths if os.path.isfile(self.root / path)))  # noqa: PTH113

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


def _walk(root: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in (".git", ".venv", "node_modules")]
        yield from (Path(folder, name).relative_to(root).as_posix() for name in names)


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


def write_text(path: Path, text: str) -> None:
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(text, encoding="utf-8", errors="replace", newline="\n")
        draft.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise UserError(
            f"{path}: cannot be written ({error.strerror}). Free space or choose another folder."
        ) from error
