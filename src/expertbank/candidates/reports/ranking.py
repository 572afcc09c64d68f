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
    places: tuple[int, int] | None = None
    """For a card with a score and no verdict yet: the best and the worst rank that finishing it could give."""
    points: dict[str, tuple[int, int]] = {}
    """By each point's name, what was earned and what is unscored."""
    rescored: list[str] = []
    """The names of what a person set."""

    @property
    def place(self) -> str:
        if self.rank or not self.places:
            return str(self.rank or "unranked")
        return " to ".join(map(str, dict.fromkeys(self.places))) + ", unfinished"

    def cell(self, point: str) -> str:
        if point not in self.points:
            return "-"
        earned, unscored = self.points[point]
        return f"{earned}" + f" to {earned + unscored}" * bool(unscored) + "*" * (point in self.rescored)


class Ranking(Result):
    kind: Literal["ranking"] = "ranking"
    title: str
    candidates: list[Standing]
    weights: dict[str, int] = {}
    """Of each point, by its name."""
    unreadable: list[str] = []
    """The scorecards that could not be opened."""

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
            places=_places(card, cards) if score is None else None,
            points={row.name: (row.points, row.unscored) for row in card.points},
            rescored=list(dict.fromkeys(each.name for each in card.corrections)),
        )
        for card, name, score in zip(cards, names, settled, strict=True)
    ]
    # An unfinished card stands at the middle of its range.
    standings.sort(
        key=lambda each: (each.score is None, -(each.score or 0) - each.unscored * (not each.rank) / 2, each.candidate)
    )
    weights = {row.name: row.weight for card in cards for row in card.points}
    return Ranking(title=titles[0], candidates=standings, weights=weights, unreadable=list(unreadable))


def _places(card: Scorecard, cards: Sequence[Scorecard]) -> tuple[int, int] | None:
    if card.score is None:
        return None
    # A card that has its verdict is ranked by what it earned.
    others = [
        (other.score, other.score + other.unscored * (other.verdict is Grade.INCONCLUSIVE))
        for other in cards
        if other is not card and other.score is not None
    ]
    best = 1 + sum(least > card.score + card.unscored for least, _ in others)
    return best, 1 + sum(most > card.score for _, most in others)


def markdown(ranking: Ranking) -> str:
    return markdown_templates(__package__).get_template("ranking.md.jinja").render(ranking=ranking)
