"""The chooses assertion: which skill, agent or command a model picks for a request, going by their descriptions."""

from dataclasses import dataclass
from typing import Any, Self

from expertbank.scorers.judge import Judge
from expertbank.scorers.score import CannotCheck, Score
from expertbank.transcript import Transcript


@dataclass(frozen=True)
class ChoiceScorer:
    name: str | None
    """None stands for the one under review, whatever each side calls it."""
    negated: bool
    needs_judge = False

    @classmethod
    def read(cls, value: Any, negated: bool) -> Self:
        if not isinstance(value, str | None):
            raise ValueError("takes the name of a skill, agent or command, or no value for the one under review.")
        return cls(value and value.strip().lower(), negated)

    async def score(self, transcript: Transcript, judge: Judge) -> Score:
        if not (choice := transcript.choice):
            raise CannotCheck("only a skill, agent, command or rule can be chosen")
        wanted = self.name or choice.own
        if (choice.chosen == wanted) != self.negated:
            return Score(1)
        if self.negated:
            return Score(0, f"should not choose {wanted}")
        return Score(0, f"should choose {wanted}, but chooses {choice.chosen or 'none'}")
