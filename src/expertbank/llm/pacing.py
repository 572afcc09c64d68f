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
    """Paces the calls to one model.

    Once the provider's headers show a rate limit used up, calls start as fast as it refills. For providers that only
    answer 429, the window of calls in flight halves at each refusal and grows back with successes.
    """

    def __init__(self, concurrency: int, patience: float) -> None:
        self._most = concurrency
        self._patience = patience
        self._slots = asyncio.Semaphore(concurrency)
        self._window = float(concurrency)
        self._withheld = 0
        self._shrunk_at = self._resume_at = 0.0
        self._running, self._credit, self._spacing, self._last_start = 0, 0, 0.0, 0.0
        self._gate = asyncio.Lock()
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
                    if reply.allowance:
                        # The other calls in flight may not be counted in it yet.
                        self._credit = reply.allowance.calls - (self._running - 1)
                        self._spacing = reply.allowance.seconds_per_call
                    return reply
            await asyncio.sleep(wait)

    @contextlib.asynccontextmanager
    async def _slot(self) -> AsyncIterator[None]:
        await self._slots.acquire()
        try:
            await self._turn()
            self._running += 1
            try:
                yield
            finally:
                self._running -= 1
        finally:
            # The window shrinks by keeping slots back as their calls end.
            self._withheld += 1
            while self._withheld > self._most - int(self._window):
                self._withheld -= 1
                self._slots.release()

    async def _turn(self) -> None:
        async with self._gate:
            while True:
                now = time.monotonic()
                if self._outage and now - self._outage[0] < _REST_SECONDS:
                    raise Outage(self._outage[1])
                start = max(self._resume_at, self._last_start + self._spacing if self._credit <= 0 else 0)
                if start <= now:
                    break
                await asyncio.sleep(min(start - now, 1))  # A reply may bring better news.
            self._credit, self._last_start = self._credit - 1, now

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
            self._resume_at = max(self._resume_at, now + min(fault.wait, self._patience))
            if started >= self._shrunk_at:  # One burst of 429s halves the window once.
                self._window, self._shrunk_at = max(1.0, self._window / 2), now
        backoff = min(8.0, self._patience / 120 * 2 ** min(failures - 1, 8)) * random.uniform(0.5, 1)
        return min(max(fault.wait, backoff), left)

    def _give_up(self, reason: str) -> None:
        self._outage, self._failing_since = (time.monotonic(), reason), None
