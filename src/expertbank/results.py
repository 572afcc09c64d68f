"""What every job's result has in common, and how one is saved."""

from enum import StrEnum
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from expertbank.files.output import write_text
from expertbank.llm.messages import Usage

RESULT_FILE = "result.json"
REPORT_FILE = "report.md"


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


def save(folder: Path, result: Result, report: str) -> Path:
    write_text(folder / RESULT_FILE, result.model_dump_json(indent=2) + "\n")
    write_text(folder / REPORT_FILE, report)
    return folder / RESULT_FILE
