"""`expertbank init`."""

from pathlib import Path
from typing import Annotated

import typer

from expertbank.action import starter
from expertbank.cli.common import command_app
from expertbank.errors import UserError
from expertbank.experts.library import SCENARIOS, suite_name
from expertbank.files.output import write_text
from expertbank.files.project import from_root, project_root
from expertbank.files.tree import Folder
from expertbank.safety.escaping import log_text

app = command_app()


@app.command()
def init(
    prompt: Annotated[
        Path | None, typer.Argument(metavar="PATH", help="The prompt that the starter scenarios are for.")
    ] = None,
    action: Annotated[
        str, typer.Option("--action", metavar="REF", help="Where the action is: OWNER/REPO@REF or docker://IMAGE.")
    ] = starter.PLACEHOLDER,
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
    workflow = starter.workflow(action.strip(), forks, auto_close)
    scenarios = starter.scenarios(from_root(prompt, root) if prompt else starter.EXAMPLE_PROMPT)
    lines, steps = [], ["Add the repository secret ANTHROPIC_API_KEY: gh secret set ANTHROPIC_API_KEY"]

    if (root / starter.WORKFLOW_PATH).exists() and not force:
        lines.append(f"Kept {starter.WORKFLOW_PATH}, which exists. --force replaces it.")
    else:
        write_text(root / starter.WORKFLOW_PATH, workflow)
        lines.append(f"Wrote {starter.WORKFLOW_PATH}")
        if action == starter.PLACEHOLDER:
            steps.insert(0, f"In the workflow, replace {action} with the repository that you got expertbank from.")
        if forks:
            steps.append("In a public repository, have an admin allow pull_request_target in the Actions policy.")

    if existing := [path for path in Folder(root).files_in(SCENARIOS) if suite_name(path)]:
        lines.append(f"Wrote no starter scenarios, since there is {existing[0]}.")
    else:
        write_text(root / starter.SCENARIOS_PATH, scenarios)
        lines.append(f"Wrote {starter.SCENARIOS_PATH}")
        aim = "" if prompt else ", and point `prompts` at your prompt. Until then the bundled scenarios apply"
        steps.append(f"Put your own questions in the scenario file{aim}.")

    steps.append("Merge these files into the default branch. To block merges, require the status expertbank/review.")
    print(log_text("\n".join([*lines, "", "Next:", *(f"  {number}. {step}" for number, step in enumerate(steps, 1))])))
