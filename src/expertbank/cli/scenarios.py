"""`expertbank scenarios`."""

from pathlib import Path
from typing import Annotated

import typer

from expertbank.cli import common, flags
from expertbank.cli.common import run_with_progress
from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.files.paths import from_root, project_root
from expertbank.files.tree import Folder, text_at
from expertbank.llm.models import Model
from expertbank.results import RESULT_FILE, read_result
from expertbank.review.comparison import of_repository
from expertbank.review.derived.suite import (
    MOST_SCENARIOS,
    add_scenarios,
    generate_suite,
    suite_path,
    worth_keeping,
    write_suite,
)
from expertbank.review.logs import report as log_report
from expertbank.review.logs.job import import_scenarios, plan_import
from expertbank.review.model_choice import choose_models
from expertbank.review.reports import report, terminal
from expertbank.review.result import ReviewResult
from expertbank.review.run import Sampler
from expertbank.safety.escaping import counted, log_text
from expertbank.safety.redaction import redact_result
from expertbank.scenarios.files import check_suite
from expertbank.scenarios.scenario import MAX_FILE_BYTES
from expertbank.settings import load_settings
from expertbank.targets.kinds import read_target
from expertbank.targets.target import Target

_Base = Annotated[
    str | None,
    typer.Option("--base", metavar="REF", help="Write from the prompt as it was here. Default: the main branch."),
]

app = common.command_app(
    no_args_is_help=True,
    help="Write scenarios, import a log, or save a review's."
    "\n\nExample: expertbank scenarios generate prompts/support.md",
)


@app.command()
def generate(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="The prompt.")],
    base: _Base = None,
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

    They are written from the prompt as the main branch has it, so that they can judge an edit. Those that it passes
    reliably are saved.

    Exit codes: 0 saved, 1 none held, 2 bad usage, 3 inconclusive.

    Example: expertbank scenarios generate prompts/support.md
    """
    root = project_root()
    settings = load_settings(Folder(root)).overridden(model=model, judge_model=judge_model, max_cost=max_cost)
    prompt, library = _read_prompt(path, root, base), Library(Folder(root), settings)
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
        client, lambda progress: generate_suite(target, its_expert, Sampler(client, judge, progress), count, file)
    )
    if text:
        write_suite(root, file, text, prompt.path, library)
    result = redact_result(result, client.endpoints.secrets)
    common.deliver(
        result,
        lambda: report.suite_markdown(result),
        lambda console: terminal.show_suite(result, console),
        as_json,
        out,
    )
    raise typer.Exit(result.verdict.exit_code)


@app.command("import")
def import_log(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="JSON Lines of Anthropic or OpenAI messages, or CSV. It may be gzipped."),
    ],
    path: Annotated[Path, typer.Option("--for", metavar="PATH", help="The prompt that these requests went to.")],
    base: _Base = None,
    count: Annotated[int, typer.Option(metavar="N", min=1, max=MOST_SCENARIOS, help="How many to pick.")] = 12,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Read the log, and estimate the cost.")] = False,
    expert: flags.Expert = None,
    model: flags.Model = None,
    judge_model: flags.JudgeModel = None,
    max_cost: flags.MaxCost = None,
    no_cache: flags.NoCache = False,
    cache_dir: flags.CacheDir = None,
    as_json: flags.Json = False,
    out: flags.Out = None,
) -> None:
    """Make scenarios from a log of real requests.

    It picks a varied few, masks secrets and personal details, and has checks written from the prompt's instructions.
    Those that the prompt passes reliably are added to its scenario file.

    Exit codes: 0 saved, 1 none held, 2 bad usage, 3 not finished.

    Example: expertbank scenarios import requests.jsonl --for prompts/support.md
    """
    root = project_root()
    settings = load_settings(Folder(root)).overridden(model=model, judge_model=judge_model, max_cost=max_cost)
    prompt, library = _read_prompt(path, root, base), Library(Folder(root), settings)
    client = common.model_client(settings, no_cache, cache_dir)
    _, target, notes = choose_models(None, prompt, settings, client.endpoints, fixed=model is not None)
    for note in notes:
        common.tell(f"Note: {note}")
    plan = plan_import(file, target, library.expert(library.route(prompt, expert).domain), count)
    judge = Model.parse(settings.judge_model or settings.model)
    result = run_with_progress(client, lambda told: import_scenarios(plan, Sampler(client, judge, told), root, dry_run))
    common.deliver(result, lambda: log_report.markdown(result), lambda to: log_report.show(result, to), as_json, out)
    raise typer.Exit(result.verdict.exit_code)


@app.command()
def save(
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="A review's result.json, or its folder.")],
) -> None:
    """Save a review's model-written scenarios.

    They become files to commit, and no model is called. Those that base did not always pass are left out, and so are
    those for behaviour that was changed on purpose.

    Exit codes: 0 saved, 1 none to save, 2 bad usage.

    Example: expertbank scenarios save out/result.json
    """
    root, saved = project_root(), 0
    review = read_result(ReviewResult, result / RESULT_FILE if result.is_dir() else result)
    for each in review.files:
        library = Library(Folder(root))
        file = suite_path(each.path, library)
        written = text_at(library.tree, file, MAX_FILE_BYTES)
        own = check_suite(written, file) if written else None
        known = {it.name for it in own.scenarios} if own else set()
        if not (scenarios := [it for it in worth_keeping(each) if it.get("name") not in known]):
            continue
        add_scenarios(root, each.path, scenarios, f"Model-written, by {review.judge_model}.")
        saved += len(scenarios)
        print(
            log_text(f"{'Added' if own else 'Saved'} {counted(len(scenarios), 'scenario')} for {each.path} to {file}.")
        )
    if not saved:
        print(log_text(f"Nothing was saved: {result} has no model-written scenario that held and is not saved yet."))
        raise typer.Exit(1)
    print("Read them before you commit. From then on they decide, and those written for an edit only advise.")


def _read_prompt(path: Path, root: Path, base: str | None) -> Target:
    """Scenarios written from an edit would expect whatever it broke."""
    name = from_root(path, root)
    now, before = read_target(Folder(root), name), None
    try:
        before = read_target(of_repository(root, base).base, name)
    except UserError:
        if base:
            raise
    if base and not before:
        raise UserError(f"{path}: there is no such prompt at {base}. Leave out --base to use the file as it is now.")
    if not (prompt := before or now):
        raise UserError(f"{path}: there is no such prompt. Name a file, or a constant as in app.py::SYSTEM_PROMPT.")
    if before and now and before.text != now.text:
        common.tell(
            f"Writing from {name} as it was before your edit. To write from the edit, commit it and add --base HEAD."
        )
    if not prompt.body.strip():
        raise UserError(f"{path}: is empty, so there is nothing to test. Write the prompt first.")
    return prompt
