"""The python and javascript assertions: a team's own function scores the answer, as it does in promptfoo."""

import contextlib
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from expertbank.processes.child import Failed
from expertbank.processes.code import Code
from expertbank.processes.functions import Function, Language
from expertbank.prompts.variables import as_text
from expertbank.safety.escaping import shorten
from expertbank.scorers.judge import Judge
from expertbank.scorers.score import CannotCheck, Score
from expertbank.transcript import Transcript


@dataclass(frozen=True)
class Grade:
    """promptfoo keeps the two apart: a check can pass with a low score, which then counts toward a threshold."""

    passed: bool
    score: float
    reason: str = ""
    quote: str = ""

    @classmethod
    def of(cls, passed: bool, reason: str, quote: str = "") -> Self:
        return cls(passed, float(passed), reason, quote)

    def as_score(self) -> Score:
        # On a scale of the user's own, nothing says how large a fall is.
        grade = self.score if 0 <= self.score <= 1 else 1
        return Score(self.passed, "" if self.passed else self.reason, self.quote, grade=grade)


@dataclass(frozen=True)
class CodeScorer:
    code: Code
    negated: bool = False
    threshold: float | None = None
    config: Mapping[str, Any] = field(default_factory=dict)
    needs_judge = False
    runs_code = True

    @classmethod
    def reader(cls, language: Language) -> Callable[[Any, bool], Self]:
        """What it reads cannot run until the suite's source has read its code from the rules."""
        return lambda value, negated: cls(Code(function_in(value, language, "get_assert")), negated)

    async def score(self, transcript: Transcript, judge: Judge) -> Score:
        return (await self.grade(transcript, judge)).as_score()

    async def grade(self, transcript: Transcript, judge: Judge) -> Grade:
        name = f"the {self.code.function.language} check `{shorten(str(self.code), 120)}`"
        context = context_of(transcript) | {"config": self.config}
        try:
            result = await self.code.call(judge.client.resources, output_of(transcript), context)
        except Failed as error:
            raise CannotCheck(f"{name} {error}") from error
        if not (grade := self._grade_of(result)):
            raise CannotCheck(
                f"{name} gave {shorten(as_text(result), 80)}. Return true or false, a score, or an object with 'pass'"
            )
        said = f": {shorten(grade.reason, 300)}" if grade.reason else ""
        if self.negated:
            return Grade(
                not grade.passed,
                float(not grade.passed) if isinstance(result, bool) else grade.score,
                f"should fail {name}{said}",
            )
        return Grade(grade.passed, grade.score, f"fails {name}{said}")

    def _grade_of(self, result: Any) -> Grade | None:
        if isinstance(result, str) and self.code.function.language == "python":
            with contextlib.suppress(ValueError):
                result = json.loads(result if result.startswith("{") else result.lower())
        if isinstance(result, bool):
            return Grade.of(result, "")
        if result in (None, "") and not self.negated:  # As `a && b` gives, where a is missing.
            return Grade.of(False, "it gave nothing")
        if isinstance(result, int | float) and math.isfinite(result):
            is_enough = result > 0 if self.threshold is None else result >= self.threshold
            return Grade(is_enough, result, f"it scores {result:g}")
        fields = result if isinstance(result, dict) else {}
        if not isinstance(passed := fields.get("pass", fields.get("pass_")), bool):
            return None
        if not isinstance(score := fields.get("score", passed), int | float):
            return None
        is_short = self.code.function.language == "python" and self.threshold is not None and score < self.threshold
        return Grade(passed and not is_short, score, str(fields.get("reason") or ""))


def function_in(value: Any, language: Language, usual_name: str, first: str = "output") -> Function:
    """Raises ValueError, with the fix."""
    if not isinstance(value, str) or not value.strip():
        raise ValueError("needs a 'value' that is code, or a file such as file://checks.py. Add one.")
    if not value.strip().startswith("file://"):
        return Function(language, body=value, parameters=(first, "context"))
    if function := Function.at(value, usual_name):
        return function
    raise ValueError("names a file that is neither Python nor JavaScript. Write file://checks.py or file://checks.js.")


def output_of(transcript: Transcript) -> Any:
    return transcript.answer.text if transcript.data is None else transcript.data


def context_of(transcript: Transcript) -> dict[str, Any]:
    asked = [each.content for each in transcript.messages if getattr(each, "role", "") == "user"]  # type: ignore[union-attr]
    tokens = transcript.answer.tokens
    response = {
        "output": output_of(transcript),
        "tokenUsage": {"prompt": tokens.input, "completion": tokens.output, "total": transcript.tokens},
        "cost": transcript.cost_usd,
        "metadata": transcript.metadata,
    }
    return {
        "prompt": next(filter(None, reversed(asked)), transcript.question),
        "vars": transcript.variables,
        "test": {"vars": transcript.variables, **transcript.test},
        "tool_calls": [{"name": call.name, "arguments": call.arguments} for call in transcript.calls],
        "metadata": transcript.metadata,
        "providerResponse": response,
    }
