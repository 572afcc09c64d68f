"""`expertbank scenarios`."""

from pathlib import Path
from typing import Annotated

import typer

from expertbank.cli import common, flags
from expertbank.cli.common import run_with_progress
from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.files.paths import from_root, project_root
from expertbank.files.tree import Folder, write_text
from expertbank.llm.models import Model
from expertbank.review.plan import choose_models
from expertbank.review.probes import MOST_SCENARIOS, SuiteWriter, suite_path
from expertbank.review.reports import report, terminal
from expertbank.review.run import Sampler
from expertbank.safety.redaction import redact_result
from expertbank.settings import load_settings
from expertbank.targets.kinds import read_target
from expertbank.targets.target import Target

app = common.command_app(
    no_args_is_help=True,
    help="Have a model write scenarios for a prompt.\n\nExample: expertbank scenarios generate prompts/support.md",
)


@app.callback()
def _group() -> None:
    """Without a callback, Typer would fold a lone subcommand into its parent."""


@app.command()
def generate(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="The prompt.")],
    count: Annotated[int, typer.Option(metavar="N", min=1, max=MOST_SCENARIOS, help="The most to write.")] = 12,
    force: Annotated[bool, typer.Option("--force", help="Replace the prompt's scenario file.")] = False,
    expert: flags.Expert = None,
    model: flags.Model = None,
    judge_model: flags.JudgeModel = None,
    max_cost: flags.MaxCost = None,
    no_cache: flags.NoCache = False,
    cache_dir: flags.CacheDir = None,
    as_json: flags.Json = False,
    out: flags.Out = None,
) -> None:
    """Write scenarios for a prompt.

    The judge's model writes them, and those that the prompt passes reliably are saved.

    Exit codes: 0 saved, 1 none held, 2 bad usage, 3 inconclusive.

    Example: expertbank scenarios generate prompts/support.md
    """
    root = project_root()
    settings = load_settings(Folder(root)).overridden(model=model, judge_model=judge_model, max_cost=max_cost)
    prompt, library = _read_prompt(path, root), Library(Folder(root), settings)
    file = suite_path(prompt.path, library)
    if (root / file).exists() and not force:
        raise UserError(f"{file} exists already. To replace it, and any edits in it, add --force.")
    its_expert = library.expert(library.route(prompt, expert).domain)
    client = common.model_client(settings, no_cache, cache_dir)
    _, target, notes = choose_models(None, prompt, settings, client.endpoints, fixed=model is not None)
    judge = Model.parse(settings.judge_model or settings.model)
    for each in (target.model, judge):
        client.endpoints.require(each)
    for note in notes:
        common.tell(f"Note: {note}")
    result, text = run_with_progress(
        client,
        lambda progress: SuiteWriter(target, its_expert, Sampler(client, judge, progress)).generate(count, file),
    )
    if text:
        write_text(root / file, text)
    result = redact_result(result, client.endpoints.secrets)
    common.deliver(
        result,
        lambda: report.suite_markdown(result),
        lambda console: terminal.show_suite(result, console),
        as_json,
        out,
    )
    raise typer.Exit(result.verdict.exit_code)


def _read_prompt(path: Path, root: Path) -> Target:
    if (prompt := read_target(Folder(root), from_root(path, root))) is None:
        raise UserError(f"{path}: there is no such prompt. Name a file, or a constant as in app.py::SYSTEM_PROMPT.")
    if not prompt.body.strip():
        raise UserError(f"{path}: is empty, so there is nothing to test. Write the prompt first.")
    return prompt
