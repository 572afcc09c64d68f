"""A check of a judge, in the terminal and as Markdown."""

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from expertbank.review.agreement.result import JudgeCheck, JudgeFigures, LabelledAnswer
from expertbank.review.reports.highlights import rough_forecast, spending
from expertbank.safety.escaping import log_text, shorten
from expertbank.safety.templates import markdown_templates

MOST_SHOWN = 8


def markdown(result: JudgeCheck) -> str:
    template = markdown_templates("expertbank.review.agreement").get_template("report.md.jinja")
    return template.render(result=result, rows=_rows(result), mistake=_mistake, details=_details, cost=_cost(result))


def show(result: JudgeCheck, console: Console) -> None:
    console.print(Text(log_text(result.reason), "bold"))
    for note in result.notes:
        console.print(Text(log_text(f"Note: {note}"), "yellow"))
    if result.judges:
        table = Table("", *(log_text(each.model) for each in result.judges), box=None, padding=(0, 1))
        for row in _rows(result):
            table.add_row(*row)
        console.print(Padding(table, (1, 0, 0, 1), expand=False))
    for at, judge in enumerate(result.judges):
        if wrong := result.wrong(at):
            console.print(Text(log_text(f"\nWhat {judge.model} got wrong"), "bold"))
        for each in wrong[:MOST_SHOWN]:
            heading = Text(f"\n  {_mistake(each, at)}", "yellow" if each.should_pass else "red")
            console.print(heading)
            grid = Table.grid(padding=(0, 2))
            for label, text in _details(each, at):
                grid.add_row(Text(label, "dim"), Text(log_text(shorten(" ".join(text.split()), 240))))
            console.print(Padding(grid, (0, 0, 0, 4), expand=False))
        if len(wrong) > MOST_SHOWN:
            console.print(f"\n  And {len(wrong) - MOST_SHOWN:,} more: see --json or --out.")
    console.print(Text(log_text(f"\n{_cost(result)}"), "dim"))


def _rows(result: JudgeCheck) -> list[tuple[str, ...]]:
    labels = "Agreement", "False passes", "False fails", "Disagrees with itself", "Cohen's kappa", "Not judged"
    return list(zip((*labels, "Cost of 1,000"), *map(_column, result.judges), strict=True))


def _column(judge: JudgeFigures) -> list[str]:
    cost, rates = judge.cost_per_thousand_usd, (judge.agreement, judge.false_passes, judge.false_fails)
    return [
        *map(str, (*rates, judge.self_disagreement)),
        "-" if judge.kappa is None else f"{judge.kappa:.2f}",
        f"{judge.unscored:,}",
        "no known price" if cost is None else f"${cost:,.2f}" + " (estimated)" * bool(cost and judge.cost_is_estimated),
    ]


def _mistake(answer: LabelledAnswer, judge: int) -> str:
    scored = [each for each in answer.judgements[judge].passed if each is not None]
    times = f", {scored.count(not answer.should_pass)} of {len(scored)} times" * (len(scored) > 1)
    return f"False {'fail' if answer.should_pass else 'pass'} at line {answer.line}{times}"


def _details(answer: LabelledAnswer, judge: int) -> list[tuple[str, str]]:
    judgement = answer.judgements[judge]
    said = [("Judge", judgement.reason and f"This answer {judgement.reason}"), ("It quotes", judgement.quote)]
    asked = [("Question", answer.question), ("Criterion", answer.criterion), ("Answer", answer.answer or "(empty)")]
    return asked + [(label, text) for label, text in said if text]


def _cost(result: JudgeCheck) -> str:
    return rough_forecast(result.estimate) if result.estimate else f"{spending(result.usage)}."
