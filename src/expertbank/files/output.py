"""Writing a file so that a kill or a full disk never leaves half of it."""

import contextlib
import secrets
from pathlib import Path

from expertbank.errors import UserError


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
