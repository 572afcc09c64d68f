"""A pull request's labels."""

import contextlib
from urllib.parse import quote

from expertbank.github.api import GitHub
from expertbank.github.failures import NotFound, Rejected
from expertbank.github.pulls import WRITE, PullName


def add_label(github: GitHub, pull: PullName, label: str) -> None:
    github.write("POST", f"{pull.issue_path}/labels", f"add the label {label}", WRITE, {"labels": [label]})


def remove_label(github: GitHub, pull: PullName, label: str) -> None:
    path = f"{pull.issue_path}/labels/{quote(label, safe='')}"
    with contextlib.suppress(NotFound):  # It is not there.
        github.write("DELETE", path, f"remove the label {label}", WRITE)


def defined_labels(github: GitHub, repository: str) -> set[str]:
    listed = github.pages(f"/repos/{repository}/labels", "list the labels", "pull-requests: read")
    return {label["name"].lower() for label in listed}


def define_label(github: GitHub, repository: str, label: str, color: str, description: str) -> None:
    body = {"name": label, "color": color, "description": description}
    with contextlib.suppress(Rejected):  # It exists.
        github.write("POST", f"/repos/{repository}/labels", f"create the label {label}", WRITE, body)
