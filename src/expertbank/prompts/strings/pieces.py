"""A string as pieces: words that know their line in the file, and variables where only running would tell."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_WORD = re.compile(r"""[^\s\\'"`{}]+""")
# How far ahead a word is looked for. One that was written as an escape is not there at all.
_REACH = 4000


class Piece(NamedTuple):
    text: str
    """At most one line, or a variable's name."""
    line: int
    code: str = ""
    """For a variable, what fills it. With no text, a condition."""


Pieces = list[Piece]


class Locator:
    """Follows a string's words through its source, as escapes and continued lines keep the two from lining up."""

    def __init__(self, source: str, line: int = 1) -> None:
        self._source, self._at, self.line = source, 0, line

    def skip_to(self, word: str, reach: int = _REACH) -> bool:
        if (found := self._source.find(word, self._at, self._at + len(word) + reach)) < 0:
            return False
        self.line += self._source.count("\n", self._at, found)
        self._at = found + len(word)
        return True

    def pieces(self, text: str) -> Pieces:
        pieces = []
        for written in _LINE.findall(text):
            lines = [self.line for word in _WORD.findall(written) if self.skip_to(word)]
            pieces.append(Piece(written, lines[0] if lines else self.line))
            if self._source.startswith("\n", self._at) and written.endswith("\n"):
                self._at, self.line = self._at + 1, self.line + 1
        return pieces


def on_line(text: str, line: int) -> Pieces:
    return [Piece(written, line) for written in _LINE.findall(text)]


def words_of(pieces: Iterable[Piece]) -> str:
    return "".join("{}" * bool(piece.text) if piece.code else piece.text for piece in pieces)


def has_words(pieces: Iterable[Piece]) -> bool:
    return any(piece.text.strip() for piece in pieces if not piece.code)


def replaced(pieces: Pieces, pattern: re.Pattern[str], by: Callable[[re.Match[str], int], Pieces]) -> Pieces:
    """`by` is given each match and its line."""

    def split(piece: Piece) -> Iterator[Piece]:
        end = 0
        for found in pattern.finditer(piece.text):
            yield from on_line(piece.text[end : found.start()], piece.line)
            yield from by(found, piece.line)
            end = found.end()
        yield from on_line(piece.text[end:], piece.line)

    return [each for piece in pieces for each in ([piece] if piece.code else split(piece))]


def joined(runs: Sequence[Pieces], separator: str) -> Pieces:
    whole: Pieces = []
    for number, run in enumerate(runs):
        whole += [*on_line(separator * bool(number), whole[-1].line if whole else run[0].line if run else 1), *run]
    return whole


def all_branches(branches: Sequence[Pieces]) -> Pieces:
    """Which one the application takes is not known, and an edit to any of them must reach the model."""
    filled = [branch for branch in branches if words_of(branch).strip()] or list(branches[:1])
    return joined(filled, "\n" if any(len(words_of(branch).split()) > 3 for branch in filled) else " / ")


def stripped(pieces: Pieces, left: bool = True, right: bool = True) -> Pieces:
    filled = [at for at, piece in enumerate(pieces) if piece.code or piece.text.strip()]
    if not filled:
        return []
    kept = pieces[filled[0] if left else 0 : filled[-1] + 1 if right else None]
    if left:
        kept[0] = kept[0]._replace(text=kept[0].text.lstrip())
    if right:
        kept[-1] = kept[-1]._replace(text=kept[-1].text.rstrip())
    return kept


def dedented(pieces: Pieces, from_line: int = 0) -> Pieces:
    starts = [at for at in range(len(pieces)) if not at or pieces[at - 1].text.endswith("\n")][from_line:]
    blank = {at for at in starts if not pieces[at].code and not pieces[at].text.strip(" \t\n")}
    blank = {at for at in blank if pieces[at].text.endswith("\n") or at == len(pieces) - 1}
    texts = (pieces[at].text for at in starts if at not in blank)
    margin = len(os.path.commonprefix([text[: len(text) - len(text.lstrip(" \t"))] for text in texts]))  # noqa: RUF071
    kept = list(pieces)
    for at in starts:
        text = pieces[at].text
        kept[at] = pieces[at]._replace(text=text.lstrip(" \t") if at in blank else text[margin:])
    return kept


def written_out(pieces: Pieces) -> tuple[str, tuple[int, ...]]:
    """The text, with each variable as {{name}}, and the file's line for each of its lines."""
    names: dict[str, str] = {}
    taken: dict[str, int] = {}
    text, lines, is_placed = [], [pieces[0].line if pieces else 1], False
    for piece in (piece for piece in pieces if piece.text):
        if piece.code and piece.code not in names:
            taken[piece.text] = count = taken.get(piece.text, 0) + 1
            names[piece.code] = piece.text if count == 1 else f"{piece.text}_{count}"
        text.append(f"{{{{{names[piece.code]}}}}}" if piece.code else piece.text)
        if not is_placed:
            lines[-1], is_placed = piece.line, bool(piece.text.strip())
        if piece.text.endswith("\n"):
            lines.append(piece.line)
            is_placed = False
    return "".join(text), tuple(lines)
