"""`expertbank demo`."""

import os
import tempfile
from pathlib import Path

import typer
from rich.text import Text

from expertbank.cli import common
from expertbank.cli.review import deliver, run
from expertbank.llm.models import DEFAULT_MODEL, SMALL_LOCAL_MODEL, Endpoints, Model
from expertbank.results import Verdict
from expertbank.review.demo import build_repository
from expertbank.review.git import of_repository
from expertbank.review.plan import Options
from expertbank.settings import Settings

app = common.command_app()


@app.command()
def demo(model: common.ModelFlag = None, as_json: common.JsonFlag = False, out: common.OutFlag = None) -> None:
    """Review a sample edit: with Claude if ANTHROPIC_API_KEY is set, else with a small local model.

    Finding the edit's regressions is the point, so a failed review exits 0 here.

    Example: expertbank demo
    """
    has_key = bool(Endpoints.from_environment(os.environ).anthropic_key)
    settings = Settings().overridden(model=model or (DEFAULT_MODEL if has_key else SMALL_LOCAL_MODEL))
    if Model.parse(settings.model).is_local:  # It now and then rambles for a minute, and one sentence was asked for.
        settings = settings.overridden(max_tokens=100)
    console = common.console(stderr=True)
    with tempfile.TemporaryDirectory(prefix="expertbank-demo-") as folder:
        console.print('A teammate has "tidied" a bike shop\'s support prompt:\n')
        for line in build_repository(Path(folder)).splitlines():
            console.print(Text(line, {"+": "green", "-": "red", "@": "dim"}.get(line[:1], "")))
        console.print(f"\nDid that break anything? Asking {settings.model}, with no cache.\n")
        comparison = of_repository(Path(folder), "HEAD")
        result = run(comparison, settings, common.model_client(settings, no_cache=True), Options())
    deliver(result, as_json, out)
    raise typer.Exit(result.verdict.exit_code if result.verdict == Verdict.INCONCLUSIVE else 0)
