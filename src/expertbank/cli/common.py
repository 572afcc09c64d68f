"""The steps that every command shares: its settings, its model client, its progress and its output."""

import asyncio
import contextlib
import json
import os
import re
import sys
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar, cast

import typer

from expertbank import results
from expertbank.files.paths import project_root
from expertbank.files.tree import Folder
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Endpoints
from expertbank.safety.escaping import log_text, without_commands
from expertbank.settings import Settings, load_settings

if TYPE_CHECKING:
    from rich.console import Console

_WIDTH_OF_A_LOG = 110

Done = TypeVar("Done")
_Progress = Callable[[int, int], None]


def command_app(**options: Any) -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, **options)


def write(stream: IO[str], text: str) -> None:
    """When a reader such as `head` has left, the rest is dropped, so that the exit code is still the verdict's."""
    try:
        stream.write(text)
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def tell(message: str) -> None:
    """Progress and errors go to stderr, so that stdout holds the result alone."""
    write(sys.stderr, log_text(message) + "\n")


def project_settings() -> Settings:
    return load_settings(Folder(project_root()))


def model_client(settings: Settings, no_cache: bool = False, cache_dir: Path | None = None) -> ModelClient:
    options = settings.client_options()
    folder = None if no_cache else cache_dir or options.cache_dir
    return ModelClient(Endpoints.from_environment(os.environ), replace(options, cache_dir=folder, announce=tell))


def run(client: ModelClient, work: Callable[[], Awaitable[Done]]) -> Done:
    async def with_client() -> Done:
        async with client:
            return await work()

    return asyncio.run(with_client())


def run_with_progress(client: ModelClient, work: Callable[[_Progress], Awaitable[Done]]) -> Done:
    """A bar on a terminal, and in a log a line now and then."""
    with _progress_bar() if sys.stderr.isatty() else contextlib.nullcontext(_progress_lines()) as progress:
        return run(client, lambda: work(progress))


def _progress_lines() -> _Progress:
    told = 0

    def show(done: int, asked: int) -> None:
        nonlocal told
        if done - told >= max(20, asked / 5):
            told = done
            tell(f"Sampling: {done} of {asked}")

    return show


@contextlib.contextmanager
def _progress_bar() -> Iterator[_Progress]:
    from rich import progress

    columns = ("Sampling", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        # A bar that reaches its total stops its clock, and another round may follow.
        yield lambda done, asked: bar.update(task, completed=done, total=asked + (done == asked) / 2)


def console(stderr: bool = False) -> "Console":
    """Brackets and colons in foreign text must not be read as Rich markup or emoji."""
    from rich.console import Console  # A run with --json never pays for importing Rich.

    stream = sys.stderr if stderr else sys.stdout
    options: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}
    if stream.isatty():
        return Console(stderr=stderr, **options)
    width = None if "COLUMNS" in os.environ else _WIDTH_OF_A_LOG
    return Console(file=cast(IO[str], _Log(stream)), width=width, **options)


class _Log:
    """Sees lines after they are wrapped, which can move any "::" to where a workflow takes it for a command."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream

    def write(self, lines: str) -> None:
        write(self._stream, without_commands(re.sub(r"(?<! ) +\n", "\n", lines)))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def print_json(kind: str, indent: int | None = 2, **fields: object) -> None:
    """For a listing, which has no result of its own."""
    _print_inert(json.dumps({"schema": 1, "kind": kind, **fields}, indent=indent))


def deliver(
    result: results.Result,
    report: Callable[[], str],
    show: Callable[["Console"], None],
    as_json: bool,
    out: Path | None,
) -> None:
    """Save a result that is already redacted, then print it. It is printed even when it cannot be saved."""
    try:
        if out:
            results.save(out, result, report())
    finally:
        if as_json:
            _print_inert(result.model_dump_json(indent=2, ensure_ascii=True))
        else:
            show(console())


def _print_inert(ascii_json: str) -> None:
    """With its "#" spelled out, no workflow log finds a command in it."""
    write(sys.stdout, ascii_json.replace("##[", "#\\u0023[") + "\n")
