"""A review spread over a matrix: each shard saves its result and posts nothing, then one job merges and publishes."""

from expertbank.action.run import Run
from expertbank.errors import UserError
from expertbank.results import Verdict, read_results, result_files
from expertbank.review.result import ReviewResult
from expertbank.review.shards import merge


def merged(run: Run, folder: str) -> ReviewResult:
    """Whatever is missing or from another commit makes it inconclusive."""
    results, problems = read_results(ReviewResult, result_files([run.folder(folder)]))
    if not results:
        raise UserError(
            f"{folder}: holds no shard's result. Look at the shard jobs' logs. {' '.join(problems)}".strip()
        )
    if any(result.head != run.head for result in results):
        reason = "The shards reviewed another commit than this one. Run the whole workflow again."
        return ReviewResult(verdict=Verdict.INCONCLUSIVE, reason=reason, head=run.head)
    return merge(results, problems)
