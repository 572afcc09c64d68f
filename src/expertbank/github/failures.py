"""The ways in which a request to GitHub fails, each with what to do about it."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime

from expertbank.errors import Explained
from expertbank.safety.escaping import shorten

# GitHub asks for a minute's pause when a secondary limit names no time.
_SECONDARY_LIMIT_SECONDS = 60


class GitHubError(Explained):
    """Not a `UserError`, so that a file which could not be fetched is never taken for a bad one."""


class NotFound(GitHubError):
    pass


class Forbidden(GitHubError):
    pass


class Rejected(GitHubError):
    """GitHub understood the request and will not carry it out."""


class Unavailable(GitHubError):
    """A passing fault. A write may have been carried out all the same."""


class RateLimited(GitHubError):
    def __init__(self, doing: str, wait: float) -> None:
        until = datetime.fromtimestamp(time.time() + wait, UTC)
        super().__init__(f"Could not {doing}: GitHub's rate limit is used up. Run this again after {until:%H:%M} UTC.")
        self.wait = wait


def from_status(status: int, body: object, headers: Mapping[str, str], doing: str, permission: str) -> GitHubError:
    said = _message(body)
    detail = f"HTTP {status}: {said}" if said else f"HTTP {status}"
    if status == 429 or (status == 403 and ("rate limit" in said.lower() or "retry-after" in headers)):
        return RateLimited(doing, _seconds_to_wait(headers))
    if status == 401:
        return Forbidden(f"Could not {doing}: GitHub did not accept the token ({detail}). Check the token.")
    if status == 403:
        return Forbidden(
            f"Could not {doing} ({detail}). The token needs the permission `{permission}`: "
            "in a workflow, add it under `permissions:`."
        )
    if status == 404:
        return NotFound(
            f"Could not {doing} ({detail}). Check the name, and that the token has the permission `{permission}`."
        )
    if status == 408 or status >= 500:
        return Unavailable(f"Could not {doing}: GitHub is failing ({detail}). Run this again later.")
    return Rejected(f"Could not {doing}: GitHub refused ({detail}).")


def _message(body: object) -> str:
    if not isinstance(body, dict):
        return ""
    errors = body.get("errors")
    details = errors if isinstance(errors, list) else []
    parts = [body.get("message"), *(item.get("message") if isinstance(item, dict) else item for item in details)]
    return shorten(" ".join(": ".join(str(part) for part in parts if part).split()), 300)


def _seconds_to_wait(headers: Mapping[str, str]) -> float:
    if (after := headers.get("retry-after", "")).isdecimal():
        return min(int(after), 24 * 3600)
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        return min(max(int(reset) - time.time(), 0) + 1, 24 * 3600)
    return _SECONDARY_LIMIT_SECONDS
