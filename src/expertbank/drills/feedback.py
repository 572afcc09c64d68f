"""What the evaluator says about a solution."""

from pydantic import BaseModel, ConfigDict, Field

MAX_SUMMARY = 500


class Strength(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    title: str = Field(min_length=1, description="A few words that name the point.")
    description: str = Field(min_length=1, description="The explanation, with examples from the solution in backticks.")


class Improvement(Strength):
    suggestion: str = Field(min_length=1, description="What to do about it.")


class Feedback(BaseModel):
    strengths: list[Strength] = Field(description="What was done well.")
    improvements: list[Improvement] = Field(description="What needs work, the most important first.")
    overall_score: int = Field(ge=1, le=10, strict=True, description="From 1 to 10.")
    summary_for_next_drill: str = Field(max_length=MAX_SUMMARY, description="The weak areas, to aim the next drill at.")

    def texts(self) -> list[str]:
        points = [*self.strengths, *self.improvements]
        return [*(text for point in points for _, text in point), self.summary_for_next_drill]


class DrillEvaluation(BaseModel):
    """Feedback, with what a reader needs in order to weigh it."""

    feedback: Feedback
    model: str
    dropped_points: int = 0
    """Points left out because they quoted code that is not in the solution."""

    @property
    def caveats(self) -> list[str]:
        caveats = [ROUGH_SCORES] if self.model.startswith("local:") else []
        if self.dropped_points:
            points = "1 point was" if self.dropped_points == 1 else f"{self.dropped_points} points were"
            caveats.append(f"{points} left out for quoting code that is not in the solution, so the score may be off.")
        return caveats


ROUGH_SCORES = "A small model's scores are rough: it misses bugs and invents others. Take its feedback as a hint."


def band_of(score: int) -> tuple[str, str]:
    """The colour and the words that go with a score."""
    if score >= 8:
        return "green", "Excellent"
    return ("yellow", "Satisfactory") if score >= 5 else ("red", "Needs improvement")
