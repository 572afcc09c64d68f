"""Removing secrets from text and from whole results."""

import html
import json
import re
from collections.abc import Iterable
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus

from pydantic import BaseModel

MASK = "[redacted]"

Result = TypeVar("Result", bound=BaseModel)

_TOKEN = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        sk-ant-[\w-]{16,}                                       # Anthropic
      | sk-(?:proj|svcacct|admin|or)-[\w-]{20,} | sk-[A-Za-z0-9]{32,}  # OpenAI and its look-alikes
      | gh[pousr]_[A-Za-z0-9][\w.-]{28,}\w | github_pat_\w{30,}  # GitHub
      | glpat-[\w-]{20,}                                        # GitLab
      | (?:AKIA|ASIA)[A-Z0-9]{16}                               # AWS
      | AIza[\w-]{35}                                           # Google
      | xox[abeprs]-[\w-]{16,}                                  # Slack
      | hooks\.slack\.com/services/[\w/]{20,}
      | [rs]k_live_[A-Za-z0-9]{20,}                             # Stripe
      | (?:hf|npm)_[A-Za-z0-9]{30,} | pypi-Ag[\w-]{50,}
      | SG\.[\w-]{22}\.[\w-]{43}                                # SendGrid
      | (?<![_-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}       # JSON Web Token
    )""",
    re.VERBOSE | re.ASCII,
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    r"(?:[\w\s+/=\\:,]|\b[-.]\b){40,}"  # Headers such as "DEK-Info: AES-128-CBC" may come first.
    r"(?:-----END [A-Z ]+-----)?"
)
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,100}:([^\s/@]{1,200})@")
_PLACEHOLDER = re.compile(
    r"(.)\1{7}|example|placeholder|your[-_]|[-_]here$|redacted|^[<${*]|^%([s(]|\w+%$)|^pass(word|wd)?$", re.IGNORECASE
)


def find_secrets(text: str, known: Iterable[str] = ()) -> list[tuple[int, int]]:
    """Sorted, disjoint spans of anything shaped like a credential, and of each `known` secret in any encoding."""
    spans = [match.span() for match in _TOKEN.finditer(text) if not _PLACEHOLDER.search(match[0])]
    spans += [match.span(1) for match in _URL_PASSWORD.finditer(text) if not _PLACEHOLDER.search(match[1])]
    spans += [match.span() for match in _PRIVATE_KEY.finditer(text)]
    for spelling in {spelling for secret in known if secret for spelling in _spellings(secret)}:
        start = text.find(spelling)
        while start >= 0:
            spans.append((start, start + len(spelling)))
            start = text.find(spelling, start + 1)
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def redact(text: str, known: Iterable[str] = ()) -> str:
    kept, position = [], 0
    for start, end in find_secrets(text, known):
        kept += [text[position:start], MASK]
        position = end
    return "".join(kept) + text[position:]


def redact_result(result: Result, known: Iterable[str] = ()) -> Result:
    """A copy with every plain string redacted. Enums, such as verdicts, are left alone."""
    secrets = tuple(known)

    def clean(value: Any) -> Any:
        if type(value) is str:
            return redact(value.encode(errors="replace").decode(), secrets)
        if isinstance(value, BaseModel):
            return value.model_copy(update={name: clean(field) for name, field in value})
        if isinstance(value, dict):
            return {clean(key): clean(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(clean(item) for item in value)
        return value

    cleaned: Result = clean(result)
    return cleaned


def _spellings(secret: str) -> set[str]:
    return {
        secret,
        quote(secret, safe=""),
        quote(secret, safe="!*'()"),  # JavaScript's encodeURIComponent
        quote_plus(secret),
        json.dumps(secret)[1:-1],
        json.dumps(secret, ensure_ascii=False)[1:-1],
        html.escape(secret),
        html.escape(secret, quote=False),
    }
