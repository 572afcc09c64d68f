"""`expertbank improve`: review one prompt and, if it fails, look for a fix."""

from pathlib import Path

from expertbank.errors import UserError
from expertbank.llm.client import ModelClient
from expertbank.results import Verdict
from expertbank.review.fixes.saving import write_fix
from expertbank.review.job import unredacted_review
from expertbank.review.plan import ReviewPlan
from expertbank.review.result import Fix, ImproveResult, ReviewResult
from expertbank.review.run import Progress
from expertbank.safety.redaction import redact_result

_VERDICTS = {"unfinished": Verdict.INCONCLUSIVE, "none": Verdict.FAIL, "found": Verdict.PASS}


async def improve(
    plan: ReviewPlan, client: ModelClient, write_to: Path | None, progress: Progress
) -> tuple[ImproveResult, UserError | None]:
    """The redacted result, and why the fix was not written. A tested fix is worth showing even then."""
    review = await unredacted_review(plan, client, progress)
    fixes = [file.fix for file in review.files if file.fix]
    verdict, reason = _conclusion(review, fixes)
    diff = "".join(fix.diff for fix in fixes)
    result, problem = ImproveResult(verdict=verdict, reason=reason, diff=diff, review=review, usage=review.usage), None
    if write_to and diff:
        try:
            _write(write_to, fixes[0])
            result.written = True
            result.reason += f" It is written to {write_to}."
        except UserError as error:
            problem = error
    elif any(fix.replacements for fix in fixes):
        result.reason += " To apply it, run this again with --write."
    return redact_result(result, [*client.endpoints.secrets, *plan.comparison.secrets]), problem


def _conclusion(review: ReviewResult, fixes: list[Fix]) -> tuple[Verdict, str]:
    for outcome, verdict in _VERDICTS.items():
        if fix := next((each for each in fixes if each.outcome == outcome), None):
            return verdict, f"A fix was found. {fix.reason}" if outcome == "found" else fix.reason
    if review.verdict == Verdict.INCONCLUSIVE:
        return review.verdict, f"Could not tell whether it needs a fix. {review.reason}"
    if review.verdict == Verdict.FAIL:
        notes = " ".join(note for file in review.files for note in file.notes)
        return (
            review.verdict,
            f"No fix was found, as there were no failed answers to work from. {review.reason} {notes}".strip(),
        )
    return Verdict.SKIPPED, f"Nothing to fix. {review.reason}"


def _write(path: Path, fix: Fix) -> None:
    if fix.offered is None or not fix.replacements:
        raise UserError(
            f"{path}: the prompt is only a part of this file, so the fix was not written. Apply it by hand."
        )
    write_fix(path, fix.drafts[0].content, fix.drafts[fix.offered].content)
