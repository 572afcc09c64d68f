"""Filling variables into text that is not a template. Whatever is not a given variable stays as it is."""

import json
import re
from collections.abc import Mapping
from typing import Any

_NAME = r"[^\W\d][\w.-]{0,80}"
_PLACEHOLDER = re.compile(rf"\{{\{{ ?({_NAME}) ?\}}\}}|\$?\{{({_NAME})\}}")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def fill(text: str, variables: Mapping[str, Any]) -> str:
    """Replaces {{name}}, {name} and ${name}. It takes one pass, so a value is never read as a placeholder."""

    def value_of(placeholder: re.Match[str]) -> str:
        name = placeholder[1] or placeholder[2]
        return as_text(variables[name]) if name in variables else placeholder[0]

    return _PLACEHOLDER.sub(value_of, text) if variables else text


def unfilled(text: str, variables: Mapping[str, Any]) -> set[str]:
    """The {{names}} with no value. Single braces are too common in prose and code to count."""
    return {name for name, _ in _PLACEHOLDER.findall(text) if name and name not in variables}
