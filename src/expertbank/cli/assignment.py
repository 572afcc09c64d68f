"""`expertbank assignment`: writing and checking the rubric that `grade` uses."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from expertbank.candidates.assignment.advice import warnings_for
from expertbank.candidates.assignment.drafting import draft_assignment
from expertbank.candidates.assignment.rubric import MAX_BYTES, Assignment, parse_assignment, with_files
from expertbank.cli import common, flags
from expertbank.errors import UserError
from expertbank.files.tree import read_bytes, read_text, write_text
from expertbank.llm.failures import NoAnswer
from expertbank.llm.models import Model
from expertbank.results import Verdict
from expertbank.safety.escaping import log_text

app = common.command_app(
    no_args_is_help=True,
    help="Draft or validate an assignment.\n\nExample: expertbank assignment validate assignments/plants.md",
)


@app.command()
def draft(
    story: Annotated[
        Path, typer.Argument(metavar="STORY", help="A text file with what candidates are asked to build.")
    ],
    repository: Annotated[str, typer.Option(metavar="OWNER/REPO", help="Where candidates open their pull requests.")],
    to: Annotated[Path | None, typer.Option(metavar="FILE", help="A new file to write, instead of stdout.")] = None,
    model: flags.Model = None,
    max_cost: flags.MaxCost = None,
    no_cache: flags.NoCache = False,
    cache_dir: flags.CacheDir = None,
) -> None:
    """Draft a rubric from a story, for you to edit.

    Exit codes: 0 a draft, 2 bad usage, 3 inconclusive.

    Example: expertbank assignment draft story.md --repository acme/plants --to assignments/plants.md
    """
    if to and to.exists():
        raise UserError(f"{to}: exists already, and is never overwritten. Name another file.")
    if not (text := read_text(story, MAX_BYTES // 2)).strip():
        raise UserError(f"{story}: empty. Write what candidates are asked to build.")
    settings = common.project_settings().overridden(model=model, max_cost=max_cost)
    client = common.model_client(settings, no_cache, cache_dir)
    try:
        drafting = partial(draft_assignment, client, Model.parse(settings.model), text, repository)
        assignment, warnings = common.run(client, drafting)
    except NoAnswer as failure:
        common.tell(f"No draft: {failure}.")
        raise typer.Exit(Verdict.INCONCLUSIVE.exit_code) from failure
    _warn(warnings)
    if to:
        write_text(to, assignment)
        common.tell(f"Wrote {to}. Edit it, then commit it to the branch that candidates target.")
    else:
        print(log_text(assignment), end="")


@app.command()
def validate(file: Annotated[Path, typer.Argument(metavar="FILE", help="The assignment.")]) -> None:
    """Check an assignment, and show how each point would be tried.

    Example: expertbank assignment validate assignments/plants.md
    """
    rubric = local_assignment(file).rubric
    lines = [f"{rubric.title} ({rubric.repository})"]
    for point in rubric.points:
        how = [f"{len(point.steps)} steps" if point.steps else "driven by a model"]
        how += [f"at least {point.scale:,} records"] if point.scale else []
        may = rubric.permissions(point)
        how += ["may write"] * may.writes + ["may delete"] * may.deletes
        lines.append(f"{point.weight:4}  {point.name}: {', '.join(how)}")
    lines.append(f"Criteria: {len(rubric.criteria)}. Boundaries: {len(rubric.boundaries)}.")
    lines.append(f"Allowance: {f'{rubric.allowance.total_seconds() / 3600:g} hours' if rubric.allowance else 'none'}.")
    print(log_text("\n".join(lines)))
    _warn(warnings_for(rubric))


def local_assignment(path: Path) -> Assignment:
    assignment = parse_assignment(read_text(path, MAX_BYTES), str(path))
    return with_files(assignment, path.as_posix(), lambda name, limit: read_bytes(Path(name), limit))


def _warn(warnings: dict[str, str]) -> None:
    for name, why in warnings.items():
        common.tell(f"Warning: '{name}' may be left unscored for every candidate: {why}.")
