"""promptfoo's assertions, with promptfoo's own answers at the edges."""

import functools
import re
from dataclasses import replace
from typing import Any

from pydantic import Field

from expertbank.errors import UserError
from expertbank.files.authored import parse
from expertbank.processes.code import Code
from expertbank.processes.functions import Language
from expertbank.scenarios.promptfoo import javascript
from expertbank.scenarios.promptfoo.graders import GRADERS, Ask
from expertbank.scenarios.promptfoo.scenario import result_of, transformed
from expertbank.scorers import json_checks, patterns
from expertbank.scorers.assertions import CHECKS, RUBRIC, Assertion, Check
from expertbank.scorers.code import CodeScorer, Grade, context_of, output_of
from expertbank.scorers.judge import Judge
from expertbank.scorers.score import CannotCheck, Score, Scorer
from expertbank.transcript import Transcript

SET = "assert-set"

_CELL = re.compile(r"(not-)?([a-z][a-z0-9:-]*?)(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_CELL_THRESHOLDS = dict.fromkeys(("levenshtein", "cost", "latency", "answer-relevance"), 0.75) | {"similar": 0.8}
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
        schema = CHECKS["is-json"].read(parse(value, "schema") if isinstance(value, str) else value or None)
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
IN_CODE: dict[str, Language] = {"javascript": "javascript", "python": "python"}
RUNNABLE = (*_CHECKS, "levenshtein", *IN_CODE, *GRADERS, SET)


class PromptfooAssertion(Assertion):
    """Built by `assertion`, not validated. The `value` of a set is its members."""

    weight: float = Field(default=1, exclude=True)
    code: Code | None = Field(default=None, exclude=True)
    """The check itself or, for any other type, what gives its value."""
    transform: Code | None = Field(default=None, exclude=True)
    context_transform: Code | None = Field(default=None, exclude=True)
    options: dict[str, Any] = Field(default={}, exclude=True)

    @property
    def scorer(self) -> Scorer:
        is_plain_rubric = self._kind == RUBRIC and self.threshold is None and not self.runs_code
        return super().scorer if is_plain_rubric else self

    @property
    def needs_judge(self) -> bool:
        if self.type == SET:
            return any(each.needs_judge for each in self.value)
        return self._kind in GRADERS and GRADERS[self._kind].needs_judge

    @property
    def runs_code(self) -> bool:
        return any(each.runs_code for each in self.value) if self.type == SET else bool(self.code or self.transform)

    @property
    def _kind(self) -> str:
        return self.type.removeprefix("not-")

    @property
    def _check(self) -> Check:
        if self._kind != "levenshtein":
            return _CHECKS[self._kind]
        most = 5 if self.threshold is None else self.threshold
        holds = functools.partial(javascript.within_distance, most=most)
        return Check(CHECKS["contains"].read, holds, f"be within {most:g} edits of")

    async def score(self, transcript: Transcript, judge: Judge) -> Score:
        return (await self._grade(transcript, judge)).as_score()

    async def _grade(self, transcript: Transcript, judge: Judge) -> Grade:
        if self.type == SET:
            return await self._weigh(transcript, judge)
        transcript = await transformed(transcript, self.transform, judge.client)
        if self.code and self._kind in IN_CODE:
            return await CodeScorer(self.code, self.is_negated, self.threshold, self.config).grade(transcript, judge)
        arguments = (output_of(transcript), context_of(transcript))
        if self.code:
            value = await result_of(self.code, "value", judge.client, *arguments)
            try:
                filled = assertion(self.type, value, self.threshold, options=self.options)
            except ValueError as error:
                raise CannotCheck(f"with the value from {self.code}, its {self.type} check {error}") from error
            return await filled._grade(transcript, judge)
        if self._kind not in GRADERS:
            problem = self.problem_with(transcript.answer.text)
            return Grade.of(problem is None, problem or "")
        if self.context_transform:
            context = await result_of(self.context_transform, "contextTransform", judge.client, *arguments)
            transcript = replace(transcript, variables={**transcript.variables, "context": context})
        ask = Ask(self._kind, self.value, self.threshold, self.options)
        found = await GRADERS[self._kind].grade(ask, transcript, judge)
        if self.is_negated:
            return Grade(not found.passed, 1 - found.score, f"should not {found.reason}", found.quote)
        return replace(found, reason=f"should {found.reason}")

    async def _weigh(self, transcript: Transcript, judge: Judge) -> Grade:
        members: list[PromptfooAssertion] = [each for each in self.value if each.weight]
        grades = [await each._grade(transcript, judge) for each in members]
        total = sum(each.weight for each in members)
        score = sum(it.weight * grade.score for it, grade in zip(members, grades, strict=True)) / (total or 1)
        worst = min(grades, key=lambda each: each.score, default=Grade(False, 0, "has no check with a weight"))
        least = self.threshold or 0
        reason = f"scores {score:.2f}, under the threshold of {least:g}: it {worst.reason}"
        return Grade(score >= least, score, reason, worst.quote)


def assertion(
    kind: str, value: Any, threshold: float | None = None, weight: float = 1, **more: Any
) -> PromptfooAssertion:
    """Raises ValueError for a value that the check cannot take."""
    grader = GRADERS.get(kind.removeprefix("not-"))
    if kind.endswith(("-any", "-all")) and isinstance(value, str | list):
        value = javascript.comma_separated(value) if isinstance(value, str) else list(map(javascript.text_of, value))
    elif isinstance(value, float) or (grader and isinstance(value, dict)):
        value = javascript.text_of(value)
    built = PromptfooAssertion.model_construct(type=kind, value=value, threshold=threshold, weight=weight, **more)
    if grader and grader.needs and getattr(built, grader.needs) in (None, "", []):
        raise ValueError(f"needs a '{grader.needs}'.")
    if kind != SET and not built.code and (not grader or built.scorer is not built):
        built.read_value()
    return built


def from_cell(cell: str) -> dict[str, Any]:
    """The assertion that a spreadsheet's __expected cell stands for."""
    match = _CELL.fullmatch(cell)
    kind = RUBRIC if match and match[2] == "grade" and match[4] else match[2] if match else ""
    kind = "javascript" if kind in ("fn", "eval") else kind
    if cell.startswith("file://") and ".py" in cell:
        return {"type": "python", "value": cell}
    if not match or kind == SET or not (kind in RUNNABLE or _CANNOT_RUN.fullmatch(kind)):
        return {"type": "equals", "value": cell}
    threshold = float(match[3]) if match[3] else _CELL_THRESHOLDS.get(kind)
    return {"type": f"{match[1] or ''}{kind}", "value": match[4] and match[4].strip(), "threshold": threshold}
