"""Dividing a review among machines. Each works out the same division by itself."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from expertbank import __version__
from expertbank.errors import UserError
from expertbank.llm.models import Model
from expertbank.review.plan import Plan
from expertbank.review.trials.protocol import EVIDENCE_TO_FAIL
from expertbank.settings import Settings

MOST_SHARDS = 256


@dataclass(frozen=True)
class Share:
    """The part of one prompt's review that falls to this machine."""

    plan: Plan
    whole: Plan
    evidence_to_fail: float
    leads: bool = True
    """Does what is needed only once for the prompt."""


def parse_shard(text: str, with_fix: bool) -> tuple[int, int]:
    if with_fix:
        raise UserError("A fix is tested on every scenario, which a shard does not have. Leave out suggest-fix.")
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MOST_SHARDS:
        raise UserError(
            f"'{text}' does not name a shard. Write I/N with I from 1 to N (at most {MOST_SHARDS}), like 2/4."
        )
    return int(match[1]), int(match[2])


def shares_of(plans: Sequence[Plan], judge: Model, index: int = 1, count: int = 1) -> list[Share]:
    shares = []
    for position, plan in enumerate(plans):
        # A pass rate, a prompt's scope and a legacy expert's verdict are each about all of the scenarios together.
        divisible = plan.base and plan.scenarios and not plan.is_bundled and not judge.is_local
        parts = min(count, len(plan.scenarios)) if divisible else 1
        part = (index - 1 - position) % count
        if part < parts:
            suites = [replace(suite, unsupported=[]) for suite in plan.suites] if part else plan.suites
            its = replace(plan, scenarios=plan.scenarios[part::parts], suites=suites)
            # Every part of every file draws on one error bound, so each needs that much more evidence.
            shares.append(Share(its, plan, EVIDENCE_TO_FAIL * len(plans) * parts, leads=not part))
    return shares


def fingerprint(plans: Sequence[Plan], settings: Settings) -> str:
    """The same on two machines only if they review the same change by the same rules."""
    digest = hashlib.sha256()
    rules = [__version__, settings.judge_model or settings.model, settings.pass_rate, settings.max_tokens]
    for plan in plans:
        versions = [(side, str(version.model), version.prompt.text) for side, version in plan.versions.items()]
        rules += [plan.change.path, versions, plan.expert.definition.standards, plan.scenarios]
    digest.update(repr(rules).encode(errors="replace"))
    return digest.hexdigest()[:32]
