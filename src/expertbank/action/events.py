"""Why the workflow ran."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from expertbank.action import labels
from expertbank.errors import UserError
from expertbank.files.tree import MEGABYTE, read_text
from expertbank.github.pulls import PullName

PULL_EVENTS = ("pull_request", "pull_request_target")
_LARGEST_PAYLOAD = 25 * MEGABYTE
_NEW_WORK = ("opened", "synchronize", "reopened", "ready_for_review")

Kind = Literal["automatic", "rerun", "accept", "dispatch", "unrelated"]


@dataclass(frozen=True)
class Trigger:
    kind: Kind
    pull: PullName
    event: str
    action: str = ""
    sender: str = ""
    head: str | None = None
    """The head commit when the event fired. A dispatch names none."""
    previous_head: str | None = None
    labels: frozenset[str] = field(default_factory=frozenset)
    """The labels when the event fired."""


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
            labels=frozenset(label["name"].lower() for label in pull.get("labels") or []),
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path}: not the payload of a {event} event ({error!r}). Check GITHUB_EVENT_PATH.") from None


def _kind_of(payload: Any, mode: str) -> Kind:
    if payload["action"] == "labeled":
        kinds: dict[str, Kind] = {labels.RERUN: "rerun", labels.ACCEPT: "accept"}
        return kinds.get(payload["label"]["name"].lower(), "unrelated")
    # Another base branch means another "before" and other rules. Other words can announce a change of behaviour.
    telling = {"base", "title", "body"} if mode == "review" else {"base"}
    edited = payload["action"] == "edited" and telling & set(payload.get("changes") or ())
    return "automatic" if payload["action"] in _NEW_WORK or edited else "unrelated"
