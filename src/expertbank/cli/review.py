"""`expertbank review`."""

import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from expertbank.cli import common, flags
from expertbank.cli.common import run_with_progress
from expertbank.errors import UserError
from expertbank.files.tree import exists_in
from expertbank.github.api import GitHub
from expertbank.github.pulls import PullName, get_pull
from expertbank.prompts.locations import file_of
from expertbank.review import job
from expertbank.review.comparison import Comparison, of_folder, of_pull_request
from expertbank.review.derived.suite import worth_keeping
from expertbank.review.fixes.repair import DEFAULT_ITERATIONS
from expertbank.review.plan import Options, plan_review
from expertbank.review.result import ReviewResult
from expertbank.review.shards import parse_shard
from expertbank.settings import load_settings

if TYPE_CHECKING:
    from rich.console import Console

app = common.command_app()


@app.command()
def review(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH", help="Only these prompts or folders.", show_default=False),
    ] = None,
    base: flags.Base = None,
    head: Annotated[
        str | None, typer.Option(metavar="REF", help="Review this commit, by the base's rules, not the working tree.")
    ] = None,
    pr: Annotated[
        str | None, typer.Option(metavar="OWNER/REPO#N", help="Review a pull request. Posts nothing.")
    ] = None,
    intent: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What the edit is meant to change, beside its commit messages.")
    ] = None,
    expert: flags.Expert = None,
    model: flags.Model = None,
    judge_model: flags.JudgeModel = None,
    depth: Annotated[
        str | None, typer.Option("--depth", metavar="DEPTH", help="How hard to look: quick, normal or thorough.")
    ] = None,
    concurrency: flags.Concurrency = None,
    max_cost: flags.MaxCost = None,
    no_cache: flags.NoCache = False,
    cache_dir: flags.CacheDir = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would run, and estimate its cost.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Hold an unchanged PATH to the pass rate.")] = False,
    no_blame: Annotated[bool, typer.Option("--no-blame", help="Do not trace a failure to its lines.")] = False,
    no_probes: Annotated[bool, typer.Option("--no-probes", help="Have no model write scenarios for the edit.")] = False,
    suggest_fix: Annotated[bool, typer.Option("--suggest-fix", help="Look for a tested fix to each failure.")] = False,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Do one of N parts. `expertbank merge` joins them.")
    ] = None,
    batch: Annotated[
        bool, typer.Option("--batch", help="Use Anthropic's Message Batches: half price, slow, resumable.")
    ] = False,
    as_json: flags.Json = False,
    out: flags.Out = None,
) -> None:
    """Say whether a change to a prompt broke anything.

    Runs each changed prompt before and after, and samples again whatever looks worse.

    Exit codes: 0 pass or nothing to do, 1 fail, 2 bad usage, 3 inconclusive.

    Example: expertbank review prompts/support.md --base main
    """
    if force and not paths:
        raise UserError("--force needs a prompt to run. Name its file before the flag.")
    part = parse_shard(shard, suggest_fix) if shard else None
    comparison, named = _compare(paths or [], base, head, pr)
    comparison = replace(comparison, intent=f"{intent or ''}\n\n{comparison.intent}".strip())
    settings = load_settings(comparison.rules).overridden(
        model=model,
        judge_model=judge_model,
        depth=depth,
        concurrency=concurrency,
        max_cost=max_cost,
        blame=False if no_blame else None,
        probes=False if no_probes else None,
    )
    options = Options(
        named, expert, force, model is not None, dry_run, part, DEFAULT_ITERATIONS if suggest_fix else None
    )
    client = common.model_client(settings, no_cache, cache_dir, batch)
    plan = plan_review(comparison, settings, client.endpoints, options)
    result = run_with_progress(client, lambda progress: job.review(plan, client, progress))
    deliver(result, as_json, out)
    if out and any(worth_keeping(file) for file in result.files):
        common.tell(f"To keep the scenarios that a model wrote: expertbank scenarios save {shlex.quote(str(out))}")
    raise typer.Exit(result.verdict.exit_code)


def _compare(
    paths: list[Path], base: str | None, head: str | None, pr: str | None
) -> tuple[Comparison, tuple[str, ...]]:
    """The comparison that the flags ask for, and the named paths from the repository's root."""
    if pr:
        if base or head:
            raise UserError("--pr brings its own base and head. Leave out --base and --head.")
        pull = PullName.parse(pr)
        github = GitHub.from_environment(os.environ, pull.host)
        comparison = of_pull_request(github, get_pull(github, pull))
        named = tuple(path.as_posix() for path in paths)
        for name in named:
            if not comparison.touches(file_of(name)) and not exists_in(comparison.head, file_of(name)):
                raise UserError(f"{name}: {pr} has no such file, and changes nothing in such a folder. Check the path.")
        return comparison, named
    return of_folder(Path.cwd(), paths, base, head)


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
        from expertbank.review.reports.report import save_exports

        save_exports(out, result)
