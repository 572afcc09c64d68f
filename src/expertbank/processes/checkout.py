"""One version of a repository, written to a folder of its own. The repository itself is never changed."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from expertbank.errors import UserError
from expertbank.files.tree import Folder, Tree

# Git ignores these, and an app does not start without them.
_INSTALLED = ("node_modules", ".venv", "venv")
_LOCAL_SETTINGS = (".env", ".env.local")
_MANIFESTS = ("package.json", "pyproject.toml", "requirements.txt", "setup.py")
_LINK, _SUBMODULE = "120000", "160000"


@dataclass(frozen=True)
class Version:
    root: Path
    commit: str | None
    """None stands for the working tree."""

    def hashes(self, wanted: Callable[[str], bool]) -> dict[str, str]:
        """By path. They are git's own, so committing an edit leaves them as they were."""
        found: dict[str, str] = {}
        for path, mode, sha in self._entries():
            if mode == _SUBMODULE:
                found |= self._inner_hashes(path, sha, wanted)
            elif wanted(path):
                found[path] = f"{mode} {sha or _hash_of(self.root / path)}"
        return found

    def write_to(self, folder: Path) -> None:
        """Raises `UserError`."""
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if self.commit:
                index = folder.with_name(f"{folder.name}.index")
                self._git("read-tree", self.commit, index=index)
                self._git("checkout-index", "--all", f"--prefix={folder.as_posix()}/", index=index)
                index.unlink(missing_ok=True)
            for path, mode, sha in self._entries():
                if mode == _SUBMODULE and (self.root / path / ".git").exists():
                    Version(self.root / path, sha or None).write_to(folder / path)
                elif not self.commit and mode != _SUBMODULE:
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(self.root / path, folder / path, follow_symlinks=False)
        except OSError as error:
            raise UserError(f"A copy of {self.root} cannot be made ({error}). Free space, or set TMPDIR.") from error

    def lend_to(self, folder: Path, packages: bool, settings: bool = True) -> None:
        """Links to what the working tree has installed, beside each manifest."""
        listed = Folder(self.root).all_files().paths
        for place in {Path(), *(Path(path).parent for path in listed if path.endswith(_MANIFESTS))}:
            for name in (*_LOCAL_SETTINGS * settings, *_INSTALLED * packages):
                source, link = self.root / place / name, folder / place / name
                is_tracked = (place / name).as_posix() in listed
                if source.exists() and not is_tracked and link.parent.is_dir() and not os.path.lexists(link):
                    self._lend(source, link, folder)

    def _lend(self, source: Path, link: Path, folder: Path) -> None:
        """A workspace's own packages are links back into the repository, and must lead into the copy instead."""
        is_packages = source.name == "node_modules" or source.name.startswith("@")
        target = source.resolve()
        if is_packages and source.is_dir():
            link.mkdir()
            for each in source.iterdir():
                self._lend(each, link / each.name, folder)
        elif source.is_symlink() and target.is_relative_to(self.root) and not {*_INSTALLED} & {*target.parts}:
            link.symlink_to(folder / target.relative_to(self.root))
        else:
            link.symlink_to(source)

    def _inner_hashes(self, path: str, sha: str, wanted: Callable[[str], bool]) -> dict[str, str]:
        if not (self.root / path / ".git").exists():
            return {}
        inner = Version(self.root / path, sha or None).hashes(lambda name: wanted(f"{path}/{name}"))
        return {f"{path}/{name}": each for name, each in inner.items()}

    def _entries(self) -> Iterator[tuple[str, str, str]]:
        """Each path, its mode and, in a commit, its hash."""
        if self.commit:
            for entry in self._git("ls-tree", "-rz", self.commit):
                details, _, path = entry.partition("\t")
                yield path, details.split()[0], details.split()[2]
            return
        for path in dict.fromkeys(self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard")):
            if (file := self.root / path).is_symlink():
                yield path, _LINK, ""
            elif file.is_dir():
                yield path.rstrip("/"), _SUBMODULE, ""
            elif file.is_file():
                yield path, "100755" if file.stat().st_mode & 0o100 else "100644", ""

    def _git(self, *arguments: str, index: Path | None = None) -> list[str]:
        environment = os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {})
        command = ["git", "-c", "core.sparseCheckout=false", *arguments]
        done = subprocess.run(command, cwd=self.root, env=environment, capture_output=True, check=False)
        if done.returncode:
            raise UserError(f"git {arguments[0]} failed in {self.root}: {done.stderr.decode(errors='replace').strip()}")
        return [os.fsdecode(each) for each in done.stdout.split(b"\0") if each]


def version_of(tree: Tree) -> Version | None:
    """None for a tree that is not on this machine."""
    tree = getattr(tree, "rules", tree)  # Where a repair is laid over it.
    root = getattr(tree, "root", None)
    return Version(root, getattr(tree, "commit", None)) if isinstance(root, Path) else None


def _hash_of(file: Path) -> str:
    if file.is_symlink():
        target = os.fsencode(file.readlink())
        return hashlib.sha1(b"blob %d\0%s" % (len(target), target), usedforsecurity=False).hexdigest()
    with file.open("rb") as opened:
        start = hashlib.sha1(b"blob %d\0" % file.stat().st_size, usedforsecurity=False)
        return hashlib.file_digest(opened, lambda: start).hexdigest()
