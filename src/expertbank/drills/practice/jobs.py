"""Work that outlives the request that began it, so that a repeat of the request can join it and Cancel can end it."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple, TypeVar

from expertbank.drills.practice.problems import Problem

Done = TypeVar("Done")


class JobKey(NamedTuple):
    session_id: str
    request_id: str
    asked: tuple[str, ...]
    """What was asked for. An id that is used again for something else starts another job."""


class Jobs:
    def __init__(self) -> None:
        self._running: dict[JobKey, asyncio.Task[Any]] = {}

    async def run(self, key: JobKey, work: Callable[[], Coroutine[Any, Any, Done]]) -> Done:
        if key not in self._running:
            self._running[key] = asyncio.create_task(work())
            self._running[key].add_done_callback(lambda task: self._forget(key, task))
        task: asyncio.Task[Done] = self._running[key]
        await asyncio.wait([task])
        if task.cancelled():
            raise Problem(409, "cancelled", "This was cancelled before the model answered.")
        return task.result()

    async def cancel(self, session_id: str, request_id: str) -> bool:
        """Gives whether there was anything to cancel, once it has stopped."""
        tasks = [task for key, task in self._running.items() if key[:2] == (session_id, request_id)]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        return bool(tasks)

    def _forget(self, key: JobKey, task: asyncio.Task[Any]) -> None:
        del self._running[key]
        if not task.cancelled():
            task.exception()  # Nobody may be left to ask, and asyncio would log that.
