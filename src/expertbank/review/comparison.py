"""Two versions of a repository, from git or from a pull request, and the version whose rules judge them."""

import functools
import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from expertbank.errors import UserError
from expertbank.files.paths import from_root
from expertbank.files.tree import MEGABYTE, Change, Folder, Listing, TooLarge, Tree
from expertbank.github.api import GitHub
from expertbank.github.commits import Diff, base_branch, diff_of
from expertbank.github.pulls import PullRequest
from expertbank.prompts.locations import file_of
from expertbank.review.finding.repairs import with_repairs
from expertbank.settings import load_settings

WORKING_TREE = "working tree"
_MAIN_BRANCHES = ("origin/main", "origin/master", "main", "master")
_MOST_PRELOADED = 200 * MEGABYTE
_FETCH_MORE = "This is a shallow clone: run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout."


@dataclass(frozen=True)
class Comparison:
    base: Tree
    head: Tree
    rules: Tree
    """Where settings, experts and scenarios come from. Its experts' code is run."""
    changes: list[Change]
    base_name: str
    head_name: str
    untrusted: bool = True
    """Head is a submission: its own rules are data, and have no say."""
    shortfall: str | None = None
    """Why `changes` may be incomplete."""
    secrets: tuple[str, ...] = ()
    patches: Mapping[str, str] = field(default_factory=dict)
    """Diffs that came with the list of changes, by path. They can spare reading a file."""
    intent: str = ""
    """What the author wrote about the change: its title, description and commit messages."""

    def touches(self, place: str) -> bool:
        """Whether that file changed, or any file in that folder."""
        paths = (path for change in self.changes for path in (change.path, change.old_path) if path)
        return any(place == "." or f"{path}/".startswith(f"{place}/") for path in paths)


def of_pull_request(
    github: GitHub, pull: PullRequest, diff: Diff | None = None, rules: Tree | None = None
) -> Comparison:
    diff, rules = diff or diff_of(github, pull), rules or base_branch(github, pull)
    rules.all_files()  # A review needs it anyway, and from here on no folder costs a request.
    return Comparison(
        base=diff.before,
        head=diff.after,
        rules=with_repairs(rules, diff.after, diff.changes),
        changes=diff.changes,
        base_name=diff.before.sha,
        head_name=diff.after.sha,
        shortfall=diff.shortfall,
        secrets=tuple(github.secrets),
        patches=diff.patches,
        intent="\n\n".join([pull.title, pull.body, *diff.messages]),
    )


class GitFailed(UserError):
    pass


