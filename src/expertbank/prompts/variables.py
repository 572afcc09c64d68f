"""Filling variables into text that is not a template. Whatever is not a given variable stays as it is."""

import functools
import json
import re
from collections.abc import Mapping
from typing import Any

QUESTION_NAMES = ("input", "question", "query", "user_input", "user_query", "user_message", "message", "text")

_NAME = r"[^\W\d][\w.-]{0,80}"
# In each pattern a name in the group `needed` is reported when it has no value.
# Single braces and $1 are too common in prose and code for that.
ANY_STYLE = re.compile(
    rf"\{{\{{ ?(?P<needed>{_NAME}) ?\}}\}}|\$\{{input:(?P<needed_input>{_NAME})(?::[^}}\n]{{0,200}})?\}}"
    rf"|\$?\{{({_NAME})\}}|\$(?P<needed_arguments>ARGUMENTS)\b|\$([1-9])(?!\w|[.,]\d)"
)
DOUBLE_BRACES = re.compile(rf"\{{\{{(?P<needed>{_NAME})\}}\}}")

_MOST_GROWTH = 20 * 1024 * 1024


class TooLong(Exception):
    """So many placeholders that filling them would use up the memory."""


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def fill(text: str, variables: Mapping[str, Any], style: re.Pattern[str] = ANY_STYLE) -> str:
    """It takes one pass, so a value is never read as a placeholder."""
    if not variables:
        return text
    pieces, end, growth = list[str](), 0, 0
    for placeholder in _placeholders(text, style):
        if (name := placeholder[placeholder.lastindex or 0]) not in variables:
            continue
        value = as_text(variables[name])
        if (growth := growth + len(value)) > _MOST_GROWTH:
            raise TooLong
        pieces += text[end : placeholder.start()], value
        end = placeholder.end()
    return "".join([*pieces, text[end:]])


def unfilled(text: str, variables: Mapping[str, Any], style: re.Pattern[str] = ANY_STYLE) -> set[str]:
    return {found[found.lastgroup] for found in _placeholders(text, style) if found.lastgroup} - variables.keys()


def fill_each(texts: list[str], variables: Mapping[str, Any], style: re.Pattern[str] = ANY_STYLE) -> list[str]:
    filled, growth = [], 0
    for text in texts:
        filled.append(fill(text, variables, style))
        if (growth := growth + len(filled[-1]) - len(text)) > _MOST_GROWTH:
            raise TooLong
    return filled


@functools.lru_cache(maxsize=32)
def _placeholders(text: str, style: re.Pattern[str]) -> tuple[re.Match[str], ...]:
    """One prompt is filled for every sample of every scenario."""
    return tuple(style.finditer(text))
