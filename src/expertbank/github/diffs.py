"""What a pull request changes."""

from dataclasses import dataclass
from typing import Any

from expertbank.files.tree import Change
from expertbank.github import commits, pulls
from expertbank.github.api import GitHub
from expertbank.github.commits import CommitTree
from expertbank.github.pulls import PullRequest

MOST_IN_A_PULL = 3000
MOST_IN_A_COMPARISON = 300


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


def diff_of(github: GitHub, pull: PullRequest, head: str | None = None) -> Diff:
    """`head` is for a commit other than the pull request's own, such as the tip of a closed one's branch."""
    repository, head = pull.name.repository, head or pull.head.sha
    base = pull.base.sha if head == pull.head.sha else commits.base_branch(github, pull).sha
    route, doing = f"/repos/{repository}/compare/{base}...{head}", f"compare {base[:7]} with {head[:7]}"
    comparison = github.get(route, doing, commits.READ, per_page=1)
    files, shortfall = comparison.get("files") or [], None
    # The comparison is of exactly these commits, while the longer list follows every push.
    if head == pull.head.sha and (len(files) >= MOST_IN_A_COMPARISON or len(files) < pull.changed_files or not files):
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
