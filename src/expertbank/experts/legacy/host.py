"""Runs one legacy expert that is written in Python. It is started as a script, and speaks as host.cjs does."""

import asyncio
import inspect
import itertools
import json
import os
import queue
import sys
import threading
import traceback
from collections.abc import Generator
from concurrent.futures import Future
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

ENTRY_NAMES = ("evaluate_prompts", "evaluatePrompts")

_channel = os.fdopen(os.dup(1), "w")
_sending = threading.Lock()
_numbers = itertools.count(1)
_waiting: dict[int, Future[Any]] = {}
_jobs: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
_job: dict[str, Any] = {}


def send(message: dict[str, Any]) -> None:
    line = json.dumps(message, default=lambda value: getattr(value, "__dict__", None) or str(value), skipkeys=True)
    with _sending:
        print(f"\n{_job['marker']}{line}", file=_channel, flush=True)


class Fields(dict[str, Any]):
    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class SdkReply:
    """It can be awaited or read at once, so that experts written for either client work."""

    def __init__(self, future: Future[Any]) -> None:
        self._future = future

    def __await__(self) -> Generator[Any, None, Any]:
        return asyncio.wrap_future(self._future).__await__()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # asyncio asks for such names, and must not be made to wait.
            raise AttributeError(name)
        return getattr(self._future.result(), name)

    def __getitem__(self, name: str) -> Any:
        return self._future.result()[name]


class Client:
    def __init__(self, *_: Any, **__: Any) -> None:
        self.messages = self.beta = self

    def create(self, given: dict[str, Any] | None = None, /, **request: Any) -> SdkReply:
        number = next(_numbers)
        future = _waiting[number] = Future()  # A quick reply takes it out of `_waiting` before `send` returns.
        send({"call": number, "request": (given or {}) | request})
        return SdkReply(future)

    def __getattr__(self, name: str) -> Any:
        # An error alone would be swallowed, and counted against the prompt.
        if not name.startswith("_"):
            send({"problem": f"uses the client's {name}, and only messages.create is served"})
        raise AttributeError(name)


def stand_in_for_the_sdk(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return Client if name.endswith(("Anthropic", "Client")) else type(name, (Exception,), {})


def load(file: str) -> Any:
    if file.lower().endswith(".json"):
        return json.loads(Path(file).read_bytes())
    module = sys.modules[Path(file).stem] = ModuleType(Path(file).stem)
    module.__file__ = file
    SourceFileLoader(module.__name__, file).exec_module(module)
    return module


def expert_in(module: ModuleType) -> tuple[Any, Any]:
    members = sorted(vars(module).values(), key=inspect.isclass)
    for each in (module, *members):
        for name in ENTRY_NAMES:
            if not isinstance(each, Client) and callable(getattr(each, name, None)):
                expert = each() if inspect.isclass(each) else each
                return expert, getattr(expert, name)
    raise LookupError("it has no evaluate_prompts function")


def data_in(source: Any) -> Any:
    if isinstance(source, list | dict):
        return source
    members = {name: getattr(source, name) for name in dir(source) if not name.startswith("_")}
    return {name: value for name, value in members.items() if isinstance(value, list | tuple | dict)}


def run() -> Any:
    sys.path[:0] = [str(Path(_job["file"]).parent), str(Path.cwd()), str(Path("test-scenarios").resolve())]
    for name in ("anthropic", "anthropic.types"):
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name])["__getattr__"] = stand_in_for_the_sdk
    module = load(_job["file"])
    expert, evaluate = expert_in(module)
    if "describe" in _job:
        sources = [data_in(each) for each in (*map(load, _job["describe"]), expert, module)]
        return {key: getattr(expert, key, None) for key in ("name", "description")} | {"sources": sources}
    result = evaluate(_job["old"], _job["new"], Client())
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def listen() -> None:
    for line in sys.stdin:
        if "marker" in (message := json.loads(line, object_hook=Fields)):
            _jobs.put(message)
        elif not (future := _waiting.pop(message["call"])).cancelled():
            future.set_result(message["reply"])
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=listen, daemon=True).start()
    _job.update(_jobs.get())
    try:
        send({"result": run()})
    except Exception as error:  # noqa: BLE001 - whatever the expert raises is reported
        frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename == _job["file"]]
        place = f" at line {frames[-1].lineno}" if frames else ""
        send({"problem": f"stopped{place} ({type(error).__name__}: {error})"})
    threading.Event().wait()  # The parent ends this process, once no call is under way.
