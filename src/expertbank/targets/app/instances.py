"""Each version of an app gets a checkout, and perhaps a server. Blame tries many, so idle ones make way."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from expertbank.errors import UserError
from expertbank.processes.checkout import Version
from expertbank.processes.child import Child, Failed, output_of
from expertbank.processes.resources import Resources, scratch_folder
from expertbank.settings import App
from expertbank.targets.app import server, trust

SETUP_SECONDS = 1200
_MOST_OPEN = 4
_STARTS = 3
"""Every later sample takes a failure to start as its own, so one that was bad luck must not stand."""


class NotSetUp(Failed):
    """`setup` runs once for each side, and mostly over the network, so its failure is no evidence against one."""


@dataclass(frozen=True)
class Build:
    """A version of the repository, with some of its files replaced. None removes one."""

    version: Version
    url: str = ""
    replaced: tuple[tuple[str, bytes | None], ...] = ()


@dataclass
class Instance:
    folder: Path = Path()
    url: str = ""
    environment: Mapping[str, str] = field(default_factory=dict)
    server: Child | None = None
    failure: Failed | None = None
    """Why it last could not be set up or started."""
    failed_starts: int = 0
    users: int = 0
    stack: contextlib.AsyncExitStack = field(default_factory=contextlib.AsyncExitStack)
    serving: contextlib.AsyncExitStack = field(default_factory=contextlib.AsyncExitStack)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Instances:
    def __init__(self, app: App, resources: Resources) -> None:
        resources.cleanup.push_async_callback(self.close)
        self._app, self._open = app, dict[object, Instance]()
        self._changed, self._runs = asyncio.Condition(), asyncio.Semaphore(app.concurrency)
        # Two servers cannot share a port.
        self._most = (
            1 if app.start and not server.takes_any_port(app) else max(_MOST_OPEN, app.concurrency * app.isolate)
        )
        self.slowest = 0.0
        """The most seconds that any version took to answer."""
        self.hung: dict[Build, int] = {}
        """For each version that has not answered yet, how often it ran out of time."""

    @contextlib.asynccontextmanager
    async def running(self, build: Build) -> AsyncIterator[Instance]:
        """Raises `Failed`."""
        key = object() if self._app.isolate else build
        async with self._runs:
            instance = await self._take(key)
            try:
                async with instance.turn:
                    await self._make_ready(instance, build)
                yield instance
            finally:
                instance.users -= 1
                async with self._changed:
                    self._changed.notify_all()

    def time_for(self, build: Build) -> float:
        """A version that has only ever hung would otherwise take the whole timeout for each of many samples."""
        is_hopeless = self.slowest and self.hung.get(build, 0) >= 2
        return min(self._app.timeout, round(5 + 4 * self.slowest)) if is_hopeless else self._app.timeout

    def note(self, build: Build, started: float, answered: bool) -> None:
        if answered:
            self.slowest, self.hung[build] = max(self.slowest, time.monotonic() - started), -1
        elif self.hung.get(build, 0) >= 0:
            self.hung[build] = self.hung.get(build, 0) + 1

    async def close(self) -> None:
        await asyncio.gather(*(each.stack.aclose() for each in self._open.values()))

    async def _take(self, key: object) -> Instance:
        def idle() -> list[object]:
            return [name for name, each in self._open.items() if not each.users]

        async with self._changed:
            await self._changed.wait_for(lambda: key in self._open or len(self._open) < self._most or idle())
            if key not in self._open and len(self._open) >= self._most:
                await self._open[oldest := idle()[0]].stack.aclose()
                del self._open[oldest]
            self._open[key] = instance = self._open.pop(key, None) or Instance()
            instance.users += 1
            return instance

    async def _make_ready(self, instance: Instance, build: Build) -> None:
        if not instance.environment and not instance.failure:
            try:
                await self._check_out(instance, build)
            except Failed as error:
                instance.failure = error
        if instance.failure and not instance.environment:
            raise NotSetUp(*_as_shown(instance.failure, instance))
        # One request that ends the server must not fail all that follow.
        while self._app.start and (not instance.server or instance.server.process.returncode is not None):
            if instance.failure and instance.failed_starts >= _STARTS:
                raise Failed(*_as_shown(instance.failure, instance))
            try:
                await instance.serving.aclose()
                instance.environment = server.with_port(self._app, instance.environment)
                serving = server.serving(self._app, instance.folder, instance.environment)
                instance.server, instance.failed_starts = await instance.serving.enter_async_context(serving), 0
                return
            except Failed as error:
                instance.failure, instance.failed_starts = error, instance.failed_starts + 1

    async def _check_out(self, instance: Instance, build: Build) -> None:
        root, instance.url = build.version.root.resolve(), build.url
        instance.folder = folder = instance.stack.enter_context(scratch_folder()) / root.name
        instance.stack.push_async_exit(instance.serving)
        if self._app.is_deployed:
            instance.environment = trust.environment_for(root, folder)
            return
        # In this thread, since another would go on writing after Ctrl-C had removed the folder.
        build.version.write_to(folder)
        _replace_files(folder, build)
        environment = trust.environment_for(root, folder)
        build.version.lend_to(folder, packages=not self._app.setup)
        if self._app.setup:
            try:
                await output_of(self._app.setup, folder, environment, SETUP_SECONDS)
            except Failed as error:
                raise Failed(f"could not be set up: `{self._app.setup}` {error}", error.errors) from error
        instance.environment = environment


def _as_shown(error: Failed, instance: Instance) -> tuple[str, str]:
    return str(error), error.errors.replace(f"{instance.folder}/", "")


def _replace_files(folder: Path, build: Build) -> None:
    for path, content in build.replaced:
        if not (file := folder / path).resolve().is_relative_to(folder):
            raise UserError(f"{path}: links to a file outside the repository. Keep the file itself here.")
        if content is None:
            file.unlink(missing_ok=True)
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
