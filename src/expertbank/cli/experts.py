"""`expertbank experts`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from expertbank.cli import common, flags
from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.experts.scaffold import create_expert
from expertbank.experts.validation import check_rules
from expertbank.files.paths import project_root
from expertbank.files.tree import Folder, read_text
from expertbank.prompts.prompt import load_prompt
from expertbank.prompts.reading import MAX_PROMPT_BYTES
from expertbank.safety.escaping import log_text
from expertbank.scenarios.scenario import Suite
from expertbank.settings import load_settings
from expertbank.targets.prompt import PromptTarget

app = common.command_app(
    no_args_is_help=True,
    help="List, detect, add, migrate and validate experts.\n\nExample: expertbank experts list",
)


def _count(suite: Suite | None) -> int:
    return len(suite.scenarios) if suite else 0


@app.command("list")
def list_experts(as_json: flags.Json = False) -> None:
    """Show the experts that this repository can use.

    Example: expertbank experts list --json
    """
    library = Library(Folder(project_root()))
    sources = dict.fromkeys(library.legacy_definitions, "legacy") | dict.fromkeys(library.own_definitions, "repository")
    rows = [
        {
            "domain": domain,
            "name": definition.header.name,
            "scenarios": None if sources.get(domain) == "legacy" else _count(library.files.for_domain(domain)),
            "source": sources.get(domain, "bundled"),
            "description": definition.header.description,
        }
        for domain, definition in library.definitions.items()
    ]
    if as_json:
        common.print_json("experts", experts=rows)
        return
    table = Table(*(key.capitalize() for key in rows[0]), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(log_text("its own" if value is None else str(value)) for value in row.values()))
    common.console().print(table)


@app.command()
def detect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The prompt.")], as_json: flags.Json = False
) -> None:
    """Say which expert a prompt gets, and why. No model is called.

    Example: expertbank experts detect prompts/support.md
    """
    root, place = project_root(), file.resolve()
    path = place.relative_to(root).as_posix() if place.is_relative_to(root) else file.name
    tree = Folder(root)
    target = PromptTarget.of(load_prompt(path, read_text(file, MAX_PROMPT_BYTES), tree))
    chosen = Library(tree, load_settings(tree)).route(target)
    if as_json:
        common.print_json("detection", domain=chosen.domain, reason=chosen.reason)
    else:
        print(log_text(f"{chosen.domain}, as {chosen.reason}."))


@app.command()
def new(domain: Annotated[str, typer.Argument(metavar="DOMAIN", help="Its name.")]) -> None:
    """Write the two files of a new expert, ready to edit.

    Example: expertbank experts new legal
    """
    for path in create_expert(project_root(), domain):
        print(f"Wrote {path}")
    print("Describe the expert and add scenarios, then run: expertbank experts validate")


@app.command()
def migrate(
    domain: Annotated[str | None, typer.Argument(metavar="DOMAIN", help="Only this one.", show_default=False)] = None,
) -> None:
    """Turn legacy experts into definitions and scenarios.

    They are read from experts/, and left as they are. No model is called.

    Example: expertbank experts migrate security
    """
    from expertbank.experts.legacy import migration

    root = project_root()
    library, seconds = Library(Folder(root)), load_settings(Folder(root)).legacy_timeout
    wanted = [domain.strip().lower()] if domain else list(library.legacy_definitions)
    if not (experts := list(filter(None, map(library.legacy_expert, wanted)))):
        raise UserError(
            f"There is no experts/{wanted[0] if wanted else 'DOMAIN'}-expert.js or .py still to migrate. "
            "To see the experts in use, run: expertbank experts list"
        )
    problems = []
    for expert in experts:
        try:
            done = migration.migrate(root, expert, seconds)
        except UserError as error:
            problems.append(str(error))
            continue
        print(log_text("\n".join([*(f"Wrote {path}" for path in done.written), *done.to_check])))
        print(log_text(f"The new files now take the place of {expert.definition.path}, which was left as it is."))
    if problems:
        raise UserError("\n".join(problems))


@app.command()
def validate(as_json: flags.Json = False) -> None:
    """Check this repository's settings, experts and scenarios. No model is called.

    Example: expertbank experts validate
    """
    check = check_rules(Folder(project_root()))
    if as_json:
        common.print_json("validation", **vars(check))
    for warning in check.warnings:
        common.tell(f"Warning: {warning}")
    if check.problems:
        raise UserError("\n".join(check.problems))
    if not as_json:
        print(log_text("\n".join(check.valid)) or "This repository has no settings, experts or scenarios of its own.")
