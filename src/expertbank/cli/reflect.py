"""`expertbank reflect`."""

import asyncio
from typing import Annotated

import typer
from pydantic import ValidationError

from expertbank.cli import common
from expertbank.errors import UserError
from expertbank.llm.models import Model
from expertbank.reflection import question as job
from expertbank.reflection import report
from expertbank.reflection.loop import MOST_ITERATIONS
from expertbank.reflection.models import QUESTION, RunConfiguration
from expertbank.settings import Settings

app = common.command_app()


@app.command()
def reflect(
    iterations: Annotated[
        int, typer.Option(metavar="N", min=1, max=MOST_ITERATIONS, help="Write N drafts, with N-1 reflections.")
    ] = 3,
    question: Annotated[str, typer.Option(help="Any other question is refused.")] = QUESTION,
    model: common.ModelFlag = None,
    max_cost: common.MaxCostFlag = None,
    no_cache: common.NoCacheFlag = False,
    cache_dir: common.CacheDirFlag = None,
    as_json: common.JsonFlag = False,
    out: common.OutFlag = None,
) -> None:
    """Watch a model draft an answer, criticise it and draft again, on one fixed question.

    Example: expertbank reflect --iterations 3
    """
    try:
        configuration = RunConfiguration(iteration_limit=iterations, question=question)
    except ValidationError as error:
        raise UserError(f'--question: this command answers only "{QUESTION}". Leave the flag out.') from error
    settings = Settings().overridden(model=model, max_cost=max_cost)

    async def run() -> job.ReflectResult:
        async with common.model_client(settings, no_cache, cache_dir) as client:
            return await job.reflect(configuration, client, Model.parse(settings.model), common.tell)

    result = asyncio.run(run())
    common.deliver(result, lambda: report.markdown(result), lambda console: report.show(result, console), as_json, out)
    raise typer.Exit(result.verdict.exit_code)
