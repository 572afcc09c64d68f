"""A scorecard or a ranking in a terminal."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from expertbank.candidates.reports.ranking import Ranking
from expertbank.candidates.reports.rendering import RESCORE, band_of, headline
from expertbank.candidates.rescoring import open_parts
from expertbank.candidates.scorecard import Scorecard, ScoreRow
from expertbank.safety.escaping import log_text, shorten

_STYLES = {"pass": "green", "fail": "red", "failed": "red", "unchecked": "dim", "skipped": "none"}


def show(card: Scorecard, console: Console) -> None:
    found = card.submission
    console.print(_text(f"\n{card.title}: {headline(card)}", f"bold {_STYLES.get(card.verdict, 'yellow')}"))
    console.print(_text(card.reason))
    facts = _table()
    facts.add_row(
        "Runtime URL", _text(f"{found.runtime_url} ({found.runtime_source})" if found.runtime_url else "none")
    )
    facts.add_row("Demo", _text(f"{found.demo} ({found.demo_source})" if found.demo else "none"))
    facts.add_row("Credentials", found.credentials)
    gates = _table("Gate", "Status", "Why")
    for gate in card.gates:
        gates.add_row(gate.title, _text(gate.status, _STYLES.get(gate.status, "yellow")), _text(gate.reason))
    console.print("", facts, gates)
    if card.dimensions and not any(gate.status == "failed" for gate in card.gates):
        console.print(_scores("Point", list(card.points)), _scores("Dimension", card.dimensions))
        for title, rulings in (("Access boundary", card.boundaries), ("Acceptance criterion", card.criteria)):
            table = _table(title, "Status", "Why")
            for each in rulings:
                table.add_row(
                    _text(each.name), _text(each.status, _STYLES.get(each.status, "yellow")), _text(each.reason)
                )
            if rulings:
                console.print(table)
    _show_notes(card, console)


def _show_notes(card: Scorecard, console: Console) -> None:
    for number, (_, part) in enumerate(card.operator_request or (), 1):
        console.print(_text(f"{number}. {part}"))
    for correction in card.corrections:
        console.print(_text(f"The operator set {correction.name} to {correction.band}%. It was {correction.was}"))
    if parts := open_parts(card):
        console.print(_text(f"For you to finish: {'; '.join(name for name, _ in parts)}.", "yellow"))
        console.print(_text(f"Look at each yourself, then run: {RESCORE}"))
    for steering in card.steering:
        console.print(_text(f"Text that addresses the grader, in {steering.where}: {steering.text}", "yellow"))
    for note in card.notes:
        console.print(_text(note))


def show_ranking(result: Ranking, console: Console) -> None:
    numbers = [f"P{number}" for number in range(1, len(result.weights) + 1)]
    table = Table("Rank", "Candidate", "Score", "Verdict", *numbers, box=None, pad_edge=False)
    table.columns[1].overflow = "fold"
    for each in result.candidates:
        score = (
            "-" if each.score is None else f"{each.score}" + f" to {each.score + each.unscored}" * bool(each.unscored)
        )
        cells = (each.place, each.candidate, score, each.verdict.words, *map(each.cell, result.weights))
        table.add_row(*map(log_text, cells))
    console.print(table, "")
    for number, (name, weight) in zip(numbers, result.weights.items(), strict=True):
        console.print(log_text(f"{number}: {name}, out of {weight}"))
    for each in result.candidates:
        if each.rescored:
            console.print(log_text(f"* Set by the operator for {each.candidate}: {', '.join(each.rescored)}"))
        if not each.score:
            console.print(log_text(f"{each.candidate}: {shorten(each.reason, 200)}"))
    for problem in result.unreadable:
        console.print(log_text(f"Left out: {problem}"))


def _scores(title: str, rows: list[ScoreRow]) -> Table:
    table = _table(title, "Band", "Points", "Why")
    for row in rows:
        lost = row.points + row.unscored < row.weight
        reason = "\n".join([row.reason, *(f"{each.where}: {each.text}" for each in row.citations[:2] if lost)])
        table.add_row(_text(row.name), band_of(row), f"{row.points}/{row.weight}", _text(reason))
    return table


def _table(*headers: str) -> Table:
    table = Table(box=None, pad_edge=False, show_header=bool(headers), caption=" ", caption_justify="left")
    for header in headers or ("", ""):
        table.add_column(header, overflow="fold", max_width=None if header in ("Why", "") else 36)
    return table


def _text(text: str, style: str = "") -> Text:
    return Text(log_text(text), style)
