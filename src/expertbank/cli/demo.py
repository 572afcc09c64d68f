"""`expertbank demo`."""

import os
import shutil
import tempfile
from pathlib import Path

import typer
from rich.text import Text

from expertbank.cli import common, flags
from expertbank.cli.common import run_with_progress
from expertbank.cli.review import deliver
from expertbank.files.tree import bundled_root
from expertbank.llm.models import DEFAULT_MODEL, SMALL_LOCAL_MODEL, Endpoints, Model
from expertbank.results import Verdict
from expertbank.review import job
from expertbank.review.comparison import git, of_repository
from expertbank.review.planning import plan_review
from expertbank.settings import Settings

_AS_NOBODY = ("-c", "user.name=expertbank demo", "-c", "user.email=demo@example.com", "-c", "commit.gpgsign=false")
app = common.command_app()


@app.command()
def demo(model: flags.Model = None, as_json: flags.Json = False, out: flags.Out = None) -> None:
    """Review a sample edit, with or without a key.

    Without --model it asks Claude if ANTHROPIC_API_KEY is set, and else a small model on this machine.

    Exit codes: 0 a verdict, since finding the edit's regressions is the point, 2 bad usage, 3 inconclusive.

    Example: expertbank demo
    """
    has_key = Endpoints.from_environment(os.environ).can_reach(Model.parse(DEFAULT_MODEL))
    settings = Settings().overridden(probes=False, model=model or (DEFAULT_MODEL if has_key else SMALL_LOCAL_MODEL))
    if Model.parse(settings.model).is_local:  # It now and then rambles for a minute, and one sentence was asked for.
        settings = settings.overridden(max_tokens=100)
    console = common.console(stderr=True)
    with tempfile.TemporaryDirectory(prefix="expertbank-demo-") as folder:
        console.print('A teammate has "tidied" a bike shop\'s support prompt:\n')
        for line in build_repository(Path(folder)).splitlines():
            console.print(Text(line, {"+": "green", "-": "red", "@": "dim"}.get(line[:1], "")))
        console.print(f"\nDid that break anything? Asking {settings.model}, with no cache.\n")
        comparison = of_repository(Path(folder), "HEAD")
        client = common.model_client(settings, no_cache=True)
        plan = plan_review(comparison, settings, client.endpoints)
        result = run_with_progress(client, lambda progress: job.review(plan, client, progress))
    deliver(result, as_json, out)
    raise typer.Exit(result.verdict.exit_code if result.verdict == Verdict.INCONCLUSIVE else 0)


def build_repository(folder: Path) -> str:
    """Returns the edit, as a diff."""
    example = bundled_root() / "examples" / "support-bot"
    shutil.copytree(example / "before", folder, dirs_exist_ok=True)
    git(folder, "init", "--quiet", "--template=")
    git(folder, "add", "--force", ".")
    git(folder, *_AS_NOBODY, "commit", "--quiet", "--no-verify", "--message", "Add the support prompt")
    shutil.copytree(example / "after", folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    diff = git(folder, "diff", "--no-color", "--no-ext-diff", "--unified=1").decode()
    return diff[diff.index("@@") :]
