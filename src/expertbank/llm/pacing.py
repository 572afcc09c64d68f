"""When a call may start: concurrency, rate limits, waits after a fault, and the prompt cache's warm-up."""

import asyncio
import contextlib
import random
import re
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from expertbank.llm.failures import Outage, TryAgain
from expertbank.llm.models import PROVIDERS, RateLimit, Reply, Request, Tokens

# A long-lived server must get to try again after an outage; a review has long since ended by then.
_REST_SECONDS = 10.0
# A limit on tokens is charged when replies end, so one burst can leave a debt that takes many minutes to work off.
_PATIENCE_WITH_A_LIMIT = 30
_WAIT_WORTH_TELLING = 5.0
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}

SHORTEST_CACHED_PROMPT = 2048
"""In characters. No model caches under 512 tokens."""
LONGEST_WARM_UP = 3.0
"""An entry can be read once its first reply has begun, which is long before that reply ends."""
_MOST_REMEMBERED = 1000


class Pacer:
    """Paces the calls to one model.

    Once the provider's headers show a rate limit used up, calls start as fast as it refills. For providers that only
    answer 429, the window of calls in flight halves at each refusal and grows back with successes.
    """

    def __init__(self, concurrency: int, patience: float, announce: Callable[[str], None] = lambda text: None) -> None:
        self._announce = announce
        self._most = concurrency
        self._patience = patience
        self._slots = asyncio.Semaphore(concurrency)
        self._window = float(concurrency)
        self._withheld = 0
        self._growth = 1.0
        self._has_answered = False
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
                    self._failing_since, self._has_answered = None, True
                    self._window = min(self._most, self._window + self._growth / self._window)
                    if reply.rate_limit:
                        # The other calls in flight may not be counted in it yet.
                        self._credit = reply.rate_limit.calls - (self._running - 1)
                        self._spacing = reply.rate_limit.seconds_per_call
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
        """How long this call waits. Raises `Outage` when waiting is no use."""
        now, longest = time.monotonic(), self._patience * _PATIENCE_WITH_A_LIMIT
        if self._failing_since is None:
            # The first wait that the provider asks for is no sign of an outage.
            self._failing_since = now + fault.wait * fault.throttled
        patience = longest if fault.throttled and self._has_answered else self._patience
        left, reason = self._failing_since + patience - now, None
        if fault.throttled and fault.wait > longest:
            reason = f"the provider's rate limit allows no call for {fault.wait / 60:,.0f} minutes ({fault})"
        elif left <= 0 and not (fault.throttled and self._running > 1):  # Those others may have been accepted.
            reason = f"the model gave nothing but errors for {patience:g} s ({fault})"
        if reason:
            self._give_up(reason)
            raise Outage(reason) from fault
        if fault.throttled:
            self._slow_down(fault.wait, started, now)
        backoff = min(8.0, self._patience / 120 * 2 ** min(failures - 1, 8)) * random.uniform(0.5, 1)
        return max(fault.wait, backoff) if fault.throttled else min(max(fault.wait, backoff), left)

    def _slow_down(self, wait: float, started: float, now: float) -> None:
        self._resume_at = max(self._resume_at, now + wait)
        if started >= self._shrunk_at:  # One burst of 429s halves the window once.
            self._window, self._shrunk_at = max(1.0, self._window / 2), now
            # The more a refusal costs, the less often the window should grow into one.
            self._growth = 1 / max(1.0, wait / _WAIT_WORTH_TELLING)
            if wait >= _WAIT_WORTH_TELLING:
                self._announce(f"The provider's rate limit is used up. Calls go on in {wait:.0f} s.")

    def _give_up(self, reason: str) -> None:
        self._outage, self._failing_since = (time.monotonic(), reason), None


def rate_limit_of(headers: Mapping[str, str], used: Tokens) -> RateLimit | None:
    """The tightest limit in a reply's headers, counted in calls like the one that used `used`."""
    unread = used.input - used.cache_read  # Reads from the prompt cache do not count against a limit.
    costs = {"requests": 1, "input-tokens": unread, "output-tokens": used.output, "tokens": unread + used.output}
    found = []
    for unit, cost in costs.items():
        for name in (f"anthropic-ratelimit-{unit}-%s", f"x-ratelimit-%s-{unit}"):
            if cost > 0 and name % "limit" in headers:
                with contextlib.suppress(KeyError, ValueError, TypeError):
                    limit, left = int(headers[name % "limit"]), int(headers[name % "remaining"])
                    # A limit refills evenly, and is whole again at its reset. Limits are per minute at the slowest.
                    refill = _seconds_until(headers[name % "reset"]) / max(1, limit - left)
                    found.append(RateLimit(left // cost, min(refill, 60 / max(1, limit)) * cost))
    return min(found, key=lambda each: each.calls, default=None)


def _seconds_until(reset: str) -> float:
    """Anthropic gives a time, and OpenAI a duration such as 1m30s."""
    if parts := re.findall(r"([\d.]+)(ms|[smh])", reset):
        return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in parts)
    return max(0.0, (datetime.fromisoformat(reset) - datetime.now(UTC)).total_seconds())


@dataclass
class _Prompt:
    uses: int = 0
    written: asyncio.Event | None = None


class PromptCacheWarmer:
    """Uses the provider's prompt cache where it pays: a write costs a quarter more, and each read a tenth."""

    def __init__(self) -> None:
        self._prompts: OrderedDict[int, _Prompt] = OrderedDict()

    @contextlib.asynccontextmanager
    async def warmed(self, request: Request) -> AsyncIterator[Request]:
        """The request to send. Of those that share a long system prompt, one goes ahead, or all would pay to write."""
        if not PROVIDERS[request.model.provider].prompt_cache or len(request.system) < SHORTEST_CACHED_PROMPT:
            yield request
            return
        key = hash((request.model, request.system, str(request.schema), str(request.tools)))
        prompt = self._prompts.setdefault(key, _Prompt())
        if len(self._prompts) > _MOST_REMEMBERED:
            self._prompts.popitem(last=False)
        prompt.uses += 1
        await asyncio.sleep(0)  # Lets the calls that were started with this one be counted.
        if prompt.uses == 1:
            yield request
        elif prompt.written is None:
            written = prompt.written = asyncio.Event()
            timer = asyncio.get_running_loop().call_later(LONGEST_WARM_UP, written.set)
            try:
                yield replace(request, cache_prompt=True)
            finally:
                timer.cancel()
                written.set()
        else:
            await prompt.written.wait()
            yield replace(request, cache_prompt=True)
