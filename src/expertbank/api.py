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
from expertbank.results import Verdict, read_result
from expertbank.review import job
from expertbank.review.agreement.job import REPEATS, check_judges, plan_check
from expertbank.review.agreement.result import JudgeCheck
from expertbank.review.comparison import of_folder
from expertbank.review.plan import Options, plan_review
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
) -> ReviewResult:
    """Review the changed prompts of a git repository, as `expertbank review` does. Nothing is printed.

    A fail or an outage is a verdict on the result. `UserError` is raised where the command would exit with 2.
    """
    folder = _folder(repository)
    wanted = [paths] if isinstance(paths, str | Path) else paths
    comparison, named = of_folder(folder, map(Path, wanted), base, head)
    comparison = replace(comparison, intent=f"{intent}\n\n{comparison.intent}".strip())
    settings = load_settings(comparison.rules).overridden(
        model=model, judge_model=judge_model, max_cost=max_cost, depth=depth
    )
    endpoints = Endpoints.from_environment(os.environ)
    plan = plan_review(
        comparison, settings, endpoints, Options(named, expert, fixed_model=model is not None, dry_run=dry_run)
    )
    return _run(settings, cache, lambda client: job.review(plan, client))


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
    return _run(settings, cache, lambda client: check_judges(plan, client, fail_under=fail_under, dry_run=dry_run))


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


def _run(settings: Settings, cache: bool, work: Callable[[ModelClient], Awaitable[_Done]]) -> _Done:
    options = settings.client_options() if cache else replace(settings.client_options(), cache_dir=None)

    async def run() -> _Done:
        async with ModelClient(Endpoints.from_environment(os.environ), options) as client:
            return await work(client)

    return asyncio.run(run())
