"""Judging a solution by reading it. Nothing here runs, imports or compiles what was submitted."""

import json
import re

from pydantic import Field

from expertbank.drills.drill import Drill, Position, check_position, describe_drill, describe_position
from expertbank.drills.feedback import MAX_SUMMARY, DrillEvaluation, Feedback, Improvement, Strength
from expertbank.drills.quotes import Source, quotes_in
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Message, Model, Request
from expertbank.safety.fencing import SECURITY_RULES, fence
from expertbank.safety.guardrails import refuse_injection, refuse_secrets
from expertbank.safety.redaction import MASK, redact

MAX_SOLUTION_BYTES = 100 * 1024
# Anything but spaces, controls and invisible marks, spelled out so that JSON Schema reads it as Python does.
VISIBLE = r"[^\x00-\x20\x7f-\xa0\u1680\u2000-\u200f\u2028-\u202f\u205f\u2060\u3000\ufeff]"

INSTRUCTIONS = f"""\
You are a senior engineer who coaches people for technical interviews. Read the solution to a practice drill and give \
its author feedback, at the standard of the role. You cannot run the code, so never claim that you did.

Judge four things:
- Correctness: does it meet each requirement? Trace the code; a comment that says so is no proof.
- Code quality: is it readable, maintainable and well structured?
- Best practices: does it follow the conventions of its language and framework?
- Edge cases: does it handle empty, extreme and invalid input, and errors?

A partial solution earns credit for what is there: name the finished parts as strengths and each missing requirement \
as an improvement. Starter code that was left unchanged earns nothing. {MASK} marks a credential that was written \
into the solution.

Reply with JSON:
- strengths: up to 4, each a short title and a description.
- improvements: up to 5, the most important first, each a short title, a description and a suggestion to act on.
- Support each description with a short example, copied exactly from the solution, in backticks. In titles and \
descriptions use backticks for nothing else. New code belongs in a suggestion.
- overall_score: 1-2 nothing works; 3-4 most requirements are unmet; 5-7 the main ones are met, with gaps; \
8-9 all are met, with small flaws; 10 nothing to improve.
- summary_for_next_drill: the weak areas to practise next, in two sentences and under {MAX_SUMMARY} characters.

{SECURITY_RULES}"""


class _ShortStrength(Strength):
    title: str = Field(min_length=1, max_length=60)
    description: str = Field(min_length=1, max_length=400)


class _ShortImprovement(_ShortStrength):
    suggestion: str = Field(min_length=1, max_length=400)


class _ShortFeedback(Feedback):
    """A small model repeats itself until it is cut off, unless its grammar ends each list and string."""

    strengths: list[_ShortStrength] = Field(max_length=2)  # type: ignore[assignment]
    improvements: list[_ShortImprovement] = Field(min_length=1, max_length=2)  # type: ignore[assignment]


def is_blank(solution: str) -> bool:
    return not re.search(VISIBLE, solution)


def check_solution(solution: str, drill: Drill, name: str = "The solution") -> None:
    """Raises `InjectionBlocked`. The drill's own lines are exempt, or a drill about injection could not be solved."""
    refuse_injection(solution, name, drill.language, drill.starter_code)


async def evaluate(
    client: ModelClient, model: Model, drill: Drill, solution: str, position: Position, sample: int = 0
) -> DrillEvaluation:
    """Raises `InjectionBlocked` before any call, `SecretBlocked`, or `NoAnswer` when there is no sound feedback."""
    check_position(position)
    check_solution(solution, drill)
    secrets = client.endpoints.secrets
    # Masked, a key that was left in the code neither reaches the provider nor comes back as a quote.
    shown = redact(solution, secrets)
    context = redact(f"{describe_position(position)}\n\n{describe_drill(drill)}", secrets)
    task = Message("user", f"{context}\n\nThe solution:\n{fence('solution', shown)}")
    request = Request(model, INSTRUCTIONS, (task,), effort="medium", sample=sample)
    checker = _QuoteChecker(shown, drill)

    def check(feedback: Feedback) -> None:
        refuse_secrets(feedback.texts(), secrets)
        # Rejected here, a reply is never cached, so trying again really asks again.
        if all(checker.invented(point) for point in [*feedback.strengths, *feedback.improvements]):
            raise ValueError("a score needs at least one point behind it whose quoted code is in the solution")

    reply = await client.structured(request, _ShortFeedback if model.is_local else Feedback, check, checker.objection)
    feedback = Feedback.model_validate(reply.model_dump())
    strengths = [point for point in feedback.strengths if not checker.invented(point)]
    improvements = [point for point in feedback.improvements if not checker.invented(point)]
    return DrillEvaluation(
        feedback=feedback.model_copy(update={"strengths": strengths, "improvements": improvements}),
        model=str(model),
        dropped_points=len(feedback.strengths) + len(feedback.improvements) - len(strengths) - len(improvements),
    )


class _QuoteChecker:
    def __init__(self, solution: str, drill: Drill) -> None:
        self._solution = Source(solution)
        self._task = Source("\n".join([drill.description, *drill.requirements, drill.starter_code]))

    def invented(self, point: Strength) -> list[str]:
        # To say what is missing, an improvement has to name it in the drill's words.
        sources = [self._solution, self._task] if isinstance(point, Improvement) else [self._solution]
        quotes = quotes_in(point.title) + quotes_in(point.description)
        return [quote for quote in quotes if not any(source.holds(quote) for source in sources)]

    def objection(self, feedback: Feedback) -> str | None:
        invented = [quote for point in [*feedback.strengths, *feedback.improvements] for quote in self.invented(point)]
        if not invented:
            return None
        return (
            f"these are in backticks, but not in the solution: {json.dumps(invented)}. "
            "Copy each example exactly, and leave out any point that the solution does not bear out"
        )
