"""The bot's comment, which is also its memory: `pull_request_target` cannot save a cache."""

import contextlib
import hashlib
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from expertbank.github.api import GitHub
from expertbank.github.comments import LONGEST_COMMENT, StickyComment
from expertbank.github.pulls import PullName
from expertbank.results import Verdict

REPORT_LIMIT = 60_000
"""The longest report that leaves room for the state and a notice."""

_STATE = re.compile(r"<!-- expertbank-state (.*?) -->\n")
_NOTICE = re.compile(r"<!-- expertbank-notice -->\n.*?<!-- /expertbank-notice -->\n\n", re.DOTALL)


class State(BaseModel):
    """A stored format. A release may add a field, which earlier ones ignore; any other change takes a new version."""

    version: Literal[1] = 1
    commit: str | None = None
    """The commit that the report is about."""
    verdict: Verdict | None = None
    started: AwareDatetime | None = None
    """When the run that wrote the report began."""
    closed: bool = False
    """The bot closed the pull request, and has not seen it open since."""
    reopenings: int = 0
    """How many times people had reopened it when the bot last looked."""
    reopened_commit: str | None = None
    accepted_commit: str | None = None
    accepted_by: str | None = None
    accepted_base: str | None = None
    """The branch that the pull request was for. Against another, the same commit brings other changes."""
    blocking: list[str] | None = None
    """The digests of the prompts that keep `commit` from merging, if nothing else does."""
    accepted_prompts: list[str] | None = None
    """What `blocking` was at the accepted commit."""


@dataclass(frozen=True)
class Posted:
    state: State
    report: str
    is_unreadable: bool = False
    """Its state was edited by hand, or is of a later version. `state` is then blank."""
    written: datetime | None = None
    """When it last changed, by GitHub's clock."""


class BotComment:
    """One for each mode, workflow and check name."""

    def __init__(self, github: GitHub, pull: PullName, mode: str, workflow: str, check: str) -> None:
        identity = hashlib.sha256(f"{workflow}\n{check}".encode(errors="replace")).hexdigest()[:12]
        self._sticky = StickyComment(github, pull, f"<!-- expertbank:{mode}:{identity} -->")

    def read(self) -> Posted | None:
        if not (comment := self._sticky.find()):
            return None
        text = comment.body.removeprefix(self._sticky.marker).lstrip("\n")
        # Only at the very start: further down, a model's answer could spell out a state of its own.
        if found := _STATE.match(text):
            with contextlib.suppress(ValidationError):
                state = State.model_validate_json(found[1])
                return Posted(
                    state, _NOTICE.sub("", text[found.end() :].lstrip("\n"), count=1), written=comment.updated_at
                )
        return Posted(State(), text, is_unreadable=True)

    def write(self, state: State, report: str, notice: str = "") -> str:
        """Gives the comment's address. The notice says what the bot did, and can be replaced without the result."""
        opening, rest = _split_after_opening(report)
        quoted = "".join(f"> {line}\n" for line in notice.splitlines())
        block = f"<!-- expertbank-notice -->\n{quoted}<!-- /expertbank-notice -->\n\n"
        text = f"<!-- expertbank-state {state.model_dump_json(exclude_none=True)} -->\n{opening}{block}{rest}"
        return self._sticky.put(text[: LONGEST_COMMENT - len(self._sticky.marker) - 1]).url


def _split_after_opening(report: str) -> tuple[str, str]:
    """The heading and the paragraph under it hold the verdict, so a notice comes after them."""
    blocks = f"{report.strip()}\n\n".split("\n\n", 2)
    opening = "".join(f"{block}\n\n" for block in blocks[:2] if block)
    if re.search(r"^(```|<)", opening, re.MULTILINE):
        return "", report
    return opening, blocks[2].rstrip() if len(blocks) > 2 else ""
