"""The `expertbank` command."""

import functools
import gc
import importlib
import io
import logging
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from expertbank import __version__
from expertbank.cli.common import command_app, tell
from expertbank.errors import Explained, UserError
from expertbank.files.authored import suggest
from expertbank.github.failures import RateLimited, Unavailable
from expertbank.llm.models import secrets_in
from expertbank.safety.redaction import redact

_INTERRUPTED = 130
_GITHUB_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")

# Each is a module of this package with an `app`.
COMMANDS = (
    "review",
    "demo",
    "init",
    "doctor",
    "experts",
    "scenarios",
    "coverage",
    "judge",
    "improve",
    "reflect",
    "grade",
    "rescore",
    "assignment",
    "drill",
    "merge",
    "action",
)


class _Commands(TyperGroup):
    """Imports a command when it is called, so that no job pays for another's libraries."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            raise UserError(f"There is no command '{cmd_name}'. {suggest(cmd_name, list(COMMANDS))}")
        command = typer.main.get_command(importlib.import_module(f"expertbank.cli.{cmd_name}").app)
        command.name = cmd_name
        for each in (command, *getattr(command, "commands", {}).values()):
            # Typer wraps no paragraph that follows this mark, so an example can be pasted whole.
            each.help = each.help and each.help.replace("Example:", "\b\nExample:")
        return command


app = command_app(cls=_Commands, no_args_is_help=True, context_settings={"help_option_names": ["-h", "--help"]})


@app.callback(invoke_without_command=True)
def _top(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    """Find out whether a prompt change broke anything.

    Exit codes: 0 pass or nothing to do, 1 fail, 2 bad usage, 3 inconclusive.

    Example: expertbank review --base main
    """
    if version:
        print(f"expertbank {__version__}")
        raise typer.Exit


class _Warnings(logging.Handler):
    """Says each thing once, however often a file is read."""

    def __init__(self, secrets: list[str]) -> None:
        super().__init__(logging.WARNING)
        self._tell_once = functools.cache(lambda message: tell(f"Warning: {redact(message, secrets)}"))

    def emit(self, record: logging.LogRecord) -> None:
        self._tell_once(record.getMessage())


def main(arguments: list[str] | None = None) -> None:
    gc.set_threshold(50_000)  # At Python's 700, the collector goes over an SDK again and again while it is imported.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    tokens = [value for name in _GITHUB_TOKENS if len(value := os.environ.get(name, "")) >= 8]
    secrets = secrets_in(os.environ) + tokens
    logging.getLogger("expertbank").handlers = [_Warnings(secrets)]
    try:
        app(arguments, prog_name="expertbank")
    except SystemExit as stopped:
        if stopped.code == _INTERRUPTED:  # Typer turns Ctrl-C into this exit code, and says nothing.
            tell("Interrupted. Replies that had arrived are in the cache, unless it was off.")
        raise
    except Explained as error:
        tell(f"Error: {redact(str(error), secrets)}")
        sys.exit(3 if isinstance(error, Unavailable | RateLimited) else 2)
    except Exception:  # noqa: BLE001
        import traceback

        # Python's own exit code for a crash is 1, which here would read as a failed change.
        tell(redact(traceback.format_exc(), secrets) + "\nThat is a bug in expertbank, so there is no verdict.")
        sys.exit(3)
