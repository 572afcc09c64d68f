"""Anthropic's prompt cache, where it pays: a write costs a quarter more, and each read a tenth."""

import asyncio
import contextlib
from collections import OrderedDict
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace

from expertbank.llm.messages import Request

SHORTEST_PROMPT = 2048
"""In characters. No model caches under 512 tokens."""
LONGEST_WAIT = 3.0
"""An entry can be read once its first reply has begun, which is long before that reply ends."""
_MOST_REMEMBERED = 1000


@dataclass
class _Prompt:
    uses: int = 0
    written: asyncio.Event | None = None


class Primer:
    def __init__(self) -> None:
        self._prompts: OrderedDict[int, _Prompt] = OrderedDict()

    @contextlib.asynccontextmanager
    async def primed(self, request: Request) -> AsyncIterator[Request]:
        """The request to send. Of those that share a long system prompt, one goes ahead, or all would pay to write."""
        if request.model.provider != "anthropic" or len(request.system) < SHORTEST_PROMPT:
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
            timer = asyncio.get_running_loop().call_later(LONGEST_WAIT, written.set)
            try:
                yield replace(request, cache_prompt=True)
            finally:
                timer.cancel()
                written.set()
        else:
            await prompt.written.wait()
            yield replace(request, cache_prompt=True)
