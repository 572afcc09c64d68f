"""Files for the grader to upload: the assignment's own, or made-up ones."""

import json
import mimetypes
import struct
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

_ROWS = [{"name": name, "amount": amount} for name, amount in (("Alder", 12), ("Birch", 30), ("Cedar", 7))]
_SENTENCE = "The Alder warehouse holds 12 crates, and opens at seven."


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes

    @property
    def media_type(self) -> str:
        return mimetypes.guess_type(self.name)[0] or "application/octet-stream"


def upload_named(name: str, files: Mapping[str, bytes], content: str = "") -> Upload | None:
    """None when the assignment has no such file, and one of its kind cannot be made up."""
    path = PurePosixPath(name)
    if path.name in files:
        return Upload(path.name, files[path.name])
    make = _MAKERS.get(path.suffix.lower().lstrip("."))
    return Upload(path.name, make(content)) if make else None


def _csv(content: str) -> bytes:
    return (content or "name,amount\n" + "".join(f"{row['name']},{row['amount']}\n" for row in _ROWS)).encode()


def _png(_: str) -> bytes:
    """A 64 by 64 checkerboard."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    green, white = b"\x20\x90\x40", b"\xff\xff\xff"
    lines = (b"\0" + b"".join(green if (x // 16 + y // 16) % 2 else white for x in range(64)) for y in range(64))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 64, 64, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"".join(lines))) + chunk(b"IEND", b"")


def _pdf(content: str) -> bytes:
    """One page of text."""
    lines = (content or _SENTENCE).encode("latin-1", errors="replace").splitlines()[:50]
    stream = b"BT /F1 11 Tf 14 TL 50 760 Td " + b" ".join(b"<%s> '" % line.hex().encode() for line in lines) + b" ET"
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R "
        b"/Resources << /Font << /F1 5 0 R >> >> >>",
        b"<< /Length %d >>\nstream\n%s\nendstream" % (len(stream), stream),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    body, index = b"%PDF-1.4\n", b"xref\n0 6\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, each)
    return body + index + b"trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % len(body)


_MAKERS: dict[str, Callable[[str], bytes]] = {
    "csv": _csv,
    "json": lambda content: (content or json.dumps(_ROWS)).encode(),
    "txt": lambda content: (content or _SENTENCE).encode(),
    "md": lambda content: (content or _SENTENCE).encode(),
    "pdf": _pdf,
    "png": _png,
}
MADE_UP_KINDS = ", ".join(_MAKERS)
