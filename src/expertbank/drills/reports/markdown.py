"""A result as Markdown, for the feedback file and the pull request's comment alike."""

import functools
import re

from jinja2 import Template

from expertbank.drills.feedback import MISQUOTED, band_of
from expertbank.drills.prose import to_markdown, to_plain
from expertbank.drills.result import DrillResult
from expertbank.safety.escaping import markdown_block, shorten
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
        prose=lambda text, indent=0: _indented(to_markdown(shorten(text, longest)), indent),
        quote=lambda code: _quote(shorten(code, longest)),
        plain=to_plain,
        misquoted=MISQUOTED,
        most_points=most_points,
    )


@functools.cache
def _template() -> Template:
    return markdown_templates(__package__).get_template("feedback.md.jinja")


def _indented(markdown: str, indent: int) -> Markdown:
    """`indent` keeps every line inside its bullet. A first paragraph follows the bullet's own words."""
    return Markdown(re.sub(r"\n(?=.)", "\n" + " " * indent, markdown))


def _quote(code: str) -> Markdown:
    return _indented(f"\n{markdown_block(code)}", 2)
