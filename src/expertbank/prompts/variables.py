"""Filling variables into text that is not a template. Whatever is not a given variable stays as it is."""

import json
import re
from collections.abc import Mapping
from typing import Any

_NAME = r"[^\W\d][\w.-]{0,80}"
# In each pattern a name in the group `needed` is reported when it has no value.
# Single braces and $1 are too common in prose and code for that.
ANY_STYLE = re.compile(
    rf"\{{\{{ ?(?P<needed>{_NAME}) ?\}}\}}|\$\{{input:(?P<needed_input>{_NAME})(?::[^}}\n]{{0,200}})?\}}"
    rf"|\$?\{{({_NAME})\}}|\$(?P<needed_arguments>ARGUMENTS)\b|\$([1-9])(?!\w|[.,]\d)"
)
DOUBLE_BRACES = re.compile(rf"\{{\{{(?P<needed>{_NAME})\}}\}}")
PYTHON_FIELD = re.compile(rf"\{{\{{|\}}\}}|\{{(?P<needed>{_NAME})\}}")

_MOST_GROWTH = 20 * 1024 * 1024


class TooLong(Exception):
    """So many placeholders that filling them would use up the memory."""


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def fill(text: str, variables: Mapping[str, Any], style: re.Pattern[str] = ANY_STYLE) -> str:
    """It takes one pass, so a value is never read as a placeholder."""
    growth = 0

    def value_of(placeholder: re.Match[str]) -> str:
        nonlocal growth
        if placeholder.lastindex is None:  # A doubled brace, which str.format halves.
            return placeholder[0][0]
        if (name := placeholder[placeholder.lastindex]) not in variables:
            return placeholder[0]
        growth += len(value := as_text(variables[name]))
        if growth > _MOST_GROWTH:
            raise TooLong
        return value

    return style.sub(value_of, text) if variables else text


def unfilled(text: str, variables: Mapping[str, Any], style: re.Pattern[str] = ANY_STYLE) -> set[str]:
    return {found[found.lastgroup] for found in style.finditer(text) if found.lastgroup} - variables.keys()


def fill_each(texts: list[str], variables: Mapping[str, Any], style: re.Pattern[str] = ANY_STYLE) -> list[str]:
    filled, growth = [], 0
    for text in texts:
        filled.append(fill(text, variables, style))
        if (growth := growth + len(filled[-1]) - len(text)) > _MOST_GROWTH:
            raise TooLong
    return filled
