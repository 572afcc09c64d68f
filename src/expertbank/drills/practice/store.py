"""Practice sessions, their drills and their submissions, in one SQLite file.

Each change is one statement, on disk before it returns. All calls come from the server's event loop, one at a time.
"""

import secrets
import sqlite3
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from expertbank.drills.drill import Drill, Position
from expertbank.drills.feedback import DrillEvaluation
from expertbank.errors import UserError

_APPLICATION_ID = 0x45584452  # "EXDR", which tells our file from another program's.
_INTERRUPTED = "The server stopped before the feedback arrived. Submit the solution again."

# Entry N holds the statements that take a file from version N to N + 1. A released entry never changes: to change a
# table, or the JSON of a record in its `body`, add one. A new field with a default needs none.
MIGRATIONS: list[tuple[str, ...]] = [
    (
        f"PRAGMA application_id = {_APPLICATION_ID}",
        "CREATE TABLE sessions (id TEXT PRIMARY KEY, body TEXT NOT NULL)",
        "CREATE TABLE drills (id TEXT PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions, body TEXT NOT NULL)",
        "CREATE TABLE submissions ("
        "id TEXT PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions, status TEXT NOT NULL, body TEXT NOT NULL)",
        "CREATE INDEX drills_by_session ON drills (session)",
        "CREATE INDEX submissions_by_session ON submissions (session, status)",
    ),
]

Record = TypeVar("Record", bound=BaseModel)


class StoreFailed(UserError):
    pass


def new_id() -> str:
    """128 random bits: knowing an id is what gives access to a session."""
    return secrets.token_hex(16)


class Session(Position):
    session_id: str


class SessionDrill(Drill):
    id: str


class DrillSubmission(BaseModel):
    id: str
    drill_id: str
    solution: str
    submitted_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    status: Literal["waiting", "scored", "unscored"] = "waiting"
    problem: str | None = Field(default=None, description="Why it is unscored.")
    evaluation: DrillEvaluation | None = None
    feedback_file_path: str | None = None
    request_id: str | None = Field(default=None, description="What to cancel it by, while it is waiting.")


class Store:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
            self._database = sqlite3.connect(path, timeout=10, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            raise self._failed(error) from error
        try:
            self._prepare()
        except StoreFailed:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def add_session(self, position: Position) -> Session:
        session = Session(session_id=new_id(), **position.model_dump())
        self._run("INSERT INTO sessions VALUES (?, ?)", session.session_id, session.model_dump_json())
        return session

    def session(self, session_id: str) -> Session | None:
        return next(iter(self._read(Session, "sessions WHERE id = ?", session_id)), None)

    def add_drill(self, session: Session, drill: Drill, drill_id: str | None = None) -> SessionDrill:
        added = SessionDrill(id=drill_id or new_id(), **drill.model_dump())
        self._run("INSERT INTO drills VALUES (?, ?, ?)", added.id, session.session_id, added.model_dump_json())
        return added

    def drill(self, session: Session, drill_id: str) -> SessionDrill | None:
        found = self._read(SessionDrill, "drills WHERE id = ? AND session = ?", drill_id, session.session_id)
        return next(iter(found), None)

    def drills(self, session: Session) -> list[SessionDrill]:
        return self._read(SessionDrill, "drills WHERE session = ? ORDER BY rowid", session.session_id)

    def put_submission(self, session: Session, submission: DrillSubmission) -> None:
        values = (submission.id, session.session_id, submission.status, submission.model_dump_json())
        self._run("INSERT OR REPLACE INTO submissions VALUES (?, ?, ?, ?)", *values)

    def submission(self, session: Session, submission_id: str) -> DrillSubmission | None:
        found = self._read(
            DrillSubmission, "submissions WHERE id = ? AND session = ?", submission_id, session.session_id
        )
        return next(iter(found), None)

    def submissions(self, session: Session, status: str | None = None) -> list[DrillSubmission]:
        """Oldest first."""
        rows = "submissions WHERE session = ? AND status = coalesce(?, status)"
        return sorted(self._read(DrillSubmission, rows, session.session_id, status), key=lambda each: each.submitted_at)

    def _prepare(self) -> None:
        self._run("PRAGMA synchronous = FULL")
        # One transaction, so an upgrade that fails or is killed leaves the file as it was.
        self._run("BEGIN IMMEDIATE")
        for statements in MIGRATIONS[self._version() :]:
            for statement in statements:
                self._run(statement)
        self._run(f"PRAGMA user_version = {len(MIGRATIONS)}")
        self._run(
            "UPDATE submissions SET status = 'unscored', body = json_set(body, '$.status', 'unscored', '$.problem', ?)"
            " WHERE status = 'waiting'",
            _INTERRUPTED,
        )
        self._run("COMMIT")
        self._run("PRAGMA journal_mode = WAL")

    def _version(self) -> int:
        [owner], [version] = self._run("PRAGMA application_id"), self._run("PRAGMA user_version")
        if owner != _APPLICATION_ID and (owner or version or self._run("SELECT name FROM sqlite_master")):
            raise StoreFailed(f"{self._path}: belongs to another program. Move it, or choose a folder with --out.")
        if version > len(MIGRATIONS):
            raise StoreFailed(
                f"{self._path}: has version {version}, from a newer expertbank; this one reads up to "
                f"{len(MIGRATIONS)}. Upgrade expertbank, or choose another folder with --out."
            )
        return int(version)

    def _read(self, shape: type[Record], rows: str, *values: str | None) -> list[Record]:
        try:
            return [shape.model_validate_json(body) for body in self._run(f"SELECT body FROM {rows}", *values)]
        except ValidationError as error:
            raise StoreFailed(f"{self._path}: holds a damaged record. Restore it, or start a new session.") from error

    def _run(self, statement: str, *values: str | None) -> list[Any]:
        """The first column of each row."""
        try:
            return [row[0] for row in self._database.execute(statement, values)]
        except sqlite3.Error as error:
            raise self._failed(error) from error

    def _failed(self, error: Exception) -> StoreFailed:
        return StoreFailed(f"{self._path}: cannot be used ({error}). Fix that, or choose another folder with --out.")
