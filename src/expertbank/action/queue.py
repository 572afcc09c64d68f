"""A merge queue's commit, which needs the required status as much as the pull request's own."""

from expertbank.action import accepting, labels
from expertbank.action.comment import State
from expertbank.action.mode_result import ModeResult, Post
from expertbank.action.publishing import STATUSES, Published
from expertbank.action.run import Run
from expertbank.errors import UserError
from expertbank.github.comments import StickyComment
from expertbank.github.commits import CommitTree, diff_of
from expertbank.github.statuses import set_status
from expertbank.prompts.locations import file_of
from expertbank.results import Verdict
from expertbank.review.comparison import of_pull_request
from expertbank.review.plan import ReviewPlan, Settled
from expertbank.review.planning import plan_review
from expertbank.review.shards import fingerprint


def carried_verdict(run: Run, plan: ReviewPlan) -> ModeResult | None:
    """The pull request's own green verdict, if the queue would only repeat that review.

    It would not once the branch, or a pull request ahead in the queue, has changed anything that the review reads.
    """
    state = _state(run)
    is_green = state.verdict in (Verdict.PASS, Verdict.SKIPPED) or state.accepted_commit == state.commit
    is_at_stake = plan.targets or plan.gaps or any(each.verdict.exit_code for each in plan.settled)
    if not (is_at_stake and state.commit == run.pull.head.sha and is_green):
        return None
    diff = diff_of(run.github, run.pull)
    try:
        comparison = of_pull_request(run.github, run.pull, diff, diff.before)
        alone = plan_review(comparison, run.settings_in(comparison.rules), run.endpoints)
        if _work_of(alone, diff.after) != _work_of(plan, run.diff.after):
            return None
    except UserError:
        return None
    reason = f"The verdict on #{run.pull.name.number} stands, since what it changes and its scenarios are as reviewed."
    return ModeResult(Verdict.SKIPPED, reason, f"### expertbank: nothing new\n\n{reason}", Post(None))


def _work_of(plan: ReviewPlan, head: CommitTree) -> object:
    # A preflight also covers what a run can read beside the prompt: a skill's files, and its neighbours' descriptions.
    read = [(it.head.preflight(it.scenarios).fingerprint, it.rivals, it.unsupported) for it in plan.targets]
    settled = [(each.change, each.verdict, each.verdict.exit_code and _files_of(each, head)) for each in plan.settled]
    return fingerprint(plan.targets, plan.settings), plan.settings, read, settled, plan.gaps, plan.rule_edits


def _files_of(settled: Settled, head: CommitTree) -> object:
    """An app is among these, since its code never runs in a queue."""
    if app := settled.app:
        return head.hashes(app.depends_on), repr([(suite.scenarios, suite.unsupported) for suite in app.suites])
    return head.hashes(lambda path: path == file_of(settled.change.path))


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
