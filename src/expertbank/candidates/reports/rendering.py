"""A scorecard as Markdown for GitHub, and as one HTML file that holds its own screenshots."""

import base64
import contextlib
import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from itertools import groupby
from pathlib import Path

from expertbank.candidates.browser.record import HEIGHT, WIDTH
from expertbank.candidates.gates import GateStatus
from expertbank.candidates.job import Graded
from expertbank.candidates.rescoring import open_parts
from expertbank.candidates.scorecard import Citation, DemoSeen, Grade, Ruling, Scorecard, ScoreRow
from expertbank.errors import UserError
from expertbank.files.tree import MEGABYTE, Folder, write_text
from expertbank.safety.templates import html_templates, markdown_templates

HTML_FILE = "report.html"
RESCORE = 'expertbank rescore RESULT --point "NAME=BAND" --reason "what you saw"'

# Foreign text cannot spell this: its angle brackets are escaped.
_SENT = re.compile(r"<!-- expertbank-sent ([\dT:.+-]+) -->")
_DEMO_SEEN = {
    DemoSeen.READ: "its content was read",
    DemoSeen.WATCHED: "frames of it were watched",
    DemoSeen.BY_OPERATOR: "seen by the operator",
    DemoSeen.REACHABLE: "found reachable; its content was not seen",
    DemoSeen.UNCHECKED: "not opened",
}


def headline(card: Scorecard) -> str:
    if card.score is not None:
        asides = [f"{card.unscored} not scored"] * bool(card.unscored) + ["rescored by the operator"] * bool(
            card.corrections
        )
        return f"{card.score}/100, {card.verdict.words}" + f" ({'; '.join(asides)})" * bool(asides)
    if card.verdict is not Grade.INCONCLUSIVE:
        return "Dry run"
    return "No score yet: waiting for the operator" if card.needs_operator else "Inconclusive, no score"


def band_of(row: ScoreRow) -> str:
    if row.band is None:
        return "not scored" if row.unscored == row.weight else "—"
    return f"{row.band}%" + " or more" * bool(row.unscored) + " (operator)" * row.by_operator


def markdown(card: Scorecard, limit: int | None = None, report_url: str = "") -> str:
    """Within `limit` characters: the evidence is thinned until it fits, and the scores always stay."""
    template = markdown_templates(__package__).get_template("scorecard.md.jinja")
    for citations, width in ((4, 400), (2, 200), (1, 100), (0, 60)):
        text = template.render(**_context(card), citations=citations, width=width, report_url=report_url)
        if limit is None or len(text) <= limit:
            break
    return text[:limit]


def html(card: Scorecard, screenshots: Mapping[str, bytes]) -> str:
    pictures = {
        name: (number, base64.b64encode(data).decode()) for number, (name, data) in enumerate(screenshots.items())
    }
    sessions = [(goal, list(checks)) for goal, checks in groupby(card.checks, lambda check: check.goal)]
    template = html_templates(__package__).get_template("report.html.jinja")
    shots = {check.number: pictures[check.screenshot][0] for check in card.checks if check.screenshot in pictures}
    marks: dict[int | None, dict[str, Citation]] = defaultdict(dict)
    rows: list[ScoreRow | Ruling] = [*card.points, *card.dimensions, *card.criteria]
    for row in rows:
        for citation in (each for each in row.citations if each.region):
            marks[citation.check][str(citation.region)] = citation
    return template.render(
        **_context(card), pictures=pictures, sessions=sessions, shots=shots, marks=marks, size=(WIDTH, HEIGHT)
    )


def with_saved_pictures(card: Scorecard, folder: Path) -> Graded:
    """A saved card is data from elsewhere, so it can name only what `save_evidence` wrote."""
    names = dict.fromkeys(check.screenshot for check in card.checks)
    pictures = {}
    for name in (name for name in names if name and re.fullmatch(r"screenshots/\d{3,}-[0-9a-f]{12}\.jpg", name)):
        with contextlib.suppress(UserError):
            pictures[name] = Folder(folder).read(name, 10 * MEGABYTE) or b""
    return Graded(card, {name: picture for name, picture in pictures.items() if picture})


