"""Writing a fix into the user's file, in the encoding and with the line ends that the file has."""

import codecs
import contextlib
import re
import secrets
import shutil
from pathlib import Path

from expertbank.errors import UserError
from expertbank.files.tree import decode, encoding_of, read_bytes
from expertbank.prompts.reading import MAX_PROMPT_BYTES
from expertbank.review.edits import Edit

_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")
_BYTE_ORDER_MARK = codecs.BOM_UTF8.decode()


def write_fix(path: Path, tested: str, fixed: str) -> None:
    """`tested` is the text that the fix was made for."""
    data = read_bytes(path, MAX_PROMPT_BYTES)
    if decode(data, str(path)) != tested:
        raise UserError(f"{path} changed while the fix was being tested, so it was not written. Run this again.")
    encoding = encoding_of(data)
    if data.decode(encoding).encode() == data:  # Plain ASCII fits many encodings, and the fix may need more.
        encoding = "utf-8"
    elif not data.startswith("".encode(encoding)):  # Python would write the other byte order.
        encoding += "-be"
    try:
        _replace(path.resolve(), _edited(data.decode(encoding), tested, fixed).encode(encoding))
    except UnicodeEncodeError as error:
        raise UserError(f"{path}: the fix cannot be written in {encoding}. Save the file as UTF-8.") from error
    except OSError as error:
        raise UserError(f"{path}: cannot be written ({error.strerror}). Apply the diff by hand.") from error


def _edited(raw: str, tested: str, fixed: str) -> str:
    body, edit = raw.lstrip(_BYTE_ORDER_MARK), Edit(tested, fixed)
    written = _LINE.findall(body)
    usual = written[0][1] or "\n"
    lines = [(line, end or usual) for line, end in written[: len(edit.old)]]
    for hunk in reversed(edit.hunks):
        lines[hunk.old.start : hunk.old.stop] = [(line, usual) for line in edit.new_lines(hunk)]
    if lines and not fixed.endswith("\n"):
        lines[-1] = (lines[-1][0], "")
    return raw[: len(raw) - len(body)] + "".join(line + end for line, end in lines)


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        draft.write_bytes(data)
        shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
