"""The mentions assertion: a fact in its usual words costs no judge, and in other words still counts."""

import re
from dataclasses import dataclass
from typing import Any, Self

from expertbank.safety.fencing import plain
from expertbank.scorers.judge import Judge
from expertbank.scorers.rubric import RubricScorer
from expertbank.scorers.score import Score
from expertbank.transcript import Transcript


@dataclass(frozen=True)
class MentionsScorer:
    words: list[str]
    otherwise: RubricScorer
    negated: bool
    needs_judge = True

    @classmethod
    def read(cls, value: Any, negated: bool) -> Self:
        fields = value if isinstance(value, dict) and set(value) == {"any", "or"} else {"any": []}
        words = [plain(str(each)) for each in (fields["any"] if isinstance(fields["any"], list) else [fields["any"]])]
        if not words or not all(words):
            raise ValueError('needs a \'value\' such as {"any": ["21 days"], "or": "Says that loans last 21 days."}.')
        return cls(words, RubricScorer.read(fields["or"], negated), negated)

    async def score(self, transcript: Transcript, judge: Judge) -> Score:
        answer = plain(transcript.answer.text)
        # "1 day" is not in "21 days". Scripts that write no spaces have no such edges.
        if word := next(
            (it for it in self.words if re.search(rf"(?<!\w){re.escape(it)}(?!\w)", answer, re.ASCII)), None
        ):
            return Score(0, f'should not mention "{word}"') if self.negated else Score(1)
        return await self.otherwise.score(transcript, judge)
