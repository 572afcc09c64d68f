"""A scenario's `assert` entries, under promptfoo's names, and the scorer for those that check its text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from expertbank.files.authored import AnyCase, Authored, suggest
from expertbank.processes.code import CodeReader
from expertbank.prompts.variables import as_text
from expertbank.safety.escaping import shorten
from expertbank.scorers import json_checks, patterns
from expertbank.scorers.choice import ChoiceScorer
from expertbank.scorers.code import CodeScorer
from expertbank.scorers.judge import Judge
from expertbank.scorers.mentions import MentionsScorer
from expertbank.scorers.rubric import RubricScorer
from expertbank.scorers.score import Score, Scorer
from expertbank.scorers.tool_calls import ToolCallScorer, ToolOrderScorer
from expertbank.transcript import Transcript

RUBRIC = "llm-rubric"
TOOL_CALL = "tool-call"
TOOL_ORDER = "tool-order"
CHOOSES = "chooses"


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
# Every other kind of assertion. Each builds its scorer from the written value and whether the type starts with not-.
SCORERS: dict[str, Callable[[Any, bool], Scorer]] = {
    RUBRIC: RubricScorer.read,
    "mentions": MentionsScorer.read,
    "python": CodeScorer.reader("python"),
    "javascript": CodeScorer.reader("javascript"),
    TOOL_CALL: ToolCallScorer.read,
    TOOL_ORDER: ToolOrderScorer.read,
    CHOOSES: ChoiceScorer.read,
}
TYPES = [prefix + name for prefix in ("", "not-") for name in (*CHECKS, *SCORERS)]


class Assertion(Authored):
    """One check on an answer."""

    type: Annotated[str, AnyCase] = Field(json_schema_extra={"enum": [*TYPES]})
    value: Any = None
    threshold: float | None = None
    """The least score that a python or javascript check must return. By default, any above 0."""
    config: dict[str, Any] = {}
    """Given to a python or javascript check as `context.config`."""
    _scorer: Scorer | None = PrivateAttr(default=None)

    @field_validator("type")
    @classmethod
    def _known_type(cls, name: str) -> str:
        if name.removeprefix("not-") not in CHECKS | SCORERS:
            raise ValueError(f"'{name}' is not an assertion that can be run. {suggest(name, TYPES)}")
        return name

    @model_validator(mode="after")
    def _usable_value(self) -> Self:
        try:
            if not isinstance(self.read_value(), CodeScorer) and (self.threshold is not None or self.config):
                raise ValueError("takes no 'threshold' or 'config'. Remove it.")
        except ValueError as error:
            raise ValueError(f"{self.type}: {error}") from error
        return self

    def read_value(self) -> Any:
        """Raises ValueError, with the fix."""
        return self._check.read(self.value) if (scorer := self.scorer) is self else scorer

    @property
    def scorer(self) -> Scorer:
        read = SCORERS.get(self.type.removeprefix("not-"))
        return self._scorer or (read(self.value, self.is_negated) if read else self)

    def with_code(self, reader: CodeReader, origin: str, locate: Callable[[str], str]) -> Self:
        """Ready to run, if it is code. Raises `UserError`."""
        if not isinstance(scorer := self.scorer, CodeScorer):
            return self
        function, ready = scorer.code.function, self.model_copy()
        code = reader.read(replace(function, place=function.place and locate(function.place)), origin)
        ready._scorer = replace(scorer, code=code, threshold=self.threshold, config=self.config)
        return ready

    @property
    def is_about_tools(self) -> bool:
        return self.type.endswith((TOOL_CALL, TOOL_ORDER))

    @property
    def is_negated(self) -> bool:
        return self.type.startswith("not-")

    @property
    def needs_judge(self) -> bool:
        return (scorer := self.scorer) is not self and scorer.needs_judge

    @property
    def _check(self) -> Check:
        return CHECKS[self.type.removeprefix("not-")]

    async def score(self, transcript: Transcript, judge: Judge) -> Score:
        problem = self.problem_with(transcript.answer.text)
        return Score(0, problem) if problem else Score(1)

    def problem_with(self, answer: str) -> str | None:
        """Why an answer fails this check of its text, or None. Raises `CannotCheck`."""
        if self._check.holds(answer, self._check.read(self.value)) != self.is_negated:
            return None
        shown = f'"{self.value}"' if isinstance(self.value, str) else as_text(self.value)
        wanted = "" if self.value is None else f" {'that fits ' if 'json' in self.type else ''}{shorten(shown, 200)}"
        return f"should {'not ' if self.is_negated else ''}{self._check.wording}{wanted}"


def _effort(scorer: Scorer) -> tuple[bool, bool]:
    """Code often throws on an answer that another check would simply fail."""
    return scorer.needs_judge, getattr(scorer, "runs_code", False)


def scorers_of(assertions: Sequence[Assertion]) -> list[Scorer]:
    """The free ones first. Rubrics are joined, since one call to the judge can answer them all."""
    scorers = sorted((each.scorer for each in assertions), key=_effort)
    criteria = tuple(criterion for each in scorers if isinstance(each, RubricScorer) for criterion in each.criteria)
    return [each for each in scorers if not isinstance(each, RubricScorer)] + [RubricScorer(criteria)] * bool(criteria)
