"""`expertbank init`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from expertbank.action import starter
from expertbank.action.origin import installed_from
from expertbank.cli.common import command_app
from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.files.paths import from_root, project_root
from expertbank.files.tree import Folder, write_text
from expertbank.review.derived.suite import suite_path
from expertbank.review.finding.changes import all_prompts
from expertbank.safety.escaping import counted, listed, log_text
from expertbank.scenarios.files import SCENARIOS, suite_name
from expertbank.settings import load_settings

app = command_app()


@app.command()
def init(
    prompt: Annotated[
        Path | None, typer.Argument(metavar="PATH", help="The prompt that the starter scenarios are for.")
    ] = None,
    action: Annotated[
        str | None,
        typer.Option(
            "--action", metavar="REF", help="OWNER/REPO@REF or docker://IMAGE. By default, where this came from."
        ),
    ] = None,
    forks: Annotated[bool, typer.Option("--forks", help="Review forks too, through pull_request_target.")] = False,
    auto_close: Annotated[bool, typer.Option("--auto-close", help="Close a pull request on a confirmed fail.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the workflow if there is one.")] = False,
) -> None:
    """Add the workflow and starter scenarios to a repository.

    Example: expertbank init prompts/support.md --action acme/expertbank@v1
    """
    root = project_root()
    if prompt and not prompt.is_file():
        raise UserError(f"{prompt}: not a file in this repository. Name a prompt, or leave it out.")
    named = from_root(prompt, root) if prompt else None
    keeps_workflow = (root / starter.WORKFLOW_PATH).exists() and not force
    action = action or installed_from() or (starter.PLACEHOLDER if keeps_workflow else _ask_for_action())
    workflow = starter.workflow(action.strip(), forks, auto_close)
    scenario_file, exists = _scenario_file(root, named)
    lines, steps = [], []

    if exists:
        lines.append(f"Wrote no starter scenarios, since there is {scenario_file}.")
    else:
        write_text(root / scenario_file, starter.scenarios(named or starter.EXAMPLE_PROMPT))
        lines.append(f"Wrote {scenario_file}")
        aim = "" if named else ", and point `prompts` at your prompt. Until then a model writes them for each edit"
        steps.append(f"Put your own questions in {scenario_file}{aim}.")
    steps.append("Edit a prompt, and see what would run and what it would cost: expertbank review --dry-run")

    if keeps_workflow:
        lines.append(f"Kept {starter.WORKFLOW_PATH}, which exists. --force replaces it.")
    else:
        write_text(root / starter.WORKFLOW_PATH, workflow)
        lines.append(f"Wrote {starter.WORKFLOW_PATH}, which uses {action.strip()}")
        if action == starter.PLACEHOLDER:
            steps.append(f"In the workflow, replace {action} with the repository that you got expertbank from.")
        if forks:
            steps.append("In a public repository, have an admin allow pull_request_target in the Actions policy.")
        steps.append("Add the repository secret ANTHROPIC_API_KEY: gh secret set ANTHROPIC_API_KEY")

    steps.append("Merge these files into the default branch. To block merges, require the status expertbank/review.")
    numbered = (f"  {number}. {step}" for number, step in enumerate(steps, 1))
    print(log_text("\n".join([*lines, _survey(root), "", "Next:", *numbered])))


def _ask_for_action() -> str:
    if not sys.stdin.isatty():
        return starter.PLACEHOLDER
    return str(typer.prompt("Which repository and tag is the action in?", default=starter.PLACEHOLDER, err=True))


def _scenario_file(root: Path, prompt: str | None) -> tuple[str, bool]:
    """Where the starter scenarios belong, and whether there are scenarios there already."""
    tree = Folder(root)
    if prompt is None:
        found = [path for path in tree.files_in(SCENARIOS) if suite_name(path)]
        return (found[0], True) if found else (starter.SCENARIOS_PATH, False)
    library = Library(tree, load_settings(tree))
    if suites := library.suites_naming(prompt):
        return suites[0].path, True
    path = suite_path(prompt, library)
    return path, (root / path).exists()


def _survey(root: Path) -> str:
    """A workflow that finds no prompt stays green for ever, so say now what it will see."""
    try:
        found = all_prompts(root)
    except UserError as error:
        return f"Could not look for prompts. {error}"
    if not found:
        return "Found no prompt in the usual places. Name yours under `prompts` in .github/expertbank.yml."
    return f"Found {counted(len(found), 'prompt')}: {listed(found)}."
