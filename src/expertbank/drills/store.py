"""Practice sessions, their drills and their submissions, in one SQLite file.

Each change is one statement, on disk before it returns. All calls come from the server's event loop, one at a time.
"""

import secrets
import sqlite3
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from expertbank.drills.drill import Drill, Position
from expertbank.drills.feedback import Evaluation
from expertbank.errors import UserError

VERSION = 1
_APPLICATION_ID = 0x45584452  # "EXDR", which tells our file from another program's.
_INTERRUPTED = "The server stopped before the feedback arrived. Submit the solution again."

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS drills (id TEXT PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS submissions (
    id TEXT PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions, status TEXT NOT NULL, body TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS drills_by_session ON drills (session);
CREATE INDEX IF NOT EXISTS submissions_by_session ON submissions (session, status);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""


class StoreFailed(UserError):
    pass


def new_id() -> str:
    """128 random bits: knowing an id is what gives access to a session."""
    return secrets.token_hex(16)


class Session(Position):
    session_id: str


class SessionDrill(Drill):
    id: str


class Submission(BaseModel):
    id: str
    drill_id: str
    solution: str
    submitted_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    status: Literal["waiting", "scored", "unscored"] = "waiting"
    problem: str | None = Field(default=None, description="Why it is unscored.")
    evaluation: Evaluation | None = None
    feedback_file_path: str | None = None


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
        found = self._run("SELECT body FROM sessions WHERE id = ?", session_id)
        return Session.model_validate_json(found[0]) if found else None

    def add_drill(self, session: Session, drill: Drill) -> SessionDrill:
        added = SessionDrill(id=new_id(), **drill.model_dump())
        self._run("INSERT INTO drills VALUES (?, ?, ?)", added.id, session.session_id, added.model_dump_json())
        return added

    def drill(self, session: Session, drill_id: str) -> SessionDrill | None:
        found = self._run("SELECT body FROM drills WHERE id = ? AND session = ?", drill_id, session.session_id)
        return SessionDrill.model_validate_json(found[0]) if found else None

    def drills(self, session: Session) -> list[SessionDrill]:
        found = self._run("SELECT body FROM drills WHERE session = ? ORDER BY rowid", session.session_id)
        return [SessionDrill.model_validate_json(body) for body in found]

    def put_submission(self, session: Session, submission: Submission) -> None:
        values = (submission.id, session.session_id, submission.status, submission.model_dump_json())
        self._run("INSERT OR REPLACE INTO submissions VALUES (?, ?, ?, ?)", *values)

    def submission(self, session: Session, submission_id: str) -> Submission | None:
        query = "SELECT body FROM submissions WHERE id = ? AND session = ?"
        found = self._run(query, submission_id, session.session_id)
        return Submission.model_validate_json(found[0]) if found else None

    def submissions(self, session: Session, status: str | None = None) -> list[Submission]:
        """Oldest first."""
        query = "SELECT body FROM submissions WHERE session = ? AND status = coalesce(?, status)"
        found = map(Submission.model_validate_json, self._run(query, session.session_id, status))
        return sorted(found, key=lambda submission: submission.submitted_at)

    def _prepare(self) -> None:
        [owner], [version] = self._run("PRAGMA application_id"), self._run("PRAGMA user_version")
        if owner != _APPLICATION_ID and self._run("SELECT name FROM sqlite_master"):
            raise StoreFailed(f"{self._path}: belongs to another program. Move it, or choose a folder with --out.")
        if version > VERSION:
            raise StoreFailed(f"{self._path}: has version {version}, and this expertbank reads {VERSION}. Upgrade it.")
        self._run("PRAGMA journal_mode = WAL")
        self._run("PRAGMA synchronous = FULL")
        try:
            self._database.executescript(_SCHEMA)
        except sqlite3.Error as error:
            raise self._failed(error) from error
        self._run(
            "UPDATE submissions SET status = 'unscored', body = json_set(body, '$.status', 'unscored', '$.problem', ?)"
            " WHERE status = 'waiting'",
            _INTERRUPTED,
        )

    def _run(self, statement: str, *values: str | None) -> list[Any]:
        """The first column of each row."""
        try:
            return [row[0] for row in self._database.execute(statement, values)]
        except sqlite3.Error as error:
            raise self._failed(error) from error

    def _failed(self, error: Exception) -> StoreFailed:
        return StoreFailed(f"{self._path}: cannot be used ({error}). Free space, or choose another folder with --out.")
