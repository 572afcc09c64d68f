"""`expertbank review`."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from expertbank.cli import common
from expertbank.errors import UserError
from expertbank.github.api import GitHub
from expertbank.github.pulls import PullName, get_pull
from expertbank.llm.client import ModelClient
from expertbank.prompts.parts import file_of
from expertbank.review import job, sampling
from expertbank.review.comparison import Comparison, of_pull_request
from expertbank.review.follow_up import FollowUp
from expertbank.review.git import find_root, of_repository
from expertbank.review.plan import Options
from expertbank.review.result import ReviewResult
from expertbank.review.shards import parse_shard
from expertbank.settings import Settings, load_settings

if TYPE_CHECKING:
    from rich.console import Console

app = common.command_app()

Done = TypeVar("Done")

BaseFlag = Annotated[
    str | None,
    typer.Option(
        "--base", metavar="REF", help="Compare from the merge base with this.", show_default="the main branch"
    ),
]
JudgeModelFlag = Annotated[str | None, typer.Option("--judge-model", help="The judge.", show_default="--model")]
ExpertFlag = Annotated[str | None, typer.Option("--expert", metavar="DOMAIN", help="Use this expert for every prompt.")]
ConcurrencyFlag = Annotated[
    int | None, typer.Option("--concurrency", metavar="N", min=1, max=1000, help="The most calls in flight.")
]


@app.command()
def review(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Only these prompts or folders.", show_default=False),
    ] = None,
    base: BaseFlag = None,
    head: Annotated[
        str | None, typer.Option(metavar="REF", help="Review this commit, by the base's rules, not the working tree.")
    ] = None,
    pr: Annotated[
        str | None, typer.Option(metavar="OWNER/REPO#N", help="Review a pull request. Posts nothing.")
    ] = None,
    expert: ExpertFlag = None,
    model: common.ModelFlag = None,
    judge_model: JudgeModelFlag = None,
    concurrency: ConcurrencyFlag = None,
    max_cost: common.MaxCostFlag = None,
    no_cache: common.NoCacheFlag = False,
    cache_dir: common.CacheDirFlag = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would run, and estimate its cost.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Hold an unchanged PATH to the pass rate.")] = False,
    no_blame: Annotated[bool, typer.Option("--no-blame", help="Do not trace a failure to its lines.")] = False,
    no_probes: Annotated[
        bool, typer.Option("--no-probes", help="Do not probe edits to prompts with no scenarios of their own.")
    ] = False,
    suggest_fix: Annotated[bool, typer.Option("--suggest-fix", help="Look for a tested fix to each failure.")] = False,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Do one of N parts. `expertbank merge` joins them.")
    ] = None,
    batch: Annotated[
        bool, typer.Option("--batch", help="Use Anthropic's Message Batches: half price, slow, resumable.")
    ] = False,
    as_json: common.JsonFlag = False,
    out: common.OutFlag = None,
) -> None:
    """Run changed prompts before and after, and say whether anything broke.

    Example: expertbank review prompts/support.md --base main
    """
    if force and not paths:
        raise UserError("--force needs a prompt to run. Name it: expertbank review PATH --force")
    part = parse_shard(shard, suggest_fix) if shard else None
    comparison, named = compare(paths or [], base, head, pr)
    settings = load_settings(comparison.rules).overridden(
        model=model,
        judge_model=judge_model,
        concurrency=concurrency,
        max_cost=max_cost,
        blame=False if no_blame else None,
        probes=False if no_probes else None,
    )
    options = Options(named, expert, force, fixed_model=model is not None, dry_run=dry_run, shard=part)
    follow_up = FollowUp(fix=suggest_fix)
    result = run(comparison, settings, common.model_client(settings, no_cache, cache_dir, batch), options, follow_up)
    deliver(result, as_json, out)
    raise typer.Exit(result.verdict.exit_code)


def compare(
    paths: list[Path], base: str | None, head: str | None, pr: str | None
) -> tuple[Comparison, tuple[str, ...]]:
    """The comparison that the flags ask for, and the named paths from the repository's root."""
    if pr:
        if base or head:
            raise UserError("--pr brings its own base and head. Leave out --base and --head.")
        github = GitHub.from_environment(os.environ)
        comparison = of_pull_request(github, get_pull(github, PullName.parse(pr)))
        return comparison, tuple(path.as_posix() for path in paths)
    root = find_root(Path.cwd())
    comparison = of_repository(root, base, head)
    return comparison, tuple(_from_root(path, root, comparison) for path in paths)


def run(
    comparison: Comparison, settings: Settings, client: ModelClient, options: Options, follow_up: FollowUp | None = None
) -> ReviewResult:
    return with_progress(
        client, lambda progress: job.review(comparison, settings, client, options, progress, follow_up)
    )


def with_progress(client: ModelClient, work: Callable[[sampling.Progress], Awaitable[Done]]) -> Done:
    async def with_client(progress: sampling.Progress) -> Done:
        async with client:
            return await work(progress)

    with progress_bar() as progress:
        return asyncio.run(with_client(progress))


def deliver(result: ReviewResult, as_json: bool, out: Path | None) -> None:
    # Jinja and Rich are a fifth of a cached run, so each is imported only by the output that uses it.
    def markdown() -> str:
        from expertbank.review.reports import report

        return report.markdown(result)

    def show(console: "Console") -> None:
        from expertbank.review.reports import terminal

        terminal.show(result, console)

    common.deliver(result, markdown, show, as_json, out)
    if out:
        from expertbank.review.reports.saving import save_exports

        save_exports(out, result)


@contextlib.contextmanager
def progress_bar() -> Iterator[sampling.Progress]:
    """A bar on a terminal; in a log, a line now and then."""
    if not sys.stderr.isatty():
        told = 0

        def tell(done: int, asked: int) -> None:
            nonlocal told
            if done - told >= max(20, asked / 5):
                told = done
                common.tell(f"Sampling: {done} of {asked}")

        yield tell
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    console = common.console(stderr=True)
    with Progress(
        "Sampling", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), console=console, transient=True
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, asked: bar.update(task, completed=done, total=asked + (done == asked) / 2)


def _from_root(path: Path, root: Path, comparison: Comparison) -> str:
    absolute = path.resolve() if path.is_dir() else path.absolute().parent.resolve() / path.name
    if not absolute.is_relative_to(root.resolve()):
        raise UserError(f"{path} is outside the repository at {root}. Run this inside the repository that holds it.")
    relative = absolute.relative_to(root.resolve()).as_posix()
    changed = (name for change in comparison.changes for name in (change.path, change.old_path or ""))
    file = file_of(relative)
    if not (root / file).exists() and not any(f"{name}/".startswith(f"{file}/") for name in changed):
        raise UserError(f"{path}: there is no such file. Check the path.")
    return relative
