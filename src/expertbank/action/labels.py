"""The labels that the bot sets and obeys."""

import contextlib
from collections.abc import Mapping

from expertbank.github.api import GitHub
from expertbank.github.failures import GitHubError
from expertbank.github.labels import add_label, define_label, defined_labels, remove_label
from expertbank.github.pulls import PullRequest
from expertbank.results import Verdict

RERUN = "expertbank:rerun"
KEEP_OPEN = "expertbank:keep-open"
ACCEPT = "expertbank:accept"
NEEDS_OPERATOR = "expertbank:needs-operator"
OF_VERDICT = {verdict: f"expertbank:{verdict}" for verdict in (Verdict.PASS, Verdict.FAIL, Verdict.INCONCLUSIVE)}

_LOOKS = {
    OF_VERDICT[Verdict.PASS]: ("1a7f37", "The latest evaluation passed"),
    OF_VERDICT[Verdict.FAIL]: ("cf222e", "The latest evaluation failed"),
    OF_VERDICT[Verdict.INCONCLUSIVE]: ("d4a72c", "The latest evaluation could not tell"),
    "expertbank:partial-pass": ("d4a72c", "The latest grading gave a Partial Pass"),
    RERUN: ("0969da", "Add to evaluate again with fresh samples"),
    KEEP_OPEN: ("0969da", "Add to stop expertbank from closing this pull request"),
    ACCEPT: ("8250df", "Add, with write access, to turn the check green for these prompts as they stand"),
    NEEDS_OPERATOR: ("d4a72c", "Grading waits for a person to supply access"),
}


def for_verdict(verdict: Verdict) -> dict[str, bool]:
    return {label: other == verdict for other, label in OF_VERDICT.items()}


def keep_in_step(github: GitHub, pull: PullRequest, wanted: Mapping[str, bool]) -> list[str]:
    """Gives the labels that could not be added because they do not exist."""
    # Removals come first, so that a fault halfway never leaves two verdicts.
    for label in sorted(label for label in pull.labels if wanted.get(label) is False):
        remove_label(github, pull.name, label)
    absent = sorted(label for label in wanted if wanted[label] and label not in pull.labels)
    return [label for label in absent if not add_label(github, pull.name, label)]


def offer(github: GitHub, repository: str, also: Mapping[str, bool]) -> None:
    """Create the labels that a maintainer picks from a menu, and those about to be set. No verdict depends on it."""
    needed = {RERUN, KEEP_OPEN, ACCEPT, *(label for label in also if label in _LOOKS)}
    with contextlib.suppress(GitHubError):
        for label in sorted(needed - defined_labels(github, repository)):
            define_label(github, repository, label, *_LOOKS[label])
