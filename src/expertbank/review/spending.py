"""Fitting a review into its budget before any of it is spent, and starting only what can be finished."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from expertbank.llm.budget import worst_cost
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Request
from expertbank.review.estimate import estimate
from expertbank.review.plan import ReviewPlan, TargetPlan
from expertbank.review.result import Estimate
from expertbank.safety.escaping import counted
from expertbank.settings import Depth

_MARGIN = 1.25
"""The estimate is of a harmless edit. Confirming a loss takes more."""
SECONDS_BETWEEN_FORECASTS = 30.0


@dataclass(frozen=True)
class Spending:
    targets: Sequence[TargetPlan]
    """At the depth that the budget allows."""
    estimates: Sequence[Estimate]
    """Of each target's verdict. Advice, blame and fixes get what is left."""
    last_call: float
    """A call starts only when the budget has room for its longest reply."""
    enough: int = 0
    """A budget for everything at the depth that was asked for, if this one is too small."""
    notes: Sequence[str] = ()


def fit_to_budget(targets: Sequence[TargetPlan], plan: ReviewPlan, client: ModelClient) -> Spending:
    models = {plan.judge_model, *(target.head.model for target in targets)}
    last_call = max(worst_cost(Request(it, "", (), max_tokens=plan.settings.max_tokens)) for it in models)
    limit, asked = client.options.max_cost, plan.settings.depth
    # The depth is chosen as if nothing were cached. Otherwise an unchanged re-run would go deeper, and pay again.
    uncached = ModelClient(client.endpoints, replace(client.options, cache_dir=None))

    def at(depth: Depth, cache: ModelClient) -> Spending:
        deep = [replace(target, depth=depth) for target in targets]
        deciding = [replace(it, derived=None) if it.derived == "advise" else it for it in deep]
        return Spending(deep, [estimate([it], cache, plan.judge_model) for it in deciding], last_call)

    def fits(spending: Spending) -> bool:
        return not _cost(spending.estimates) or _cost(spending.estimates) + last_call <= limit

    whole, notes = at(asked, uncached), []
    if plan.past_the_cap and targets:
        count = len(plan.targets) + plan.past_the_cap
        dollars = max(_ample(_cost(whole.estimates) * count / len(targets), last_call), limit)
        notes.append(f"To review all {count} prompts, set `max-prompts: {count}` and `max-cost: {dollars:g}`.")
    if fits(whole) or not _cost((cached := at(asked, client)).estimates):
        return replace(whole if fits(whole) else cached, notes=notes)
    depths = get_args(Depth)
    shallower = reversed(depths[: depths.index(asked)])
    depth = next((each for each in shallower if fits(at(each, uncached))), depths[0])
    chosen, enough = at(depth, client), _ample(_cost(whole.estimates), last_call)
    steps = [f"the depth is {depth}"] * (depth != asked)
    if not fits(chosen):
        sums = [_cost(chosen.estimates[: end + 1]) + last_call for end in range(len(targets))]
        covered = sum(each <= limit for each in sums)
        steps.append(f"the money is likely to cover {covered} of {counted(len(targets), 'prompt')}")
    if steps:
        notes.append(
            f"At depth {asked} this review is estimated at ${_cost(whole.estimates):.2f}, and its budget is "
            f"${limit:g}, so {' and '.join(steps)}. For the whole review, set `max-cost: {enough}`."
        )
    return replace(chosen, enough=enough, notes=notes)


def _cost(estimates: Sequence[Estimate]) -> float:
    return sum(each.cost_usd or 0 for each in estimates)


def _ample(dollars: float, last_call: float) -> int:
    return math.ceil(dollars * _MARGIN + last_call)


class Admission:
    """Lets a target start when the money that is left covers it, beside those that are under way."""

    def __init__(self, spending: Spending, client: ModelClient) -> None:
        self._spending, self._client = spending, client
        self._running: list[Estimate] = []
        self._changed = asyncio.Condition()

    @contextlib.asynccontextmanager
    async def turn(self, its: Estimate) -> AsyncIterator[bool]:
        """Gives whether the budget covers it."""
        async with self._changed:
            await self._changed.wait_for(lambda: self._covers(its) or not self._running)
            covered = self._covers(its)
            self._running.append(its)
        try:
            yield covered
        finally:
            async with self._changed:
                self._running.remove(its)
                self._changed.notify_all()

    def why_not(self, its: Estimate) -> str:
        left, limit = max(self._client.money_left, 0), self._client.options.max_cost
        every = _ample(self._scale * _cost(self._spending.estimates), self._spending.last_call)
        return (
            f"Not reviewed: it needs about ${self._scale * _cost([its]) + self._spending.last_call:.2f}, and "
            f"${left:.2f} of the budget of ${limit:g} was left. "
            f"Set `max-cost: {max(every, self._spending.enough, math.floor(limit) + 1)}`."
        )

    def _covers(self, its: Estimate) -> bool:
        needed = self._scale * _cost([*self._running, its]) + self._spending.last_call
        return not its.cost_usd or needed <= self._client.money_left

    @property
    def _scale(self) -> float:
        """What a call has really cost so far, over what the estimate took it to."""
        estimates, client = self._spending.estimates, self._client
        if not client.replies or not _cost(estimates):
            return 1.0
        return client.usage.cost_usd / client.replies * sum(each.requests for each in estimates) / _cost(estimates)


@contextlib.asynccontextmanager
async def telling_time_left(spending: Spending, client: ModelClient) -> AsyncIterator[None]:
    """A rate limit can stretch a review from seconds to many minutes."""
    started, planned = time.monotonic(), sum(each.requests for each in spending.estimates)

    async def tell() -> None:
        while True:
            await asyncio.sleep(SECONDS_BETWEEN_FORECASTS)
            if client.replies and (to_do := planned - client.replies - client.usage.cached) > 0:
                minutes = math.ceil((time.monotonic() - started) / client.replies * to_do / 60)
                client.options.announce(f"About {counted(to_do, 'call')} and {counted(minutes, 'minute')} are left.")

    telling = asyncio.create_task(tell())
    try:
        yield
    finally:
        telling.cancel()
