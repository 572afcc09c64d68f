"""The Rich console on which every command draws."""

import os
import re
import sys
from typing import IO, Any, cast

from rich.console import Console

from expertbank.cli.common import write
from expertbank.safety.escaping import without_commands

_WIDTH_OF_A_LOG = 110


def console(stderr: bool = False) -> Console:
    """Brackets and colons in foreign text must not be read as Rich markup or emoji."""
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
