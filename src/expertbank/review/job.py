"""A review is one straight line, on which each stage returns a new value:

finding/      which targets changed
planning.py   both versions of each, with its expert and scenarios. No model is called up to here.
spending.py   the depth that the budget allows, and which targets can be finished
run.py        trials, whose samples are transcripts with their scores
verdict.py    what the trials showed; for a prompt with no scenarios, derived/ writes them first
measuring.py  whether head's answers have grown, or are refused or cut off more often
blame.py      which lines are behind a fail; fixes/ then looks for a repair
result.py     all of that as one value, from which reports/ renders
"""

import asyncio
import contextlib
import hashlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from expertbank.errors import Explained, UserError
from expertbank.experts.legacy.adapter import LegacyExpertAdapter
from expertbank.files.tree import Change, text_at
from expertbank.github.commits import CommitTree
from expertbank.llm.budget import spending_nothing
from expertbank.llm.client import ModelClient
from expertbank.llm.failures import NoAnswer
from expertbank.llm.models import Model
from expertbank.processes.checkout import version_of
from expertbank.prompts.locations import file_of
from expertbank.results import Verdict
from expertbank.review import shards
from expertbank.review.blame import Reviewed, find_blame
from expertbank.review.comparison import Comparison
from expertbank.review.crashes import with_dead_sides
from expertbank.review.derived.verdict import advice_in, derived_verdict
from expertbank.review.estimate import estimate
from expertbank.review.expectations import with_what_base_meets
from expertbank.review.fixes.repair import find_fix
from expertbank.review.growth.measuring import with_measures
from expertbank.review.legacy import legacy_verdict
from expertbank.review.plan import ReviewPlan, Settled, TargetPlan
from expertbank.review.proposals import Proposals, run_proposals
from expertbank.review.result import Blame, FileReview, Fix, Probe, ReviewResult, ScenarioReview, Shard
from expertbank.review.run import Item, Progress, Sampler, all_of, run_target
from expertbank.review.spending import Admission, Spending, fit_to_budget, telling_time_left
from expertbank.review.verdict import TargetVerdict, overall, verdict_on, with_unsupported, worst_first
from expertbank.safety.escaping import counted, listed
from expertbank.safety.redaction import redact_result
from expertbank.targets.app import trust
from expertbank.targets.app.target import AppTarget
from expertbank.targets.target import OWN_MODEL, Target
from expertbank.trials.protocol import Outcome

# With all targets at once, a spent budget would leave each of them half done.
TARGETS_AT_ONCE = 4

Given = TypeVar("Given")


@dataclass(frozen=True)
class _FollowUp:
    """What comes after a verdict. It gets the budget that is left, and changes no verdict."""

    proposals: Proposals = field(default_factory=Proposals)
    blame: list[Blame] = field(default_factory=list)
    blame_note: str = ""
    fix: Fix | None = None
    advice: TargetVerdict | None = None
    notes: Sequence[str] = ()


async def review(plan: ReviewPlan, client: ModelClient, progress: Progress = lambda done, asked: None) -> ReviewResult:
    """`plan` comes from `plan_review`. The result is redacted. Raises `UserError` for a missing or rejected key."""
    result = await unredacted_review(plan, client, progress)
    in_reach = trust.secrets() if any(isinstance(each.head, AppTarget) for each in plan.targets) else []
    return redact_result(result, [*client.endpoints.secrets, *plan.comparison.secrets, *in_reach])


async def unredacted_review(plan: ReviewPlan, client: ModelClient, progress: Progress) -> ReviewResult:
    share = shards.share_of(plan, *plan.options.shard) if plan.options.shard else plan.targets
    spending = fit_to_budget(share, plan, client)
    if plan.options.dry_run:
        result = _dry_run(spending.targets, plan, client)
    else:
        result = _result(plan, await _run(spending, plan, Sampler(client, plan.judge_model, progress)), client)
    result.notes += spending.notes
    return result


def _dry_run(targets: Sequence[TargetPlan], plan: ReviewPlan, client: ModelClient) -> ReviewResult:
    files = [_file(each.change, each, with_unsupported(_forecast(each), each, plan.settings)) for each in targets]
    result = _result(plan, files, client)
    if plan.targets and result.verdict.exit_code:
        result.notes.insert(0, f"A real run cannot pass. {result.reason}")
    if plan.targets:
        result.estimate = estimate(targets, client, plan.judge_model)
        result.verdict, result.headline = Verdict.SKIPPED, None
        result.reason = "This was a dry run, so no model was called."
    return result


