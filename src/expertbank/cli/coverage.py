"""`expertbank coverage`."""

from pathlib import Path
from typing import Annotated

import typer

from expertbank.cli import common, flags
from expertbank.files.paths import from_root, project_root
from expertbank.files.tree import write_text
from expertbank.review.coverage import report
from expertbank.review.coverage.job import measure_coverage, write_scenarios
from expertbank.review.coverage.plan import plan_coverage

app = common.command_app()


@app.command()
def coverage(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Prompts, or folders. By default each prompt that has scenarios."),
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Add a scenario for each unprotected instruction.")] = False,
    fail_under: Annotated[
        float | None, typer.Option(metavar="PERCENT", min=0, max=100, help="Exit 1 if the coverage is lower.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Estimate the cost, and call no model.")] = False,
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
    """Show which lines of a prompt its scenarios protect.

    Each instruction is taken out, to see whether a scenario notices and whether the model acts differently.

    Exit codes: 0 measured, 1 under --fail-under, 2 bad usage, 3 not finished.

    Example: expertbank coverage prompts/support.md
    """
    root = project_root()
    settings = common.project_settings().overridden(
        model=model, judge_model=judge_model, concurrency=concurrency, max_cost=max_cost
    )
    client = common.model_client(settings, no_cache, cache_dir)
    named = [from_root(each, root) for each in paths or ()]
    plan = plan_coverage(root, settings, named, client.endpoints, expert, model is not None)
    result = common.run_with_progress(client, lambda told: measure_coverage(plan, client, told, fail_under, dry_run))
    try:
        if write:
            write_scenarios(result, plan, root)
    finally:
        common.deliver(result, lambda: report.markdown(result), lambda to: report.show(result, to), as_json, out)
    if out:
        write_text(out / "report.html", report.html(result))
    raise typer.Exit(result.verdict.exit_code)
