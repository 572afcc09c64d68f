"""What `--out` and the action leave in a folder."""

from pathlib import Path

from expertbank.files.output import write_text
from expertbank.review.reports import junit, page
from expertbank.review.result import ReviewResult


def save_exports(folder: Path, result: ReviewResult) -> None:
    write_text(folder / "junit.xml", junit.xml(result))
    write_text(folder / "report.html", page.html(result))
