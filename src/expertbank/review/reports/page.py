"""A review as one HTML file that loads nothing. The script draws rows as they are needed, so size costs little."""

import base64
import hashlib
from importlib import resources
from typing import Any

from expertbank.review.reports import highlights, steps
from expertbank.review.result import FileReview, ReviewResult, ScenarioReview, Tally, mean_rate
from expertbank.safety.escaping import printable, shorten
from expertbank.safety.templates import html_templates

_ANSWER_CHARACTERS = 20_000


def html(result: ReviewResult) -> str:
    folder = resources.files("expertbank.review.reports") / "templates"
    script = "".join((folder / name).read_text(encoding="utf-8") for name in ("marks.js", "report.js"))
    style = (folder / "report.css").read_text(encoding="utf-8")
    rows = [_row(index, each, file.domain) for index, file in enumerate(result.files) for each in _worst_first(file)]
    return (
        html_templates("expertbank.review.reports")
        .get_template("report.html.jinja")
        .render(
            result=result,
            data={"files": [file.path for file in result.files], "rows": rows},
            show=highlights,
            steps_of=_steps,
            mean_rate=mean_rate,
            style=style,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def _worst_first(file: FileReview) -> list[ScenarioReview]:
    notable = highlights.notable(file, with_instructions=True)
    names = {each.name for each in notable}
    return notable + [each for each in file.scenarios if each.name not in names]


def _row(file: int, scenario: ScenarioReview, domain: str | None) -> dict[str, Any]:
    return {
        "file": file,
        "name": printable(scenario.name + highlights.marks(scenario)),
        "standing": highlights.standing(scenario),
        "question": _text(scenario.question),
        "note": scenario.note or (scenario.looks_for and f"Looked for: {scenario.looks_for}"),
        "steps": _steps(scenario),
        "base": _side(scenario.base, domain),
        "head": _side(scenario.head, domain),
    }


def _steps(scenario: ScenarioReview) -> list[dict[str, Any]]:
    return [
        {
            "label": row.label,
            "differs": row.is_first_difference,
            "sides": [_text("\n".join(lines)) for lines in [row.base] * bool(scenario.base.samples) + [row.head]],
        }
        for row in steps.rows_of(scenario, 600)
    ]


def _side(tally: Tally, domain: str | None) -> dict[str, Any]:
    answer = None if tally.answer is None else _text(tally.answer)
    # A label must be for the answer as it was judged, even where the page shows less of it.
    whole = {} if answer == tally.answer else {"answer": tally.answer}
    judged = tally.judged and whole | tally.judged | {"expert": domain}
    return {"tally": str(tally), "answer": answer, "problem": tally.problem, "quote": tally.quote, "judged": judged}


def _text(text: str) -> str:
    return printable(shorten(text, _ANSWER_CHARACTERS))
