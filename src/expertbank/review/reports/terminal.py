"""A review in the terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from expertbank.results import Verdict
from expertbank.review.reports import highlights, steps
from expertbank.review.result import (
    FileReview,
    Fix,
    GeneratedSuite,
    ImproveResult,
    InstructionReview,
    Probe,
    ReviewResult,
    ScenarioReview,
    Tally,
)
from expertbank.safety.escaping import log_text, shorten

MOST_EXHIBITS = 10
MOST_ROWS = 25
ANSWER_CHARACTERS = 700

_COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red", Verdict.INCONCLUSIVE: "yellow", Verdict.SKIPPED: "blue"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "dim"}
_STANDINGS = {"regressed": "red", "fails": "red", "improved": "green", "unscored": "yellow"}


def show(result: ReviewResult, console: Console) -> None:
    console.print(_badge(result.verdict), _text(result.reason))
    if missed := highlights.could_miss(result):
        console.print(_text(missed, "dim"))
    if shard := result.shard:
        console.print(f"This is shard {shard.index} of {shard.count}. For the verdict, run `expertbank merge` on all.")
    for note in result.notes:
        console.print(_text(f"Note: {note}", "yellow"))
    for edit in result.rule_edits:
        console.print(_text(f"{edit.path}: {edit.summary}. {edit.problem}".rstrip(), "red" if edit.problem else ""))
    for file in result.files:
        _show_file(
            file,
            console,
            repeat_reason=file.reason.removeprefix(f"{file.headline or file.path}: ") not in result.reason,
        )
    if result.estimate:
        console.print(_text(f"\n{highlights.forecast(result.estimate)}"))
    elif any(file.scenarios or file.legacy_report or file.probes for file in result.files):
        console.print(_text(f"\n{highlights.models(result)}: {highlights.spending(result.usage)}", "dim"))


def _show_file(file: FileReview, console: Console, repeat_reason: bool) -> None:
    renamed = f" (was {file.old_path})" if file.old_path else " (new)" if file.status == "added" else ""
    console.print()
    console.print(_text(file.path + renamed, "bold"), Text(highlights.title(file).lower(), _COLOURS[file.verdict]))
    lines = [file.reason] if repeat_reason else []
    if file.expert:
        lines.append(f"{file.expert}, as {file.domain_reason}.")
    if highlights.standings(file):
        lines.append(f"Scenarios from {', '.join(file.scenario_files)}: {highlights.standings(file)}.")
    if file.has_base and file.base_model != file.head_model:
        lines.append(f"Base runs on {file.base_model}, head on {file.head_model}.")
    for line in lines + [f"Note: {note}" for note in file.notes]:
        _indented(_text(line), console)
    if file.legacy_report:
        _indented(_text("\n" + shorten(file.legacy_report.strip(), 4000)), console)
    _show_evidence(file, console)
    _show_blame(file, console)
    if file.fix:
        _show_fix(file.fix, console)
    if highlights.old_probes(file):
        _show_old_probes(file, console)


def _show_evidence(file: FileReview, console: Console) -> None:
    for scenario in highlights.exhibits(file)[:MOST_EXHIBITS]:
        _show_table(_exhibit(scenario, file.has_base), console)
    for instruction, its in highlights.changes(file)[:MOST_EXHIBITS]:
        _show_change(instruction, its, file, console)
    for table in [_instructions(file), _others(file), _proposed(file), _metrics(file)]:
        _show_table(table, console)


def _show_old_probes(file: FileReview, console: Console) -> None:
    _heading("Probes", console)
    _indented(_text(highlights.probing(file)), console)
    for probe in highlights.changed_probes(file):
        _show_table(_probe(probe), console)


def show_improvement(result: ImproveResult, console: Console) -> None:
    console.print(_badge(result.verdict), _text(result.reason))
    for file in result.review.files:
        if not file.fix:
            continue
        console.print(_text(f"\n{file.path}", "bold"))
        for line in [file.reason, *(f"Note: {note}" for note in file.notes)]:
            _indented(_text(line), console)
        _show_blame(file, console)
        _show_drafts(file.fix, console)
        _show_fix(file.fix, console, repeat_reason=file.fix.reason not in result.reason)
    console.print(_text(f"\n{highlights.models(result.review)}: {highlights.spending(result.usage)}", "dim"))


def show_suite(result: GeneratedSuite, console: Console) -> None:
    console.print(_badge(result.verdict), _text(result.reason))
    table = _plain_table("Scenario", "Looks for", "Passed", "Outcome")
    for each in result.scenarios:
        outcome = Text(each.outcome, "green" if each.outcome == "kept" else "yellow")
        table.add_row(_text(each.name), _text(shorten(each.behaviour, 120)), str(each.tally), outcome)
    _show_table(table, console)
    console.print(_text(f"\n{highlights.spending(result.usage)}", "dim"))


def _show_change(
    instruction: InstructionReview, scenario: ScenarioReview | None, file: FileReview, console: Console
) -> None:
    colour = {"side-effect": "red", "as-described": "green"}.get(instruction.outcome, "yellow")
    console.print()
    _indented(
        Text(highlights.outcome_of(instruction), f"bold {colour}")
        + _text(f": {highlights.place_of(instruction, file)}", "bold default"),
        console,
    )
    if instruction.quote:
        _indented(_diff(highlights.instruction_diff(instruction)), console, 4)
    _indented(_text(highlights.account_of(instruction)), console)
    if scenario and not instruction.note:
        expected = f"\nExpected: {shorten(scenario.looks_for, 300)}" * bool(scenario.looks_for)
        asked = _text(f"Input: {shorten(' '.join(scenario.question.split()), 300)}{expected}", "italic")
        sides = {
            f"{name} passed {it}": it.model_copy(update={"problem": highlights.problem_of(it, scenario)})
            for name, it in (("Base", scenario.base), ("Head", scenario.head))
            if it.samples
        }
        console.print(Padding(_side_by_side(asked, sides, steps.rows_of(scenario)), (0, 0, 0, 2)))


def _instructions(file: FileReview) -> Table:
    rest = highlights.instructions(file)[min(len(highlights.changes(file)), MOST_EXHIBITS) :]
    table = _plain_table("Line", "Instruction", "Edit", "Outcome", "Base", "Head")
    for each, scenario in rest[:MOST_ROWS]:
        outcome = _text(highlights.outcome_of(each) + (f": {shorten(each.note, 120)}" if each.note else ""))
        tallies = [str(scenario.base), str(scenario.head)] if scenario else ["-", "-"]
        table.add_row(str(each.line), _text(shorten(" ".join(each.quote.split()), 55)), each.edit, outcome, *tallies)
    if len(rest) > MOST_ROWS:
        table.add_row("", f"and {len(rest) - MOST_ROWS:,} more: see --json")
    return table


def _show_blame(file: FileReview, console: Console) -> None:
    if file.blame or file.blame_note:
        _heading("Blame", console)
    for blame in file.blame:
        _indented(_text(highlights.accusation(blame)), console)
        _indented(_diff(shorten(highlights.blamed_diff(blame), ANSWER_CHARACTERS)), console, 4)
    if file.blame_note:
        _indented(_text(file.blame_note, "yellow"), console)


def _show_drafts(fix: Fix, console: Console) -> None:
    if fix.drafts:
        _heading("Drafts", console)
    for label, said in highlights.loop_steps(fix):
        _indented(_text(f"{label}: ", "cyan") + _text(shorten(said, ANSWER_CHARACTERS), "default"), console)


def _show_fix(fix: Fix, console: Console, repeat_reason: bool = True) -> None:
    if repeat_reason or fix.diff:
        _heading("Fix", console)
    if repeat_reason:
        _indented(_text(fix.reason), console)
    if fix.diff:
        _indented(_diff(fix.diff.rstrip("\n")), console, 4)
    table = _plain_table("Scenario", "Now", "With the fix" if fix.diff else "Best draft")
    for each in highlights.telling_checks(fix.checks)[:MOST_ROWS]:
        table.add_row(_text(shorten(each.name, 50) + " (held back)" * each.held_back), str(each.head), str(each.fixed))
    _show_table(table, console)


def _probe(probe: Probe) -> Table:
    heading = _text("Behaviour that changed", "bold yellow") + _text(f" {probe.name}", "bold default")
    heading += _text(f"\n{shorten(probe.question, 300)}\nLooked for: {shorten(probe.behaviour, 300)}", "italic")
    return _side_by_side(heading, {f"Base did so {probe.base}": probe.base, f"Head did so {probe.head}": probe.head})


def _diff(diff: str) -> Text:
    lines = (_text(line, _DIFF_COLOURS.get(line[:1], "")) for line in diff.split("\n"))
    return Text("\n").join(lines)


def _show_table(table: Table, console: Console) -> None:
    if table.row_count:
        console.print()
        console.print(Padding(table, (0, 0, 0, 2), expand=table.expand))


def _heading(title: str, console: Console) -> None:
    console.print(Text(f"\n  {title}", "bold"))


def _indented(text: Text, console: Console, indent: int = 2) -> None:
    console.print(Padding(text, (0, 0, 0, indent), expand=False))


def _exhibit(scenario: ScenarioReview, has_base: bool) -> Table:
    heading = _text(highlights.standing(scenario).capitalize(), "bold red")
    heading += _text(f" {scenario.name}{highlights.marks(scenario)}", "bold")
    heading += _text(f"\n{shorten(scenario.question, 300)}", "italic")
    sides = {"Base": scenario.base, "Head": scenario.head} if has_base else {"Head": scenario.head}
    return _side_by_side(
        heading, {f"{name} passed {tally}": tally for name, tally in sides.items()}, steps.rows_of(scenario)
    )


def _side_by_side(heading: Text, sides: dict[str, Tally], calls: Sequence[steps.Row] = ()) -> Table:
    table = Table(title=heading, title_justify="left", title_style="", box=box.ROUNDED, expand=True)
    for header in sides:
        table.add_column(header, ratio=1, overflow="fold")
    for row in calls[:MOST_ROWS]:
        mark, style = ("≠", "bold yellow") if row.is_first_difference else (" ", "dim")
        cells = ("\n".join(f"{mark} {row.number}. {line}" for line in lines) for lines in (row.base, row.head))
        table.add_row(*[_text(cell, style) for cell in cells][-len(sides) :])
    table.add_section()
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
    for each in highlights.metrics(file):
        table.add_row(*map(_text, [each.label, *[each.base or "-"] * file.has_base, each.head or "-"]))
    return table


def _plain_table(*headers: str) -> Table:
    return Table(*headers, box=None, pad_edge=False, padding=(0, 2, 0, 0))


def _badge(verdict: Verdict) -> Text:
    return Text(verdict.upper(), f"bold {_COLOURS[verdict]}")


def _text(text: str, style: str = "") -> Text:
    return Text(log_text(text), style)
