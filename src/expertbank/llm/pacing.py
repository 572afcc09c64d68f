"""How many calls run at once, how long to wait after a fault, and when to give up."""

import asyncio
import contextlib
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from expertbank.llm.failures import Outage, TryAgain
from expertbank.llm.messages import Reply

# A long-lived server must get to try again after an outage; a review has long since ended by then.
_REST_SECONDS = 10.0


class Pacer:
    """Paces the calls to one model. The window halves when the provider throttles and grows back with successes."""

    def __init__(self, concurrency: int, patience: float) -> None:
        self._most = concurrency
        self._patience = patience
        self._slots = asyncio.Semaphore(concurrency)
        self._window = float(concurrency)
        self._withheld = 0
        self._shrunk_at = self._resume_at = 0.0
        self._failing_since: float | None = None
        self._outage: tuple[float, str] | None = None

    async def run(self, attempt: Callable[[], Awaitable[Reply]]) -> Reply:
        failures = 0
        while True:
            async with self._slot():
                started = time.monotonic()
                try:
                    reply = await attempt()
                except Outage as outage:
                    self._give_up(str(outage))
                    raise
                except TryAgain as fault:
                    failures += 1
                    wait = self._after_fault(fault, started, failures)
                else:
                    self._failing_since = None
                    self._window = min(self._most, self._window + 1 / self._window)
                    return reply
            await asyncio.sleep(wait)

    @contextlib.asynccontextmanager
    async def _slot(self) -> AsyncIterator[None]:
        await self._slots.acquire()
        try:
            while (pause := self._resume_at - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(pause)
            if self._outage and time.monotonic() - self._outage[0] < _REST_SECONDS:
                raise Outage(self._outage[1])
            yield
        finally:
            # The window shrinks by keeping slots back as their calls end.
            self._withheld += 1
            while self._withheld > self._most - int(self._window):
                self._withheld -= 1
                self._slots.release()

    def _after_fault(self, fault: TryAgain, started: float, failures: int) -> float:
        now = time.monotonic()
        if self._failing_since is None:
            self._failing_since = now
        left = self._failing_since + self._patience - now
        if left <= 0:
            reason = f"the model gave nothing but errors for {self._patience:g} s ({fault})"
            self._give_up(reason)
            raise Outage(reason) from fault
        if fault.throttled:
            self._resume_at = max(self._resume_at, now + min(fault.wait, left))
            if started >= self._shrunk_at:  # One burst of 429s halves the window once.
                self._window, self._shrunk_at = max(1.0, self._window / 2), now
        backoff = min(8.0, self._patience / 120 * 2 ** min(failures - 1, 8)) * random.uniform(0.5, 1)
        return min(max(fault.wait, backoff), left)

    def _give_up(self, reason: str) -> None:
        self._outage, self._failing_since = (time.monotonic(), reason), None
