"""One run of a legacy expert, in a process that has no secrets and a time limit."""

import asyncio
import contextlib
import json
import os
import re
import secrets
import shutil
import signal
import sys
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from expertbank.errors import UserError
from expertbank.files.environment import without_secrets
from expertbank.files.paths import resolve
from expertbank.files.tree import NotText, Tree, decode
from expertbank.scenarios.scenario import MAX_FILE_BYTES

FOLDERS = ("experts", "test-scenarios")
MOST_FILES = 300
_RELATIVE_PATH = re.compile(r"""["'`](\.\.?/[\w./ -]{1,200})["'`]""")
_ENDINGS = ("", ".js", ".cjs", ".json", "/index.js")
MOST_CALLS = 2000
_LONGEST_LINE = 32 * 1024 * 1024

Serve = Callable[[Any], Awaitable[dict[str, Any]]]
"""From the arguments of one `messages.create` to its reply. Whatever it raises ends the run."""


class NoOpinion(Exception):
    """The run gave no verdict. The message reads on from the expert's path."""


async def run_expert(root: Path, path: str, job: dict[str, Any], serve: Serve, seconds: float) -> Any:
    """What the expert returned. `seconds` counts only while it is not waiting for a model."""
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            *_command(path),
            cwd=root,
            env=without_secrets(),
            stdin=pipe,
            stdout=pipe,
            stderr=asyncio.subprocess.DEVNULL,
            limit=_LONGEST_LINE,
            start_new_session=True,
        )
    except OSError as error:
        raise NoOpinion(f"could not be started ({error.strerror})") from error
    assert process.stdin
    assert process.stdout
    try:
        return await _Dialogue(process.stdin, process.stdout, serve).hold(job | {"file": str(root / path)}, seconds)
    finally:
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
        process.stdin.close()
        with contextlib.suppress(TimeoutError):  # Something that it started may have left the group with the pipe.
            await asyncio.wait_for(process.communicate(), 5)


def _command(path: str) -> list[str]:
    here = Path(__file__).parent
    if path.lower().endswith(".py"):
        return [sys.executable, "-I", "-X", "utf8", str(here / "host.py")]
    if not (node := shutil.which("node") or shutil.which("nodejs")):
        raise NoOpinion("needs Node.js, which is not on PATH. Install it, or use the action, whose image has it")
    return [node, "--max-old-space-size=1024", str(here / "host.cjs")]


class _Dialogue:
    def __init__(self, into: asyncio.StreamWriter, out: asyncio.StreamReader, serve: Serve) -> None:
        self._into, self._out, self._serve = into, out, serve
        self._marker = secrets.token_hex(16)
        self._calls: set[asyncio.Task[None]] = set()

    async def hold(self, job: dict[str, Any], seconds: float) -> Any:
        self._send(job | {"marker": self._marker})
        reading, clock, left = asyncio.create_task(self._next()), asyncio.get_running_loop().time, seconds
        try:
            while True:
                started, on_its_own = clock(), not self._calls
                done, _ = await asyncio.wait(
                    [reading, *self._calls], timeout=left if on_its_own else None, return_when=asyncio.FIRST_COMPLETED
                )
                left -= (clock() - started) * on_its_own
                for call in self._calls & done:
                    call.result()
                    self._calls.remove(call)
                if not done:
                    raise NoOpinion(f"was stopped after {seconds:g} s of its own work (legacy-timeout)")
                if reading in done:
                    if "result" in (message := reading.result()):
                        return self._finished(message["result"])
                    self._start(message)
                    reading = asyncio.create_task(self._next())
        finally:
            for task in (reading, *self._calls):
                task.cancel()
            await asyncio.gather(reading, *self._calls, return_exceptions=True)

    def _finished(self, result: Any) -> Any:
        if self._calls:  # It has a timeout of its own, and has counted the missing reply as a failure.
            raise NoOpinion("gave its verdict without waiting for a model's reply")
        return result

    def _start(self, message: dict[str, Any]) -> None:
        async def answer() -> None:
            self._send({"call": message["call"], "reply": await self._serve(message.get("request"))})

        if "problem" in message:
            raise NoOpinion(str(message["problem"])[:400])
        if message["call"] > MOST_CALLS:
            raise NoOpinion(f"was stopped after {MOST_CALLS:,} model calls in one run")
        self._calls.add(asyncio.create_task(answer()))

    def _send(self, message: dict[str, Any]) -> None:
        self._into.write(json.dumps(message).encode() + b"\n")

    async def _next(self) -> dict[str, Any]:
        """The next message. Any other line is the expert's own printing."""
        while True:
            with contextlib.suppress(ValueError):
                if not (line := await self._out.readline()):
                    raise NoOpinion("ended before it gave a result")
                if line.startswith(self._marker.encode()):
                    return dict(json.loads(line[len(self._marker) :]))


def files_for(tree: Tree, path: str) -> dict[str, bytes]:
    """All that is directly in the two folders, and whatever their code names by a relative path."""
    files: dict[str, bytes] = {}
    waiting = [[path]] + [[each] for folder in FOLDERS for each in tree.files_in(folder)]
    for choices in waiting:
        if len(files) > MOST_FILES:
            raise UserError(f"{path}: needs more than {MOST_FILES} files. Run: expertbank experts migrate")
        found = ((each, files.get(each) or tree.read(each, MAX_FILE_BYTES)) for each in choices)
        name, data = next((pair for pair in found if pair[1] is not None), ("", None))
        if data is None or name in files:
            continue
        files[name] = data
        with contextlib.suppress(NotText):
            text = decode(data, name)
            files[name] = text.encode()
            if name.lower().endswith((".js", ".cjs", ".py")):
                targets = filter(None, (resolve(name, each) for each in _RELATIVE_PATH.findall(text)))
                waiting += [[target + ending for ending in _ENDINGS] for target in targets]
    return files


@contextlib.contextmanager
def laid_out(files: Mapping[str, bytes]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="expertbank-", ignore_cleanup_errors=True) as name:
        root = Path(name).resolve()
        # Without a package.json here, one in a folder above could turn CommonJS off.
        for path, data in {"package.json": b"{}", **files}.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(data)
        yield root
