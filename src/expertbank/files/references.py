"""Following one file's mention of another, which never leads out of the same version of the repository."""

import posixpath
import re

from expertbank.errors import UserError
from expertbank.files.tree import MEGABYTE, Tree, text_at

# A working tree also holds what was never committed.
_PRIVATE = re.compile(r"(^|/)(\.git|\.env(\.(?!example$|sample$)[^/]*)?)(/|$)", re.IGNORECASE)


def resolve(origin: str, target: str) -> str | None:
    """The path from the root that `target` means in the file at `origin`. None if it is out of bounds."""
    target = target.strip().replace("\\", "/")
    path = posixpath.normpath(posixpath.join(posixpath.dirname(origin), target))
    outside = re.match(r"[/~]|[A-Za-z]:", target) or path.split("/")[0] in ("..", ".")
    return None if outside or not path.isprintable() or len(path) > 250 or _PRIVATE.search(path) else path


def follow(tree: Tree, origin: str, target: str, limit: int = MEGABYTE) -> tuple[str, str]:
    """The path and text of a file that must be there."""
    if (path := resolve(origin, target)) is None:
        raise UserError(f"{origin}: '{target}' is outside the repository, or private. Keep the file in the repository.")
    if (text := text_at(tree, path, limit)) is None:
        raise UserError(f"{origin}: refers to {path}, which does not exist. Add the file, or correct the path.")
    return path, text