async def _run(spending: Spending, plan: ReviewPlan, sampler: Sampler) -> list[FileReview]:
    client, admission = sampler.client, Admission(spending, sampler.client)
    for target in spending.targets:
        judged = target.is_bundled or target.derived == "decide" or any(it.needs_judge for it in target.scenarios)
        for model in [side.model for side in target.sides.values() if side.uses_model] + [plan.judge_model] * judged:
            client.endpoints.require(model)
    for note in spending.notes:
        client.options.announce(note)

    async def decide_if_covered(number: int) -> Reviewed:
        target, its = spending.targets[number], spending.estimates[number]
        async with admission.turn(its) as covered:
            # The cache may hold all that it takes, so even one that is not covered is tried.
            with contextlib.nullcontext(None) if covered else spending_nothing() as refused:
                found = await _decide(target, plan, sampler)
                if isinstance(target.head, AppTarget):
                    found = with_dead_sides(found, target.head)
        if refused and found.verdict != Verdict.FAIL:
            found = TargetVerdict(Verdict.INCONCLUSIVE, admission.why_not(its), ground="unscored")
        return Reviewed(target, found, sampler)

    async with telling_time_left(spending, client):
        decided = await _a_few_at_once(decide_if_covered, range(len(spending.targets)))
    followed = await _a_few_at_once(lambda each: _follow_up(each, plan), decided)
    return [_file(each.plan.change, each.plan, each.found, then) for each, then in zip(decided, followed, strict=True)]


async def _decide(target: TargetPlan, plan: ReviewPlan, sampler: Sampler) -> TargetVerdict:
    if isinstance(target.expert, LegacyExpertAdapter):
        return await legacy_verdict(target, target.expert, plan.settings, sampler)
    if target.base and target.derived == "decide":
        return await derived_verdict(target, target.base, plan, sampler)
    sifted, notes = await with_what_base_meets(target, sampler)
    run = await run_target(sifted, plan.settings, sampler)
    found = verdict_on(sifted, run, plan.settings)
    found = replace(found, notes=[*notes, *found.notes])
    return await with_measures(found, target, run.deciding or run.advising, plan.settings, sampler)


async def _a_few_at_once(work: Callable[[Given], Awaitable[Item]], items: Sequence[Given]) -> list[Item]:
    turns = asyncio.Semaphore(TARGETS_AT_ONCE)

    async def in_turn(item: Given) -> Item:
        async with turns:
            return await work(item)

    return await all_of(map(in_turn, items))


async def _follow_up(reviewed: Reviewed, plan: ReviewPlan) -> _FollowUp:
    target, failed, notes = reviewed.plan, reviewed.found.verdict == Verdict.FAIL, list[str]()

    async def guarded(name: str, step: Awaitable[Item], otherwise: Item) -> Item:
        try:
            return await step
        except (NoAnswer, Explained) as error:
            notes.append(f"{name} stopped early: {str(error).rstrip('.')}.")
        except Exception as error:  # noqa: BLE001 - a verdict that was paid for outlives a bug in what follows it
            notes.append(f"{name} stopped on a bug in expertbank: {error!r}.")
        return otherwise

    proposals, blame, blame_note, fix, advice = Proposals(), list[Blame](), "", None, None
    if plan.comparison.untrusted and (target.leads or failed):
        proposals = await run_proposals(target, reviewed.found, plan, reviewed.sampler)
    # Blame and fixes work on failing scenarios, of which growth has none. No line is behind a change of model.
    has_grown = reviewed.found.ground == "growth"
    if failed and plan.settings.blame and target.base and reviewed.scenarios and not (has_grown or target.is_moved):
        blame, blame_note = await guarded("Blame", find_blame(reviewed), ([], ""))
    # Nobody wants an intended change repaired. A prompt that was named with --force is worth any repair.
    drafts = None if isinstance(target.head, AppTarget) else plan.options.fix_drafts
    if drafts and (not (proposals.intended or has_grown) if failed else target.forced):
        search = find_fix(replace(reviewed, blame=blame), drafts, plan.settings.pass_rate)
        fix = await guarded("The search for a fix", search, None)
    if target.base and target.derived == "advise" and target.leads and reviewed.found.ground != "unscored":
        advice = await guarded("Advice", derived_verdict(target, target.base, plan, reviewed.sampler), None)
    for each in target.advised if target.leads and reviewed.found.ground != "unscored" else ():
        step = derived_verdict(each, each.sides["base"], plan, reviewed.sampler)
        more = await guarded("Advice", step, None)
        advice = _joined(advice, more) if more else advice
    return _FollowUp(proposals, blame, blame_note, fix, advice, notes)


def _joined(first: TargetVerdict | None, second: TargetVerdict) -> TargetVerdict:
    lists = ("scenarios", "instructions", "notes")
    return replace(second, **{name: getattr(first, name, []) + getattr(second, name) for name in lists})


def _forecast(plan: TargetPlan) -> TargetVerdict:
    what = "the legacy expert" if plan.is_legacy else counted(len(plan.scenarios), "scenario")
    if plan.derived == "decide":
        what = "scenarios written from the old prompt's instructions" + " and aimed at the edit" * (not plan.is_moved)
    if plan.base and plan.header_only:
        what = f"a check of the change to {listed([each.key for each in plan.header] or ['description'])}"
    advice = ", then try the touched instructions that they leave out" if plan.derived == "advise" else ""
    return TargetVerdict(Verdict.SKIPPED, f"Would run {what}{advice}.")


