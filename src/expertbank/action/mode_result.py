"""What a mode hands back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from expertbank.errors import Explained
from expertbank.github.suggestions import Suggestion
from expertbank.results import Verdict
from expertbank.safety.escaping import markdown_block, shorten


@dataclass(frozen=True)
class Post:
    """What to write on the pull request."""

    comment: str | None
    """Markdown within `comment.REPORT_LIMIT`, with foreign text escaped. None posts no comment and closes nothing."""
    quiet: bool = False
    """Correct an earlier comment, but start none."""
    status: bool = True
    """Set the commit status from the verdict."""
    verdict_label: bool = True
    labels: Mapping[str, bool] = field(default_factory=dict)
    """Other labels to add (True) or remove (False)."""
    spared: str | None = None
    """Why this fail must not close the pull request, as a sentence of Markdown."""
    commit: str | None = None
    """The commit that was evaluated, when an earlier job did that. By default, `Run.head`."""
    suggestions: Sequence[Suggestion] = ()
    blocking: list[str] | None = None
    """The digests of the prompts that keep the commit from merging, if nothing else does."""


@dataclass(frozen=True)
class ModeResult:
    verdict: Verdict
    reason: str
    """One line of plain text, for the log and the commit status."""
    summary: str
    """Markdown for the job summary, within `runner.SUMMARY_CHARACTERS`."""
    post: Post | None = None
    score: float | None = None
    cost: float = 0.0
    result_path: Path | None = None
    """From `Run.save`."""
    outputs: Mapping[str, str] = field(default_factory=dict)
    """More outputs, or other values for the usual ones."""
    error: Explained | None = None
    """What kept the evaluation from taking place."""
    read_only: bool = False
    """A later job publishes, so this one leaves even the rerun label alone."""


def nothing_to_do(reason: str) -> ModeResult:
    """`reason` is our own text."""
    return ModeResult(Verdict.SKIPPED, reason, f"### expertbank: nothing to do\n\n{reason}")


def not_evaluated(error: Explained, quiet: bool = True) -> ModeResult:
    """Sets no status. The comment and label are corrected, so that an earlier commit's pass does not stand for this."""
    text = (
        "### expertbank: inconclusive\n\nThis commit was not evaluated, which says nothing about the change.\n\n"
        + markdown_block(shorten(str(error), 4000))
    )
    return ModeResult(Verdict.INCONCLUSIVE, str(error), text, Post(text, quiet=quiet, status=False), error=error)
