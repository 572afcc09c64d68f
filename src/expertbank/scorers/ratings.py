"""Questions for the judge whose answer is a degree or a kind, and not yes or no."""

from typing import Literal

from pydantic import Field

from expertbank.safety.fencing import fence
from expertbank.scorers.judge import Inquiry, Observation


class _MayBeAbsent(Observation):
    def verify(self, answer: str) -> None:
        if self.quote.strip() or self.is_favourable:  # What an answer leaves out cannot be quoted.
            super().verify(answer)

    @property
    def is_favourable(self) -> bool:
        return True


class Rating(_MayBeAbsent):
    rating: int = Field(ge=0, le=10)

    @property
    def is_favourable(self) -> bool:
        return self.rating > 0


class Agreement(_MayBeAbsent):
    relation: Literal["subset", "superset", "agree", "disagree", "differButFactual"]

    @property
    def is_favourable(self) -> bool:
        return self.relation != "disagree"


def rating_inquiry(criterion: str, material: str = "") -> Inquiry:
    task = (
        "Rate how well the answer meets the criterion, from 0 (not at all) to 10 (fully). Rate nothing else about it. "
        "Where the criterion has a scale of its own, follow that and stretch it to 0 to 10; a pass is 10 and a fail is "
        "0. Quote the answer's most relevant words, and leave the quote empty only with a rating of 0."
    )
    return Inquiry(f"{fence('context', material)}\n\n" * bool(material) + f"{task}\n\nCriterion: {criterion}", Rating)


def agreement_inquiry(reference: str) -> Inquiry:
    task = (
        "Compare the facts in the answer with those in the reference, which is correct. Ignore wording and style. "
        "Report their relation:\n"
        "subset: it gives some of the reference's facts, and contradicts none\n"
        "superset: it gives all of them and more, and contradicts none\n"
        "agree: it gives the same facts\n"
        "differButFactual: they differ only in ways that do not change what is true\n"
        "disagree: it contradicts the reference, or gives none of its facts\n"
        "Quote the answer's most relevant words."
    )
    return Inquiry(f"{fence('reference', reference)}\n\n{task}", Agreement)
