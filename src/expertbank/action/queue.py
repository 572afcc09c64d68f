"""A merge queue's commit, which needs the required status as much as the pull request's own."""

from expertbank.action import accepting, labels
from expertbank.action.comment import State
from expertbank.action.mode_result import ModeResult, Post
from expertbank.action.publishing import STATUSES, Published
from expertbank.action.run import Run
from expertbank.errors import UserError
from expertbank.github.comments import StickyComment
from expertbank.github.commits import diff_of
from expertbank.github.statuses import set_status
from expertbank.results import Verdict
from expertbank.review.comparison import of_pull_request
from expertbank.review.plan import ReviewPlan, plan_review
from expertbank.review.shards import fingerprint


def carried_verdict(run: Run, plan: ReviewPlan) -> ModeResult | None:
    """The pull request's own green verdict, if the queue would only repeat that review.

    It would not once the branch, or a pull request ahead in the queue, has changed the same prompts or their scenarios.
    """
    state = _state(run)
    is_green = state.verdict in (Verdict.PASS, Verdict.SKIPPED) or state.accepted_commit == state.commit
    if not (plan.targets and state.commit == run.pull.head.sha and is_green):
        return None
    diff = diff_of(run.github, run.pull)
    try:
        comparison = of_pull_request(run.github, run.pull, diff, diff.before)
        alone = plan_review(comparison, run.settings_in(comparison.rules), run.endpoints)
    except UserError:
        return None
    if _work_of(alone) != _work_of(plan):
        return None
    reason = f"The verdict on #{run.pull.name.number} stands, since its prompts and their scenarios are as reviewed."
    return ModeResult(Verdict.SKIPPED, reason, f"### expertbank: nothing new\n\n{reason}", Post(None))


def _work_of(plan: ReviewPlan) -> object:
    settled = [(each.change, each.verdict) for each in plan.settled]
    return fingerprint(plan.targets, plan.settings), settled, plan.gaps, plan.rule_edits


def publish(run: Run, outcome: ModeResult, post: Post) -> Published:
    """Always a status, or the queue waits out its time limit. The comment, labels and state are not the queue's."""
    published, status, text = Published(), STATUSES[outcome.verdict], run.runner.redact(outcome.reason)
    with published.step():
        state = _state(run)
        if labels.ACCEPT in run.pull.labels and accepting.covers(state, post.blocking):
            published.accepted, status, text = True, "success", accepting.description(state)
    with published.step():
        set_status(run.github, run.pull.name.repository, run.head, run.check_name, status, text, run.runner.run_url)
    if status != "success" and post.comment:
        with published.step():
            opening = f"This did not pass in the merge queue, where it is joined to newer changes as {run.head[:7]}."
            comment = StickyComment(run.github, run.pull.name, f"<!-- expertbank-queue:{run.check_name} -->")
            comment.put(f"{opening}\n\n{run.runner.redact(post.comment)}")
    return published


def _state(run: Run) -> State:
    return posted.state if (posted := run.comment.read()) else State()
