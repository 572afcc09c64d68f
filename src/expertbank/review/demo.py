"""The demo's repository: a committed prompt, and an edit to it in the working tree."""

import shutil
from pathlib import Path

from expertbank.files.tree import bundled_root
from expertbank.review.comparison import git

_AS_NOBODY = ("-c", "user.name=expertbank demo", "-c", "user.email=demo@example.com", "-c", "commit.gpgsign=false")


def build_repository(folder: Path) -> str:
    """Returns the edit, as a diff."""
    example = bundled_root() / "examples" / "support-bot"
    shutil.copytree(example / "before", folder, dirs_exist_ok=True)
    git(folder, "init", "--quiet", "--template=")
    git(folder, "add", "--force", ".")
    git(folder, *_AS_NOBODY, "commit", "--quiet", "--no-verify", "--message", "Add the support prompt")
    shutil.copytree(example / "after", folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    diff = git(folder, "diff", "--no-color", "--no-ext-diff", "--unified=1").decode()
    return diff[diff.index("@@") :]
