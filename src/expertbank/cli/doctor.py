"""`expertbank doctor`."""

import asyncio
import itertools
import os
from dataclasses import replace
from typing import Annotated

import typer

from expertbank.cli import common, flags
from expertbank.doctor import github, models
from expertbank.doctor.finding import Finding, exit_code
from expertbank.github.pulls import PullName
from expertbank.llm.models import Model, Usage
from expertbank.safety.escaping import printable
from expertbank.safety.redaction import redact

app = common.command_app()

_PATIENCE_SECONDS = 5
_STYLES = {"works": "green", "limited": "yellow", "broken": "red", "unknown": "yellow", "skipped": "dim"}
_ENDINGS = {0: "Ready to review.", 2: "Fix what is broken, and run this again.", 3: "Could not tell."}


@app.command()
def doctor(
    model: flags.Model = None,
    judge_model: flags.JudgeModel = None,
    pr: Annotated[str | None, typer.Option(metavar="OWNER/REPO#N", help="Also try to read this pull request.")] = None,
    max_cost: flags.MaxCost = None,
    as_json: flags.Json = False,
) -> None:
    """Try the models and the GitHub token, for a few cents.

    Exit codes: 0 ready, 2 something to fix, 3 could not tell.

    Example: expertbank doctor
    """
    pull = PullName.parse(pr) if pr else None
    settings = common.project_settings().overridden(model=model, judge_model=judge_model, max_cost=max_cost)
    client = common.model_client(settings.overridden(patience=min(settings.patience, _PATIENCE_SECONDS)), no_cache=True)
    judge = Model.parse(settings.judge_model or settings.model)

    async def examine_all() -> list[list[Finding]]:
        chosen = dict.fromkeys([Model.parse(settings.model), judge])
        return await asyncio.gather(*(models.examine(client, each, judges=each == judge) for each in chosen))

    findings = [*itertools.chain(*common.run(client, examine_all)), *github.examine(os.environ, pull)]
    findings = [replace(each, detail=redact(each.detail, client.endpoints.secrets)) for each in findings]
    if as_json:
        common.print_json("doctor", findings=list(map(vars, findings)), usage=client.usage.model_dump())
    else:
        _show(findings, client.usage)
    raise typer.Exit(exit_code(findings))


def _show(findings: list[Finding], usage: Usage) -> None:
    from rich.table import Table
    from rich.text import Text

    console = common.console()
    for subject, its in itertools.groupby(findings, lambda each: each.subject):
        table = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
        for width in (9, 20, None):
            table.add_column(min_width=width, no_wrap=bool(width), overflow="fold")
        for each in its:
            table.add_row(Text(each.status, _STYLES[each.status]), each.check, printable(each.detail))
        console.print(Text(printable(subject), "bold"), table, "", sep="\n")
    cost = "" if usage.unpriced_models or not usage.cost_usd else f" This cost ${usage.cost_usd:.3f}."
    console.print(_ENDINGS[exit_code(findings)] + cost)
