"""Finding what a model quotes in the solution."""

import re
import textwrap
from dataclasses import dataclass

from expertbank.drills.feedback import Strength
from expertbank.drills.prose import code_in

_WRAPPED = re.compile(r"(?s)```(?:[\w+#-]*[ \t]*\n)?(.+?)```|`([^`]+)`")
_CUT = re.compile(r"\[?(?:\.\.\.|…)\]?")
MOST_EXCERPT_LINES = 12


@dataclass(frozen=True)
class Excerpt:
    first_line: int
    lines: list[str]


def unwrapped(quote: str) -> str:
    """Models put code in backticks even where they are asked for the code alone."""
    wrapped = _WRAPPED.fullmatch(quote)
    return (wrapped[1] or wrapped[2]).strip() if wrapped else quote


class Source:
    """Text to look quotes up in. Spacing may differ, but unlike in prose, case, `*` and `_` carry meaning."""

    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        squeezed = [_squeeze(line) for line in self._lines]
        self._text = "".join(squeezed)
        self._line_at = [number for number, line in enumerate(squeezed) for _ in line]

    def line_of(self, quote: str) -> int | None:
        """Where `quote` first stands, counted from 1."""
        span = self._span(quote)
        return self._line_at[span[0]] + 1 if span else None

    def holds(self, quote: str) -> bool:
        return not _parts(quote) or self._span(quote) is not None

    def excerpt(self, point: Strength) -> Excerpt | None:
        """The lines behind the point's quote, or else its longest piece of code, if that stands in one place only."""
        if point.misquoted:
            return None
        for quote in [point.quote] if point.quote else sorted(code_in(point.description), key=len, reverse=True):
            if (span := self._span(quote)) and not self._span(quote, span[0] + 1):
                first, last = self._line_at[span[0]], self._line_at[span[1] - 1]
                lines = "\n".join(self._lines[first : last + 1][:MOST_EXCERPT_LINES])
                return Excerpt(first + 1, textwrap.dedent(lines).split("\n"))
        return None

    def _span(self, quote: str, position: int = 0) -> tuple[int, int] | None:
        starts = []
        for part in _parts(quote):
            starts.append(self._text.find(part, position))
            if starts[-1] < 0:
                return None
            position = starts[-1] + len(part)
        return (starts[0], position) if starts else None


def _parts(quote: str) -> list[str]:
    # People write `name()` for a function, whatever it takes.
    squeezed = re.sub(r"^([\w.]+)\(\)$", r"\1", _squeeze(quote))
    return [part for part in _CUT.split(squeezed) if part]


def _squeeze(code: str) -> str:
    return "".join(code.split()).replace('"', "'")
