"""What every job's result has in common, and how one is saved and read back."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from expertbank.errors import UserError
from expertbank.files.tree import MEGABYTE, read_text, write_text
from expertbank.llm.models import Usage

RESULT_FILE = "result.json"
REPORT_FILE = "report.md"
MAX_RESULT_BYTES = 500 * MEGABYTE


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
    SKIPPED = "skipped"

    @property
    def exit_code(self) -> int:
        return {Verdict.FAIL: 1, Verdict.INCONCLUSIVE: 3}.get(self, 0)


class Result(BaseModel):
    """Each job narrows `kind` to its own name."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    schema_version: Literal[1] = Field(default=1, alias="schema")
    kind: str
    usage: Usage = Field(default_factory=Usage)


Saved = TypeVar("Saved", bound=Result)


def save(folder: Path, result: Result, report: str) -> Path:
    write_text(folder / RESULT_FILE, result.model_dump_json(indent=2) + "\n")
    write_text(folder / REPORT_FILE, report)
    return folder / RESULT_FILE


def result_files(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for every result.json under it."""
    return [file for path in paths for file in (sorted(path.rglob(RESULT_FILE)) if path.is_dir() else [path])]


def read_result(shape: type[Saved], file: Path) -> Saved:
    try:
        return shape.model_validate_json(read_text(file, MAX_RESULT_BYTES))
    except ValidationError as error:
        [first, *_] = error.errors()
        if first["loc"] == ("schema",) and isinstance(first["input"], int) and first["input"] > 1:
            raise UserError(
                f"{file}: saved by a later release (schema {first['input']}). Upgrade expertbank."
            ) from error
        place = ".".join(map(str, first["loc"])) or "the top"
        problem = f"not a result that fits here (at {place}: {first['msg']})"
        raise UserError(f"{file}: {problem}. Run its job again.") from error


def read_results(shape: type[Saved], files: Iterable[Path]) -> tuple[list[Saved], list[str]]:
    """The results that could be read, and what is wrong with each of the others."""
    results, problems = [], []
    for file in files:
        try:
            results.append(read_result(shape, file))
        except UserError as error:
            problems.append(str(error))
    return results, problems