def _file(change: Change, plan: TargetPlan | None, found: TargetVerdict, then: _FollowUp | None = None) -> FileReview:
    then = then or _FollowUp()
    about: dict[str, Any] = {}
    if plan:
        suites = [f"bundled {suite.path}" if suite.bundled else suite.path for suite in plan.suites]
        if plan.derived == "decide":
            suites = ["the old prompt's instructions", *suites * any(not it.model_written for it in found.scenarios)]
        about = {
            "status": "unchanged" if plan.forced else change.status,
            "domain": plan.route.domain,
            "domain_reason": plan.route.reason,
            "expert": plan.expert.name,
            "scenario_files": suites or [plan.expert.definition.path] * plan.is_legacy,
            "base_model": _model_of(plan.base) if plan.base else None,
            "head_model": _model_of(plan.head),
            "depth": plan.depth if plan.base and found.scenarios and not plan.is_legacy else None,
            "digest": _digest(
                change.path, plan.head.text, plan.head.included() | plan.head.on_demand(), plan.head.model
            ),
        }
    advice = then.advice or TargetVerdict(Verdict.SKIPPED, "")
    found = replace(
        found,
        reason=f"{found.reason} {then.proposals.intended}".strip()
        + advice_in(advice.instructions, file_of(change.path)),
        notes=[*(plan.notes if plan else ()), *found.notes, *then.proposals.notes, *then.notes, *advice.notes],
        scenarios=found.scenarios + advice.scenarios,
        instructions=found.instructions + advice.instructions,
    )
    proposals = {"proposed": then.proposals.runs, "intended": bool(then.proposals.intended)}
    # Each stage names its fields as the result does.
    fields = vars(change) | about | vars(found) | vars(then) | proposals
    return FileReview.model_validate(fields | {"notes": found.notes, "probes": _as_probes(found.scenarios)})


def _model_of(target: Target) -> str:
    return str(target.model) if target.uses_model else OWN_MODEL


def _settled_digest(settled: Settled, comparison: Comparison) -> str:
    """An app's name is no file, so its changed files stand for it. Raises `UserError`."""
    path, head = settled.change.path, comparison.head
    if not settled.app:
        return _digest(path, text_at(head, file_of(path)))
    files = {*settled.app.changed, file_of(path)}
    version = head if isinstance(head, CommitTree) else version_of(head)
    return _digest(path, sorted(version.hashes(files.__contains__).items())) if version else ""


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:32]


def _as_probes(scenarios: list[ScenarioReview]) -> list[Probe]:
    outcomes = {Outcome.REGRESSED: "changed", Outcome.IMPROVED: "changed", Outcome.UNSCORED: "unscored"}
    return [
        Probe.model_validate(dict(each) | {"behaviour": each.looks_for, "outcome": outcomes.get(each.outcome, "same")})
        for each in scenarios
        if each.definition and (each.base.samples or each.base.unscored)
    ]


def _result(plan: ReviewPlan, files: list[FileReview], client: ModelClient) -> ReviewResult:
    for each in plan.settled:
        found = TargetVerdict(
            each.verdict, each.reason, headline="Not examined" if each.reason.startswith("Not examined: ") else None
        )
        if each.plan and each.had_checks_to_run:
            found = with_unsupported(found, each.plan, plan.settings)
        files = [*files, _file(each.change, each.plan, found)]
        if not each.plan and each.verdict.exit_code:
            with contextlib.suppress(UserError):
                files[-1].digest = _settled_digest(each, plan.comparison)
    files, comparison, shard = worst_first(files), plan.comparison, None
    verdict, headline, reason = overall(files, plan.gaps, plan.rule_edits, _why_nothing(plan))
    notes = [gap for gap in plan.gaps if gap != reason] + sorted(client.caveats)
    if comparison.untrusted and plan.rule_edits and files:
        notes.append("This change edits the rules that judge it. The base branch's rules were used.")
    if plan.options.shard:
        (index, count), fingerprint = plan.options.shard, shards.fingerprint(plan.targets, plan.settings)
        shard = Shard(index=index, count=count, fingerprint=fingerprint, gaps=plan.gaps)
    return ReviewResult(
        verdict=verdict,
        headline=headline,
        reason=reason,
        base=comparison.base_name,
        head=comparison.head_name,
        model=str(Model.parse(plan.settings.model)),
        judge_model=str(plan.judge_model),
        files=files,
        rule_edits=plan.rule_edits,
        gaps=plan.gaps,
        notes=notes,
        shard=shard,
        usage=client.usage,
    )


def _why_nothing(plan: ReviewPlan) -> str:
    comparison = plan.comparison
    if plan.targets:
        return "Nothing falls to this shard."
    if plan.rule_edits:
        hint = "" if comparison.untrusted else " To run them on a prompt, name it and add --force."
        return f"No prompt changed. The edits to the rules are valid.{hint}"
    if comparison.untrusted:
        return "No prompt changed."
    return (
        f"No prompt differs from {comparison.base_name[:7]}. Compare with another commit using --base, name the "
        "file to review, or set `prompts` in .github/expertbank.yml."
    )
