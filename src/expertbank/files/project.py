"""The project that a command is run in, and the paths inside it."""

from pathlib import Path

from expertbank.errors import UserError


def project_root() -> Path:
    """The top of the git repository around the working folder, or that folder if there is none."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)


def from_root(path: Path, root: Path) -> str:
    """The path as git writes it. A link to a file keeps its own name, since that is what git tracks."""
    absolute = path.resolve() if path.is_dir() else path.absolute().parent.resolve() / path.name
    if not absolute.is_relative_to(root.resolve()):
        raise UserError(f"{path} is outside the repository at {root}. Run this inside the repository that holds it.")
    return absolute.relative_to(root.resolve()).as_posix()
