"""`expertbank review`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from expertbank.cli import common, flags
from expertbank.cli.common import run_with_progress
from expertbank.review import job
from expertbank.review.derived.suite import worth_keeping
from expertbank.review.invocation import Invocation, prepare
from expertbank.review.result import ReviewResult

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
    base_model: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Review every prompt's move from this model to --model.")
    ] = None,
    judge_model: flags.JudgeModel = None,
    depth: Annotated[
        str | None, typer.Option("--depth", metavar="DEPTH", help="How hard to look: quick, normal or thorough.")
    ] = None,
    concurrency: flags.Concurrency = None,
    max_cost: flags.MaxCost = None,
    time_limit: Annotated[
        float | None, typer.Option(metavar="MINUTES", help="Stop calling models after this long, and report.")
    ] = None,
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
    asked = Invocation(
        paths=paths or [],
        base=base,
        head=head,
        pr=pr,
        intent=intent or "",
        expert=expert,
        model=model,
        base_model=base_model,
        judge_model=judge_model,
        depth=depth,
        concurrency=concurrency,
        max_cost=max_cost,
        time_limit=time_limit,
        cache=not no_cache,
        cache_dir=cache_dir,
        dry_run=dry_run,
        force=force,
        blame=not no_blame,
        probes=not no_probes,
        suggest_fix=suggest_fix,
        shard=shard,
        batch=batch,
    )
    plan, client = prepare(asked, Path.cwd(), common.tell)
    result = run_with_progress(client, lambda progress: job.review(plan, client, progress))
    deliver(result, as_json, out)
    if out and any(worth_keeping(file) for file in result.files):
        common.tell(f"To keep the scenarios that a model wrote: expertbank scenarios save {shlex.quote(str(out))}")
    raise typer.Exit(result.verdict.exit_code)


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
