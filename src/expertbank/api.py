"""expertbank for Python programs. docs/api.md describes it, and everything here keeps working in later releases."""

import asyncio
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from expertbank.errors import UserError
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Endpoints
from expertbank.results import Verdict, read_result
from expertbank.review import job
from expertbank.review.comparison import of_folder
from expertbank.review.plan import Options, plan_review
from expertbank.review.reports import report
from expertbank.review.result import ReviewResult
from expertbank.settings import load_settings

__all__ = ["ReviewResult", "UserError", "Verdict", "load_review", "review", "to_markdown"]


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
    folder = Path(repository)
    if not folder.is_dir():
        raise UserError(f"{folder}: there is no such folder. Give the path of a git repository.")
    wanted = [paths] if isinstance(paths, str | Path) else paths
    comparison, named = of_folder(folder, map(Path, wanted), base, head)
    comparison = replace(comparison, intent=f"{intent}\n\n{comparison.intent}".strip())
    settings = load_settings(comparison.rules).overridden(
        model=model, judge_model=judge_model, max_cost=max_cost, depth=depth
    )
    client_options = settings.client_options() if cache else replace(settings.client_options(), cache_dir=None)
    endpoints = Endpoints.from_environment(os.environ)
    plan = plan_review(
        comparison, settings, endpoints, Options(named, expert, fixed_model=model is not None, dry_run=dry_run)
    )

    async def run() -> ReviewResult:
        async with ModelClient(endpoints, client_options) as client:
            return await job.review(plan, client)

    return asyncio.run(run())


def load_review(path: str | Path) -> ReviewResult:
    """Open the result.json of a review, saved by this or any earlier release."""
    return read_result(ReviewResult, Path(path))


def to_markdown(result: ReviewResult) -> str:
    """The report that `--out` saves as report.md."""
    return report.markdown(result)