def git(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, input=given, capture_output=True, check=False)
    except OSError as error:
        raise UserError(f"git cannot be run ({error.strerror}). Install it, or review with --pr.") from error
    if done.returncode:
        raise GitFailed(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def find_root(folder: Path) -> Path:
    try:
        return Path(os.fsdecode(git(folder, "rev-parse", "--show-toplevel").rstrip(b"\r\n")))
    except GitFailed as error:
        if "safe.directory" in str(error):
            raise
        raise GitFailed(
            f"{folder} is not in a git repository. Run this in a checkout (in a workflow, after actions/checkout), "
            "or review a pull request with --pr OWNER/REPO#N."
        ) from error


@dataclass(frozen=True)
class GitTree:
    root: Path
    commit: str
    _loaded: dict[str, bytes] = field(default_factory=dict, repr=False, compare=False)

    def preload(self, paths: Iterable[str]) -> None:
        """Reads many files with two commands, where `read` takes two for each."""
        wanted, blobs, room = set(paths) - self._loaded.keys(), {}, _MOST_PRELOADED
        for entry in _split(git(self.root, "ls-tree", "-zrl", self.commit)) if len(wanted) > 10 else ():
            details, _, path = entry.partition("\t")
            mode, _, sha, size = details.split()
            if path in wanted and mode.startswith("100") and size.isdecimal() and int(size) <= min(room, MEGABYTE):
                blobs[path], room = (sha, int(size)), room - int(size)
        given = "".join(f"{sha}\n" for sha, _ in blobs.values()).encode()
        data, at = git(self.root, "cat-file", "--batch", given=given) if blobs else b"", 0
        for path, (_, length) in blobs.items():
            start = data.index(b"\n", at) + 1
            self._loaded[path], at = data[start : start + length], start + length + 1

    def all_files(self) -> Listing:
        return self._listing

    @functools.cached_property
    def _listing(self) -> Listing:
        return Listing(frozenset(self._blobs("-r", self.commit)))

    def files_in(self, folder: str) -> list[str]:
        inside = [f":(literal){folder.strip('/')}/"] if folder.strip("./") else []
        return self._blobs(self.commit, "--", *inside)

    def _blobs(self, *arguments: str) -> list[str]:
        entries = _split(git(self.root, "ls-tree", "-z", *arguments))
        return sorted(entry.partition("\t")[2] for entry in entries if entry.split(" ")[1] == "blob")

    def read(self, path: str, limit: int) -> bytes | None:
        if {"", ".", ".."} & set(path.split("/")):
            return None
        if path in self._loaded and len(self._loaded[path]) <= limit:
            return self._loaded[path]
        # -z came with git 2.38, so it is kept for the names that need it.
        flags, end = (["-z"], "\0") if {"\n", "\r"} & set(path) else ([], "\n")
        name = os.fsencode(f"{self.commit}:{path}{end}")
        found = git(self.root, "cat-file", *flags, "--batch-check", "--follow-symlinks", given=name).split()
        if found[0] == b"symlink":
            raise UserError(f"{path}: links to a file outside the repository. Keep the file itself here.")
        if len(found) != 3 or found[1] != b"blob" or not found[2].isdigit():
            return None
        if int(found[2]) > limit:
            raise TooLarge(path, limit)
        self._loaded[path] = git(self.root, "cat-file", "blob", found[0].decode())
        return self._loaded[path]


def of_repository(root: Path, base: str | None = None, head: str | None = None) -> Comparison:
    """Without `head`, the working tree is compared, and its own rules apply."""
    head_commit = _commit(root, head or "HEAD", "--head")
    base, base_tip = (base, _commit(root, base, "--base")) if base else _usual_base(root)
    try:
        start = base_tip if base_tip == head_commit else git(root, "merge-base", base_tip, head_commit).decode().strip()
    except GitFailed as error:
        fix = _FETCH_MORE if _is_shallow(root) else "Name the branch that this one started from with --base."
        raise UserError(f"{base} and {head or 'HEAD'} have no commit in common here. {fix}") from error
    before = GitTree(root, start)
    log = ["log", "--format=%B", "--no-merges", "--no-show-signature", f"{start}..{head_commit}", "--"]
    intent = "" if start == head_commit else git(root, *log).decode(errors="replace")
    if head:
        changes = _changes(root, start, head_commit)
        after = GitTree(root, head_commit)
        rules = with_repairs(GitTree(root, base_tip), after, changes)
        return Comparison(before, after, rules, changes, start, head_commit, intent=intent)
    changes = _with_untracked(root, _changes(root, start))
    folder = Folder(root)
    return Comparison(before, folder, folder, changes, start, WORKING_TREE, untrusted=False, intent=intent)


def _usual_base(root: Path) -> tuple[str, str]:
    """Its name and its commit."""
    names = ("origin/HEAD", *_MAIN_BRANCHES, "HEAD")
    asked = "".join(f"{name}^{{commit}}\n" for name in names).encode()
    commits = git(root, "cat-file", "--batch-check=%(objectname)", given=asked).decode().splitlines()
    for name, commit in zip(names, commits, strict=True):
        # A shallow clone has one branch, and comparing that branch with itself would hide its commits.
        if commit.isalnum() and (name in _MAIN_BRANCHES or not _is_shallow(root)):
            return name, commit
    raise UserError(f"There is no main or master branch here to compare with. Pass --base. {_FETCH_MORE}")


def _resolve(root: Path, name: str) -> str | None:
    try:
        return git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}").decode().strip()
    except GitFailed:
        return None


def _commit(root: Path, name: str, flag: str) -> str:
    if commit := _resolve(root, name) or _resolve(root, f"origin/{name}"):
        return commit
    if name == "HEAD":
        raise UserError("This repository has no commit yet, so there is nothing to compare with. Make one first.")
    fix = _FETCH_MORE if _is_shallow(root) else "Check the spelling, or run `git fetch`."
    raise UserError(f"{flag}: there is no commit '{name}' here. {fix}")


def _is_shallow(root: Path) -> bool:
    return git(root, "rev-parse", "--is-shallow-repository").strip() == b"true"


def _changes(root: Path, *commits: str) -> list[Change]:
    fields = iter(_split(git(root, "diff", "-z", "--name-status", "--find-renames", "--no-relative", *commits, "--")))
    changes = []
    for status in fields:
        path = next(fields)
        if status.startswith("R"):
            changes.append(Change(next(fields), "renamed", old_path=path))
        else:
            changes.append(Change(path, "added" if status == "A" else "deleted" if status == "D" else "modified"))
    return changes


def _with_untracked(root: Path, tracked: list[Change]) -> list[Change]:
    changes = {change.path: change for change in tracked}
    for path in _split(git(root, "ls-files", "-z", "--others", "--exclude-standard")):
        changes[path] = Change(path, "modified" if path in changes else "added")  # After `git rm --cached`.
    return sorted(changes.values(), key=lambda change: change.path)


def _split(output: bytes) -> list[str]:
    return [os.fsdecode(each) for each in output.split(b"\0") if each]


def of_folder(
    folder: Path, paths: Iterable[Path], base: str | None = None, head: str | None = None
) -> tuple[Comparison, tuple[str, ...]]:
    """The comparison in the repository around `folder`, and the paths from that repository's root."""
    root = find_root(folder)
    comparison = of_repository(root, base, head)
    named = []
    for path in paths:
        if not (folder / path).is_file() and str(path) in load_settings(comparison.rules).targets:
            named.append(str(path))
            continue
        named.append(from_root(folder / path, root))
        file = file_of(named[-1])
        if not (root / file).exists() and not comparison.touches(file):
            raise UserError(f"{path}: there is no such file. Check the path.")
    return comparison, tuple(named)
