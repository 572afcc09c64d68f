"""A child process that ends, with all that it started, when we are done with it."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from expertbank.files.tree import MEGABYTE

MOST_OUTPUT = 10 * MEGABYTE
_SHOWN_BYTES = 3000
_GRACE_SECONDS = 2

Command = str | Sequence[str]
"""Text goes to the shell."""


class Failed(Exception):
    """The code gave no result. The message reads on from its name."""

    def __init__(self, how: str, errors: str = "") -> None:
        super().__init__(how)
        self.errors = errors.strip()


class TimedOut(Failed):
    def __init__(self, seconds: float, errors: str = "") -> None:
        super().__init__(f"was stopped after {seconds:g} s", errors)


@dataclass(frozen=True)
class Child:
    process: asyncio.subprocess.Process
    out: IO[bytes]
    err: IO[bytes]

    def last_errors(self) -> str:
        """The end of its error output, or of the other if that is empty."""
        return _tail(self.err) or _tail(self.out)

    def mark(self) -> tuple[int, int]:
        return _size(self.err), _size(self.out)

    def errors_since(self, mark: tuple[int, int]) -> str:
        return _tail(self.err, mark[0]) or _tail(self.out, mark[1])

    def failure(self) -> Failed:
        code = self.process.returncode or 0
        return Failed(f"was ended by signal {-code}" if code < 0 else f"exited with code {code}", self.last_errors())


@contextlib.asynccontextmanager
async def started(
    command: Command, folder: Path, environment: Mapping[str, str], given: bytes = b""
) -> AsyncIterator[Child]:
    """Files stand in for pipes, which a process that it leaves running would hold open. Raises `Failed`."""
    with tempfile.TemporaryFile() as into, tempfile.TemporaryFile("a+b") as out, tempfile.TemporaryFile("a+b") as err:
        into.write(given)
        into.seek(0)
        shell = [os.environ.get("COMSPEC", "cmd"), "/c"] if sys.platform == "win32" else ["/bin/sh", "-c"]
        arguments = [*shell, command] if isinstance(command, str) else command
        try:
            process = await asyncio.create_subprocess_exec(
                *arguments, cwd=folder, env=environment, stdin=into, stdout=out, stderr=err, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise Failed(f"could not be started: {error}") from error
        try:
            yield Child(process, out, err)
        finally:
            await _end(process)


async def output_of(
    command: Command, folder: Path, environment: Mapping[str, str], seconds: float, given: bytes = b""
) -> str:
    """What it prints. Raises `Failed`."""
    async with started(command, folder, environment, given) as child:
        deadline = time.monotonic() + seconds
        while child.process.returncode is None and max(_size(child.out), _size(child.err)) <= MOST_OUTPUT:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimedOut(seconds, child.last_errors())
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(child.process.wait(), min(left, 0.2))
        if child.process.returncode is None or _size(child.out) > MOST_OUTPUT:
            raise Failed(f"printed more than {MOST_OUTPUT // MEGABYTE} MB", child.last_errors())
        if child.process.returncode:
            raise child.failure()
        child.out.seek(0)
        return child.out.read().decode(errors="replace").removeprefix("\ufeff").replace("\r\n", "\n")


async def _end(process: asyncio.subprocess.Process) -> None:
    """It is asked first, so that `docker run` and its like can stop what they manage."""
    try:
        if process.returncode is None:
            _signal(process.pid, force=False)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), _GRACE_SECONDS)
    finally:
        _signal(process.pid, force=True)
    await process.wait()


def _signal(group: int, force: bool) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/t", *["/f"] * force, "/pid", str(group)], capture_output=True, check=False)
    else:
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL if force else signal.SIGTERM)


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _tail(file: IO[bytes], after: int = 0) -> str:
    file.seek(start := max(_size(file) - _SHOWN_BYTES, after))
    text = file.read(_SHOWN_BYTES).decode(errors="replace")
    return (text.partition("\n")[2] or text if start > after else text).strip()
