"""Commit statuses, which a branch rule can require."""

from typing import Literal

from expertbank.github.api import GitHub
from expertbank.safety.escaping import printable, shorten

State = Literal["success", "failure", "error", "pending"]


def set_status(
    github: GitHub, repository: str, sha: str, context: str, state: State, description: str, url: str = ""
) -> None:
    # GitHub refuses a description past 140 characters, or with one outside the Basic Multilingual Plane.
    line = "".join(character for character in " ".join(printable(description).split()) if character <= "\uffff")
    body = {"state": state, "context": context, "description": shorten(line, 140)}
    path, doing = f"/repos/{repository}/statuses/{sha}", f"set the status of {sha[:7]}"
    github.write("POST", path, doing, "statuses: write", body | ({"target_url": url} if url else {}))
