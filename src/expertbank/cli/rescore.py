"""`expertbank rescore`."""

from pathlib import Path
from typing import Annotated

import typer

from expertbank.candidates import rescoring
from expertbank.candidates.reports import rendering, terminal
from expertbank.candidates.scorecard import Scorecard
from expertbank.cli import common, flags
from expertbank.files.tree import write_text
from expertbank.results import RESULT_FILE, read_result

app = common.command_app()


@app.command()
def rescore(
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="A scorecard's result.json, or its folder.")],
    point: Annotated[
        list[str],
        typer.Option(metavar="NAME=BAND", help="A point, Demo, a dimension, a criterion or a boundary. Repeatable."),
    ],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What you saw. The scorecard shows it.")],
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who you are, for the scorecard.")] = None,
    as_json: flags.Json = False,
    out: flags.Out = None,
) -> None:
    """Set a band on a scorecard yourself, with no new run.

    The scorecard and its reports are rewritten in place, unless --out names another folder.

    Exit codes: 0 Pass or Partial Pass, 1 Fail, 2 bad usage, 3 still inconclusive.

    Example: expertbank rescore out/12 --point Search=100 --reason "It works when I try it by hand."
    """
    file = result / RESULT_FILE if result.is_dir() else result
    card = rescoring.rescore(read_result(Scorecard, file), rescoring.parse_bands(point), reason, by)
    # Under another name, the reports beside it may be those of another candidate.
    folder = out or (file.parent if file.name == RESULT_FILE else None)
    if folder:
        rendering.save_evidence(folder, rendering.with_saved_pictures(card, file.parent))
    else:
        write_text(file, card.model_dump_json(indent=2) + "\n")
    common.deliver(
        card, lambda: rendering.markdown(card), lambda console: terminal.show(card, console), as_json, folder
    )
    raise typer.Exit(card.verdict.exit_code)
