"""Why the workflow ran."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from expertbank.action import labels
from expertbank.errors import UserError
from expertbank.files.tree import MEGABYTE, read_text
from expertbank.github.pulls import PullName

PULL_EVENTS = ("pull_request", "pull_request_target")
_LARGEST_PAYLOAD = 25 * MEGABYTE
_NEW_WORK = ("opened", "synchronize", "reopened", "ready_for_review")

_COMMAND = re.compile(r"\s*/expertbank(?!\S)[ \t]*(\w*)[ \t]*([0-9a-f]{7,40}\b)?")
_QUEUED_PULL = re.compile(r"/pr-(\d+)-\w+$")

Kind = Literal["automatic", "rerun", "accept", "dispatch", "queue", "unrelated"]
_COMMANDS: dict[str, Kind] = {"review": "dispatch", "rerun": "rerun", "accept": "accept"}


@dataclass(frozen=True)
class Command:
    """A comment that opens with `/expertbank`."""

    name: str
    commit: str | None
    """The start of a commit's hash, if one follows the name."""
    comment_id: int
    written: datetime


@dataclass(frozen=True)
class Trigger:
    kind: Kind
    pull: PullName
    event: str
    action: str = ""
    sender: str = ""
    head: str | None = None
    """The head commit when the event fired. A dispatch or a comment names none, and a merge queue names its own."""
    previous_head: str | None = None
    labels: frozenset[str] = field(default_factory=frozenset)
    """The labels when the event fired."""
    command: Command | None = None
    queue_base: str | None = None
    """The commit on which a merge queue has put the pull request."""


def read_trigger(environment: Mapping[str, str], pr_number: int | None, mode: str = "review") -> Trigger:
    names = ("GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH", "GITHUB_REPOSITORY")
    if missing := [name for name in names if not environment.get(name)]:
        raise UserError(
            f"{', '.join(missing)}: not set. `expertbank action` runs inside a GitHub workflow. "
            "To review a pull request from here, run: expertbank review --pr OWNER/REPO#N"
        )
    event, path, repository = (environment[name] for name in names)
    try:
        payload = json.loads(read_text(Path(path), _LARGEST_PAYLOAD))
        sender = (payload.get("sender") or {}).get("login", "")
        if event == "merge_group":
            return _queued(payload["merge_group"], repository, sender, mode)
        if event == "issue_comment":
            commented = _commented(payload, repository, sender)
            # A workflow that names the pull request may have words of its own for starting a run.
            if commented.kind != "unrelated" or not pr_number:
                return commented
        if event not in PULL_EVENTS:
            number = pr_number or str((payload.get("inputs") or {}).get("pr-number") or "").strip().removeprefix("#")
            if not number:
                raise UserError(
                    f"A {event} event names no pull request. Give its number in the input `pr-number`, "
                    "or run on `pull_request`."
                )
            return Trigger("dispatch", PullName.parse(f"{repository}#{number}"), event, sender=sender)
        pull = payload["pull_request"]
        return Trigger(
            kind=_kind_of(payload, mode),
            pull=PullName.parse(f"{repository}#{pull['number']}"),
            event=event,
            action=payload["action"],
            sender=sender,
            head=pull["head"]["sha"],
            previous_head=payload.get("before"),
            labels=_labels_of(pull),
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path}: not the payload of a {event} event ({error!r}). Check GITHUB_EVENT_PATH.") from None


def _labels_of(issue: Any) -> frozenset[str]:
    return frozenset(label["name"].lower() for label in issue.get("labels") or [])


def _commented(payload: Any, repository: str, sender: str) -> Trigger:
    issue, comment = payload["issue"], payload["comment"]
    pull, found = PullName.parse(f"{repository}#{issue['number']}"), _COMMAND.match((comment["body"] or "").lower())
    # Others can edit a comment, so only its first words are its author's.
    if not found or "pull_request" not in issue or payload["action"] != "created" or sender.endswith("[bot]"):
        return Trigger("unrelated", pull, "issue_comment")
    command = Command(found[1], found[2], comment["id"], datetime.fromisoformat(comment["created_at"]))
    kind = _COMMANDS.get(command.name, "unrelated")
    return Trigger(kind, pull, "issue_comment", sender=sender, labels=_labels_of(issue), command=command)


def _queued(group: Any, repository: str, sender: str, mode: str) -> Trigger:
    if not (number := _QUEUED_PULL.search(group["head_ref"])):
        raise ValueError(f"{group['head_ref']} names no pull request")
    kind: Kind = "queue" if mode == "review" else "unrelated"
    pull = PullName.parse(f"{repository}#{number[1]}")
    return Trigger(kind, pull, "merge_group", sender=sender, head=group["head_sha"], queue_base=group["base_sha"])


def _kind_of(payload: Any, mode: str) -> Kind:
    if payload["action"] == "labeled":
        kinds: dict[str, Kind] = {labels.RERUN: "rerun", labels.ACCEPT: "accept"}
        return kinds.get(payload["label"]["name"].lower(), "unrelated")
    # Another base branch means another "before" and other rules. Other words can announce a change of behaviour.
    telling = {"base", "title", "body"} if mode == "review" else {"base"}
    edited = payload["action"] == "edited" and telling & set(payload.get("changes") or ())
    return "automatic" if payload["action"] in _NEW_WORK or edited else "unrelated"
