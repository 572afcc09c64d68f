"""Flags and steps that every command shares."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from expertbank import results
from expertbank.llm.client import ModelClient
from expertbank.llm.models import DEFAULT_MODEL, Endpoints
from expertbank.safety.escaping import log_text
from expertbank.settings import Settings

if TYPE_CHECKING:
    from rich.console import Console

MOST_CALLS_IN_BATCHES = 50_000

ModelFlag = Annotated[
    str | None,
    typer.Option("--model", help="anthropic:ID, openai:ID or local:REPO_OR_FILE.", show_default=DEFAULT_MODEL),
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON, alone on stdout.")]
OutFlag = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Write result.json and report.md here.")]
MaxCostFlag = Annotated[
    float | None, typer.Option("--max-cost", metavar="USD", min=0, help="The most to spend.", show_default="5")
]
NoCacheFlag = Annotated[bool, typer.Option("--no-cache", help="Neither read nor keep replies on disk.")]
CacheDirFlag = Annotated[Path | None, typer.Option("--cache-dir", metavar="DIR", help="Where replies are kept.")]


def command_app(**options: Any) -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, **options)


def console(stderr: bool = False) -> "Console":
    """Brackets and colons in foreign text must not be read as Rich markup or emoji."""
    from rich.console import Console  # A run with --json in a pipe never needs it.

    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() or "COLUMNS" in os.environ else 110
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def tell(message: str) -> None:
    """Progress and errors go to stderr, so that stdout holds the result alone."""
    print(log_text(message), file=sys.stderr, flush=True)


def model_client(
    settings: Settings, no_cache: bool = False, cache_dir: Path | None = None, batch: bool = False
) -> ModelClient:
    options = settings.client_options()
    if batch:
        options = replace(options, batch=True, concurrency=MOST_CALLS_IN_BATCHES)
    folder = None if no_cache else cache_dir or options.cache_dir
    return ModelClient(Endpoints.from_environment(os.environ), replace(options, cache_dir=folder, announce=tell))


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
            # ASCII alone and a spelled-out "#", so that no terminal or workflow log finds a command in it.
            print(result.model_dump_json(indent=2, ensure_ascii=True).replace("##[", "#\\u0023["))
        else:
            show(console())
