"""A result as Markdown, for the feedback file and the pull request's comment alike."""

import functools
import re
import textwrap

from jinja2 import Template

from expertbank.drills.feedback import band_of
from expertbank.drills.quotes import pieces_of
from expertbank.drills.result import DrillResult
from expertbank.safety.escaping import markdown_block, markdown_text, printable, shorten
from expertbank.safety.templates import Markdown, markdown_templates

_LONGEST_TEXT = 1_000_000
_MOST_POINTS_WHEN_CUT = 10


def render(result: DrillResult, limit: int | None = None) -> str:
    """Within `limit` characters. The texts are cut, never the Markdown, which could leave a code fence open."""
    report, longest = _render(result, _LONGEST_TEXT, None), 4000
    while limit and len(report) > limit and longest > 1:
        report, longest = _render(result, longest, _MOST_POINTS_WHEN_CUT), longest // 2
    return report


def _render(result: DrillResult, longest: int, most_points: int | None) -> str:
    return _template().render(
        result=result,
        feedback=result.feedback,
        band=band_of(result.feedback.overall_score) if result.feedback else None,
        prose=lambda text, indent=0: _prose(shorten(text, longest), indent),
        most_points=most_points,
    )


@functools.cache
def _template() -> Template:
    return markdown_templates(__package__).get_template("feedback.md.jinja")


def _prose(text: str, indent: int) -> Markdown:
    """Code is shown as code and all else as plain text. `indent` keeps a block inside its bullet."""
    written, previous = "", "block"
    for piece in pieces_of(text):
        if piece.kind == "block":
            written = f"{written.rstrip()}\n\n{markdown_block(textwrap.dedent(piece.text))}\n\n"
        elif piece.kind == "code" and "`" not in piece.text:
            # Two spans side by side would read as one with a double backtick in it.
            written += f"{' ' if previous == 'code' else ''}`{' '.join(printable(piece.text).split())}`"
        else:
            before = " " if previous != "block" and piece.text[0].isspace() else ""
            written += before + markdown_text(piece.text) + (" " if piece.text[-1].isspace() else "")
        previous = piece.kind if "`" not in piece.text or piece.kind == "block" else "text"
    return Markdown(re.sub(r"\n(?=.)", "\n" + " " * indent, written.rstrip()))
