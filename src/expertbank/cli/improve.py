"""`expertbank improve`."""

from pathlib import Path
from typing import Annotated

import typer

from expertbank.cli import common, flags
from expertbank.cli.common import run_with_progress
from expertbank.errors import UserError
from expertbank.reflection.loop import MOST_ITERATIONS
from expertbank.review.comparison import of_folder
from expertbank.review.fixes import improve as job
from expertbank.review.fixes.repair import DEFAULT_ITERATIONS
from expertbank.review.plan import Options
from expertbank.review.planning import plan_review
from expertbank.review.reports import report, terminal
from expertbank.settings import load_settings

app = common.command_app()


@app.command()
def improve(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="The prompt.")],
    base: flags.Base = None,
    iterations: Annotated[
        int,
        typer.Option(
            metavar="N", min=1, max=MOST_ITERATIONS, help="N drafts, of which the first is the prompt itself."
        ),
    ] = DEFAULT_ITERATIONS,
    write: Annotated[bool, typer.Option("--write", help="Apply the fix to the file.")] = False,
    expert: flags.Expert = None,
    model: flags.Model = None,
    judge_model: flags.JudgeModel = None,
    concurrency: flags.Concurrency = None,
    max_cost: flags.MaxCost = None,
    no_cache: flags.NoCache = False,
    cache_dir: flags.CacheDir = None,
    as_json: flags.Json = False,
    out: flags.Out = None,
) -> None:
    """Find a small, tested fix for a failing prompt.

    The judge's model criticises and writes, and the fix is shown as a diff.

    Exit codes: 0 a fix or nothing to fix, 1 no fix found, 2 bad usage, 3 inconclusive.

    Example: expertbank improve prompts/support.md --write
    """
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name one prompt file.")
    comparison, named = of_folder(Path.cwd(), [path], base)
    settings = load_settings(comparison.rules).overridden(
        model=model, judge_model=judge_model, concurrency=concurrency, max_cost=max_cost
    )
    options = Options(named, expert, force=True, fixed_model=model is not None, fix_drafts=iterations, advice=False)
    client, write_to = common.model_client(settings, no_cache, cache_dir), path if write else None
    plan = plan_review(comparison, settings, client.endpoints, options)
    result, not_written = run_with_progress(client, lambda progress: job.improve(plan, client, write_to, progress))
    common.deliver(
        result,
        lambda: report.improvement_markdown(result),
        lambda console: terminal.show_improvement(result, console),
        as_json,
        out,
    )
    if not_written:
        raise not_written
    raise typer.Exit(result.verdict.exit_code)
