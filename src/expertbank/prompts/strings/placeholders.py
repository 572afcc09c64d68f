"""The variables of a string that is filled in later, by `str.format`, `%`, Jinja, Handlebars or a plain replace."""

import re
import string
from collections.abc import Sequence

from expertbank.prompts.strings.pieces import Piece, Pieces, on_line, replaced
from expertbank.prompts.strings.syntax import Node, identifier

_FIELD_NAME = r"[^\W\d][\w.\[\]]{0,80}"
_SINGLE = re.compile(r"(?<!\{)\{([^\W\d][\w.]{0,80})\}(?!\})")
_FORMAT = re.compile(rf"\{{\{{|\}}\}}|\{{({_FIELD_NAME})(?:![rsa])?(?::[^{{}}\s]{{0,20}})?\}}")
_POSITIONAL = re.compile(r"\{\{|\}\}|\{(\d*)(?:![rsa])?(?::[^{}\s]{0,20})?\}")
_PERCENT = re.compile(r"%%|%(?:\((\w+)\))?[-+#0-9.]*[sdrfi]")
_HAS_LOGIC = re.compile(r"\{%[-+]?\s*(if|for)\b|\{\{~?#(if|each|unless)\b")
_DOUBLE = re.compile(r"\{\{-? ?\.?(?P<name>[^\W\d][\w.]{0,80}) ?(\|[^{}]{1,80})?-?\}\}")
_TAG = re.compile(
    r"(?P<tag>^[ \t]*\{%[^%]{0,400}%\}[ \t]*\n|\{%[^%]{0,400}%\}|\{\{~?([#/][^{}]{1,200}|else[^{}]{0,200})\}\})"
    r"|\{\{-?\s*(?P<name>[^\W\d][\w.]{0,80})[^{}]{0,200}\}\}"
)
# Outside Python a word in single braces is as often an example of code or of output.
_USUAL = re.compile(r"(?i)input|question|query|context|history|text|date|language|instructions|topic|task|goal|content")


def in_python(pieces: Pieces) -> Pieces:
    text = "".join(piece.text for piece in pieces)
    if "{" not in text:
        return pieces
    if not _HAS_LOGIC.search(text) and _is_format_string(text):
        return replaced(pieces, _FORMAT, lambda found, line: _named(found[1], line) or on_line(found[0][0], line))
    return in_text(pieces, any_name=True)


def in_text(pieces: Pieces, any_name: bool) -> Pieces:
    """A template's tags are left out, so that the text of every branch stays."""
    text = "".join(piece.text for piece in pieces)
    if "{" not in text:
        return pieces
    if _HAS_LOGIC.search(text):
        return replaced(pieces, _TAG, lambda found, line: _named(found["name"], line) or [Piece("", line, found[0])])
    if _DOUBLE.search(text):
        return replaced(pieces, _DOUBLE, lambda found, line: _named(found["name"], line))

    def single(found: re.Match[str], line: int) -> Pieces:
        is_variable = any_name or _USUAL.search(found[1]) or found.string.strip() == found[0]
        return _named(found[1], line) if is_variable else on_line(found[0], line)

    return replaced(pieces, _SINGLE, single)


def with_positions(pieces: Pieces, values: Sequence[Pieces]) -> Pieces:
    """As `"{} {0}".format(...)`. A string with named fields has had its doubled braces halved already."""
    in_turn, is_halved = iter(values), any(piece.code for piece in pieces)

    def fill(found: re.Match[str], line: int) -> Pieces:
        if found[1] is None:
            return on_line(found[0] if is_halved else found[0][0], line)
        given = next(iter(values[int(found[1][:4]) :] if found[1] else in_turn), None)
        return on_line(found[0], line) if given is None else given

    return replaced(pieces, _POSITIONAL, fill)


def with_percent(pieces: Pieces, values: Sequence[Node], line: int) -> Node:
    children, in_turn = list[Node](), iter(values)
    fields = {each.name: each.children[0] for value in values if value.kind == "record" for each in value.children}
    for piece in replaced(pieces, _PERCENT, lambda found, at: [Piece(found[1] or "", at, found[0])]):
        unknown = Node("name", piece.line, piece.text or "value")
        if piece.code in ("", "%%"):
            children.append(Node("text", piece.line, pieces=on_line(piece.text or "%", piece.line)))
        else:
            children.append(fields.get(piece.text, unknown) if piece.text else next(in_turn, unknown))
    return Node("template", line, children=children)


def _named(name: str | None, line: int) -> Pieces:
    return [Piece(identifier(name), line, name)] if name else []


def _is_format_string(text: str) -> bool:
    try:
        fields = [name for _, name, _, _ in string.Formatter().parse(text) if name is not None]
    except ValueError:
        return False
    return any(fields) and all(not name or re.fullmatch(_FIELD_NAME, name) for name in fields)
