"""A review as Markdown, for report.md, the job summary and the comment, and the other files that are saved with it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Template

from expertbank.files.tree import write_text
from expertbank.results import Verdict
from expertbank.review.reports import highlights, junit, page, steps
from expertbank.review.result import GeneratedSuite, ImproveResult, ReviewResult
from expertbank.safety.templates import markdown_templates

ICONS = {Verdict.PASS: "✅", Verdict.FAIL: "❌", Verdict.INCONCLUSIVE: "⚠️", Verdict.SKIPPED: "⏭️"}


@dataclass(frozen=True)
class _Room:
    files: int
    exhibits: int
    rows: int
    characters: int


_FULL = _Room(files=10_000, exhibits=200, rows=1000, characters=20_000)
_SHRINKING = (
    _Room(files=50, exhibits=10, rows=60, characters=1500),
    _Room(files=50, exhibits=5, rows=25, characters=700),
    _Room(files=25, exhibits=2, rows=8, characters=400),
    _Room(files=20, exhibits=1, rows=0, characters=200),
    _Room(files=10, exhibits=0, rows=0, characters=0),
    _Room(files=0, exhibits=0, rows=0, characters=0),
)


def markdown(result: ReviewResult, limit: int | None = None, notes: Sequence[str] = (), rerun: str = "") -> str:
    """Detail is dropped until it fits in `limit` bytes; the verdict never is. `notes` and `rerun` are Markdown."""
    for room in _SHRINKING if limit else (_FULL,):
        text = _render("report.md.jinja", result=result, room=room, notes=notes, rerun=rerun)
        if limit is None or len(text.encode()) <= limit:
            break
    return text


def improvement_markdown(result: ImproveResult) -> str:
    return _render("improve.md.jinja", result=result, room=_FULL)


def suite_markdown(result: GeneratedSuite) -> str:
    return _render("suite.md.jinja", result=result)


def _render(name: str, **values: object) -> str:
    return _template(name).render(icons=ICONS, show=highlights, steps_of=steps.rows_of, **values)


@functools.cache
def _template(name: str) -> Template:
    return markdown_templates("expertbank.review.reports").get_template(name)


def save_exports(folder: Path, result: ReviewResult) -> None:
    write_text(folder / "junit.xml", junit.xml(result))
    write_text(folder / "report.html", page.html(result))
