"""The steps that every command shares: its settings, its model client and its output."""

import asyncio
import json
import os
import sys
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

import typer

from expertbank import results
from expertbank.files.project import project_root
from expertbank.files.tree import Folder
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Endpoints
from expertbank.safety.escaping import log_text
from expertbank.settings import Settings, load_settings

if TYPE_CHECKING:
    from rich.console import Console

MOST_CALLS_IN_BATCHES = 50_000

Done = TypeVar("Done")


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


def model_client(
    settings: Settings, no_cache: bool = False, cache_dir: Path | None = None, batch: bool = False
) -> ModelClient:
    options = settings.client_options()
    if batch:
        options = replace(options, batch=True, concurrency=MOST_CALLS_IN_BATCHES)
    folder = None if no_cache else cache_dir or options.cache_dir
    return ModelClient(Endpoints.from_environment(os.environ), replace(options, cache_dir=folder, announce=tell))


def run(client: ModelClient, work: Callable[[], Awaitable[Done]]) -> Done:
    async def with_client() -> Done:
        async with client:
            return await work()

    return asyncio.run(with_client())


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
            from expertbank.cli.screen import console  # A run with --json never pays for importing Rich.

            show(console())


def _print_inert(ascii_json: str) -> None:
    """With its "#" spelled out, no workflow log finds a command in it."""
    write(sys.stdout, ascii_json.replace("##[", "#\\u0023[") + "\n")
