"""Handlebars source as a tree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from expertbank.prompts.reading import BadPrompt

_WORD = re.compile(r"""(?:[\w-]{1,80}=)?(?:"[^"]*"|'[^']*'|[^\s"']+)""")
_LONGEST_TAG = 2000


@dataclass
class Tag:
    sign: str
    """# opens a block, ^ an inverted one, / closes one, > is a partial and ! a comment. Empty for a value."""
    words: list[str]
    line: int
    inner: list["str | Tag"] = field(default_factory=list)
    otherwise: list["str | Tag"] = field(default_factory=list)

    @property
    def is_else(self) -> bool:
        return (self.sign, self.words[:1]) in (("", ["else"]), ("^", []))


def parse(path: str, source: str, first_line: int) -> list[str | Tag]:
    top: list[str | Tag] = []
    blocks: list[tuple[Tag, Tag, list[str | Tag]]] = []  # The opening tag, its latest `else if`, and what holds it.
    into = top
    for token in _tokens(path, source, first_line):
        if isinstance(token, str):
            into.append(token)
        elif token.is_else and blocks:
            opening, latest, around = blocks[-1]
            into = latest.otherwise
            if token.words[1:]:
                into.append(chained := Tag("#", token.words[1:], token.line))
                blocks[-1], into = (opening, chained, around), chained.inner
        elif token.sign == "/" and blocks and blocks[-1][0].words[:1] == token.words:
            into = blocks.pop()[2]
        elif token.sign == "/" or token.is_else or not (token.words or token.sign == "!"):
            raise BadPrompt(f"{path}, line {token.line}: this tag is empty, or fits no open block. Correct it.")
        elif token.sign != "!":
            into.append(token)
            if token.sign in ("#", "^"):
                blocks.append((token, token, into))
                into = token.inner
    if blocks:
        opening = blocks[-1][0]
        raise BadPrompt(f"{path}, line {opening.line}: this block is never closed. Add {{{{/{opening.words[0]}}}}}.")
    return top


def _tokens(path: str, source: str, line: int) -> Iterator[str | Tag]:
    at = counted = 0
    while (start := source.find("{{", at)) >= 0:
        line, counted = line + source.count("\n", counted, start), start
        before = source[at:start]
        if before.endswith("\\"):
            yield before[:-1] + "{{"
            at = start + 2
            continue
        closing = "--}}" if source.startswith("{{!--", start) else "}}}" if source.startswith("{{{", start) else "}}"
        if (end := source.find(closing, start)) < 0:
            raise BadPrompt(f"{path}, line {line}: this {{{{ is never closed. For literal braces, write \\{{{{.")
        written = source[start + 2 : end]
        inside = written.strip("~").lstrip("{&")[:_LONGEST_TAG].strip()
        sign = inside[0] if inside[:1] in ("#", "^", "/", ">", "!") else ""
        tag = Tag(sign, _WORD.findall(inside[len(sign) :]), line)
        starts_line = "\n" in before or at == 0 or source[at - 1] == "\n"
        at = end + len(closing)
        # A tag that prints nothing takes its line with it, if it stands there alone.
        rest = re.compile(r"[ \t]*(\n|\Z)").match(source, at)
        if (sign or tag.is_else) and rest and starts_line and not before.rpartition("\n")[2].strip():
            before, at = before.rstrip(" \t"), rest.end()
        if written.endswith("~") and (space := re.compile(r"\s*").match(source, at)):
            at = space.end()
        yield before.rstrip() if written.startswith("~") else before
        yield tag
    yield source[at:]
