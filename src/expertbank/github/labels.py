"""A pull request's labels."""

import contextlib
from urllib.parse import quote

from expertbank.github.api import GitHub
from expertbank.github.failures import Forbidden, NotFound, Rejected
from expertbank.github.pulls import READ, WRITE, PullName

DEFINE = "issues: write"
"""GitHub's reference says that `pull-requests: write` will do, but its API refuses."""


def add_label(github: GitHub, pull: PullName, label: str) -> bool:
    """False when the repository has no such label, and the token may not create it."""
    try:
        github.write("POST", f"{pull.issue_path}/labels", f"add the label {label}", WRITE, {"labels": [label]})
    except (Forbidden, Rejected) as refusal:
        if "permission to create labels" in str(refusal):
            return False
        raise
    return True


def remove_label(github: GitHub, pull: PullName, label: str) -> None:
    path = f"{pull.issue_path}/labels/{quote(label, safe='')}"
    with contextlib.suppress(NotFound):  # It is not there.
        github.write("DELETE", path, f"remove the label {label}", WRITE)


def defined_labels(github: GitHub, repository: str) -> set[str]:
    listed = github.pages(f"/repos/{repository}/labels", "list the labels", READ)
    return {label["name"].lower() for label in listed}


def define_label(github: GitHub, repository: str, label: str, color: str, description: str) -> None:
    body = {"name": label, "color": color, "description": description}
    with contextlib.suppress(Rejected):  # It exists.
        github.write("POST", f"/repos/{repository}/labels", f"create the label {label}", DEFINE, body)
