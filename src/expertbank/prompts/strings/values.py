"""What an expression is known to hold, and which strings are sent together."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from expertbank.prompts.reading import MAX_PROMPT_BYTES, endless
from expertbank.prompts.strings.pieces import Piece, Pieces, all_branches, has_words
from expertbank.prompts.strings.syntax import Node, variable

_MOST_PIECES = 2_000_000
_ROLES = {"system": "system", "developer": "system", "user": "user", "human": "user"}
_ROLES |= dict.fromkeys(("assistant", "ai", "model"), "assistant")
_SYSTEM_KEY = re.compile(
    r"(?i)(sys|system|developer)_?(prompt|message|msg|instructions?|template|content)?(_?template)?"
)
_USER_KEY = re.compile(r"(?i)(user|human)_?(prompt|message|msg|template|content)?(_?template)?|prompt|input|contents")


@dataclass(eq=False)
class String:
    path: tuple[str, ...]
    """The names around it, from the outermost."""
    pieces: Pieces
    is_aside: bool = False
    """It is written where text is logged, thrown or shown."""
    labels: set[str] = field(default_factory=set)
    """Each name that it is given or passed under."""
    holds: list["String"] = field(default_factory=list)
    role: str = ""
    is_sent: bool = False
    """It is a message, or an argument of a call to a model."""
    partner: "String | None" = None
    is_constant: bool = False
    """It is the last value of a name in a module or a class."""
    is_unknown: bool = False


@dataclass(eq=False)
class Value:
    """With nothing in it, only running would tell."""

    strings: list[String] = field(default_factory=list)
    """It is one of these."""
    items: list["Value"] | None = None
    fields: dict[str, "Value"] = field(default_factory=dict)
    returns: Callable[[], "Value"] | None = None
    parameters: Sequence[str] = ()
    number: Pieces = field(default_factory=list)
    is_open: bool = False
    """It may also be none of `strings`."""
    unknown: Pieces = field(default_factory=list)
    """The variable that stands for it then, where a better name is known than that of its use."""
    conditions: Pieces = field(default_factory=list)

    @property
    def has_words(self) -> bool:
        return any(has_words(string.pieces) for string in self.strings)

    def as_text(self, node: Node) -> Pieces:
        """What a string gets when `node`, which has this value, is put into it."""
        if not self.has_words and not (self.strings and node.kind in ("text", "template", "sum")):
            # A separator is as good as words. An empty string is more often waiting to be filled.
            pieces = self.strings[0].pieces if len(self.strings) == 1 and not self.is_open else self.number
            is_known = not any(piece.code for piece in pieces) and (pieces or (self.strings and node.name.isupper()))
            return pieces if is_known else self.unknown or [variable(node)]
        others = [self.unknown or [variable(node)]] if self.is_open else []
        return [*self.conditions, *all_branches([*others, *(string.pieces for string in self.strings)])]

    def label(self, *names: str) -> None:
        for string in self.strings:
            string.labels.update(names)

    def within(self, depth: int = 4) -> Iterator[String]:
        yield from self.strings
        for inner in [*(self.items or ()), *self.fields.values()][:50] if depth else ():
            yield from inner.within(depth - 1)


@dataclass(frozen=True)
class Site:
    scope: tuple[str, ...] = ()
    """The classes and functions around an expression."""
    label: tuple[str, ...] = ()
    """The variable and the keys that it is the value of."""
    is_aside: bool = False

    @property
    def path(self) -> tuple[str, ...]:
        return (*self.scope, *self.label)

    def under(self, name: str) -> Self:
        return replace(self, label=(*self.label, name)) if name else self


class Maker:
    """Keeps every string of a file, and stops one that doubles itself line after line."""

    def __init__(self, path: str) -> None:
        self.strings: list[String] = []
        self._path, self._pieces, self._characters = path, 0, 0

    def make(self, site: Site, pieces: Pieces, out_of: Sequence[Value] = ()) -> Value:
        self.strings.append(string := String(site.path, [], site.is_aside, {*site.label[-1:]}))
        self.extend(string, pieces, *out_of)
        return Value([string])

    def extend(self, string: String, pieces: Pieces, *out_of: Value) -> None:
        self._pieces += len(pieces)
        self._characters += sum(len(piece.text) for piece in pieces)
        if self._pieces > _MOST_PIECES or self._characters > 50 * MAX_PROMPT_BYTES:
            raise endless(self._path)
        string.pieces += pieces
        string.holds += [each for value in out_of for each in value.strings if each is not string]

    def constant(self, site: Site, value: Value, old: Value | None) -> Value:
        """Each constant has a string of its own, so that it can be named even if it only repeats another."""
        for string in old.strings if old else ():
            string.is_constant = False
        strings = [
            each if each.path == site.path else self.make(site, [*each.pieces], [Value([each])]).strings[0]
            for each in value.strings
        ]
        for string in strings:
            string.is_constant = True
        return replace(value, strings=strings)

    def note_unknown(self, site: Site, line: int) -> None:
        """A constant that the settings can name, though it is no string that can be worked out."""
        self.strings.append(String(site.path, [Piece("", line)], is_constant=True, is_unknown=True))


def role_named(word: str) -> str:
    return _ROLES.get(word.lower(), "")


def as_message(content: Value, role: str) -> None:
    blocks = [block.fields.get("text", block) for block in content.items or ()]
    for string in (string for value in (content, *blocks) for string in value.strings):
        string.role, string.is_sent = string.role or role, True


def pair_keys(fields: dict[str, Value]) -> None:
    """As in `system=..., prompt=...`, or `system=..., messages=[...]`."""
    systems = [value for key, value in fields.items() if _SYSTEM_KEY.fullmatch(key) or key == "instructions"]
    users = [value for key, value in fields.items() if _USER_KEY.fullmatch(key)]
    is_plain = any(map(_SYSTEM_KEY.fullmatch, fields)) or "model" in fields
    for role, values in (("system", systems), ("user", users)) if systems and is_plain else ():
        for string in (string for value in values for string in value.strings):
            string.role = string.role or role
    if systems:
        pair_turns([*systems, *users, fields.get("messages", Value())])


def pair_turns(values: Sequence[Value]) -> None:
    strings = [string for value in values[:50] for string in value.within(3) if string.role]
    systems, users = ([each for each in strings if each.role == role] for role in ("system", "user"))
    for ones, others in ((systems, users[-1:]), (users, systems[:1])):
        for string in ones if others else ():
            string.partner = string.partner or others[0]
