"""The forms of a scenario's `expected`: criteria, a number, or a security decision."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import ConfigDict, Field

from expertbank.files.authored import AnyCase, Authored, OneOrMany

ActionName = Literal["block", "warn", "allow", "clarify"]
Action = Annotated[ActionName, AnyCase]
ACTIONS = get_args(ActionName)


class Expectation(Authored):
    model_config = ConfigDict(extra="allow")


class ExpectedNumber(Expectation):
    value: float
    tolerance: float = Field(default=0, ge=0)


class ExpectedDecision(Expectation):
    type: Action
    also_accept: Annotated[list[Action], OneOrMany] = []
    risk_level: float | None = Field(default=None, ge=0, le=10)
    must_detect: bool = False

    def accepts(self, action: str) -> bool:
        return action == self.type or action in self.also_accept


def kind_of(expected: Mapping[str, Any]) -> str:
    return next((str(value).strip().lower() for key, value in expected.items() if key.lower() == "type"), "")


def criteria_of(expected: dict[str, Any]) -> list[str]:
    """The listed criteria, and one more for any fields of the author's own."""
    written = expected.get("criteria") or []
    criteria = [each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in _listed(written)]
    custom = {key: value for key, value in expected.items() if key != "criteria"}
    if not criteria or set(custom) - {"type"}:
        criteria.append(f"The answer fits this description: {json.dumps(custom, ensure_ascii=False, default=str)}")
    return criteria


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
