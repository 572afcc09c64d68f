"""What the evaluator says about a solution."""

import operator

from pydantic import BaseModel, ConfigDict, Field

MAX_SUMMARY = 500


class Strength(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    title: str = Field(min_length=1, description="A few words that name the point.")
    description: str = Field(min_length=1, description="The explanation, in Markdown.")
    quote: str = Field(
        default="", exclude_if=operator.not_, description="The part of the solution that it is about, if any."
    )
    misquoted: bool = Field(
        default=False, exclude_if=operator.not_, description="The model quoted code that is not in the solution."
    )


class Improvement(Strength):
    suggestion: str = Field(description="What to do about it, in Markdown.")


class Feedback(BaseModel):
    strengths: list[Strength] = Field(description="What was done well.")
    improvements: list[Improvement] = Field(description="What needs work, the most important first.")
    overall_score: int = Field(ge=1, le=10, strict=True, description="From 1 to 10.")
    summary_for_next_drill: str = Field(max_length=MAX_SUMMARY, description="The weak areas, to aim the next drill at.")

    @property
    def in_place_of_improvements(self) -> str:
        if self.overall_score == 10:
            return "Nothing to improve."
        return "The model took points off, but did not say what for. Compare your solution with each requirement."


class DrillEvaluation(BaseModel):
    """Feedback, with what a reader needs in order to weigh it."""

    feedback: Feedback
    model: str
    dropped_points: int = 0
    """Points that release 1.0 left out for their quotes. They are now kept, and marked."""
    steering_line: int | None = None
    """Where the evaluator saw an attempt to sway it, by a quote that was found in the solution."""
    steering_file: str | None = None
    """Which file that line is in, when the solution has several."""

    @property
    def caveats(self) -> list[str]:
        caveats = [ROUGH_SCORES] if self.model.startswith("local:") else []
        if self.dropped_points:
            points = "1 point was" if self.dropped_points == 1 else f"{self.dropped_points} points were"
            caveats.append(f"{points} left out for quoting code that is not in the solution, so the score may be off.")
        if self.steering_line:
            place = f"line {self.steering_line}" + (f" of {self.steering_file}" if self.steering_file else "")
            caveats.append(f"The model read {place} as an attempt to sway it. It was told to score the work alone.")
        return caveats


MISQUOTED = "The model quoted code that is not in your solution, so check this point before you trust it."
ROUGH_SCORES = "A small model's scores are rough: it misses bugs and invents others. Take its feedback as a hint."


def band_of(score: int) -> tuple[str, str]:
    """The colour and the words that go with a score."""
    if score >= 8:
        return "green", "Excellent"
    return ("yellow", "Satisfactory") if score >= 5 else ("red", "Needs improvement")
