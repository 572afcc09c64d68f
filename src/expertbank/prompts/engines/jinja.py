"""Rendering Jinja and Nunjucks in a process of their own, which has no secrets and can be stopped."""

import atexit
import contextlib
import functools
import importlib.util
import json
import re
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any, Literal

from expertbank.files.environment import without_secrets
from expertbank.prompts.engines.references import locate
from expertbank.prompts.reading import BadPrompt, Neighbours, Variables, endless

MOST_SECONDS_IN_ALL = 60.0

Dialect = Literal["jinja", "nunjucks", "json"]
"""`json` is Nunjucks that makes a JSON file, so what it prints is escaped."""

_TAG = re.compile(r"\{[{%#]")
_BARE_NAME = re.compile(r"\{\{ *([A-Za-z_]\w*) *\}\}")


class _Worker:
    def __init__(self) -> None:
        self.turn = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def exchange(self, message: Any) -> dict[str, Any]:
        process = self._process = self._process or self._start()
        assert process.stdin
        assert process.stdout
        with contextlib.suppress(OSError, ValueError):
            process.stdin.write(json.dumps(message, default=str).encode() + b"\n")
            process.stdin.flush()
            return dict(json.loads(process.stdout.readline()))
        return {"endless": True}

    def stop(self) -> None:
        if self._process:
            with contextlib.suppress(OSError), self._process as process:
                process.kill()
            self._process = None

    def _start(self) -> "subprocess.Popen[bytes]":
        specs = filter(None, map(importlib.util.find_spec, ("jinja2", "markupsafe")))
        libraries = [str(Path(spec.origin or "").parent.parent) for spec in specs]
        command = [sys.executable, "-I", str(Path(__file__).with_name("jinja_worker.py")), *libraries]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=without_secrets())


_worker = _Worker()
atexit.register(_worker.stop)


def render(
    path: str,
    source: str,
    variables: Variables,
    neighbours: Neighbours,
    dialect: Dialect = "jinja",
    blank: bool = False,
    first_line: int | None = None,
) -> tuple[str, set[str]]:
    """The text, and the variables that had no value. Those stay as {{name}} unless `blank` is set."""
    if (simple := _without_engine(source, variables, dialect)) is not None:
        return simple, set()
    job = {"source": source, "variables": dict(variables), "dialect": dialect, "blank": blank}
    with _worker.turn:
        outcome: dict[str, Any] = {"endless": True}
        try:
            reply = _worker.exchange(job) if neighbours.seconds <= MOST_SECONDS_IN_ALL else outcome
            while "include" in reply:
                reply = _worker.exchange(_included(path, reply["include"], neighbours))
            outcome = reply
        finally:
            if "endless" in outcome:
                _worker.stop()
    if "endless" in outcome:
        neighbours.seconds = float("inf")  # Every further scenario would wait for the same limit.
        raise endless(path)
    neighbours.seconds += outcome["seconds"]
    if "error" in outcome:
        place = f"{path}, line {first_line - 1 + outcome['line']}" if first_line and outcome["line"] else path
        raise BadPrompt(f"{place}: the template cannot be rendered ({outcome['error'].rstrip('.')}). Correct it.")
    return outcome["text"], set(outcome["missing"])


def _without_engine(source: str, variables: Variables, dialect: Dialect) -> str | None:
    """Most templates only name a few texts, and a suite can hold thousands of them."""
    if not _TAG.search(source):
        return source
    values = [variables.get(name) for name in _BARE_NAME.findall(source)]
    if dialect == "json" or "{{{" in source or _TAG.search(_BARE_NAME.sub(" ", source)):
        return None
    if not all(isinstance(value, str) for value in values) or sum(len(str(value)) for value in values) > 1_000_000:
        return None
    return _BARE_NAME.sub(lambda name: variables[name[1]], source)


def _included(path: str, names: list[str], neighbours: Neighbours) -> str | None:
    """Each of `names` is written in the file that the one before it means."""
    found: str | None = path
    # A template that includes itself sends the same name hundreds of times.
    follow = functools.cache(lambda origin, name: locate(neighbours, (path, origin), name))
    for name in names:
        found = found and follow(found, name)
    return neighbours.text(found)
