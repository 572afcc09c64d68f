"""`expertbank merge`."""

from pathlib import Path
from typing import Annotated

import typer

from expertbank.candidates.reports import ranking, terminal
from expertbank.candidates.scorecard import Scorecard
from expertbank.cli import common, flags
from expertbank.cli.review import deliver
from expertbank.errors import UserError
from expertbank.results import Result, Verdict, read_results, result_files
from expertbank.review.result import ReviewResult
from expertbank.review.shards import merge as merge_results

app = common.command_app()


@app.command()
def merge(
    results: Annotated[list[Path], typer.Argument(metavar="RESULT", help="result.json files, or folders of them.")],
    as_json: flags.Json = False,
    out: flags.Out = None,
) -> None:
    """Join a review's shards, or rank candidates' scorecards.

    Exit codes: 0 pass or a whole ranking, 1 fail, 2 bad usage, 3 inconclusive or a part missing.

    Example: expertbank merge shard-*/result.json --out merged
    """
    files = result_files(results)
    readable, problems = read_results(Result, files)
    kinds = {each.kind for each in readable}
    if kinds == {"review"} and (shards := read_results(ReviewResult, files))[0]:
        result = merge_results(*shards)
        deliver(result, as_json, out)
        raise typer.Exit(result.verdict.exit_code)
    if kinds == {"grade"} and (cards := read_results(Scorecard, files))[0]:
        table = ranking.rank(*cards)
        common.deliver(
            table, lambda: ranking.markdown(table), lambda console: terminal.show_ranking(table, console), as_json, out
        )
        raise typer.Exit(0 if table.is_complete else Verdict.INCONCLUSIVE.exit_code)
    advice = "Give the result.json of each `review --shard I/N --out DIR`, or of each `grade --out DIR`, but not both."
    raise UserError("\n".join([*problems, f"There is nothing here that can be merged. {advice}"]))
