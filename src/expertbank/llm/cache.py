"""Replies on disk, so that nothing is paid for twice. SQLite keeps them whole under two processes and a kill."""

import hashlib
import json
import sqlite3
import time
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import platformdirs

from expertbank.errors import UserError
from expertbank.llm.models import Request

# Providers change what is behind a model's name, and an unlucky sample should not last for good.
KEEP_SECONDS = 30 * 24 * 3600
FILE_NAME = "replies-v2.sqlite"

_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_BUSY_SECONDS = 30
_OPTIONAL_PARTS = {"images", "calls", "results", "verbatim", "sampling"}


def default_folder() -> Path:
    return platformdirs.user_cache_path("expertbank")


def key_of(request: Request, server: str) -> str:
    """Everything that can change a reply."""
    asked = _fields_of(request) | {"cache_prompt": None}
    asked.pop("checked")
    fields = json.dumps([server, asked], default=_fields_of, sort_keys=True)
    return hashlib.sha256(fields.encode()).hexdigest()


def _fields_of(value: object) -> dict[str, Any]:
    """A message of text alone keeps the key that it had before there were other parts."""
    return {name: field for name, field in vars(value).items() if field or name not in _OPTIONAL_PARTS}


def _sealed(key: str, reply: str) -> str:
    data = reply.encode(errors="replace")
    return f"{zlib.crc32(key.encode() + data):08x}{data.decode()}"


class ReplyCache:
    """With no folder, replies last as long as this object."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder / FILE_NAME if folder else None
        self._database: sqlite3.Connection | None = None

    def get(self, key: str) -> str | None:
        rows = self._run("SELECT reply FROM replies WHERE key = ?", key)
        # SQLite notices damage to its own structure, but not to a value.
        reply = bytes(rows[0][0]).decode(errors="replace") if rows and isinstance(rows[0][0], bytes) else ""
        return reply[8:] if reply == _sealed(key, reply[8:]) else None

    def put(self, key: str, reply: str) -> None:
        self._run("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", key, _sealed(key, reply).encode(), time.time())

    def put_all(self, replies: Iterable[tuple[str, str]]) -> None:
        """In one statement, so that a kill leaves all of them or none."""
        statement = "INSERT OR REPLACE INTO replies SELECT key, CAST(value AS BLOB), ? FROM json_each(?)"
        self._run(statement, time.time(), json.dumps({key: _sealed(key, reply) for key, reply in replies}))

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _run(self, statement: str, *values: object) -> list[Any]:
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._database = self._database or self._open()
                return self._database.execute(statement, values).fetchall()
            except (sqlite3.Error, OSError) as error:
                self.close()
                code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                if time.monotonic() > deadline or code not in (*_DAMAGED, sqlite3.SQLITE_BUSY):
                    raise self._unusable(error) from error
                if code in _DAMAGED:
                    self._set_aside()
                # SQLite does not wait by itself when two processes switch a new file to WAL at once.
                time.sleep(0.02)

    def _open(self) -> sqlite3.Connection:
        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self._path or ":memory:", timeout=_BUSY_SECONDS, isolation_level=None)
        try:
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply BLOB, saved REAL)")
            database.execute("CREATE INDEX IF NOT EXISTS by_age ON replies (saved)")
            database.execute("DELETE FROM replies WHERE saved < ?", (time.time() - KEEP_SECONDS,))
        except sqlite3.Error:
            database.close()
            raise
        return database

    def _set_aside(self) -> None:
        try:
            for file in self._path.parent.glob(f"{FILE_NAME}*") if self._path else ():
                file.replace(file.with_name(f"damaged-{file.name}"))
        except FileNotFoundError:
            pass  # Another process got there first.
        except OSError as error:
            raise self._unusable(error) from error

    def _unusable(self, error: Exception) -> UserError:
        return UserError(
            f"{self._path}: the cache cannot be used ({error}). Free space, or pass --cache-dir or --no-cache."
        )
