"""expertbank for Python programs. docs/api.md describes it, and everything here keeps working in later releases."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.files.paths import project_root
from expertbank.files.tree import Folder
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Endpoints
from expertbank.results import Verdict, read_result, save
from expertbank.review import job
from expertbank.review.agreement.job import REPEATS, check_judges, plan_check
from expertbank.review.agreement.result import JudgeCheck
from expertbank.review.invocation import Invocation, prepare
from expertbank.review.reports import report
from expertbank.review.result import ReviewResult
from expertbank.settings import Settings, load_settings

__all__ = ["JudgeCheck", "ReviewResult", "UserError", "Verdict", "check_judge", "load_review", "review", "to_markdown"]

_Done = TypeVar("_Done")


def review(
    repository: str | Path = ".",
    *,
    paths: str | Path | Iterable[str | Path] = (),
    base: str | None = None,
    head: str | None = None,
    expert: str | None = None,
    model: str | None = None,
    judge_model: str | None = None,
    max_cost: float | None = None,
    cache: bool = True,
    dry_run: bool = False,
    intent: str = "",
    depth: str | None = None,
    pr: str | None = None,
    concurrency: int | None = None,
    cache_dir: str | Path | None = None,
    force: bool = False,
    blame: bool = True,
    probes: bool = True,
    suggest_fix: bool = False,
    shard: str | None = None,
    batch: bool = False,
    out: str | Path | None = None,
    time_limit: float | None = None,
    base_model: str | None = None,
) -> ReviewResult:
    """Review the changed prompts of a git repository, as `expertbank review` does. Nothing is printed.

    A fail or an outage is a verdict on the result. `UserError` is raised where the command would exit with 2.
    """
    asked = Invocation(
        paths=[Path(each) for each in ([paths] if isinstance(paths, str | Path) else paths)],
        base=base,
        head=head,
        pr=pr,
        intent=intent,
        expert=expert,
        model=model,
        base_model=base_model,
        judge_model=judge_model,
        depth=depth,
        concurrency=concurrency,
        max_cost=max_cost,
        time_limit=time_limit,
        cache=cache,
        cache_dir=Path(cache_dir) if cache_dir else None,
        dry_run=dry_run,
        force=force,
        blame=blame,
        probes=probes,
        suggest_fix=suggest_fix,
        shard=shard,
        batch=batch,
    )
    plan, client = prepare(asked, _folder(repository))
    result = _run(client, lambda client: job.review(plan, client))
    if out:
        save(Path(out), result, report.markdown(result))
        report.save_exports(Path(out), result)
    return result


def check_judge(
    file: str | Path,
    *,
    repository: str | Path = ".",
    judge_models: str | Iterable[str] = (),
    expert: str | None = None,
    repeats: int = REPEATS,
    fail_under: float | None = None,
    max_cost: float | None = None,
    cache: bool = True,
    dry_run: bool = False,
) -> JudgeCheck:
    """Measure one or two judges on labelled answers, as `expertbank judge check` does."""
    tree = Folder(project_root(_folder(repository)))
    settings = load_settings(tree).overridden(max_cost=max_cost)
    models = [judge_models] if isinstance(judge_models, str) else list(judge_models)
    plan = plan_check(Path(file), Library(tree, settings), models, expert, repeats)
    client = _client(settings, cache)
    return _run(client, lambda client: check_judges(plan, client, fail_under=fail_under, dry_run=dry_run))


def load_review(path: str | Path) -> ReviewResult:
    """Open the result.json of a review, saved by this or any earlier release."""
    return read_result(ReviewResult, Path(path))


def to_markdown(result: ReviewResult) -> str:
    """The report that `--out` saves as report.md."""
    return report.markdown(result)


def _folder(repository: str | Path) -> Path:
    if not (folder := Path(repository)).is_dir():
        raise UserError(f"{folder}: there is no such folder. Give the path of a git repository.")
    return folder


def _client(settings: Settings, cache: bool) -> ModelClient:
    options = settings.client_options() if cache else replace(settings.client_options(), cache_dir=None)
    return ModelClient(Endpoints.from_environment(os.environ), options)


def _run(client: ModelClient, work: Callable[[ModelClient], Awaitable[_Done]]) -> _Done:
    async def run() -> _Done:
        async with client:
            return await work(client)

    return asyncio.run(run())
