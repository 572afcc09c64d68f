"""What calls cost in US dollars at list prices, and a spending limit that holds however many are in flight."""

import asyncio
import contextlib
import functools
import math
from collections.abc import AsyncIterator, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, replace

from expertbank.llm.failures import BudgetSpent, TryAgain
from expertbank.llm.models import PROVIDERS, Image, Model, Request, Tokens, Usage


@dataclass(frozen=True)
class Price:
    """Dollars per million tokens."""

    input: float
    output: float

    def of(self, tokens: Tokens) -> float:
        # A prompt cache charges a quarter more to write and a tenth to read.
        weighted_input = tokens.input + 0.25 * tokens.cache_write - 0.9 * tokens.cache_read
        return (weighted_input * self.input + tokens.output * self.output) / (2e6 if tokens.batched else 1e6)


_NEWER_THAN_GENAI_PRICES = {"claude-sonnet-5-6": Price(2, 10), "claude-opus-5-6": Price(4, 20)}
_IMAGE_TOKENS = 2000
"""More than a screenshot takes: Claude reads 1,200 by 720 pixels as about 1,150 tokens."""
_STEP = 4000
"""Every length at which a price changes is a multiple of this."""
_SHORTEST_LIMIT = 2048
_FROZEN: ContextVar[list[Request] | None] = ContextVar("frozen", default=None)


def price_of(model: Model, input_tokens: int = 0) -> Price | None:
    """Some models charge more for every token of a long request."""
    return _price_at(model, max(1, math.ceil(input_tokens / _STEP)) * _STEP)


@functools.cache
def _price_at(model: Model, length: int) -> Price | None:
    if (row := PROVIDERS[model.provider]).free:
        return Price(0, 0)
    if newer := next(
        (it for name, it in _NEWER_THAN_GENAI_PRICES.items() if name in model.name.replace(".", "-")), None
    ):
        regional = 1.1 if model.provider == "bedrock" and "global." not in model.name else 1
        return Price(newer.input * regional, newer.output * regional)

    import genai_prices  # Slow to import, and the default model does not need it.

    try:
        usage = genai_prices.Usage(input_tokens=length, output_tokens=length)
        cost = genai_prices.calc_price(usage, model.name, provider_id=row.price_list)
    except LookupError:
        return None
    return Price(float(cost.input_price * 10**6 / length), float(cost.output_price * 10**6 / length))


class Budget:
    def __init__(self, limit_usd: float, usage: Usage, concurrency: int) -> None:
        self._concurrency = concurrency
        self._limit = limit_usd
        self._usage = usage
        self._held, self._holders, self._expected = 0.0, 0, 0
        self._lost = 0.0
        self._longest_reply = 0
        self._queue = asyncio.Lock()
        self._released = asyncio.Event()

    @property
    def left(self) -> float:
        return self._limit - self._usage.cost_usd - self._lost

    @contextlib.contextmanager
    def expecting(self) -> Iterator[None]:
        """Around a call and all its waits, so that those ahead of it leave it a share of the money."""
        self._expected += 1
        try:
            yield
        finally:
            self._expected -= 1

    @contextlib.asynccontextmanager
    async def reserve(self, request: Request, batched: bool, whole: bool) -> AsyncIterator[Request]:
        """Hold the most that a call can cost, waiting for other calls to give back what they did not use.

        Gives the request to send. Unless it must be `whole`, it may allow a shorter reply, so that more calls can run.
        """
        if (refused := _FROZEN.get()) is not None:
            refused.append(request)
            raise BudgetSpent(f"the run's budget of ${self._limit:g} (max-cost) does not cover this")
        await asyncio.sleep(0)  # Lets the calls that were started with this one be counted.
        async with self._queue:
            while True:
                sent = request if whole or batched else self._fitted(request)
                worst = worst_cost(sent, batched)
                if not worst or self._held + worst <= self.left:
                    break
                if not self._holders:
                    lost = f", with ${self._lost:.2f} set aside for replies that were lost" if self._lost else ""
                    limit = f"${self._limit:g} (max-cost){lost}"
                    raise BudgetSpent(f"the next call could take the run past its budget of {limit}")
                self._released.clear()
                await self._released.wait()
        self._held, self._holders = self._held + worst, self._holders + 1
        try:
            yield sent
        except TryAgain as fault:
            self._lost += worst * fault.maybe_billed
            raise
        except asyncio.CancelledError:  # The provider may bill a call that we hung up on.
            self._lost += worst
            raise
        finally:
            self._held, self._holders = self._held - worst, self._holders - 1
            self._released.set()

    def _fitted(self, request: Request) -> Request:
        """With a reply no longer than an equal share of the free money pays for, if that is still ample."""
        # A little is kept for the judgements of the first answers, which warm the prompt cache for the rest.
        waiting = max(1, min(self._expected + self._expected // 20, self._concurrency) - self._holders)
        worst, share = worst_cost(request), (self.left - self._held) / waiting
        if worst <= share or worst > self.left or not worst:
            return request
        to_read = worst_cost(replace(request, max_tokens=0))
        affordable = int(request.max_tokens * (share - to_read) / (worst - to_read or 1))
        ample = max(affordable, _SHORTEST_LIMIT, 2 * self._longest_reply)
        return replace(request, max_tokens=min(request.max_tokens, ample))

    def charge(self, model: Model, tokens: Tokens) -> None:
        self._longest_reply = max(self._longest_reply, tokens.output)
        self._usage.input_tokens += tokens.input
        self._usage.output_tokens += tokens.output
        if price := price_of(model, tokens.input):
            self._usage.cost_usd = round(self._usage.cost_usd + price.of(tokens), 9)
        elif str(model) not in self._usage.unpriced_models:
            self._usage.unpriced_models.append(str(model))


@contextlib.contextmanager
def spending_nothing() -> Iterator[list[Request]]:
    """What this task starts meanwhile is answered from the cache or refused. Gives the calls that were refused."""
    refused: list[Request] = []
    token = _FROZEN.set(refused)
    try:
        yield refused
    finally:
        _FROZEN.reset(token)


def worst_cost(request: Request, batched: bool = False) -> float:
    read = _most_input_tokens(request)
    price = price_of(request.model, read)
    most = Tokens(read, request.max_tokens, cache_write=read * request.cache_prompt, batched=batched)
    return price.of(most) if price else 0.0


def _pages_in(image: Image) -> int:
    """A provider reads each page of a document as an image, and as text too. A page is seldom under 5 KB."""
    return 2 * min(1 + len(image.data) // 7000, 100) if image.is_document else 1


def _most_input_tokens(request: Request) -> int:
    # English runs at about four characters a token; other scripts can take more than a token a character.
    results = [result.content for message in request.messages for result in message.results]
    plain = all(map(str.isascii, [request.system, *(message.content for message in request.messages), *results]))
    images = sum(map(_pages_in, (image for message in request.messages for image in message.images)))
    return (request.characters // 2 if plain else request.characters * 2) + images * _IMAGE_TOKENS
