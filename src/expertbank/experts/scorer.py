"""The scorer for a scenario's `expected`: the judge reports what it saw, and the expert's rules decide."""

from dataclasses import dataclass
from typing import Any

from expertbank.experts.expert import BaseExpert, Evaluation
from expertbank.scorers.judge import Findings, Judge
from expertbank.scorers.score import CannotCheck, Score
from expertbank.transcript import Transcript


@dataclass(frozen=True)
class ExpertScorer:
    expert: BaseExpert
    expected: dict[str, Any]
    needs_judge = True

    async def score(self, transcript: Transcript, judge: Judge) -> Score:
        observed = await judge.observe(self.expert._inquiry(self.expected), transcript)
        evaluation = Evaluation(str(transcript.answer), observed)
        try:
            passed: object = self.expert.check_if_passed(evaluation, dict(self.expected))
        except Exception as error:  # A bug in a user's expert is not the prompt's fault.
            raise CannotCheck(f"check_if_passed of {self.expert.name} raised {error!r}") from error
        if not isinstance(passed, bool):
            raise CannotCheck(f"check_if_passed of {self.expert.name} gave {passed!r:.40}, not True or False")
        reason = "" if passed else self.expert._problem(evaluation, self.expected) or "fails the expert's own check"
        telling = min(observed.findings, key=lambda each: each.met) if isinstance(observed, Findings) else observed
        return Score(passed, reason, telling.quote, evaluation)
