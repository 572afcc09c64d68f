"""What a check of a judge found."""

import math
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel

from expertbank.llm.models import Usage
from expertbank.results import Result, Verdict
from expertbank.review.result import Estimate

_Z = 1.96


class Rate(BaseModel):
    """A share from 0 to 1, with Wilson's 95% interval. Of nothing, there is no share."""

    count: int = 0
    total: int = 0
    share: float | None = None
    low: float = 0.0
    high: float = 1.0

    @classmethod
    def of(cls, outcomes: Sequence[bool]) -> Self:
        count, total = sum(outcomes), len(outcomes)
        if not total:
            return cls()
        centre, spread = count + _Z**2 / 2, _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4)
        low, high = (round(abs(edge) / (total + _Z**2), 4) for edge in (centre - spread, centre + spread))
        return cls(count=count, total=total, share=round(count / total, 4), low=low, high=high)

    def __str__(self) -> str:
        if self.share is None:
            return "-"
        return f"{self.share:.0%} ({self.low:.0%} to {self.high:.0%}), {self.count:,} of {self.total:,}"


class Judgement(BaseModel):
    """What one judge made of one answer."""

    passed: list[bool | None]
    """Each time that it was asked. None where it gave nothing usable."""
    reason: str = ""
    """For the first time: why it failed the answer, or why there is no judgement."""
    quote: str = ""


class LabelledAnswer(BaseModel):
    line: int
    name: str
    question: str
    answer: str
    criterion: str
    should_pass: bool
    judgements: list[Judgement]
    """In the order of the judges."""


class JudgeFigures(BaseModel):
    """All but `self_disagreement` are of the first judgement of each answer, since a review asks once."""

    model: str
    agreement: Rate = Rate()
    false_passes: Rate = Rate()
    """Among the answers that are labelled fail."""
    false_fails: Rate = Rate()
    self_disagreement: Rate = Rate()
    """The answers that it both passed and failed."""
    kappa: float | None = None
    """Cohen's: 0 is what guessing gets, and 1 is full agreement."""
    unscored: int = 0
    cost_per_thousand_usd: float | None = None
    """For 1,000 judgements. None when the model has no known price."""
    cost_is_estimated: bool = False
    """Some replies came from the cache, so the cost is reckoned from the size of the texts."""
    usage: Usage = Usage()


class JudgeCheck(Result):
    """Pass: it was measured. Fail: it is under the agreement that was asked for. Skipped: a dry run."""

    kind: Literal["judge-check"] = "judge-check"
    verdict: Verdict
    reason: str
    file: str
    judges: list[JudgeFigures] = []
    notes: list[str] = []
    answers: list[LabelledAnswer] = []
    estimate: Estimate | None = None

    def wrong(self, judge: int) -> list[LabelledAnswer]:
        """False passes first, since those let a harmful change through."""
        missed = [each for each in self.answers if each.judgements[judge].passed[0] == (not each.should_pass)]
        return sorted(missed, key=lambda each: each.should_pass)
