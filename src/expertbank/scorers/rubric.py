"""The llm-rubric assertion: criteria in words, which the judge holds the answer to."""

from dataclasses import dataclass
from typing import Any, Self

from expertbank.prompts.variables import as_text
from expertbank.scorers.judge import Judge, criteria_inquiry
from expertbank.scorers.score import Score
from expertbank.transcript import Transcript


@dataclass(frozen=True)
class RubricScorer:
    criteria: tuple[tuple[str, bool], ...]
    """Each with whether the answer must not meet it."""
    needs_judge = True

    @classmethod
    def read(cls, value: Any, negated: bool) -> Self:
        parts = value if isinstance(value, list) else [value]
        if not parts or any(isinstance(part, dict | list) or part in (None, "") for part in parts):
            raise ValueError("needs a 'value' that is text. Add one.")
        return cls((("; ".join(map(as_text, parts)), negated),))

    async def score(self, transcript: Transcript, judge: Judge) -> Score:
        judged = await judge.observe(criteria_inquiry([criterion for criterion, _ in self.criteria]), transcript)
        for (criterion, negated), finding in zip(self.criteria, judged.findings, strict=True):
            if finding.met == negated:
                return Score(0, f'should {"not " * negated}meet "{criterion}": {finding.explanation}', finding.quote)
        return Score(1, quote=judged.findings[-1].quote)
