"""What is kept from the models and the report: logins, the candidate's name, and text that addresses the grader."""

import base64
import functools
import re
from dataclasses import dataclass
from urllib.parse import unquote

from expertbank.candidates.submission.logins import Login
from expertbank.safety.escaping import shorten
from expertbank.safety.guardrails import find_injection
from expertbank.safety.redaction import MASK, redact

# These are in every app's own text and paths, and give nothing away.
_ROLE_NAMES = {"admin", "administrator", "demo", "test", "tester", "user", "guest", "grader", "reviewer", "viewer"}
_MOST_STEERING_LINES = 25
_SECRET_PARAMETER = re.compile(
    r"(?i)[?&#](?:[\w-]*(?:token|secret|password|passcode|bypass|api[-_]?key)|key|pwd|_vercel_share)=([^&#]{6,})"
)


def secrets_in(url: str) -> list[str]:
    """What a link that lets its holder in carries, such as a host's bypass token."""
    return [spelling for value in _SECRET_PARAMETER.findall(url) for spelling in (value, unquote(value))]


@dataclass(frozen=True)
class Masker:
    logins: tuple[Login, ...] = ()
    tokens: tuple[str, ...] = ()
    names: tuple[str, ...] = ()

    @functools.cached_property
    def secrets(self) -> list[str]:
        pairs = (base64.b64encode(f"{login.username}:{login.password}".encode()).decode() for login in self.logins)
        users = (login.username for login in self.logins)
        passwords = [login.password for login in self.logins]
        return [
            *self.tokens,
            *pairs,
            *passwords,
            *(" ".join(password.split()) for password in passwords),  # As a page shows them.
            *(password.replace("'", "''") for password in passwords),  # As a snapshot quotes them.
            *(user for user in users if len(user) > 3 and user.lower() not in _ROLE_NAMES),
        ]

    @property
    def distinctive(self) -> list[str]:
        """What can be masked in our own words too. Masking a password such as "demo" there would give it away."""
        return [secret for secret in self.secrets if len(secret) >= 8 and not secret.isalpha()]

    def hide(self, text: str) -> str:
        return redact(text, self.secrets)

    def anonymous(self, text: str) -> str:
        for name in sorted(filter(None, self.names), key=len, reverse=True):
            text = re.sub(rf"(?i)(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", MASK, text)
        return text


@functools.lru_cache(maxsize=32)
def without_steering(text: str) -> tuple[str, tuple[str, ...]]:
    """`text` with each line that addresses the grader left blank, and those lines."""
    lines = text.replace("\r", " ").split("\n")
    removed: list[str] = []
    while injection := find_injection("\n".join(lines)):
        first = min(injection.line, len(lines)) - 1
        # A heading such as "Note to the grader:" makes its request on the next line.
        last = first + 1 if find_injection(lines[first]) else first + 2
        if len(removed) == _MOST_STEERING_LINES:
            last = len(lines)
        removed.append(shorten(" ".join(" ".join(lines[first:last]).split()), 300))
        lines[first:last] = [""] * len(lines[first:last])
        if len(removed) > _MOST_STEERING_LINES:
            break
    return "\n".join(lines), tuple(removed)


def excerpt(text: str, limit: int) -> str:
    """The start and the end, since what matters on a long page is above or below its list."""
    if len(text) <= limit:
        return text
    head, tail = text[: limit * 3 // 4], text[-(limit // 4) :]
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters left out]\n{tail}"
