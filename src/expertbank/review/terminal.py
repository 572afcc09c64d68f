"""A review in the terminal."""

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from expertbank.results import Verdict
from expertbank.review import highlights
from expertbank.review.result import FileReview, ReviewResult, ScenarioReview, Tally
from expertbank.safety.escaping import log_text, shorten

MOST_EXHIBITS = 10
MOST_ROWS = 25
ANSWER_CHARACTERS = 700

_COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red", Verdict.INCONCLUSIVE: "yellow", Verdict.SKIPPED: "blue"}
_STANDINGS = {"regressed": "red", "fails": "red", "improved": "green", "unscored": "yellow"}


def show(result: ReviewResult, console: Console) -> None:
    console.print(_badge(result.verdict), _text(result.reason))
    for note in result.notes:
        console.print(_text(f"Note: {note}", "yellow"))
    for edit in result.rule_edits:
        console.print(_text(f"{edit.path}: {edit.summary}. {edit.problem}".rstrip(), "red" if edit.problem else ""))
    for file in result.files:
        _show_file(file, console, repeat_reason=file.reason.removeprefix(f"{file.path}: ") not in result.reason)
    if result.estimate:
        console.print(_text(f"\n{highlights.forecast(result.estimate)}"))
    elif any(file.scenarios or file.report for file in result.files):
        console.print(_text(f"\n{result.model}: {highlights.spending(result.usage)}", "dim"))


def _show_file(file: FileReview, console: Console, repeat_reason: bool) -> None:
    renamed = f" (was {file.old_path})" if file.old_path else " (new)" if file.status == "added" else ""
    console.print()
    console.print(_text(file.path + renamed, "bold"), Text(file.verdict, _COLOURS[file.verdict]))
    lines = [file.reason] if repeat_reason else []
    if file.expert:
        lines.append(f"{file.expert}, as {file.domain_reason}.")
    if file.scenarios:
        lines.append(f"{', '.join(file.scenario_files)}: {highlights.standings(file)}.")
    if file.has_base and file.base_model != file.head_model:
        lines.append(f"Base runs on {file.base_model}, head on {file.head_model}.")
    for line in lines + [f"Note: {note}" for note in file.notes]:
        console.print(Padding(_text(line), (0, 0, 0, 2), expand=False))
    if file.report:
        console.print(Padding(_text("\n" + shorten(file.report.strip(), 4000)), (0, 0, 0, 2), expand=False))
    tables = [_exhibit(each, file.has_base) for each in highlights.exhibits(file)[:MOST_EXHIBITS]]
    for table in [*tables, _others(file), _proposed(file), _metrics(file)]:
        if table.row_count:
            console.print()
            console.print(Padding(table, (0, 0, 0, 2), expand=table.expand))


def _exhibit(scenario: ScenarioReview, has_base: bool) -> Table:
    heading = _text(highlights.standing(scenario).capitalize(), "bold red")
    heading += _text(f" {scenario.name}{highlights.marks(scenario)}", "bold")
    heading += _text(f"\n{shorten(scenario.question, 300)}", "italic")
    table = Table(title=heading, title_justify="left", title_style="", box=box.ROUNDED, expand=True)
    sides = {"Base": scenario.base, "Head": scenario.head} if has_base else {"Head": scenario.head}
    for name, tally in sides.items():
        table.add_column(f"{name} passed {tally}", ratio=1, overflow="fold")
    table.add_row(*map(_answer, sides.values()))
    return table


def _answer(tally: Tally) -> Text:
    text = _text(shorten((tally.answer or "").strip(), ANSWER_CHARACTERS) or "(empty)")
    if tally.quote and tally.quote not in text.plain:
        text += _text(f'\nThe judge quotes: "{shorten(tally.quote, 300)}"', "dim")
    return text + _text(f"\n✗ {shorten(tally.problem, 400)}", "red") if tally.problem else text


def _others(file: FileReview) -> Table:
    rest = highlights.notable(file)[min(len(highlights.exhibits(file)), MOST_EXHIBITS) :]
    table = _plain_table("Scenario", "Outcome", *["Base"] * file.has_base, "Head", "")
    for each in rest[:MOST_ROWS]:
        standing = highlights.standing(each)
        table.add_row(
            _text(shorten(each.name, 50) + highlights.marks(each)),
            Text(standing, _STANDINGS.get(standing, "")),
            *[str(each.base)] * file.has_base,
            str(each.head),
            _text(shorten(each.note or each.head.problem, 120), "dim"),
        )
    if len(rest) > MOST_ROWS:
        table.add_row(f"and {len(rest) - MOST_ROWS:,} more: see --json")
    return table


def _proposed(file: FileReview) -> Table:
    table = _plain_table("Scenario from this change (no say in the verdict)", "Head")
    for each in file.proposed[:MOST_ROWS]:
        table.add_row(_text(f"{each.name} ({'rewritten' if each.replaces else 'added'})"), str(each.head))
    return table


def _metrics(file: FileReview) -> Table:
    table = _plain_table("Metric", *["Base"] * file.has_base, "Head")
    for each in file.metrics:
        table.add_row(*map(_text, [each.label, *[each.base or "-"] * file.has_base, each.head or "-"]))
    return table


def _plain_table(*headers: str) -> Table:
    return Table(*headers, box=None, pad_edge=False, padding=(0, 2, 0, 0))


def _badge(verdict: Verdict) -> Text:
    return Text(verdict.upper(), f"bold {_COLOURS[verdict]}")


def _text(text: str, style: str = "") -> Text:
    # Wrapping can move any "::" to the start of a line, where a workflow log would take it for a command.
    return Text(log_text(text).replace(" ::", " : :"), style)
