"""What an API or a tool answered, in the form that a page is read in: text and rows."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from expertbank.candidates.browser.record import PageRequest

_TOTAL = re.compile(r"(?i)total(_?(count|results|items|records|rows|hits|elements))?|count")


@dataclass(frozen=True)
class Records:
    rows: list[str] = field(default_factory=list)
    total: int | None = None
    """What the answer says that there is in all."""


@dataclass(frozen=True)
class Answer:
    url: str
    summary: str
    """What happened, in words that only code chose."""
    status: int | None = None
    """None when nothing answered."""
    text: str = ""
    records: Records = field(default_factory=Records)
    is_a_manual: bool = False
    """Whether its rows are tools, and not data."""
    worked: bool = False
    app_at_fault: bool = False
    """As against a name that we did not find, or a key that we lack."""
    held_back: str = ""
    request: PageRequest | None = None


def readable(body: str) -> str:
    """JSON with its escapes undone and one record on a line. Any other text stays as it is."""
    try:
        return json.dumps(json.loads(body), ensure_ascii=False).replace("}, {", "},\n{")
    except (ValueError, RecursionError):
        return body


def records_in(body: str) -> Records:
    """The longest list in a JSON text that is not a field of another list's records."""
    try:
        level, lists, totals = [json.loads(body)], [], []
    except (ValueError, RecursionError):
        return Records()
    for _ in range(4):
        lists += [value for value in level if isinstance(value, list)]
        fields: list[tuple[str, Any]] = [pair for value in level if isinstance(value, dict) for pair in value.items()]
        totals += [value for name, value in fields if type(value) is int and _TOTAL.fullmatch(name)]
        level = [value for _, value in fields]
    rows = [json.dumps(item, ensure_ascii=False)[:300] for item in max(lists, key=len, default=[])]
    return Records(rows, max(totals, default=None))
