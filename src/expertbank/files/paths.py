"""Paths inside the project: the one that a command is run in, and one file's mention of another."""

import posixpath
import re
from pathlib import Path

from expertbank.errors import UserError
from expertbank.files.tree import MEGABYTE, Tree, text_at

# A working tree also holds what was never committed.
_PRIVATE = re.compile(r"(^|/)(\.git|\.env(\.(?!example$|sample$)[^/]*)?)(/|$)", re.IGNORECASE)


def project_root(start: Path = Path()) -> Path:
    """The top of the git repository around the working folder, or that folder if there is none."""
    here = start.resolve()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)


def from_root(path: Path, root: Path) -> str:
    """The path as git writes it. A link to a file keeps its own name, since that is what git tracks."""
    absolute = path.resolve() if path.is_dir() else path.absolute().parent.resolve() / path.name
    if not absolute.is_relative_to(root.resolve()):
        raise UserError(f"{path} is outside the repository at {root}. Run this inside the repository that holds it.")
    return absolute.relative_to(root.resolve()).as_posix()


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
