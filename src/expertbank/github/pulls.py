"""A pull request: naming it, reading it, its history, and closing or reopening it."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field

from expertbank.errors import UserError
from expertbank.github.api import GitHub
from expertbank.github.failures import NotFound
from expertbank.safety.escaping import shorten

READ = "pull-requests: read"
WRITE = "pull-requests: write"

_REPOSITORY = r"(\w[\w-]*/(?!\.\.?[/#])[\w.-]+)"
_NUMBER = r"0*([1-9]\d{0,9})"
_NAMES = (rf"(){_REPOSITORY}#{_NUMBER}", rf"https?://([^/]+)/{_REPOSITORY}/pull/{_NUMBER}(?:[/?#].*)?")

Text = Annotated[str, BeforeValidator(lambda text: (text or "").replace("\r\n", "\n"))]
# A deleted account comes back as null.
Login = Annotated[str, BeforeValidator(lambda user: user["login"] if isinstance(user, dict) else user or "ghost")]


@dataclass(frozen=True)
class PullName:
    repository: str
    number: int
    host: str = field(default="", compare=False)
    """Known only when it was named by its address."""

    @classmethod
    def parse(cls, text: str) -> "PullName":
        """From OWNER/REPO#N, or the pull request's address."""
        for pattern in _NAMES:
            if match := re.fullmatch(pattern, text.strip(), re.ASCII):
                return cls(match[2], int(match[3]), match[1].lower())
        raise UserError(f"'{shorten(text, 100)}' does not name a pull request. Write OWNER/REPO#N, like acme/bot#12.")

    @property
    def path(self) -> str:
        return f"/repos/{self.repository}/pulls/{self.number}"

    @property
    def issue_path(self) -> str:
        """Comments, labels and events belong to the issue that every pull request also is."""
        return f"/repos/{self.repository}/issues/{self.number}"

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"


class Payload(BaseModel):
    """The few fields that we use of something that GitHub sent."""

    model_config = ConfigDict(frozen=True, validate_by_name=True)


class Branch(Payload):
    repository: str | None = Field(default=None, validation_alias=AliasPath("repo", "full_name"))
    """None when the fork was deleted."""
    ref: str
    sha: str


class PullRequest(Payload):
    name: PullName
    url: str = Field(default="", validation_alias="html_url")
    title: Text = ""
    body: Text = ""
    author: Login = Field(default="ghost", validation_alias="user")
    state: Literal["open", "closed"]
    draft: bool = False
    merged: bool = False
    created_at: datetime
    updated_at: datetime | None = None
    closed_at: datetime | None = None
    labels: frozenset[str] = frozenset()
    """In lower case: GitHub's labels ignore case."""
    base: Branch
    head: Branch
    """Frozen while the pull request is closed, whatever is pushed to the branch."""
    changed_files: int = 0

    @property
    def from_fork(self) -> bool:
        return (self.head.repository or "").lower() != (self.base.repository or self.name.repository).lower()


class IssueEvent(Payload):
    event: str
    """Such as closed, reopened, labeled, ready_for_review or head_ref_force_pushed."""
    actor: Login = "ghost"
    label: str | None = Field(default=None, validation_alias=AliasPath("label", "name"))
    created_at: datetime


def get_pull(github: GitHub, name: PullName) -> PullRequest:
    return _pull(name, github.get(name.path, f"read {name}", READ))


def events_of(github: GitHub, name: PullName) -> list[IssueEvent]:
    """Oldest first."""
    listed = github.pages(f"{name.issue_path}/events", f"read the history of {name}", READ)
    try:
        return sorted(map(IssueEvent.model_validate, listed), key=lambda event: event.created_at)
    except NotFound:  # GitHub always has a history, but some servers that speak its API keep none.
        return []


def close_pull(github: GitHub, name: PullName) -> None:
    github.write("PATCH", name.path, f"close {name}", WRITE, {"state": "closed"})


def reopen_pull(github: GitHub, name: PullName) -> None:
    """Raises `Rejected` when the branch was force-pushed or deleted since the pull request was closed."""
    github.write("PATCH", name.path, f"reopen {name}", WRITE, {"state": "open"})


def role_of(github: GitHub, repository: str, login: str) -> str:
    """One of admin, maintain, write, triage, read and none. A custom role counts as the one that it extends."""
    path = f"/repos/{repository}/collaborators/{login}/permission"
    try:
        reply = github.get(path, f"look up the role of {login}", "metadata: read")
    except NotFound:  # Someone with no tie to the repository.
        return "none"
    return str(reply["role_name"] if reply.get("role_name") in ("maintain", "triage") else reply["permission"])


def _pull(name: PullName, data: Any) -> PullRequest:
    labels = {label["name"].lower() for label in data.get("labels") or []}
    return PullRequest.model_validate({**data, "name": name, "labels": labels})