def save_evidence(folder: Path, graded: Graded) -> Path:
    write_text(folder / HTML_FILE, html(graded.scorecard, graded.screenshots))
    try:
        # An earlier run's pictures may be of another candidate's app.
        for old in folder.glob("screenshots/[0-9][0-9][0-9]*-*.jpg"):
            old.unlink()
        for name, picture in graded.screenshots.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(picture)
    except OSError as error:
        raise UserError(f"{folder}: cannot be written ({error.strerror}). Free space or choose another.") from error
    return folder / HTML_FILE


def sent_in(report: str) -> datetime | None:
    """The time that an earlier scorecard was given, since a label starts a run with no inputs."""
    try:
        return datetime.fromisoformat(found[1]) if (found := _SENT.search(report)) else None
    except ValueError:
        return None


def _context(card: Scorecard) -> dict[str, object]:
    return {
        "card": card,
        "headline": headline(card),
        "band_of": band_of,
        "gate_result": _gate_result(card),
        "open_parts": open_parts(card),
        "rescore": RESCORE,
        "proven": _proven(card),
        "evidence": _evidence(card),
    }


def _gate_result(card: Scorecard) -> str:
    if card.needs_operator:
        return "Runtime not exercised"
    if failed := [gate.title for gate in card.gates if gate.status is GateStatus.FAILED]:
        return f"Failed: {', '.join(failed).lower()}" + " (score 0/100, verdict Fail)" * (card.score is not None)
    if card.score is None:
        return "Runtime not exercised"
    blocked = [gate.title for gate in card.gates if gate.status is GateStatus.BLOCKED]
    return f"Blocked: {', '.join(blocked).lower()}" if blocked else "Pass"


def _proven(card: Scorecard) -> tuple[str, str]:
    if any(gate.status is GateStatus.FAILED for gate in card.gates) or not card.points:
        return "No", "the app was not exercised."
    groups = {
        "Worked": [row.name for row in card.points if row.band == 100],
        "Partly worked": [row.name for row in card.points if 0 < (row.band or 0) < 100 and not row.unscored],
        "Failed": [row.name for row in card.points if row.band == 0],
        "Not settled": [row.name for row in card.points if row.unscored or row.band is None],
    }
    line = " ".join(f"{label}: {', '.join(names)}." for label, names in groups.items() if names)
    if all((row.band or 0) >= 75 for row in card.points):
        return "Yes", line
    return "Partially" if card.dimensions[0].points else "Not known" if groups["Not settled"] else "No", line


def _evidence(card: Scorecard) -> dict[str, str]:
    calls = [call for check in card.checks for call in check.requests]
    failed = sum((call.status or 0) >= 400 for call in calls)
    errors = sum(len(check.uncaught_errors) + len(check.console_errors) for check in card.checks)
    runtime = (
        f"{len(card.checks)} checks; {len(calls)} requests, {failed} with an error status; {errors} console errors"
    )
    counts = [f"{row.name}: {row.data}" for row in card.points if row.data]
    outputs = [
        f"check {check.number}, {check.action}: {check.appeared.splitlines()[0]}"
        for check in card.checks
        if check.appeared.strip() and check.action.startswith(("Click", "Press", "Select", "Upload", "Drag", "Hover"))
    ]
    outputs += [
        f"check {check.number}, {check.action}: {check.actual}"
        for check in card.checks
        if check.action.startswith(("Request", "Call"))
    ]
    found = card.submission
    return {
        "Runtime behavior": runtime if card.checks else "none: the app was not opened",
        "Data evidence": "; ".join(counts) or "no records were counted",
        "Output evidence": "; ".join(outputs[:3]) or "none beyond the page text in the checks",
        "Demo artifact": f"{found.demo} ({found.demo_source}): {_DEMO_SEEN[card.demo_seen]}" if found.demo else "none",
    }
