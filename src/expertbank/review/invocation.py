"""A review as the command and the Python API ask for it, so that neither can do what the other cannot."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from expertbank.errors import UserError
from expertbank.files.tree import exists_in
from expertbank.github.api import GitHub
from expertbank.github.pulls import PullName, get_pull
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Endpoints
from expertbank.prompts.locations import file_of
from expertbank.review.comparison import Comparison, of_folder, of_pull_request
from expertbank.review.fixes.repair import DEFAULT_ITERATIONS
from expertbank.review.plan import Options, ReviewPlan
from expertbank.review.planning import plan_review
from expertbank.review.shards import parse_shard
from expertbank.settings import load_settings

MOST_CALLS_IN_BATCHES = 50_000


@dataclass(frozen=True, kw_only=True)
class Invocation:
    """One field for each flag. None has a default, so the type checker finds a caller that leaves one out."""

    paths: Sequence[Path]
    base: str | None
    head: str | None
    pr: str | None
    intent: str
    expert: str | None
    model: str | None
    base_model: str | None
    judge_model: str | None
    depth: str | None
    concurrency: int | None
    max_cost: float | None
    time_limit: float | None
    cache: bool
    cache_dir: Path | None
    dry_run: bool
    force: bool
    blame: bool
    probes: bool
    suggest_fix: bool
    shard: str | None
    batch: bool


def prepare(
    asked: Invocation, folder: Path, announce: Callable[[str], None] = lambda message: None
) -> tuple[ReviewPlan, ModelClient]:
    if asked.force and not asked.paths:
        raise UserError("--force needs a prompt to run. Name its file before the flag.")
    shard = parse_shard(asked.shard, asked.suggest_fix) if asked.shard else None
    comparison, named = _compare(asked, folder)
    comparison = replace(comparison, intent=f"{asked.intent}\n\n{comparison.intent}".strip())
    settings = load_settings(comparison.rules).overridden(
        model=asked.model,
        judge_model=asked.judge_model,
        depth=asked.depth,
        concurrency=asked.concurrency,
        max_cost=asked.max_cost,
        time_limit=asked.time_limit,
        blame=None if asked.blame else False,
        probes=None if asked.probes else False,
    )
    drafts = DEFAULT_ITERATIONS if asked.suggest_fix else None
    options = Options(named, asked.expert, asked.force, asked.model is not None, asked.dry_run, shard, drafts)
    options = replace(options, base_model=asked.base_model)
    calls = settings.client_options()
    calls = replace(calls, cache_dir=(asked.cache_dir or calls.cache_dir) if asked.cache else None, announce=announce)
    if asked.batch:
        calls = replace(calls, batch=True, concurrency=MOST_CALLS_IN_BATCHES)
    client = ModelClient(Endpoints.from_environment(os.environ), calls)
    return plan_review(comparison, settings, client.endpoints, options), client


def _compare(asked: Invocation, folder: Path) -> tuple[Comparison, tuple[str, ...]]:
    """The two versions, and the named paths from the repository's root."""
    if not asked.pr:
        return of_folder(folder, asked.paths, asked.base, asked.head)
    if asked.base or asked.head:
        raise UserError("--pr brings its own base and head. Leave out --base and --head.")
    pull = PullName.parse(asked.pr)
    github = GitHub.from_environment(os.environ, pull.host)
    comparison = of_pull_request(github, get_pull(github, pull))
    named = tuple(path.as_posix() for path in asked.paths)
    for name in named:
        if not comparison.touches(file_of(name)) and not exists_in(comparison.head, file_of(name)):
            raise UserError(f"{name}: {asked.pr} changes no such folder, and has no such file. Check the path.")
    return comparison, named
