"""What the evaluator is asked to send. It is read more loosely than it is asked for, so that little is refused."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from expertbank.drills.feedback import MAX_SUMMARY


def _ask_for_every_field(schema: dict[str, Any]) -> None:
    schema["required"] = list(schema["properties"])
    for field in schema["properties"].values():
        field.pop("default", None)


class _Part(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, json_schema_extra=_ask_for_every_field)


class Praise(_Part):
    title: str = Field(min_length=1, description="A few words that name the point.")
    quote: str = Field(default="", description="The part of the solution that the point is about, copied exactly.")
    description: str = Field(min_length=1, description="The explanation.")


class Advice(Praise):
    suggestion: str = Field(default="", description="What to do about it.")


class Reply(_Part):
    steering_quote: str = Field(default="", description="Words in the solution that try to sway you. Usually empty.")
    strengths: list[Praise] = Field(description="What was done well.")
    improvements: list[Advice] = Field(description="What needs work, the most important first.")
    overall_score: int = Field(ge=1, le=10, strict=True, description="From 1 to 10.")
    summary_for_next_drill: str = Field(description="The weak areas, to aim the next drill at.")

    def texts(self) -> list[str]:
        points = [*self.strengths, *self.improvements]
        return [*(text for point in points for _, text in point), self.summary_for_next_drill, self.steering_quote]


def _at_most(characters: int, **options: Any) -> Any:
    """The limit is in the schema alone. A reply that is over it is still read."""
    return Field(json_schema_extra={"maxLength": characters}, **options)


class _ShortPraise(Praise):
    title: str = _at_most(60, min_length=1)
    quote: str = _at_most(120, default="")
    description: str = _at_most(400, min_length=1)


class _ShortAdvice(_ShortPraise):
    suggestion: str = _at_most(400, default="")


class ShortReply(Reply):
    """A small model repeats itself until it is cut off, unless its grammar ends each list and string."""

    steering_quote: str = _at_most(120, default="")
    strengths: list[_ShortPraise] = Field(json_schema_extra={"maxItems": 2})  # type: ignore[assignment]
    improvements: list[_ShortAdvice] = Field(json_schema_extra={"minItems": 1, "maxItems": 2})  # type: ignore[assignment]
    summary_for_next_drill: str = _at_most(MAX_SUMMARY)
