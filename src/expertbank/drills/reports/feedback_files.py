"""Where feedback is saved: docs/drills/feedbacks/<dd-mm-yyyy_hh-mm>/<company>_<role>.md."""

import itertools
import os
import re
import secrets
import sys
import unicodedata
from pathlib import Path

from expertbank.drills.drill import Position
from expertbank.drills.reports.markdown import render
from expertbank.drills.result import DrillResult
from expertbank.errors import UserError
from expertbank.files.tree import write_text

FEEDBACK_FOLDER = Path("docs/drills/feedbacks")
# Two of these and a counter fit the 255 bytes that file systems allow a name.
_MOST_BYTES = 100


def file_stem(position: Position) -> str:
    return f"{_safe(position.company_name) or 'company'}_{_safe(position.role) or 'role'}"


def save_feedback(root: Path, result: DrillResult) -> str:
    """Never replaces a file, whichever process wrote it. Gives the path from `root`."""
    folder = root / FEEDBACK_FOLDER / result.submitted_at.strftime("%d-%m-%Y_%H-%M")
    stem, draft = file_stem(result.position), folder / f".{secrets.token_hex(8)}.tmp"
    write_text(draft, render(result))
    try:
        paths = (folder / (f"{stem}_{count}.md" if count > 1 else f"{stem}.md") for count in itertools.count(1))
        return next(path for path in paths if _claim(path, draft)).relative_to(root).as_posix()
    except OSError as error:
        raise UserError(f"{folder}: cannot be written ({error.strerror}). Choose another folder with --out.") from error
    finally:
        draft.unlink(missing_ok=True)


def _claim(path: Path, draft: Path) -> bool:
    try:
        try:
            os.link(draft, path)  # Takes the name and fills the file in one step, so a kill leaves no empty one.
        except FileExistsError:
            raise
        except OSError:  # FAT and some shared folders have no hard links.
            path.touch(exist_ok=False)
            draft.replace(path)
    except FileExistsError:
        return False
    return True


def _safe(name: str) -> str:
    """Letters, digits and accents of any script are kept. Whatever could mean something in a path is not."""
    letters = unicodedata.normalize("NFKC", name).lower().replace("'", "").replace("\u2019", "")
    encoding = sys.getfilesystemencoding()
    letters = letters.encode(encoding, errors="replace").decode(encoding)
    kept = "".join(each if unicodedata.category(each)[0] in "LNM" or each in "+-" else "_" for each in letters)
    return re.sub("_+", "_", kept).lstrip("_-").encode()[:_MOST_BYTES].decode(errors="ignore").rstrip("_")
