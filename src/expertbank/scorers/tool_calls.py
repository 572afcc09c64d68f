"""Assertions on what a model does with tools: which it calls, with what, how often and in which order."""

import json
import math
from dataclasses import dataclass
from typing import Any, Self

from expertbank.llm.models import ToolCall
from expertbank.prompts.variables import as_text
from expertbank.safety.escaping import counted, shorten
from expertbank.scorers import json_checks, patterns
from expertbank.scorers.judge import Judge
from expertbank.scorers.score import Score
from expertbank.transcript import Transcript

_FORM = (
    "takes a tool's name, or no value, or an object such as "
    '{"name": "refund", "arguments": {"order": 7}}, which may also hold a \'schema\', a \'regex\' and \'times\'.'
)


@dataclass(frozen=True)
class CallPattern:
    name: str | None
    """None stands for any tool."""
    arguments: dict[str, Any]
    schema: dict[str, Any]
    regex: str
    """For the arguments, as JSON with no spaces between its parts."""

    @classmethod
    def read(cls, value: Any) -> Self:
        """Raises ValueError, with the fix."""
        fields = _fields(value)
        name, regex = fields.pop("name", None), fields.pop("regex", "")
        arguments, schema = fields.pop("arguments", {}), fields.pop("schema", {})
        kinds = ((name, str | None), (regex, str), (arguments, dict), (schema, dict))
        if fields or not all(isinstance(given, kind) for given, kind in kinds):
            raise ValueError(_FORM)
        if schema:
            json_checks.require_schema(schema)
        return cls(name or None, arguments, schema, regex and patterns.compiled(regex).pattern)

    def matches(self, call: ToolCall) -> bool:
        if self.name not in (None, call.name) or (self.arguments and not includes(call.arguments, self.arguments)):
            return False
        written = json.dumps(call.arguments, ensure_ascii=False, separators=(",", ":"))
        if self.regex and not patterns.found(self.regex, written):
            return False
        return not self.schema or json_checks.fits(call.arguments, self.schema)

    def __str__(self) -> str:
        wanted = self.name or "a tool"
        wanted += f" with {shorten(as_text(self.arguments), 200)}" if self.arguments else ""
        wanted += f" with arguments that match {shorten(self.regex, 200)}" if self.regex else ""
        return wanted + (" and fit the schema for its arguments" if self.schema else "")


@dataclass(frozen=True)
class ToolCallScorer:
    pattern: CallPattern
    times: tuple[int, float]
    negated: bool
    needs_judge = False

    @classmethod
    def read(cls, value: Any, negated: bool) -> Self:
        """Raises ValueError, with the fix."""
        fields = _fields(value)
        times = _times(fields.pop("times", {"min": 1}))
        return cls(CallPattern.read(fields), times, negated)

    @property
    def names(self) -> list[str]:
        return [*filter(None, [self.pattern.name])]

    async def score(self, transcript: Transcript, judge: Judge) -> Score:
        (least, most), count = self.times, sum(map(self.pattern.matches, transcript.calls))
        if (least <= count <= most) != self.negated:
            return Score(1)
        wanted = f"should {'not ' * self.negated}call {self.pattern}"
        if self.times == (1, math.inf):
            return Score(0, wanted + ("" if transcript.calls else ", but calls none"))
        if least == most or most == math.inf:
            often = "at least " * (least != most) + counted(least, "time")
        else:
            often = f"{f'{least} to' if least else 'at most'} {counted(int(most), 'time')}"
        return Score(0, f"{wanted} {often}, but does so {counted(count, 'time')}")


@dataclass(frozen=True)
class ToolOrderScorer:
    """Each call comes in a later step than the one before it, since calls made together cannot see each other."""

    order: tuple[CallPattern, ...]
    negated: bool
    needs_judge = False

    @classmethod
    def read(cls, value: Any, negated: bool) -> Self:
        """Raises ValueError, with the fix."""
        items = [each.strip() for each in value.split(",")] if isinstance(value, str) else value
        if not isinstance(items, list) or len(items) < 2 or not all(items):
            raise ValueError("needs a 'value' that lists two or more tools, such as [find_order, refund].")
        return cls(tuple(map(CallPattern.read, items)), negated)

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.order if each.name]

    async def score(self, transcript: Transcript, judge: Judge) -> Score:
        fault, wanted = self._fault(transcript.rounds), ", then ".join(map(str, self.order))
        if bool(fault) == self.negated:
            return Score(1)
        return Score(0, f"should not call {wanted}" if self.negated else f"should call {wanted}, but {fault}")

    def _fault(self, rounds: list[tuple[ToolCall, ...]]) -> str:
        done = 0
        for calls in rounds:
            due = self.order[: done + 1]
            for call in (each for each in calls if not any(pattern.matches(each) for pattern in due)):
                if any(pattern.matches(call) for pattern in self.order[done + 1 :]):
                    return f"calls {call.name} before it has a result from {self.order[done].name or 'that'}"
            if (done := done + any(map(self.order[done].matches, calls))) == len(self.order):
                return ""
        return f"never gets to {self.order[done]}"


def _fields(value: Any) -> dict[str, Any]:
    return {str(key).lower(): item for key, item in value.items()} if isinstance(value, dict) else {"name": value}


def _times(value: Any) -> tuple[int, float]:
    bounds = _fields(value) if isinstance(value, dict) else {"min": value, "max": value}
    if bounds and set(bounds) <= {"min", "max"} and all(str(bound).isdecimal() for bound in bounds.values()):
        least, most = int(bounds.get("min", 0)), float(bounds.get("max", "inf"))
        if least <= most and (least or most < math.inf):
            return least, most
    raise ValueError('its \'times\' is a whole number, or a range that can be missed, such as {"min": 1, "max": 3}.')


def includes(given: Any, wanted: Any) -> bool:
    """An object may have more keys than are asked for. Anything else must be equal."""
    if isinstance(wanted, dict) and isinstance(given, dict):
        return all(key in given and includes(given[key], value) for key, value in wanted.items())
    return json_checks.same(given, wanted)
