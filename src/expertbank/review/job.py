"""The review, from a comparison to one result."""

import asyncio

from expertbank.experts.judge import Judge
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Model
from expertbank.results import Verdict
from expertbank.review.agenda import Agenda, prepare
from expertbank.review.case import Case
from expertbank.review.comparison import Comparison
from expertbank.review.estimate import estimate
from expertbank.review.examination import Examination
from expertbank.review.follow_up import FollowUp, gets_probes
from expertbank.review.overall import overall, worst_first
from expertbank.review.plan import Options, Plan
from expertbank.review.probes.probing import MOST_PROBES
from expertbank.review.proposals import add_proposals
from expertbank.review.result import FileReview, ReviewResult, Shard
from expertbank.review.sampling import Progress, Sampler, all_of
from expertbank.review.shards import Share, fingerprint, shares_of
from expertbank.review.wording import counted
from expertbank.safety.redaction import redact_result
from expertbank.settings import Settings

# With all files at once, a spent budget would leave each of them half done.
FILES_AT_ONCE = 4


async def review(
    comparison: Comparison,
    settings: Settings,
    client: ModelClient,
    options: Options | None = None,
    progress: Progress = lambda done, asked: None,
    follow_up: FollowUp | None = None,
) -> ReviewResult:
    """The result is redacted. Raises `UserError` for bad rules, a missing key or a rejected one."""
    result = await unredacted_review(comparison, settings, client, options or Options(), progress, follow_up)
    return redact_result(result, [*client.endpoints.secrets, *comparison.secrets])


async def unredacted_review(
    comparison: Comparison,
    settings: Settings,
    client: ModelClient,
    options: Options,
    progress: Progress,
    follow_up: FollowUp | None,
) -> ReviewResult:
    follow_up = follow_up or FollowUp()
    agenda = prepare(comparison, settings, client.endpoints, options)
    sampler = Sampler(client, settings.max_tokens, progress)
    judge_model = Model.parse(settings.judge_model or settings.model)
    shares = shares_of(agenda.plans, judge_model, *options.shard or (1, 1))
    if options.dry_run:
        files = [_forecast(share.plan, settings) for share in shares]
    else:
        files = await _examine(shares, comparison, settings, sampler, judge_model, follow_up)
    files = worst_first(files + agenda.settled)
    verdict, reason = overall(files, agenda.gaps, agenda.rule_edits, _why_nothing(agenda, comparison))
    result = ReviewResult(
        verdict=verdict,
        reason=reason,
        base=comparison.base_name,
        head=comparison.head_name,
        model=str(Model.parse(settings.model)),
        judge_model=str(judge_model),
        files=files,
        rule_edits=agenda.rule_edits,
        notes=[gap for gap in agenda.gaps if gap != reason],
        usage=client.usage,
    )
    if comparison.untrusted and agenda.rule_edits and files:
        result.notes.append("This change edits the rules that judge it. The base branch's rules were used.")
    if options.dry_run and agenda.plans:
        result.estimate = estimate([share.plan for share in shares], sampler, judge_model)
        result.verdict, result.reason = Verdict.SKIPPED, "This was a dry run, so no model was called."
    if options.shard:
        index, count = options.shard
        result.shard = Shard(
            index=index, count=count, fingerprint=fingerprint(agenda.plans, settings), gaps=agenda.gaps
        )
    return result


def _forecast(plan: Plan, settings: Settings) -> FileReview:
    what = "the legacy expert" if plan.legacy else counted(len(plan.scenarios), "scenario")
    probes = f", then up to {MOST_PROBES} probes, which the estimate leaves out" if gets_probes(plan, settings) else ""
    return plan.review(Verdict.SKIPPED, f"Would run {what}{probes}.")


async def _examine(
    shares: list[Share],
    comparison: Comparison,
    settings: Settings,
    sampler: Sampler,
    judge_model: Model,
    then: FollowUp,
) -> list[FileReview]:
    plans = [share.plan for share in shares]
    for plan in plans:
        judged = plan.is_bundled or any(scenario.needs_judge for scenario in plan.scenarios)
        for model in [version.model for version in plan.versions.values()] + [judge_model] * judged:
            sampler.client.endpoints.require(model)
    judges = [Judge(plan.expert, sampler.client, judge_model) for plan in plans]
    turns = asyncio.Semaphore(FILES_AT_ONCE)

    async def examine(share: Share, judge: Judge) -> FileReview:
        async with turns:
            return await Examination(share.plan, settings, sampler, judge, share.evidence_to_fail).review()

    files = await all_of(map(examine, shares, judges))
    if comparison.untrusted:  # Last, so that a submission's own scenarios cannot use up the verdict's budget.
        for file, share, judge in zip(files, shares, judges, strict=True):
            if share.leads or file.verdict == Verdict.FAIL:
                await add_proposals(file, share.whole, comparison, sampler, judge)
    await then.run([Case(*each, sampler) for each in zip(files, plans, judges, strict=True)], settings)
    return files


def _why_nothing(agenda: Agenda, comparison: Comparison) -> str:
    if agenda.plans:
        return "Nothing falls to this shard."
    if agenda.rule_edits:
        hint = "" if comparison.untrusted else " To run them on a prompt: expertbank review PATH --force"
        return f"No prompt changed. The edits to the rules are valid.{hint}"
    if comparison.untrusted:
        return "No prompt changed."
    return (
        f"No prompt differs from {comparison.base_name[:7]}. Compare with another commit using --base, name a file "
        "as in `expertbank review PATH`, or set `prompts` in .github/expertbank.yml."
    )
