"""Coverage in the terminal, as Markdown and as a page: the prompt line by line, in the colours of its instructions."""

import itertools
from collections.abc import Callable, Iterator
from importlib import resources
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from expertbank.review.coverage.result import Coverage, CoveredInstruction, Line, PromptCoverage
from expertbank.review.reports.highlights import rough_forecast, spending
from expertbank.safety.escaping import counted, listed, log_text, printable, shorten
from expertbank.safety.templates import html_templates, markdown_templates

LABELS = {"protected": "protected", "unprotected": "unprotected", "no-effect": "no effect seen", "unknown": "unknown"}

_COLOURS = {"protected": "green", "unprotected": "red", "no-effect": "yellow", "unknown": "blue"}
_MOST_PLAIN_LINES = 6


def markdown(result: Coverage) -> str:
    return markdown_templates(__package__).get_template("report.md.jinja").render(_values(result))


def html(result: Coverage) -> str:
    sheets = ("expertbank.review.reports", "report.css"), (__package__, "coverage.css")
    style = "".join((resources.files(package) / "templates" / name).read_text("utf-8") for package, name in sheets)
    return printable(html_templates(__package__).get_template("report.html.jinja").render(_values(result), style=style))


def show(result: Coverage, console: Console) -> None:
    for prompt in result.prompts:
        for path, lines in files_of(prompt):
            console.print(Text(log_text(path), "bold"))
            console.print(_listing(prompt, lines))
            console.print()
        alike: dict[tuple[str, str], list[str]] = {}
        for each in prompt.having("unprotected") + prompt.having("unknown"):
            alike.setdefault((each.status, account_of(each)), []).append(place_of(each, prompt))
        for (status, account), places in alike.items():
            heading = Text(log_text(f"{LABELS[status].capitalize()}, {listed(places)}"), _COLOURS[status])
            console.print(heading, Text(log_text(shorten(account, 500))), sep=": ")
        for note in [*(it for it in prompt.gaps if it not in result.reason), *prompt.notes, *advice_on(prompt)]:
            console.print(Text(log_text(note if len(result.prompts) == 1 else f"{prompt.path}: {note}")))
        console.print()
    console.print(Text(log_text(result.reason), "bold"))
    console.print(Text(log_text(_cost(result)), "dim"))


def files_of(prompt: PromptCoverage) -> list[tuple[str, list[Line]]]:
    return [(path, list(lines)) for path, lines in itertools.groupby(prompt.lines, key=lambda line: line.path)]


def ending_on(prompt: PromptCoverage) -> Callable[[Line], list[CoveredInstruction]]:
    """The instructions that end on a line, under which the page explains them."""
    last = {piece.instruction: piece for line in prompt.lines for piece in line.pieces}
    return lambda line: [
        prompt.instructions[it.instruction]
        for it in line.pieces
        if it.instruction is not None and last[it.instruction] is it
    ]


def place_of(instruction: CoveredInstruction, prompt: PromptCoverage) -> str:
    return f"{instruction.path}, " * (instruction.path != prompt.lines[0].path) + f"line {instruction.line}"


def brief_of(instruction: CoveredInstruction) -> str:
    label, inverted = LABELS[instruction.status], " if inverted" * bool(instruction.inverted)
    if instruction.status == "protected":
        return f"{label}{inverted} by {shorten(instruction.scenario, 40)}"
    return f"{label}, {counted(instruction.tokens, 'token')}" if instruction.status == "no-effect" else label + inverted


def account_of(instruction: CoveredInstruction) -> str:
    if instruction.status == "unknown":
        return f"{instruction.note[:1].upper()}{instruction.note[1:]}."
    change = f'with "{instruction.inverted}" in its place' if instruction.inverted else "without it"
    passes = f"passed {instruction.as_written} with it, and {instruction.changed} {change}."
    untold = "The model does the same when it is only removed. " * bool(instruction.inverted)
    if instruction.status == "protected":
        return f"{untold}Your scenario '{instruction.scenario}' {passes}"
    if instruction.status == "unprotected":
        return f"{untold}No scenario of yours notices, but a model-written one, '{instruction.scenario}', {passes}"
    return f"{untold}A model-written scenario, '{instruction.scenario}', {passes}"


def advice_on(prompt: PromptCoverage) -> Iterator[str]:
    plain = [line for line in prompt.lines if line.pieces and all(it.instruction is None for it in line.pieces)]
    if plain and prompt.instructions:
        yield f"Not tested: {counted(len(plain), 'line')} in which no instruction was listed."
    if idle := prompt.having("no-effect"):
        yield (
            f"No effect was seen from {counted(len(idle), 'instruction')}, at about "
            f"{counted(sum(each.tokens for each in idle), 'token')} on every call. That is not proof: a line is "
            f"tried on one request, with {prompt.model}."
        )
    if prompt.written:
        added = counted(len(prompt.having("unprotected")), "model-written scenario")
        yield f"Added {added} to {prompt.written}. Read what was added before you commit it."
    elif prompt.having("unprotected"):
        yield "To add a scenario for each unprotected instruction, run this again with --write."


def _listing(prompt: PromptCoverage, lines: list[Line]) -> Table:
    table, told = Table.grid(padding=(0, 2)), set[int]()
    table.add_column(justify="right", style="dim", min_width=3)
    table.add_column(overflow="fold")
    table.add_column(overflow="fold", max_width=34)
    for is_plain, group in itertools.groupby(lines, lambda line: all(it.instruction is None for it in line.pieces)):
        run = list(group)
        is_folded = is_plain and len(run) > _MOST_PLAIN_LINES
        for line in run[:2] if is_folded else run:
            text, briefs = Text(), []
            for piece in line.pieces:
                instruction = None if piece.instruction is None else prompt.instructions[piece.instruction]
                text.append(log_text(piece.text), colour := _COLOURS[instruction.status] if instruction else "dim")
                if instruction and piece.instruction not in told:
                    briefs.append(Text(log_text(brief_of(instruction)), colour))
                    told.add(piece.instruction or 0)
            table.add_row(str(line.number), text, Text("\n").join(briefs))
        if is_folded:
            table.add_row("", Text(f"({len(run) - 2:,} more lines with no instruction listed)", "dim"))
    return table


def _cost(result: Coverage) -> str:
    return rough_forecast(result.estimate) if result.estimate else f"{spending(result.usage)}."


def _values(result: Coverage) -> dict[str, Any]:
    helpers = files_of, ending_on, place_of, brief_of, account_of, advice_on
    return {"result": result, "labels": LABELS, "cost": _cost(result)} | {each.__name__: each for each in helpers}
