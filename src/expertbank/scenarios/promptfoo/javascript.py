"""Where promptfoo's checks follow JavaScript or its own habits, and so differ from ours."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from expertbank.errors import UserError
from expertbank.files.authored import parse

SPACE = r"\t\n\v\f\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"

_CLASSES = {"d": "0-9", "w": "0-9A-Za-z_", "s": SPACE}
_OUTSIDE_SETS = {"$": r"\Z", ".": r"[^\n\r\u2028\u2029]", r"\b": r"(?a:\b)", r"\B": r"(?a:\B)", "{": r"\{"}
_ESCAPE = r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|k<\w+>|c[A-Za-z]|.)"
_TOKEN = re.compile(rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\{{\d+(?:,\d*)?\}}|\(\?(?![:=!<])|.", re.DOTALL)
_LIST_ITEM = re.compile(r'\s*(?:"((?:\\["\\]|""|[^"])*)"\s*|([^",\s][^,]*)?)(?:,|\Z)')
_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|(?<!\S)//.*')
_MOST_LOOSE_READS = 200


def python_regex(pattern: str) -> str:
    """A pattern that matches what `new RegExp(pattern)` does, in text that has been through `utf16`."""
    return "".join(map(_token, _TOKEN.findall(utf16(pattern))))


def utf16(text: str) -> str:
    """JavaScript counts an emoji as two characters."""

    def halves(wide: re.Match[str]) -> str:
        high, low = divmod(ord(wide[0]) - 0x10000, 0x400)
        return chr(0xD800 + high) + chr(0xDC00 + low)

    return re.sub("[\U00010000-\U0010ffff]", halves, text)


def word_count(text: str) -> int:
    return len(re.findall(f"[^{SPACE}]+", text))


def text_of(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def comma_separated(text: str) -> list[str]:
    items, at = [], 0
    while at < len(text):
        if not (item := _LIST_ITEM.match(text, at)):
            raise ValueError("has a quote that is not closed, or no comma after one.")
        if item[1] is not None:
            items.append(re.sub(r'\\(["\\])|"(")', lambda escape: escape[1] or escape[2], item[1]))
        elif item[2]:
            items.append(item[2].strip())
        at = item.end()
    return items


def objects_within(text: str) -> Iterator[Any]:
    """The outermost objects. promptfoo forgives bare keys, single quotes, comments and missing closing braces."""
    end, decoder = 0, json.JSONDecoder()
    for _ in range(_MOST_LOOSE_READS):
        if (start := text.find("{", end, -1)) < 0:
            return
        found, end = None, start + 1
        try:
            found, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            stop, unclosed = _balanced_end(text, start)
            source = _COMMENT.sub(lambda match: match[1] or "", text[start:stop]) + "}" * unclosed
            with contextlib.suppress(UserError):
                found, end = parse(source, "answer.yml"), stop
        if found is not None:
            yield found


def within_distance(first: str, second: str, most: float) -> bool:
    """Whether at most that many inserted, deleted or replaced characters turn one text into the other."""
    first, second = utf16(first), utf16(second)
    if abs(len(first) - len(second)) > most:
        return False
    costs = list(range(len(second) + 1))
    for row, character in enumerate(first, 1):
        above, costs = costs, [row]
        for column, other in enumerate(second):
            costs.append(min(above[column] + (character != other), above[column + 1] + 1, costs[column] + 1))
        if min(costs) > most:
            return False
    return costs[-1] <= most


def _balanced_end(text: str, start: int) -> tuple[int, int]:
    depth = 0
    for brace in re.compile("[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.end(), 0
    return len(text), depth


def _token(token: str) -> str:
    if token == "(?":
        raise ValueError("has a flag or a group that is not JavaScript's, such as (?i).")
    if token in ("[]", "[^]"):
        return "(?!)" if token == "[]" else r"(?s:.)"
    if token.startswith("[") and len(token) > 1:
        negated = token.startswith("[^")
        members = re.findall(f"{_ESCAPE}|.", token[1 + negated : -1], re.DOTALL)
        listed = "".join(_member(each) for each in members if each not in (r"\D", r"\W", r"\S"))
        choices = [f"[{listed}]"] * bool(listed) + [_token(each) for each in members if each in (r"\D", r"\W", r"\S")]
        return f"(?:(?!{'|'.join(choices)})(?s:.))" if negated else f"(?:{'|'.join(choices)})"
    if token[0] == "\\" and (members_of := _CLASSES.get(token[1:].lower())):
        return f"[{'^' * token[1].isupper()}{members_of}]"
    return _OUTSIDE_SETS.get(token) or _escape(token)


def _member(token: str) -> str:
    if token in ("[", "^"):
        return f"\\{token}"
    return _CLASSES[token[1]] if token in (r"\d", r"\w", r"\s") else r"\x08" if token == r"\b" else _escape(token)


def _escape(token: str) -> str:
    if token.startswith(r"\k<"):
        return f"(?P={token[3:-1]})"
    if token.startswith(r"\c") and len(token) == 3:
        return f"\\x{ord(token[2]) % 32:02x}"
    # JavaScript has no \A, \Z or \p here: a letter that it does not know stands for itself.
    return token[1] if re.fullmatch(r"\\[^\W\d_tnrvf]", token) else token
