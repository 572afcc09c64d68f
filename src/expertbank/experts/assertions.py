"""A scenario's `assert` entries, under promptfoo's names. All but llm-rubric are checked by code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from expertbank.experts import json_checks, patterns
from expertbank.experts.tool_checks import WantedCall
from expertbank.files.authored import AnyCase, Authored, suggest
from expertbank.llm.models import ToolCall
from expertbank.prompts.variables import as_text
from expertbank.safety.escaping import shorten

RUBRIC = "llm-rubric"
TOOL_CALL = "tool-call"


def _text(value: Any) -> str:
    if isinstance(value, dict | list) or value in (None, ""):
        raise ValueError("needs a 'value' that is text. Add one.")
    return as_text(value)


def _texts(value: Any) -> list[str]:
    items = [item.strip() for item in value.split(",") if item.strip()] if isinstance(value, str) else value
    if not isinstance(items, list) or not items:
        raise ValueError('needs a \'value\' that is a list of texts, such as ["yes", "sure"].')
    return [_text(item) for item in items]


def _anything(value: Any) -> Any:
    if value is None:
        raise ValueError("needs a 'value'. Add one.")
    return value


def _regex(value: Any) -> str:
    return patterns.compiled(_text(value)).pattern


def _schema(value: Any) -> dict[str, Any]:
    schema = next(iter(json_checks.whole_json(value)), value) if isinstance(value, str) else value
    if schema is None:
        return {}
    if not isinstance(schema, dict):
        raise ValueError("takes a JSON Schema as its 'value', or no value.")
    json_checks.require_schema(schema)
    return schema


def _range(value: Any) -> tuple[float, float]:
    bounds = value if isinstance(value, dict) else {"min": value, "max": value}
    if bounds and set(bounds) <= {"min", "max"} and all(str(bound).isdecimal() for bound in bounds.values()):
        least, most = float(bounds.get("min", 0)), float(bounds.get("max", "inf"))
        if least <= most:
            return least, most
    raise ValueError('needs a \'value\' that is a whole number, or a range such as {"min": 5, "max": 50}.')


def _rubric(value: Any) -> str:
    return "; ".join(_texts(value)) if isinstance(value, list) else _text(value)


def _equals(answer: str, wanted: Any) -> bool:
    if isinstance(wanted, dict | list):
        return json_checks.same(json_checks.whole_json(answer), [wanted])
    return answer == as_text(wanted)


def _any_fits(values: Any, schema: dict[str, Any]) -> bool:
    return any(not schema or json_checks.fits(value, schema) for value in values)


@dataclass(frozen=True)
class Check:
    read: Callable[[Any], Any]
    """Turns the written value into what `holds` takes, or raises ValueError."""
    holds: Callable[[str, Any], bool]
    wording: str


CHECKS = {
    "equals": Check(_anything, _equals, "equal"),
    "contains": Check(_text, lambda answer, part: part in answer, "contain"),
    "contains-any": Check(_texts, lambda answer, parts: any(part in answer for part in parts), "contain any of"),
    "contains-all": Check(_texts, lambda answer, parts: all(part in answer for part in parts), "contain all of"),
    "icontains": Check(_text, lambda answer, part: part.lower() in answer.lower(), "contain"),
    "icontains-any": Check(
        _texts, lambda answer, parts: any(part.lower() in answer.lower() for part in parts), "contain any of"
    ),
    "icontains-all": Check(
        _texts, lambda answer, parts: all(part.lower() in answer.lower() for part in parts), "contain all of"
    ),
    "starts-with": Check(_text, str.startswith, "start with"),
    "regex": Check(_regex, lambda answer, pattern: patterns.found(pattern, answer), "match the regex"),
    "is-json": Check(_schema, lambda answer, schema: _any_fits(json_checks.whole_json(answer), schema), "be JSON"),
    "contains-json": Check(
        _schema, lambda answer, schema: _any_fits(json_checks.json_within(answer), schema), "contain JSON"
    ),
    "word-count": Check(_range, lambda answer, span: span[0] <= len(answer.split()) <= span[1], "have a word count of"),
}
TYPES = [prefix + name for prefix in ("", "not-") for name in (*CHECKS, RUBRIC, TOOL_CALL)]


class Assertion(Authored):
    """One check on an answer."""

    type: Annotated[str, AnyCase] = Field(json_schema_extra={"enum": [*TYPES]})
    value: Any = None

    @field_validator("type")
    @classmethod
    def _known_type(cls, name: str) -> str:
        if name not in TYPES:
            raise ValueError(f"'{name}' is not an assertion that can be run. {suggest(name, TYPES)}")
        return name

    @model_validator(mode="after")
    def _usable_value(self) -> Self:
        try:
            self.read_value()
        except ValueError as error:
            raise ValueError(f"{self.type}: {error}") from error
        return self

    def read_value(self) -> Any:
        """Raises ValueError, with the fix."""
        read = _rubric if self.is_judged else WantedCall.read if self.is_about_tools else self._check.read
        return read(self.value)

    @property
    def is_about_tools(self) -> bool:
        return self.type.endswith(TOOL_CALL)

    @property
    def is_negated(self) -> bool:
        return self.type.startswith("not-")

    @property
    def is_judged(self) -> bool:
        return self.type.endswith(RUBRIC)

    @property
    def rubric(self) -> str:
        return _rubric(self.value)

    @property
    def _check(self) -> Check:
        return CHECKS[self.type.removeprefix("not-")]

    def problem_with(self, answer: str, calls: Sequence[ToolCall] = ()) -> str | None:
        """Why an answer fails this assertion, which is not a judged one, or None. Raises `CannotCheck`."""
        if self.is_about_tools:
            return WantedCall.read(self.value).problem_with(calls, self.is_negated)
        if self._check.holds(answer, self._check.read(self.value)) != self.is_negated:
            return None
        shown = f'"{self.value}"' if isinstance(self.value, str) else as_text(self.value)
        wanted = "" if self.value is None else f" {'that fits ' if 'json' in self.type else ''}{shorten(shown, 200)}"
        return f"should {'not ' if self.is_negated else ''}{self._check.wording}{wanted}"
