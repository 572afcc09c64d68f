"""`expertbank judge`."""

from pathlib import Path
from typing import Annotated

import typer

from expertbank.cli import common, flags
from expertbank.experts.library import Library
from expertbank.files.paths import project_root
from expertbank.files.tree import Folder
from expertbank.review.agreement import report
from expertbank.review.agreement.job import MOST_REPEATS, REPEATS, check_judges, plan_check

app = common.command_app(
    no_args_is_help=True, help="Find out how far to trust the judge.\n\nExample: expertbank judge check labels.csv"
)


@app.callback()
def _group() -> None:
    """Without it, Typer would make the only command the group itself."""


@app.command()
def check(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="CSV or JSON Lines, with question, answer, criterion and label.")
    ],
    judge_model: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL", help="The judge. Give two to set them side by side. By default the settings'."),
    ] = None,
    expert: Annotated[
        str | None, typer.Option(metavar="DOMAIN", help="Whose standards apply. By default each row's, else general.")
    ] = None,
    repeats: Annotated[
        int, typer.Option(metavar="N", min=1, max=MOST_REPEATS, help="How often each answer is judged.")
    ] = REPEATS,
    fail_under: Annotated[
        float | None, typer.Option(metavar="PERCENT", min=0, max=100, help="Exit 1 if the agreement is lower.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Read the file, and estimate the cost.")] = False,
    concurrency: flags.Concurrency = None,
    max_cost: flags.MaxCost = None,
    no_cache: flags.NoCache = False,
    cache_dir: flags.CacheDir = None,
    as_json: flags.Json = False,
    out: flags.Out = None,
) -> None:
    """Measure the judge on answers that you labelled.

    Reports its agreement, false passes and false fails, how often it disagrees with itself, and what it got wrong.

    Exit codes: 0 measured, 1 under --fail-under, 2 bad usage, 3 too many answers could not be judged.

    Example: expertbank judge check labels.csv
    """
    settings = common.project_settings().overridden(concurrency=concurrency, max_cost=max_cost)
    plan = plan_check(file, Library(Folder(project_root()), settings), judge_model or (), expert, repeats)
    client = common.model_client(settings, no_cache, cache_dir)
    result = common.run_with_progress(client, lambda told: check_judges(plan, client, told, fail_under, dry_run))
    common.deliver(result, lambda: report.markdown(result), lambda console: report.show(result, console), as_json, out)
    raise typer.Exit(result.verdict.exit_code)
