"""One comment that is edited in place, however often it is posted."""

import contextlib
from dataclasses import dataclass
from datetime import datetime

from pydantic import Field

from expertbank.github.api import GitHub, retrying
from expertbank.github.failures import GitHubError, NotFound, Unavailable
from expertbank.github.pulls import READ, WRITE, Login, Payload, PullName, Text

WORKFLOW_BOT = "github-actions[bot]"
LONGEST_COMMENT = 65_536


class Comment(Payload):
    id: int
    url: str = Field(default="", validation_alias="html_url")
    author: Login = Field(default="ghost", validation_alias="user")
    body: Text = ""
    updated_at: datetime | None = None


@dataclass(frozen=True)
class StickyComment:
    """Ours is the one that opens with `marker` and that we wrote: anyone can paste a marker."""

    github: GitHub
    pull: PullName
    marker: str

    def find(self) -> Comment | None:
        return next(iter(self._ours()), None)

    def put(self, text: str) -> Comment:
        body = f"{self.marker}\n{text}"
        # A POST that answers 502 may have been carried out, so every try starts by looking.
        return retrying(lambda: self._put(body))

    def _put(self, body: str) -> Comment:
        doing, ours = f"comment on {self.pull}", self._ours()
        if not ours:
            posted = self.github.write_once("POST", f"{self.pull.issue_path}/comments", doing, WRITE, {"body": body})
            return Comment.model_validate(posted)
        # Two runs that finish together can both post.
        for double in ours[1:]:
            with contextlib.suppress(NotFound):
                self.github.write("DELETE", self._path(double), doing, WRITE)
        if ours[0].body.strip() == body.strip():
            return ours[0]
        try:
            edited = self.github.write_once("PATCH", self._path(ours[0]), doing, WRITE, {"body": body})
        except NotFound as error:  # Deleted just now: the next try posts a new one.
            raise Unavailable(str(error)) from None
        return Comment.model_validate(edited)

    def _ours(self) -> list[Comment]:
        listed = self.github.pages(f"{self.pull.issue_path}/comments", f"read the comments on {self.pull}", READ)
        marked = [comment for comment in map(Comment.model_validate, listed) if comment.body.startswith(self.marker)]
        return [comment for comment in marked if is_us(self.github, comment.author)]

    def _path(self, comment: Comment) -> str:
        return f"/repos/{self.pull.repository}/issues/comments/{comment.id}"


def react(github: GitHub, pull: PullName, comment_id: int, emoji: str) -> None:
    """A courtesy, so nothing waits for it or fails with it."""
    path = f"/repos/{pull.repository}/issues/comments/{comment_id}/reactions"
    with contextlib.suppress(GitHubError):
        github.write_once("POST", path, f"react to a comment on {pull}", WRITE, {"content": emoji})


def is_us(github: GitHub, login: str) -> bool:
    return login == WORKFLOW_BOT or login == github.login
