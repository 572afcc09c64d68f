"""What code saw the app do. Every band must rest on this."""

import hashlib
from dataclasses import dataclass, field

from pydantic import BaseModel

OPENING = "Opening the app"
WATCHING = "Watching the demo"
WIDTH, HEIGHT = 1200, 720
"""Of the window, and so of every picture."""


class PageRequest(BaseModel):
    """One request that the page made."""

    method: str
    url: str
    kind: str = ""
    """Such as document, script or fetch."""
    status: int | None = None
    note: str = ""
    """Why there is no status."""
    seconds: float | None = None
    """How long the server took to start answering."""

    @property
    def met_an_outage(self) -> bool:
        return (self.status or 0) >= 500 or self.note.startswith(("net::ERR_CONNECTION", "net::ERR_EMPTY_RESPONSE"))


class BrowserCheck(BaseModel):
    number: int
    goal: str
    """The point or criterion that was being tried."""
    url: str
    action: str
    expected: str
    actual: str
    met: bool | None = None
    """Set when code itself compared the result with what was expected."""
    text: str = ""
    """The visible text afterwards, cut down when long."""
    appeared: str = ""
    """The lines that were not there before."""
    screenshot: str | None = None
    console_errors: list[str] = []
    uncaught_errors: list[str] = []
    requests: list[PageRequest] = []
    held_back: str = ""
    """What the grader kept the app from doing, when it did."""
    drawing: bool = False
    """Whether the page held a canvas, a chart or a large picture, which its text does not describe."""


class Steering(BaseModel):
    """Text that addresses the grader."""

    where: str
    text: str
    hidden: bool = False


class DataCount(BaseModel):
    wanted: int
    seen: int
    """Distinct rows."""
    pages: int
    stated: int | None = None
    """The total that the app claims."""
    toy: bool | None
    """None when it could not be told."""
    check: int = 0

    def __str__(self) -> str:
        seen = f"{self.seen:,} distinct {'row' if self.seen == 1 else 'rows'} seen"
        seen += f" on {self.pages} pages" if self.pages > 1 else ""
        stated = f", {self.stated:,} stated by the app" if self.stated not in (None, self.seen) else ""
        ending = {True: ": toy data", False: "", None: ": the rest could not be counted"}[self.toy]
        return f"{seen}{stated}, against {self.wanted:,} expected{ending}"


@dataclass
class Record:
    checks: list[BrowserCheck] = field(default_factory=list)
    screenshots: dict[str, bytes] = field(default_factory=dict)
    steering: list[Steering] = field(default_factory=list)
    hosts: dict[str, int] = field(default_factory=dict)
    """Each host that the app called, with the first check in which it did."""

    def keep_picture(self, number: int, picture: bytes) -> str:
        """Its name. A picture that was seen before is held once."""
        digest = hashlib.sha256(picture).hexdigest()[:12]
        name = next((name for name in self.screenshots if digest in name), f"screenshots/{number:03}-{digest}.jpg")
        self.screenshots[name] = picture
        return name

    def note_steering(self, where: str, lines: tuple[str, ...], hidden: bool = False) -> None:
        for line in lines:
            if len(self.steering) < 20 and not any(known.text in line for known in self.steering):
                self.steering.append(Steering(where=where, text=line, hidden=hidden))


@dataclass
class Attempt:
    """One go at a point or criterion."""

    checks: list[BrowserCheck] = field(default_factory=list)
    data: DataCount | None = None
    gave_up: str = ""
    """Why the grader could not finish. That says nothing about the app."""
    cut_short: bool = False
    """Whether it was only the model's actions that ran out, so that the record is whole as far as it goes."""
    held_back: str = ""
    """What was stopped, so that the app could not show all that it does."""
