"""The action's review mode: the pull request's changed prompts, judged by the base branch's rules."""

import asyncio
from dataclasses import replace

from expertbank.action import forks, labels, on_lines, queue
from expertbank.action.comment import REPORT_LIMIT
from expertbank.action.mode_result import ModeResult, Post, not_evaluated
from expertbank.action.run import Run
from expertbank.action.runner import SUMMARY_BYTES
from expertbank.errors import Explained, UserError
from expertbank.llm.client import ModelClient
from expertbank.results import Verdict, read_results, result_files
from expertbank.review.comparison import of_pull_request
from expertbank.review.fixes.repair import DEFAULT_ITERATIONS
from expertbank.review.job import review
from expertbank.review.plan import Options, ReviewPlan
from expertbank.review.planning import plan_review
from expertbank.review.reports.report import markdown, save_exports
from expertbank.review.result import ReviewResult
from expertbank.review.shards import merge, parse_shard

_MOST_REMEMBERED = 50  # The comment has room for this many digests, twice.


def evaluate(run: Run) -> ModeResult:
    if run.inputs.merge and run.inputs.shard:
        raise UserError("The inputs `shard` and `merge` belong in different jobs. Give only one of them.")
    return outcome_of(run, _merged_shards(run, run.inputs.merge)) if run.inputs.merge else _evaluate(run)


def _evaluate(run: Run) -> ModeResult:
    comparison = replace(of_pull_request(run.github, run.pull, run.diff, run.rules), secrets=tuple(run.runner.secrets))
    fix = run.inputs.suggest_fix
    shard = parse_shard(run.inputs.shard, fix) if run.inputs.shard else None
    options, endpoints = Options(shard=shard, fix_drafts=DEFAULT_ITERATIONS if fix else None), run.endpoints
    try:
        run.settings = run.settings_in(comparison.rules)
        plan = plan_review(comparison, run.settings, endpoints, options)
    except UserError as error:
        return _bad_base(error)
    if run.trigger.kind == "queue" and run.publishes and (carried := queue.carried_verdict(run, plan)):
        return carried
    models = [str(side.model) for target in plan.targets for side in target.sides.values()]
    if keyless := forks.without_key(run, *models, run.settings.judge_model if models else None):
        return keyless
    for target in plan.targets:
        run.runner.log(f"Reviewing {target.change.path} with the {target.expert.name}.")
    client = run.client()
    try:
        result = asyncio.run(_review(plan, client))
    except Explained as error:
        return replace(not_evaluated(error, quiet=not plan.targets), cost=client.usage.cost_usd)
    return outcome_of(run, result)


def _bad_base(error: UserError) -> ModeResult:
    """Running again will not help, so a required check must not be left waiting."""
    outcome = not_evaluated(UserError(f"A file on the base branch is broken. {error}"))
    return replace(outcome, post=outcome.post and replace(outcome.post, status=True))


def outcome_of(run: Run, result: ReviewResult) -> ModeResult:
    path = run.save(result, markdown(result))
    save_exports(run.out_dir, result)
    if not result.shard:
        on_lines.annotate_blame(run, result)
    notes, rerun = _notes(result), _how_to_rerun(run)
    post = Post(
        comment=markdown(result, REPORT_LIMIT, notes, rerun),
        quiet=result.is_empty,
        spared=_why_spared(result),
        blocking=_blocking(result),
        suggestions=[each for file in result.files for each in on_lines.suggestions_for(run, file)],
    )
    summary = markdown(result, SUMMARY_BYTES, notes, rerun)
    return ModeResult(result.verdict, result.reason, summary, post, result.score, result.usage.cost_usd, path)


async def _review(plan: ReviewPlan, client: ModelClient) -> ReviewResult:
    async with client:
        return await review(plan, client)


def _why_spared(result: ReviewResult) -> str | None:
    if result.rests_on_model_written:
        return "A scenario that a model wrote never closes a pull request."
    return "The change may be intended, as the result says." if result.intended else None


def _blocking(result: ReviewResult) -> list[str] | None:
    digests = [file.digest for file in result.files if file.verdict.exit_code]
    is_all = not result.gaps and not any(edit.problem for edit in result.rule_edits)
    return digests if is_all and all(digests) and 0 < len(digests) <= _MOST_REMEMBERED else None


def _notes(result: ReviewResult) -> list[str]:
    is_open = result.intended or result.headline in ("Side effect", "Too much growth", "Needs review")
    if result.verdict.exit_code and is_open:
        return [f"If it is intended, a maintainer can add the label `{labels.ACCEPT}` to turn the check green."]
    return []


def _how_to_rerun(run: Run) -> str:
    link = f" [This run]({run.runner.run_url}) has the log and a longer report." if run.runner.run_url else ""
    return (
        f"Add the label `{labels.RERUN}` to run again with fresh samples, "
        f"or `{labels.ACCEPT}` to let this commit through as it is.{link}"
    )


def _merged_shards(run: Run, folder: str) -> ReviewResult:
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
