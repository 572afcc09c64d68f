"""A file of labelled answers: what was asked, the answer, what it is held to, and whether it should pass."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from expertbank.errors import UserError
from expertbank.files.authored import MAX_PROBLEMS_SHOWN, fold, validate
from expertbank.files.records import Record, read_records
from expertbank.prompts.variables import as_text
from expertbank.safety.escaping import shorten
from expertbank.scenarios.expected import ACTIONS, ExpectedDecision, ExpectedNumber, kind_of
from expertbank.scenarios.imported import name_from
from expertbank.scenarios.scenario import MAX_SCENARIOS, Scenario

_SPELLINGS = {
    "question": ("question", "input"),
    "answer": ("answer", "output", "response"),
    "criterion": ("criterion", "criteria", "expected", "rubric"),
    "label": ("label", "verdict"),
    "assert": ("assert",),
    "name": ("name", "id"),
    "expert": ("expert",),
}
_KNOWN = {spelling for spellings in _SPELLINGS.values() for spelling in spellings}
# Not "right" and "wrong", which could be said of the answer or of the judge.
_LABELS = dict.fromkeys(("pass", "passed", "true", "yes", "y", "good", "1", "1.0"), True)
_LABELS |= dict.fromkeys(("fail", "failed", "false", "no", "n", "bad", "0", "0.0"), False)


@dataclass(frozen=True)
class Labelled:
    line: int
    scenario: Scenario
    """The question, and the checks that the judge holds the answer to."""
    answer: str
    should_pass: bool
    expert: str | None = None


def read_labels(path: Path) -> tuple[list[Labelled], list[str]]:
    """With notes. A bad row is an error, since a figure must not rest on a part of the file in silence."""
    cases, problems, unlabelled = list[Labelled](), list[str](), 0
    for record in read_records(path, lambda name: fold(name) in _KNOWN):
        try:
            case = _labelled(record, f"{path}, line {record.line}")
        except UserError as error:
            problems.append(str(error))
        else:
            cases += [case] if case else []
            unlabelled += not case
        if len(problems) >= MAX_PROBLEMS_SHOWN:
            break
        if len(cases) > MAX_SCENARIOS:
            raise UserError(f"{path}: has more than {MAX_SCENARIOS:,} labelled answers. Give a sample of them.")
    if problems:
        raise UserError("\n".join(problems))
    if not cases:
        raise UserError(f"{path}: has no labelled answer. Each row needs a question, answer, criterion and label.")
    return cases, [f"Rows whose label is blank were left out: {unlabelled:,}."] * bool(unlabelled)


def _labelled(record: Record, place: str) -> Labelled | None:
    if record.problem or not isinstance(record.value, dict):
        raise UserError(f"{place}: {record.problem or 'is not an object. Write one JSON object on each line.'}")
    fields = _fields(record.value, place)
    for needed in ("question", "answer", "label"):
        if needed not in fields:
            raise UserError(f"{place}: has no '{needed}'. Each row needs a question, answer, criterion and label.")
    if fields["label"] is None or not (label := as_text(fields["label"]).strip().lower()):
        return None
    if label not in _LABELS:
        raise UserError(f"{place}: the label is '{shorten(' '.join(label.split()), 40)}'. Write pass or fail.")
    if fields["question"] in (None, ""):
        raise UserError(f"{place}: the question is empty. Write what was asked.")
    if not fields.get("criterion") and not fields.get("assert"):
        raise UserError(f"{place}: has no 'criterion'. Say in a sentence what a passing answer does.")
    name = shorten(as_text(fields.get("name") or name_from({"input": fields["question"]})), 300)
    checks = {"expected": fields.get("criterion") or None, "assert": fields.get("assert") or None}
    scenario = validate(Scenario, {"name": name, "input": fields["question"], **checks}, place)
    if not all(each.needs_judge for each in scenario.assertions):
        raise UserError(f"{place}: has an assertion that code checks, which says nothing of a judge. Remove it.")
    kind = kind_of(scenario.expected)
    if shape := ExpectedNumber if kind == "number" else ExpectedDecision if kind in ACTIONS else None:
        validate(shape, scenario.expected, place)
    answer = "" if fields["answer"] is None else as_text(fields["answer"])
    return Labelled(record.line, scenario, answer, _LABELS[label], as_text(fields.get("expert") or "") or None)


def _fields(written: dict[str, Any], place: str) -> dict[str, Any]:
    """Other columns, such as the labeller's notes, are ignored."""
    fields = {}
    for field, spellings in _SPELLINGS.items():
        keys = [key for key in written if fold(key.strip()) in spellings]
        if len(keys) > 1 and field != "name":
            raise UserError(f"{place}: '{keys[0]}' and '{keys[1]}' could both be the {field}. Rename one.")
        if keys:
            fields[field] = value.strip() if isinstance(value := written[keys[0]], str) else value
    return fields
