"""`expertbank reflect`."""

from typing import Annotated

import typer
from pydantic import ValidationError

from expertbank.cli import common, flags
from expertbank.errors import UserError
from expertbank.llm.models import Model
from expertbank.reflection import question as job
from expertbank.reflection import report
from expertbank.reflection.loop import MOST_ITERATIONS
from expertbank.reflection.models import QUESTION, RunConfiguration

app = common.command_app()


@app.command()
def reflect(
    iterations: Annotated[
        int, typer.Option(metavar="N", min=1, max=MOST_ITERATIONS, help="Write N drafts, with N-1 reflections.")
    ] = 3,
    question: Annotated[str, typer.Option(metavar="TEXT", help="Any other question is refused.")] = QUESTION,
    model: flags.Model = None,
    max_cost: flags.MaxCost = None,
    no_cache: flags.NoCache = False,
    cache_dir: flags.CacheDir = None,
    as_json: flags.Json = False,
    out: flags.Out = None,
) -> None:
    """Watch a model draft, criticise and redraft an answer.

    Exit codes: 0 the last draft names four learning priorities, 1 it does not, 2 bad usage, 3 inconclusive.

    Example: expertbank reflect --iterations 3
    """
    try:
        configuration = RunConfiguration(iteration_limit=iterations, question=question)
    except ValidationError as error:
        raise UserError(f'--question: this command answers only "{QUESTION}". Leave the flag out.') from error
    settings = common.project_settings().overridden(model=model, max_cost=max_cost)
    client = common.model_client(settings, no_cache, cache_dir)
    result = common.run(client, lambda: job.reflect(configuration, client, Model.parse(settings.model), common.tell))
    common.deliver(result, lambda: report.markdown(result), lambda console: report.show(result, console), as_json, out)
    raise typer.Exit(result.verdict.exit_code)
