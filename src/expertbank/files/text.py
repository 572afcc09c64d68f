"""The one place where bytes become text, so that a file reads the same however it was saved."""

import codecs
from pathlib import Path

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
