"""Dividing a review among machines, each of which works out the same division, and merging their results."""

import hashlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from expertbank import __version__
from expertbank.errors import UserError
from expertbank.llm.models import Usage
from expertbank.prompts.locations import file_of
from expertbank.results import Verdict
from expertbank.review.derived.verdict import advice_in
from expertbank.review.growth.measures import IMPROVED, account, joined
from expertbank.review.metrics import merged_metrics
from expertbank.review.plan import ReviewPlan, TargetPlan
from expertbank.review.result import FileReview, ReviewResult
from expertbank.review.verdict import WORST_FIRST, explain, not_run, overall, worst_first
from expertbank.safety.escaping import listed
from expertbank.settings import Settings
from expertbank.trials.paired import EVIDENCE_TO_NAME
from expertbank.trials.protocol import Outcome

MOST_SHARDS = 256


def parse_shard(text: str, with_fix: bool) -> tuple[int, int]:
    if with_fix:
        raise UserError("A fix is tested on every scenario, which a shard does not have. Leave out suggest-fix.")
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MOST_SHARDS:
        raise UserError(
            f"'{text}' does not name a shard. Write I/N with I from 1 to N (at most {MOST_SHARDS}), like 2/4."
        )
    return int(match[1]), int(match[2])


def share_of(review: ReviewPlan, index: int, count: int) -> list[TargetPlan]:
    """The part of each target's review that falls to this machine."""
    shares = []
    for position, plan in enumerate(review.targets):
        # A pass rate, a prompt's scope and a legacy expert's verdict are each about all of the scenarios together.
        divisible = plan.base and plan.scenarios and not plan.is_bundled and not review.judge_model.is_local
        parts = min(count, len(plan.scenarios)) if divisible else 1
        part = (index - 1 - position) % count
        if part < parts:
            suites = [replace(suite, unsupported=[]) for suite in plan.suites] if part else plan.suites
            its = replace(plan, scenarios=plan.scenarios[part::parts], suites=suites, leads=not part)
            # The parts draw on one error bound, so each needs that much more evidence.
            shares.append(replace(its, evidence_to_fail=plan.evidence_to_fail * parts))
    return shares


def fingerprint(plans: Sequence[TargetPlan], settings: Settings) -> str:
    """The same on two machines only if they review the same change by the same rules."""
    digest = hashlib.sha256()
    rules = [__version__, settings.judge_model or settings.model, settings.pass_rate, settings.max_tokens]
    for plan in plans:
        versions = [(side, str(it.model), it.text, it.included()) for side, it in plan.sides.items()]
        rules += [plan.change.path, versions, plan.expert.definition.standards, plan.scenarios]
    digest.update(repr(rules).encode(errors="replace"))
    return digest.hexdigest()[:32]


def merge(results: Sequence[ReviewResult], unreadable: Sequence[str] = ()) -> ReviewResult:
    """`results` is not empty. `unreadable` says what was wrong with any others."""
    first = results[0]
    merged = first.model_copy(
        update={"shard": None, "headline": None, "files": [], "usage": _total([each.usage for each in results])}
    )
    if problem := next(iter(unreadable), None) or _mismatch(results):
        merged.verdict, merged.reason = Verdict.INCONCLUSIVE, f"The shards cannot be merged. {problem}"
        return merged
    parts = defaultdict(list)
    for result in sorted(results, key=lambda each: each.shard.index if each.shard else 0):
        for file in result.files:
            parts[file.path].append(file)
    merged.files = worst_first([_merge_file(each) for each in parts.values()])
    merged.notes = list(dict.fromkeys(note for each in results for note in each.notes))
    if merged.files:
        gaps = first.shard.gaps if first.shard else []
        merged.verdict, merged.headline, merged.reason = overall(merged.files, gaps, merged.rule_edits, first.reason)
    return merged


def _mismatch(results: Sequence[ReviewResult]) -> str | None:
    shards = [each.shard for each in results if each.shard]
    if len(shards) < len(results) or any(each.estimate for each in results):
        return "One result is not a shard's. Run each with --shard I/N and without --dry-run."
    if len({(each.count, each.fingerprint) for each in shards}) > 1 or len({(r.base, r.head) for r in results}) > 1:
        return "They differ in commits, prompts, scenarios, models or N. Run them all again on one commit."
    seen, count = Counter(each.index for each in shards), shards[0].count
    if repeated := [f"{index}/{count}" for index, times in seen.items() if times > 1]:
        return f"Given more than once: {listed(repeated)}. Give each shard's result once."
    if missing := [f"{index}/{count}" for index in range(1, count + 1) if index not in seen]:
        return f"Missing: {listed(missing)}. Run what is missing, then merge again."
    return None


def _merge_file(parts: list[FileReview]) -> FileReview:
    # That nothing passes is a finding about the whole suite, which one part of it cannot make.
    telling = [part for part in parts if part.ground != "nothing-passes" or part.count(Outcome.UNSCORED)]
    worst = min(
        telling or parts,
        key=lambda part: (WORST_FIRST.index(part.verdict), part.ground != "regression", not part.headline),
    )
    if len(parts) == 1 or not any(part.scenarios for part in parts):
        return worst
    failed = [part for part in parts if part.verdict == Verdict.FAIL]
    file = worst.model_copy(deep=False)
    file.scenarios = [scenario for part in parts for scenario in part.scenarios]
    file.notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    file.instructions = [each for part in parts for each in part.instructions]
    file.proposed = max((part.proposed for part in parts), key=len)
    file.intended = bool(failed) and all(part.intended for part in failed)
    file.blame = list(
        {(each.path, each.start_line, each.end_line): each for part in parts for each in part.blame}.values()
    )
    file.measures = joined([part.measures for part in parts], lead=worst.measures)
    file.improved = file.verdict == Verdict.PASS and any(part.improved for part in parts)
    file.pooled_evidence = pooled = min(math.prod(part.pooled_evidence for part in parts), 1e12)
    file.metrics = merged_metrics([part.metrics for part in parts])
    if file.verdict == Verdict.PASS and pooled >= EVIDENCE_TO_NAME:
        file.verdict, file.ground = Verdict.INCONCLUSIVE, "too-close"
        file.reason = "The shards together hint at a decline that none could confirm alone. Run it with fewer shards."
    elif file.ground and file.verdict in (Verdict.PASS, Verdict.FAIL):
        own = [each for each in file.scenarios if not each.advisory]
        asked = [each for each in own if each.head.samples or each.head.unscored]
        file.reason = (
            explain(file.ground, asked, pass_rate=0)
            + not_run(len(own) - len(asked))
            + advice_in(file.instructions, file_of(file.path))
        )
        said = account(file.measures)
        file.reason = (f"{file.headline}: {said} {file.reason}" if file.headline else f"{file.reason} {said}").strip()
        file.reason += f" {IMPROVED}" * file.improved
        file.reason += (
            " This may be intended: the change rewrites them, or its scenarios could not be read." * file.intended
        )
    return file


def _total(usages: list[Usage]) -> Usage:
    counted = ("requests", "cached", "input_tokens", "output_tokens", "cost_usd")
    unpriced = sorted({model for usage in usages for model in usage.unpriced_models})
    return Usage(**{name: sum(getattr(usage, name) for usage in usages) for name in counted}, unpriced_models=unpriced)
