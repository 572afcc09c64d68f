"""promptfoo's assertions, with promptfoo's own answers at the edges."""

import functools
import re
from typing import Any

from expertbank.errors import UserError
from expertbank.files.authored import parse
from expertbank.scenarios.promptfoo import javascript
from expertbank.scorers import json_checks, patterns
from expertbank.scorers.assertions import CHECKS, RUBRIC, Assertion, Check

SET = "assert-set"

_CELL = re.compile(r"(not-)?([a-z][a-z0-9:-]*?)(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
# In a cell, any other text before a colon is just the start of the expected answer.
_CANNOT_RUN = re.compile(
    r"javascript|fn|eval|python|ruby|webhook|similar|cost|latency|classifier|factuality|moderation|guardrails|pi"
    r"|bleu|gleu|meteor|g-eval|finish-reason|tool-call-f1|skill-used|trajectory|(agent|search)-rubric"
    r"|(answer|conversation)-relevance|(is|contains)-(html|sql|xml|refusal|valid-[a-z-]+)|perplexity(-score)?"
    r"|(context|model-graded|rouge|trace)-[a-z-]+"
)


@functools.lru_cache(maxsize=4096)
def _regex(pattern: str) -> str:
    return patterns.compiled(javascript.python_regex(pattern)).pattern


def _schema(value: Any) -> dict[str, Any]:
    try:
        schema = CHECKS["is-json"].read(parse(value, "schema") if isinstance(value, str) else value)
    except UserError as error:
        raise ValueError("has a schema that is neither JSON nor YAML.") from error
    for part in json_checks.objects_in(schema):
        if isinstance(part.get("format"), str) and part["format"] not in json_checks.FORMATS:
            raise ValueError("has a schema with a 'format' that is not checked here.")
        if part.get("nullable") is True:
            raise ValueError("has a schema with 'nullable', which is not JSON Schema.")
    return dict(schema)


def _any_fits(values: Any, schema: dict[str, Any]) -> bool:
    return any(not schema or json_checks.fits(value, schema, formats=True) for value in values)


_CHECKS = CHECKS | {
    "regex": Check(
        lambda value: _regex(CHECKS["contains"].read(value)),
        lambda answer, pattern: patterns.found(pattern, javascript.utf16(answer)),
        CHECKS["regex"].wording,
    ),
    "is-json": Check(_schema, lambda answer, schema: _any_fits(json_checks.whole_json(answer), schema), "be JSON"),
    "contains-json": Check(
        _schema, lambda answer, schema: _any_fits(javascript.objects_within(answer), schema), "contain JSON"
    ),
    "word-count": Check(
        CHECKS["word-count"].read,
        lambda answer, span: span[0] <= javascript.word_count(answer) <= span[1],
        CHECKS["word-count"].wording,
    ),
}
RUNNABLE = (*_CHECKS, "levenshtein", RUBRIC, SET)


class PromptfooAssertion(Assertion):
    """Built by `assertion`, not validated. The `value` of a set is its members."""

    threshold: float | None = None
    weight: float = 1

    @property
    def _check(self) -> Check:
        if (kind := self.type.removeprefix("not-")) != "levenshtein":
            return _CHECKS[kind]
        most = 5 if self.threshold is None else self.threshold
        holds = functools.partial(javascript.within_distance, most=most)
        return Check(CHECKS["contains"].read, holds, f"be within {most:g} edits of")

    def problem_with(self, answer: str) -> str | None:
        if self.type != SET:
            return super().problem_with(answer)
        if (score := self._score(answer)) >= (self.threshold or 0):
            return None
        missed = next(filter(None, (each.problem_with(answer) for each in self.value)), "has no check with a weight")
        return f"scores {score:.2f}, under the threshold of {self.threshold:g}: it {missed}"

    def _score(self, answer: str) -> float:
        if self.type != SET:
            return self.problem_with(answer) is None
        members: list[PromptfooAssertion] = self.value
        total = sum(each.weight for each in members)
        return sum(each.weight * each._score(answer) for each in members) / total if total > 0 else 0


def assertion(kind: str, value: Any, threshold: float | None = None, weight: float = 1) -> PromptfooAssertion:
    """Raises ValueError for a value that the check cannot take."""
    if kind.endswith(("-any", "-all")) and isinstance(value, str | list):
        value = javascript.comma_separated(value) if isinstance(value, str) else list(map(javascript.text_of, value))
    elif isinstance(value, float):
        value = javascript.text_of(value)
    built = PromptfooAssertion.model_construct(type=kind, value=value, threshold=threshold, weight=weight)
    if kind != SET:
        built.read_value()
    return built


def from_cell(cell: str) -> dict[str, Any]:
    """The assertion that a spreadsheet's __expected cell stands for."""
    match = _CELL.fullmatch(cell)
    kind = RUBRIC if match and match[2] == "grade" and match[4] else match[2] if match else ""
    if not match or kind == SET or not (kind in RUNNABLE or _CANNOT_RUN.fullmatch(kind)):
        return {"type": "equals", "value": cell}
    threshold = float(match[3]) if match[3] else 0.75 if kind == "levenshtein" else None
    return {"type": f"{match[1] or ''}{kind}", "value": match[4] and match[4].strip(), "threshold": threshold}
