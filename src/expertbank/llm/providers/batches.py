"""Claude through Message Batches: half the price, for an answer within a day."""

import asyncio
from dataclasses import replace
from typing import Any

import anthropic

from expertbank.llm.cache import ReplyCache, key_of
from expertbank.llm.failures import Outage, TryAgain, from_status
from expertbank.llm.models import ConnectionOptions, Model, Reply, Request
from expertbank.llm.providers.anthropic import (
    AnthropicProvider,
    dialect_for,
    parameters_of,
    read_message,
    translated_errors,
)

GATHER_SECONDS = 0.5
FIRST_POLL_SECONDS = 1.0
SLOWEST_POLL_SECONDS = 60.0
# The API takes 100,000 requests and 256 MB, and JSON can spend six bytes on a character.
MOST_REQUESTS = 20_000
MOST_CHARACTERS = 40_000_000
_MOST_FAILED_POLLS = 30
_LASTING_ERRORS = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
}
"""With the status that each has outside a batch. Another batch would only end the same way, hours later."""

Results = dict[str, Any]


class BatchProvider(AnthropicProvider):
    """Calls that arrive together go out as one batch. Its id is saved, so a later run collects what this one began."""

    def __init__(self, options: ConnectionOptions, cache: ReplyCache) -> None:
        super().__init__(options)
        self._server, self._cache, self._announce = options.url, cache, options.announce
        self._gathered: dict[str, dict[str, Any]] = {}
        self._characters = 0
        self._submission: asyncio.Task[str] | None = None
        self._collections: dict[str, asyncio.Task[Results]] = {}
        self._tasks: list[asyncio.Task[Any]] = []

    async def send(self, request: Request) -> Reply:
        key = key_of(request, self._server)
        batch = self._cache.get(_note_of(key)) or await asyncio.shield(self._gather(key, request))
        if batch not in self._collections:
            self._collections[batch] = self._start(self._collect(batch, request.model))
        result = (await asyncio.shield(self._collections[batch])).pop(key, None)
        self._cache.put(_note_of(key), "")
        if result and result.type == "succeeded":
            reply = dialect_for(request).finished(request, read_message(result.message.to_dict()))
            return replace(reply, tokens=replace(reply.tokens, batched=True))
        if result and result.type == "errored" and (status := _LASTING_ERRORS.get(result.error.error.type)):
            raise from_status(request.model, status, result.error.to_dict(), {})
        raise TryAgain(f"the request was {result.type if result else 'lost'} in batch {batch}", maybe_billed=False)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await super().close()

    def _gather(self, key: str, request: Request) -> asyncio.Task[str]:
        dialect = dialect_for(request)
        parameters = parameters_of(dialect.fitted(request), dialect)
        if not self._submission or len(self._gathered) >= MOST_REQUESTS or self._characters > MOST_CHARACTERS:
            self._gathered, self._characters = {}, 0
            self._submission = self._start(self._submit(self._gathered, request.model))
        self._gathered[key] = parameters
        self._characters += request.characters
        return self._submission

    async def _submit(self, gathered: dict[str, dict[str, Any]], model: Model) -> str:
        seen = 0
        while seen != (seen := len(gathered)):  # noqa: ASYNC110 - until a pause brings no more
            await asyncio.sleep(GATHER_SECONDS)
        if gathered is self._gathered:
            self._submission = None
        requests: list[Any] = [{"custom_id": key, "params": parameters} for key, parameters in gathered.items()]
        with translated_errors(model):
            batch: str = (await self._sdk.messages.batches.create(requests=requests)).id
        self._cache.put_all((_note_of(key), batch) for key in gathered)
        self._announce(f"Sent batch {batch} ({len(gathered):,} calls). If this stops, run it again to resume.")
        return batch

    async def _collect(self, batch: str, model: Model) -> Results:
        pause, failures = FIRST_POLL_SECONDS, 0
        while True:
            try:
                with translated_errors(model):
                    if (results := await self._results_of(batch)) is not None:
                        return results
                failures = 0
            except TryAgain as fault:
                if (failures := failures + 1) > _MOST_FAILED_POLLS:
                    raise Outage(f"batch {batch} cannot be reached ({fault}). Run this again to resume") from fault
            await asyncio.sleep(pause)
            pause = min(1.5 * pause, SLOWEST_POLL_SECONDS)

    async def _results_of(self, batch: str) -> Results | None:
        batches = self._sdk.messages.batches
        try:
            if (await batches.retrieve(batch)).processing_status != "ended":
                return None
            return {line.custom_id: line.result async for line in await batches.results(batch)}
        except anthropic.NotFoundError:
            return {}  # Results are kept for 29 days. After that, the calls are sent again.

    def _start(self, work: Any) -> asyncio.Task[Any]:
        self._tasks.append(asyncio.create_task(work))
        return self._tasks[-1]


def _note_of(key: str) -> str:
    return f"batch {key}"
