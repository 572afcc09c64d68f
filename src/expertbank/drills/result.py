"""One solution's outcome, as the command line and the action give it."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Literal

from expertbank.drills.drill import Drill, Position, check_position
from expertbank.drills.evaluator import check_solution, evaluate, is_blank
from expertbank.drills.feedback import DrillEvaluation, Feedback, band_of
from expertbank.errors import UserError
from expertbank.llm.client import ModelClient
from expertbank.llm.failures import NoAnswer
from expertbank.llm.models import Model
from expertbank.results import Result, Verdict
from expertbank.safety.guardrails import InjectionBlocked, SecretBlocked
from expertbank.safety.redaction import redact_result


class DrillResult(Result):
    kind: Literal["drill"] = "drill"
    verdict: Verdict
    """Pass when there is feedback, whatever its score: practice has no pass mark. Fail when the guard refused."""
    reason: str
    drill: Drill
    position: Position
    submitted_at: datetime
    solution_files: list[str] = []
    model: str
    feedback: Feedback | None = None
    caveats: list[str] = []
    feedback_file_path: str | None = None


def scored(evaluation: DrillEvaluation, drill: Drill, position: Position, submitted_at: datetime) -> DrillResult:
    score = evaluation.feedback.overall_score
    return DrillResult(
        verdict=Verdict.PASS,
        reason=f"{score}/10: {band_of(score)[1].lower()}.",
        drill=drill,
        position=position,
        submitted_at=submitted_at.astimezone(UTC),
        model=evaluation.model,
        feedback=evaluation.feedback,
        caveats=evaluation.caveats,
    )


async def evaluate_files(
    client: ModelClient, model: Model, drill: Drill, files: Mapping[str, str], position: Position
) -> DrillResult:
    """`files` holds the text of one solution, by file name. The result is redacted."""
    if all(map(is_blank, files.values())):
        raise UserError(f"{', '.join(files)}: the solution is blank. Write at least a part of it.")
    solution = "\n\n".join(f"==> {name} <==\n{text}" if len(files) > 1 else text for name, text in files.items())
    now = datetime.now(UTC)

    def unscored(verdict: Verdict, reason: str) -> DrillResult:
        return DrillResult(
            verdict=verdict, reason=reason, drill=drill, position=position, submitted_at=now, model=str(model)
        )

    try:
        check_position(position)
        for name, text in files.items():
            check_solution(text, drill, name)
        evaluation = await evaluate(client, model, drill, solution, position)
        result = scored(_by_file(evaluation, files), drill, position, now)
    except InjectionBlocked as blocked:
        result = unscored(Verdict.FAIL, str(blocked))
    except SecretBlocked as blocked:
        result = unscored(Verdict.INCONCLUSIVE, str(blocked))
    except NoAnswer as failure:
        result = unscored(Verdict.INCONCLUSIVE, f"No score, because {failure}. Try again.")
    result.solution_files, result.usage = list(files), client.usage
    return redact_result(result, client.endpoints.secrets)


def _by_file(evaluation: DrillEvaluation, files: Mapping[str, str]) -> DrillEvaluation:
    """The model saw the files as one text, each under a heading and above a blank line."""
    line = evaluation.steering_line
    if not line or len(files) == 1:
        return evaluation
    for name, text in files.items():
        if line <= (length := text.count("\n") + 3):
            return evaluation.model_copy(update={"steering_file": name, "steering_line": max(1, line - 1)})
        line -= length
    return evaluation
