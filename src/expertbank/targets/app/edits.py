"""The files that a change edits in an app, joined into one text, so that blame can undo any of their lines."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from expertbank.errors import UserError
from expertbank.files.tree import MEGABYTE, Tree

LARGEST_FILE = 100 * MEGABYTE
_LARGEST_TEXT = MEGABYTE


@dataclass(frozen=True)
class EditedFile:
    path: str
    base: bytes | None
    head: bytes | None

    @classmethod
    def read(cls, path: str, base: Tree, head: Tree) -> "EditedFile":
        return cls(path, base.read(path, LARGEST_FILE), head.read(path, LARGEST_FILE))

    @property
    def heading(self) -> str:
        return f"\0{self.path!r}\n"

    def content_for(self, text: str) -> bytes | None:
        """Raises `UserError` for text that could be no version of it."""
        for content in (self.head, self.base):
            if text == lines_in(content):
                return content
        if text.count("\0"):
            raise UserError(f"{self.path}: is not text, so it is undone whole or not at all.")
        if self.path.endswith(".py") and not _is_python(text) and _is_python(lines_in(self.head)):
            raise UserError(f"{self.path}: would not be valid Python.")
        return text.replace("\n", "\r\n" if b"\r\n" in (self.head or b"") else "\n").encode()


def lines_in(content: bytes | None) -> str:
    """A file that is not text, or too long to compare, stands as a single line."""
    try:
        if len(data := content or b"") <= _LARGEST_TEXT and b"\0" not in data:
            text = data.decode().replace("\r\n", "\n")
            return text + "\n" * (not text.endswith("\n") and content is not None)
    except UnicodeDecodeError:
        pass
    return f"(\0{len(data):,} bytes, {hashlib.sha256(data).hexdigest()[:12]})\n"


def joined(files: Sequence[EditedFile], on_base: bool) -> str:
    return "".join(each.heading + lines_in(each.base if on_base else each.head) for each in files)


def undone_in(text: str, files: Sequence[EditedFile]) -> Iterator[tuple[str, bytes | None]]:
    """Each file that `text` has otherwise than head. Raises `UserError`."""
    for file, following in itertools.zip_longest(files, files[1:]):
        if not text.startswith(file.heading) or (end := text.find(following.heading) if following else len(text)) < 0:
            raise UserError("Lines that moved between files are undone together or not at all.")
        if (content := file.content_for(text[len(file.heading) : end])) != file.head:
            yield file.path, content
        text = text[end:]


def place_in(text: str, files: Sequence[EditedFile], index: int) -> tuple[str, int]:
    """A deletion at the end of a file is followed by the next one's heading, and belongs to the last line before it."""
    above = text.split("\n")[: index + 1]
    starts = [at for at, line in enumerate(above[: max(index, 1)]) if line.startswith("\0")]
    last = index - above[-1].startswith("\0")
    return files[len(starts) - 1].path, max(last - starts[-1], 1)


def _is_python(text: str) -> bool:
    try:
        compile(text.removeprefix("\ufeff"), "app", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True
