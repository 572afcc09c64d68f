"""Code inside a model's prose: finding it, and finding it again in the solution."""

import re
import textwrap
from dataclasses import dataclass
from typing import Literal

_CODE = re.compile(r"```(?:[\w+#-]*[ \t]*\n)?(?P<block>.+?)```|`(?P<code>[^`]+)`", re.DOTALL)
_CUT = re.compile(r"\.\.\.|…")
MOST_EXCERPT_LINES = 12


@dataclass(frozen=True)
class Piece:
    kind: Literal["text", "code", "block"]
    text: str


@dataclass(frozen=True)
class Excerpt:
    first_line: int
    lines: list[str]


def pieces_of(prose: str) -> list[Piece]:
    """Backticks are the only markup that is honoured. Everything else stays text."""
    pieces, position = [], 0
    for match in _CODE.finditer(prose):
        code = (match["block"] or match["code"]).strip("\r\n")
        if code.strip():
            pieces += [Piece("text", prose[position : match.start()]), Piece("block" if "\n" in code else "code", code)]
            position = match.end()
    return [piece for piece in [*pieces, Piece("text", prose[position:])] if piece.text]


def quotes_in(prose: str) -> list[str]:
    return [piece.text for piece in pieces_of(prose) if piece.kind != "text"]


class Source:
    """Text to look quotes up in. Spacing may differ, but unlike in prose, case, `*` and `_` carry meaning."""

    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        squeezed = [_squeeze(line) for line in self._lines]
        self._text = "".join(squeezed)
        self._line_at = [number for number, line in enumerate(squeezed) for _ in line]

    def holds(self, quote: str) -> bool:
        return not _parts(quote) or self._span(quote) is not None

    def excerpt(self, prose: str) -> Excerpt | None:
        """The lines behind the longest quote in `prose` that stands in one place only."""
        for quote in sorted(quotes_in(prose), key=len, reverse=True):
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
