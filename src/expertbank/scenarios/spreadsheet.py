"""Scenarios in a CSV file: one a row."""

import difflib
from collections import Counter
from typing import Any

from expertbank.errors import UserError
from expertbank.files.authored import fold, validate
from expertbank.files.table import Row, read_table
from expertbank.scenarios.files import ScenarioFile
from expertbank.scenarios.imported import name_from
from expertbank.scenarios.promptfoo.assertions import from_cell
from expertbank.scenarios.scenario import MAX_SCENARIOS, Scenario, Suite
from expertbank.scorers.assertions import TYPES

_FIELDS = ("name", "input", "expected", "critical", "tags", "difficulty", "description", "prompts", "targets")
_COLUMNS = {fold(name): name for name in (*_FIELDS, *TYPES)} | {"question": "input", "criteria": "expected"}
_TAKE_NO_VALUE = ("is-json", "contains-json")
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")


def load_sheet(text: str, path: str) -> Suite:
    rows = read_table(text, path, lambda name: fold(name) in _COLUMNS or name.lower().startswith("__expected"))
    if not 0 < len(rows) <= MAX_SCENARIOS:
        raise UserError(f"{path}: needs a row of column names, then 1 to {MAX_SCENARIOS:,} rows of scenarios.")
    meanings = {column: _meaning(column, path) for column in rows[0].cells}
    if repeated := [name for name, count in Counter(meanings.values()).items() if count > 1 and name in _FIELDS]:
        raise UserError(f"{path}: two columns both give '{repeated[0]}'. Remove or rename one.")
    scenarios, names = [], Counter[str]()
    named: dict[str, list[str]] = {"prompts": [], "targets": []}
    for row in rows:
        fields, place = _fields(row, meanings), f"{path}, line {row.line}"
        for key, above in named.items():
            if (own := _items(fields.pop(key, ""))) and above and own != above:
                raise UserError(f"{place}: names other {key} than the rows above. Give those a file of their own.")
            named[key] = above or own
        if "input" in meanings.values() and "input" not in fields:
            raise UserError(f"{place}: has no input. Write what the user says, or delete the row.")
        name = fields.get("name") or name_from({"input": fields["input"]} if "input" in fields else fields["vars"])
        names[name] += 1
        scenarios.append(
            validate(Scenario, fields | {"name": f"{name} ({n})" if (n := names[name]) > 1 else name}, place)
        )
    file = validate(ScenarioFile, {**named, "scenarios": scenarios}, path)
    return Suite(path, scenarios, file.prompts, targets=file.targets)


def _meaning(column: str, path: str) -> str:
    """A field, an assertion's type, or `vars.NAME`."""
    if column.lower().startswith("__expected"):
        return "__expected"
    if column.lower().startswith("vars."):
        return f"vars.{column[5:]}"
    if known := _COLUMNS.get(fold(column)) or _COLUMNS.get(fold(column).rstrip("0123456789")):
        return known if known in TYPES or fold(column) in _COLUMNS else f"vars.{column}"
    # A misspelt check must not quietly become a variable.
    if close := difflib.get_close_matches(fold(column), _COLUMNS, n=1, cutoff=0.85):
        raise UserError(
            f"{path}: is the column '{column}' meant to be '{_COLUMNS[close[0]]}'? "
            f"Correct it or, for a variable, name it 'vars.{column}'."
        )
    return f"vars.{column}"


def _fields(row: Row, meanings: dict[str, str]) -> dict[str, Any]:
    fields: dict[str, Any] = {"vars": {}, "assert": []}
    for column, meaning in meanings.items():
        cell = row.cells[column].replace("\xa0", " ").strip()  # Pasted text brings these, and no answer has them.
        if meaning.startswith("vars."):
            fields["vars"][meaning[5:]] = cell
        elif not cell:
            continue
        elif meaning == "__expected":
            written = from_cell(cell)
            fields["assert"].append({"type": written["type"], "value": written["value"]})
        elif meaning.endswith(_TAKE_NO_VALUE) and cell.lower() in (*_YES, *_NO):
            fields["assert"] += [{"type": meaning}] * (cell.lower() in _YES)
        elif meaning in TYPES:
            fields["assert"].append({"type": meaning, "value": cell})
        else:
            fields[meaning] = _items(cell) if meaning == "tags" else cell
    if str(fields.get("critical")).lower() in _YES:
        fields["critical"] = True
    return fields


def _items(cell: str) -> list[str]:
    return [item.strip() for item in cell.replace("\n", ",").split(",") if item.strip()]
