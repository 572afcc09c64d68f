"""Two versions of a repository, and the version whose rules judge them."""

from dataclasses import dataclass

from expertbank.files.tree import Change, Tree
from expertbank.github.api import GitHub
from expertbank.github.commits import base_branch
from expertbank.github.diffs import Diff, diff_of
from expertbank.github.pulls import PullRequest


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

    def touches(self, place: str) -> bool:
        """Whether that file changed, or any file in that folder."""
        paths = (path for change in self.changes for path in (change.path, change.old_path) if path)
        return any(place == "." or f"{path}/".startswith(f"{place}/") for path in paths)


def of_pull_request(
    github: GitHub, pull: PullRequest, diff: Diff | None = None, rules: Tree | None = None
) -> Comparison:
    diff = diff or diff_of(github, pull)
    return Comparison(
        base=diff.before,
        head=diff.after,
        rules=rules or base_branch(github, pull),
        changes=diff.changes,
        base_name=diff.before.sha,
        head_name=diff.after.sha,
        shortfall=diff.shortfall,
        secrets=tuple(github.secrets),
    )
