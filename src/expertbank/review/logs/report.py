"""An import's report: what became of the log's rows, then the scenarios as `generate` shows them."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from expertbank.review.logs.result import ImportedSuite
from expertbank.review.reports import report, terminal
from expertbank.review.reports.highlights import rough_forecast
from expertbank.safety.escaping import counted, log_text, markdown_text

MOST_SHOWN = 5


def markdown(result: ImportedSuite) -> str:
    return report.suite_markdown(result) + "\n" + "".join(f"- {markdown_text(each)}\n" for each in _account(result))


def show(result: ImportedSuite, console: Console) -> None:
    console.print(Text(log_text("\n".join(_account(result)) + "\n")))
    terminal.show_suite(result, console)


def _account(result: ImportedSuite) -> Iterator[str]:
    log = result.log
    left_out = {"could not be used": log.bad, "had another system prompt": log.for_other_prompts}
    rest = "".join(f" {count:,} {why}." for why, count in left_out.items() if count)
    yield f"Read {counted(log.rows, 'row')} of {log.file}, and picked {len(log.picked)}.{rest}"
    for each in log.bad_rows[:MOST_SHOWN]:
        yield f"Line {each.line} {each.reason}"
    if log.bad > MOST_SHOWN:
        yield f"And {log.bad - MOST_SHOWN:,} more. --json names the first {len(log.bad_rows):,}."
    for each in result.unwritten:
        yield f"Line {each.line} got no scenario: {each.reason.rstrip('.')}."
    for tried in result.scenarios:
        if tried.outcome == "unreliable":
            yield f"Not saved: '{tried.name}', where an answer {tried.tally.problem.rstrip('.')}."
    yield from result.notes
    if result.estimate:
        yield rough_forecast(result.estimate)
