"""Several candidates' scorecards as one ranked table."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from expertbank.candidates.scorecard import Grade, Scorecard
from expertbank.errors import UserError
from expertbank.results import Result
from expertbank.safety.templates import markdown_templates


class Standing(BaseModel):
    rank: int | None
    """Shared by equal scores. None for a candidate with no score, or no verdict yet."""
    candidate: str
    verdict: Grade
    score: int | None
    unscored: int
    reason: str


class Ranking(Result):
    kind: Literal["ranking"] = "ranking"
    title: str
    candidates: list[Standing]
    unreadable: list[str] = []

    @property
    def is_complete(self) -> bool:
        return not self.unreadable and all(each.rank for each in self.candidates)


def rank(cards: Sequence[Scorecard], unreadable: Sequence[str] = ()) -> Ranking:
    if len(titles := sorted({card.title for card in cards})) > 1:
        raise UserError(f"These scorecards are for different assignments ({', '.join(titles)}). Rank each apart.")
    names = [card.pull_request or card.submission.runtime_url or "unnamed" for card in cards]
    if repeated := [card.pull_request for card in cards if card.pull_request and names.count(card.pull_request) > 1]:
        raise UserError(f"{repeated[0]} has two scorecards. Give only the one that counts.")
    # Ranking an inconclusive score would make the grader's trouble the candidate's.
    settled = [None if card.verdict in (Grade.INCONCLUSIVE, Grade.SKIPPED) else card.score for card in cards]
    standings = [
        Standing(
            rank=None if score is None else 1 + sum(other is not None and other > score for other in settled),
            candidate=name,
            verdict=card.verdict,
            score=card.score,
            unscored=card.unscored,
            reason=card.reason,
        )
        for card, name, score in zip(cards, names, settled, strict=True)
    ]
    standings.sort(key=lambda each: (each.rank or len(cards) + 1, each.candidate))
    return Ranking(title=titles[0], candidates=standings, unreadable=list(unreadable))


def markdown(ranking: Ranking) -> str:
    return markdown_templates(__package__).get_template("ranking.md.jinja").render(ranking=ranking)
