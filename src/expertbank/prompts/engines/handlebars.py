"""Handlebars as Dotprompt uses it, and Mustache. Every step is counted, so a template always ends.

dotpromptz-handlebars 0.2, pydantic-handlebars 0.2 and pybars3 0.9 cannot replace it. None counts steps, so 25 nested
loops that print nothing would stall a review. None looks a name up in the enclosing section, as Mustache does, or takes
`{{#if n >= 18}}`, which Dotprompt's own samples use.
"""

import json
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from expertbank.prompts.engines.handlebars_syntax import Tag, parse
from expertbank.prompts.engines.references import locate, partial_file
from expertbank.prompts.reading import BadPrompt, Neighbours, Variables, endless, mapping, turns_in
from expertbank.prompts.variables import as_text

MOST_STEPS = 100_000
MOST_DEPTH = 60
MOST_CHARACTERS = 2_000_000

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_NO_VALUE: Any = object()


@dataclass(frozen=True)
class _Scope:
    this: Any
    names: dict[str, Any] = field(default_factory=dict)
    """@index and its kin, and a block's or a partial's own parameters."""


class Handlebars:
    """One rendering. Afterwards `missing` holds the variables that had no value."""

    def __init__(self, path: str, neighbours: Neighbours) -> None:
        self._path, self._neighbours = path, neighbours
        self._turns: list[tuple[str, list[str]]] = [("user", [])]
        self._partials: dict[str, list[str | Tag]] = {}
        self._steps = self._characters = self._depth = 0
        self.missing: set[str] = set()
        self.takes_media = False

    def turns(self, nodes: list[str | Tag], variables: Variables) -> list[tuple[str, str]]:
        self._run(nodes, [_Scope(dict(variables))])
        return [(role, "".join(pieces)) for role, pieces in self._turns]

    def _run(self, nodes: list[str | Tag], scopes: list[_Scope]) -> None:
        self._depth += 1
        self._steps += 1 + len(nodes)
        if self._steps > MOST_STEPS or self._depth > MOST_DEPTH:
            raise endless(self._path)
        for node in nodes:
            if isinstance(node, str):
                self._write(node)
            else:
                self._steps += len(node.words)
                {"": self._print, ">": self._partial}.get(node.sign, self._block)(node, scopes)
        self._depth -= 1

    def _write(self, text: str) -> None:
        self._characters += len(text)
        if self._characters > MOST_CHARACTERS:
            raise endless(self._path)
        self._turns[-1][1].append(text)

    def _print(self, tag: Tag, scopes: list[_Scope]) -> None:
        match tag.words:
            case ["role", role, *_]:
                self._turns.append((str(self._value(role, scopes)), []))
            case ["media", _, *_]:
                self.takes_media = True
            case ["history"] if not isinstance(scopes[0].this.get("history"), str):
                self._history(scopes[0].this.get("history"))
            case ["section", _]:
                pass
            case ["json", name, *options]:
                indent = next((int(each[-1]) for each in options if re.fullmatch(r"indent=\d", each)), None)
                value, separators = self._value(name, scopes), None if indent else (",", ":")
                shown = f"{{{{{name}}}}}" if value is _NO_VALUE else value
                self._write(json.dumps(shown, ensure_ascii=False, indent=indent, separators=separators, default=str))
            case [name]:
                if (value := self._value(name, scopes)) is _NO_VALUE:
                    self._write(f"{{{{{name}}}}}" if name.split(".")[0] in self.missing else "")
                elif value is not None:
                    self._write(as_text(value))
            case _:
                raise self._unknown(tag)

    def _history(self, messages: Any) -> None:
        for role, content in turns_in(messages):
            self._steps += 1
            self._turns.append((role, []))
            self._write(content)
        self._turns.append(("user", []))

    def _block(self, tag: Tag, scopes: list[_Scope]) -> None:
        def either(holds: object) -> None:
            self._run(tag.inner if holds else tag.otherwise, scopes)

        match tag.words:
            case ["role", role]:
                self._turns.append((str(self._value(role, scopes)), []))
                self._run(tag.inner, scopes)
                self._turns.append(("user", []))
            case ["if" | "unless" as helper, *condition]:
                either(self._holds(tag, condition, scopes) == (helper == "if"))
            case ["ifEquals" | "unlessEquals" as helper, left, right]:
                either(self._holds(tag, [left, "==", right], scopes) == (helper == "ifEquals"))
            case ["each" | "with" as helper, name, *parameters]:
                names = re.findall(r"[\w-]+", " ".join(parameters[1:]))
                self._enter(tag, self._value(name, scopes), helper == "each", names, scopes)
            case [name] if tag.sign == "^":
                either(not _is_true(self._value(name, scopes)))
            case [name]:
                value = self._value(name, scopes)
                self._enter(tag, value, isinstance(value, list), [], scopes)
            case _:
                raise self._unknown(tag)

    def _enter(self, tag: Tag, value: Any, repeat: bool, names: list[str], scopes: list[_Scope]) -> None:
        items: list[tuple[Any, Any]] = [(0, value)] if _is_true(value) else []
        if repeat:
            items = list(enumerate(value)) if isinstance(value, list) else list(mapping(value).items())
        for index, (key, item) in enumerate(items):
            position = {"@index": index, "@key": key, "@first": index == 0, "@last": index == len(items) - 1}
            own = (position if repeat else {}) | dict(zip(names, (item, key), strict=False))
            self._run(tag.inner, [*scopes, _Scope(item, own)])
        if not items:
            self._run(tag.otherwise, scopes)

    def _partial(self, tag: Tag, scopes: list[_Scope]) -> None:
        name, *arguments = tag.words
        if name not in self._partials:
            path = locate(self._neighbours, [self._path], file := partial_file(name))
            if (text := self._neighbours.text(path)) is None:
                raise BadPrompt(f"{self._path}, line {tag.line}: there is no partial '{name}'. Add {file}.")
            self._partials[name] = parse(str(path), text, 1)
        pairs = [argument.partition("=") for argument in arguments]
        this = next((self._value(word, scopes) for word, equals, _ in pairs if not equals), scopes[-1].this)
        named = {key: self._value(word, scopes) for key, equals, word in pairs if equals}
        self._run(self._partials[name], [*scopes, _Scope(this, named)])

    def _holds(self, tag: Tag, words: list[str], scopes: list[_Scope]) -> bool:
        match words:
            case [name]:
                return _is_true(self._value(name, scopes))
            case [left, sign, right] if sign in _COMPARISONS:  # Not Handlebars, but Dotprompt's own samples do it.
                try:
                    return bool(_COMPARISONS[sign](self._value(left, scopes), self._value(right, scopes)))
                except TypeError:
                    return False
        raise self._unknown(tag)

    def _value(self, word: str, scopes: list[_Scope]) -> Any:
        if word.startswith(("'", '"')):
            return word[1:-1]
        if re.fullmatch(r"-?(0|[1-9][0-9]{0,15})(\.[0-9]+)?|true|false|null", word):
            return json.loads(word)
        visible = scopes[: 1 if word.startswith("@root") else max(1, len(scopes) - word.count("../"))]
        steps = [step.strip("[]") for step in re.split(r"[./]", word) if step not in ("", "this", "@root")]
        value = visible[-1].this
        if steps and not re.match(r"(\.\./)*(this\b|\./)", word):
            holders = (each for scope in reversed(visible) for each in (scope.names, scope.this))
            value = next((each for each in holders if isinstance(each, dict) and steps[0] in each), None)
            if value is None and len(visible) == 1:  # Inside a block it may be a field that this item lacks.
                self.missing.add(steps[0])
        for step in steps:
            value = _member(value, step)
        return value

    def _unknown(self, tag: Tag) -> BadPrompt:
        return BadPrompt(
            f"{self._path}, line {tag.line}: this use of '{tag.words[0][:40]}' cannot be run. "
            "Use if, unless, each, with, ifEquals, unlessEquals, json, role, history, media or a partial."
        )


def _member(value: Any, step: str) -> Any:
    if isinstance(value, list | str) and step == "length":
        return len(value)
    if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
        return value[int(step)]
    return value.get(step, _NO_VALUE) if isinstance(value, dict) else _NO_VALUE


def _is_true(value: Any) -> bool:
    return value is not _NO_VALUE and (bool(value) or isinstance(value, dict))
