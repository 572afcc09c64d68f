"""The little of a language that matters to its strings. Each parser gives this, so one reader serves them all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from expertbank.prompts.strings.pieces import Piece

Kind = Literal[
    "text",  # `pieces`
    "number",  # `name`, as written
    "name",  # `name`
    "member",  # `name` of children[0]
    "sum",  # children, one after another
    "template",  # the same, and a string whatever they are
    "either",  # children[0] decides among the rest
    "list",
    "record",  # children are fields
    "field",  # `name` with the value children[0]; also a keyword argument
    "call",  # children[0] is called with the rest
    "assign",  # children[0] is given children[1]
    "add",  # children[0] grows by children[1]
    "return",
    "function",  # `name`, `parameters`, and children as its body
    "class",
    "branch",  # children may or may not run
    "aside",  # children are compared, thrown or shown, and never sent
    "other",
]
OWNERS = ("self", "this", "cls")

_TOO_PLAIN = ("name", "id", "title", "type", "length", "description", "content", "path", "url", "count")
_SAYS_NOTHING = re.compile(
    r"value|[lr]?strip|trim\w*|lower|upper|join|map|filter|slice|replace\w*|split|format|strftime|isoformat|to_?[A-Z]\w*"
    r"|to_\w+|str|repr|String|dumps?|stringify|items|values|keys|list|sorted|int|round|model_dump\w*|get"
)
_TAKES_ITS_ARGUMENT = ("str", "repr", "String", "dump", "dumps", "stringify", "list", "sorted", "int", "round")


@dataclass(slots=True)
class Node:
    kind: Kind
    line: int
    name: str = ""
    children: Sequence["Node"] = ()
    pieces: Sequence[Piece] = ()
    parameters: Sequence[str] = ()

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)


def code_of(node: Node) -> str:
    """Equal for two expressions that differ only in layout, quotes or comments."""
    if node.kind in ("name", "member"):
        return ".".join([*map(code_of, node.children), node.name])
    return f"{node.kind}({node.name}{node.text}{','.join(map(code_of, node.children))})"


def variable(node: Node) -> Piece:
    return Piece(identifier(_label(node)), node.line, code_of(node))


def identifier(words: str) -> str:
    return re.sub(r"\W+", "_", words).lstrip("_0123456789")[:32].rstrip("_") or "value"


def _label(node: Node) -> str:
    first = node.children[0] if node.children else None
    if node.kind == "name":
        return "" if node.name in OWNERS else node.name
    if node.kind == "member" and first:
        if _SAYS_NOTHING.fullmatch(node.name) or node.name.isdecimal():
            return _label(first) or node.name
        return f"{_label(first)}_{node.name}" if node.name in _TOO_PLAIN else node.name
    if node.kind == "call" and first:
        given = node.children[1:2]
        if given and first.name == "get" and given[0].text:
            return given[0].text
        on_text = bool(first.children) and first.children[0].kind == "text"
        if given and (first.name in _TAKES_ITS_ARGUMENT or on_text):
            return _label(given[0])
        return re.sub(r"^_?(get|build|format|render)(_|(?=[A-Z]))(.)", lambda found: found[3].lower(), _label(first))
    return next(filter(None, map(_label, node.children[node.kind == "either" :])), "")
