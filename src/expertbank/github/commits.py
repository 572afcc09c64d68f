"""A commit's files and a pull request's changes, read through the API so that nothing has to be checked out."""

import base64
import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from expertbank.errors import UserError
from expertbank.files.tree import Change, Listing, TooLarge
from expertbank.github import commits, pulls
from expertbank.github.api import GitHub
from expertbank.github.failures import NotFound
from expertbank.github.pulls import PullRequest

MOST_IN_A_COMPARISON = 300
READ = "contents: read"
MOST_TREE_REQUESTS = 100
# Each is a request, and a workflow's token has 1,000 an hour.
MOST_READS = 300
MOST_MESSAGES = 100
_LONGEST_LISTING = 1000


@dataclass(frozen=True)
class CommitTree:
    """A `Tree`. Each path is asked for once."""

    github: GitHub
    repository: str
    sha: str
    _seen: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    _hashes: dict[str, str] = field(default_factory=dict, repr=False, compare=False)

    def all_files(self) -> Listing:
        return self._listing

    def hashes(self, wanted: Callable[[str], bool]) -> dict[str, str]:
        """Git's own, by path. Raises `UserError`."""
        if shortfall := self._listing.shortfall:
            raise UserError(shortfall)
        return {path: each for path, each in self._hashes.items() if wanted(path)}

    @functools.cached_property
    def _listing(self) -> Listing:
        """One request, unless GitHub cuts the tree short. Then each of its folders is asked for in the same way."""
        paths, unlisted, waiting, requests = set[str](), [], [("", self.sha)], 0
        while waiting and requests < MOST_TREE_REQUESTS:
            folder, sha = waiting.pop(0)
            reply = self._get(f"git/trees/{sha}", folder, recursive=1)
            requests += 1
            if reply.get("truncated"):
                reply = self._get(f"git/trees/{sha}", folder)
                requests += 1
                waiting += [(f"{folder}{e['path']}/", e["sha"]) for e in reply["tree"] if e["type"] == "tree"]
                unlisted += [folder] if reply.get("truncated") else []
            paths.update(folder + entry["path"] for entry in reply["tree"] if entry["type"] == "blob")
            self._hashes.update((folder + it["path"], it["sha"]) for it in reply["tree"] if it["type"] != "tree")
        unlisted += [folder for folder, _ in waiting]
        shortfall = None
        if unlisted:
            shortfall = (
                f"Not examined: GitHub did not list all of {unlisted[0] or 'the top folder'}, so prompts and tests "
                "there may have been missed. Review this change in a clone, with --base and --head."
            )
        return Listing(frozenset(paths), shortfall, MOST_READS)

    @functools.cached_property
    def _folders(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for path in sorted(self._listing.paths):
            folders.setdefault(path.rpartition("/")[0], []).append(path)
        return folders

    @property
    def _is_listed(self) -> bool:
        """A whole listing that is already here saves a request for each folder and each missing file."""
        return "_listing" in vars(self) and not self._listing.shortfall

    def files_in(self, folder: str) -> list[str]:
        folder = "" if folder == "." else folder.strip("/")
        if self._is_listed:
            return list(self._folders.get(folder, ()))
        entries = self._contents(folder)
        if not isinstance(entries, list):
            return []
        if len(entries) >= _LONGEST_LISTING:
            tree = self._get(f"git/trees/{self.sha}:{quote(folder, safe='')}", folder)["tree"]
            return sorted(f"{folder}/{entry['path']}".lstrip("/") for entry in tree if entry["type"] == "blob")
        return sorted(entry["path"] for entry in entries if entry["type"] in ("file", "symlink"))

    def read(self, path: str, limit: int) -> bytes | None:
        entry = None if self._is_listed and path not in self._listing.paths else self._contents(path)
        if not isinstance(entry, dict) or entry["type"] == "submodule":
            return None
        # GitHub follows a link to a file in the repository by itself.
        if entry["type"] == "symlink":
            raise UserError(f"{path}: links to a file outside the repository. Keep the file itself here.")
        if entry["size"] > limit:
            raise TooLarge(path, limit)
        if entry.get("encoding") != "base64":  # Past 1 MB the content is left out.
            entry = self._seen[path] = {**entry, **self._get(f"git/blobs/{entry['sha']}", path)}
        return base64.b64decode(entry["content"])

    def _contents(self, path: str) -> Any:
        # Such a path would address another part of the API.
        if path and {"", ".", ".."} & set(path.split("/")):
            return None
        if path not in self._seen:
            try:
                self._seen[path] = self._get(f"contents/{quote(path, errors='replace')}", path, ref=self.sha)
            except NotFound as error:
                # An unknown commit is a 404 too, and must not read as a commit without the file.
                if "No commit found" in str(error):
                    raise
                self._seen[path] = None
        return self._seen[path]

    def _get(self, route: str, path: str, **query: object) -> Any:
        doing = f"read {path or 'the top folder'} at {self.sha[:7]}"
        return self.github.get(f"/repos/{self.repository}/{route}", doing, READ, **query)


def branch_tip(github: GitHub, repository: str, branch: str) -> str | None:
    """None when there is no such branch, or the token cannot see it."""
    try:
        found = github.get(f"/repos/{repository}/git/ref/heads/{quote(branch)}", f"find the branch {branch}", READ)
    except NotFound:
        return None
    return str(found["object"]["sha"])


def base_branch(github: GitHub, pull: PullRequest) -> CommitTree:
    """The branch that `pull` targets, as it stands now. Whatever judges a pull request is read from here."""
    # `base.sha` stays behind until the pull request is pushed to again.
    repository = pull.name.repository
    return CommitTree(github, repository, branch_tip(github, repository, pull.base.ref) or pull.base.sha)


@dataclass(frozen=True)
class Diff:
    before: CommitTree
    """The merge base."""
    after: CommitTree
    changes: list[Change]
    patches: dict[str, str]
    """Unified diffs by path. GitHub gives none for a binary or very large file."""
    shortfall: str | None = None
    """Set when GitHub did not list every changed file. What is missing from `changes` may then have changed too."""
    messages: tuple[str, ...] = ()
    """Those of its first commits."""


def diff_of(github: GitHub, pull: PullRequest, head: str | None = None, onto: str | None = None) -> Diff:
    """`head` is for another commit than the pull request's own: the tip of a closed one's branch, or what a merge
    queue made by putting the same changes `onto` a newer commit.
    """
    repository, head = pull.name.repository, head or pull.head.sha
    base = onto or (pull.base.sha if head == pull.head.sha else commits.base_branch(github, pull).sha)
    route, doing = f"/repos/{repository}/compare/{base}...{head}", f"compare {base[:7]} with {head[:7]}"
    comparison = github.get(route, doing, commits.READ, per_page=MOST_MESSAGES)
    files, shortfall = comparison.get("files") or [], None
    # The comparison is of exactly these commits, while the longer list follows every push.
    is_short = head == pull.head.sha and (len(files) < pull.changed_files or not files)
    if is_short or ((onto or head == pull.head.sha) and len(files) >= MOST_IN_A_COMPARISON):
        files = list(github.pages(f"{pull.name.path}/files", f"list the files of {pull.name}", pulls.READ))
        if len(files) < pull.changed_files:
            shortfall = (
                f"GitHub lists only {len(files):,} of the {pull.changed_files:,} changed files. Split the pull request."
            )
    elif len(files) >= MOST_IN_A_COMPARISON:
        shortfall = f"GitHub lists only {len(files)} changed files for a closed pull request's branch. Reopen it."
    return Diff(
        before=CommitTree(github, repository, comparison["merge_base_commit"]["sha"]),
        after=CommitTree(github, repository, head),
        changes=[_change(file) for file in files if file["status"] != "unchanged"],
        patches={file["filename"]: file["patch"] for file in files if file.get("patch")},
        shortfall=shortfall,
        messages=tuple(each["commit"]["message"] for each in comparison.get("commits") or ()),
    )


def _change(file: Any) -> Change:
    match file["status"]:
        case "added" | "copied":
            return Change(file["filename"], "added")
        case "removed":
            return Change(file["filename"], "deleted")
        case "renamed":
            return Change(file["filename"], "renamed", file["previous_filename"])
    return Change(file["filename"], "modified")
