"""Changes that a pull request's author can apply with one click."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from expertbank.github.api import GitHub, retrying
from expertbank.github.comments import Comment, is_us
from expertbank.github.pulls import READ, WRITE, PullName

_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")


@dataclass(frozen=True)
class Suggestion:
    path: str
    start_line: int
    end_line: int
    lines: Sequence[str]
    note: str
    """Markdown."""

    @property
    def marker(self) -> str:
        identity = repr((self.path, self.start_line, self.end_line, list(self.lines)))
        return f"<!-- expertbank-suggestion {hashlib.sha256(identity.encode(errors='replace')).hexdigest()[:12]} -->"

    @property
    def body(self) -> str:
        # The lines are committed as they stand, so they cannot be escaped. A longer fence keeps them inside.
        text = "".join(f"{line}\n" for line in self.lines)
        ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{self.marker}\n{self.note}\n\n{ticks}suggestion\n{text}{ticks}"


class _ReviewComment(Comment):
    line: int | None = None
    """None once a push has made it outdated."""


def commentable_lines(patch: str) -> list[dict[int, str]]:
    """For each hunk, the head file's lines in it by number. A comment must stay inside one hunk."""
    hunks: list[dict[int, str]] = []
    number = 0
    for line in patch.split("\n"):
        if opening := _HUNK.match(line):
            hunks.append({})
            number = int(opening[1])
        elif hunks and line.startswith((" ", "+")):
            hunks[-1][number] = line[1:].removesuffix("\r")
            number += 1
    return hunks


def suggest(github: GitHub, pull: PullName, commit: str, suggestions: Sequence[Suggestion]) -> None:
    """Posts those that are not there yet, as one review that neither approves nor blocks. Raises `Rejected`."""

    def post() -> None:
        listed = github.pages(f"{pull.path}/comments", f"read the review comments on {pull}", READ)
        current = [each for each in map(_ReviewComment.model_validate, listed) if each.line]
        new = [
            each
            for each in suggestions
            if not any(other.body.startswith(each.marker) and is_us(github, other.author) for other in current)
        ]
        if new:
            comments = [{"path": each.path, "body": each.body, **_place(each)} for each in new]
            review = {"commit_id": commit, "event": "COMMENT", "body": "expertbank tested a fix.", "comments": comments}
            github.write_once("POST", f"{pull.path}/reviews", f"suggest a fix on {pull}", WRITE, review)

    # A POST that answers 502 may have been carried out, so every try starts by looking.
    retrying(post)


def _place(suggestion: Suggestion) -> dict[str, object]:
    several = suggestion.start_line < suggestion.end_line
    start = {"start_line": suggestion.start_line, "start_side": "RIGHT"} if several else {}
    return {**start, "line": suggestion.end_line, "side": "RIGHT"}
