"""An error that every call will meet, such as a bad key, is met once."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from expertbank.errors import UserError
from expertbank.llm.failures import Outage
from expertbank.llm.models import Request

HEAD_START_SECONDS = 0.3
"""Time for a server to turn a call away, though not to answer one."""
_REMEMBERED_SECONDS = 10.0
"""A long-lived server must get to try again. A review has ended by then."""
_REJECTIONS_IN_DOUBT = 3


class FirstCall:
    """The first call to a model goes a little ahead, and what stops it for good stops the others unsent."""

    def __init__(self) -> None:
        self._gone: asyncio.Event | None = None
        self._stopped: tuple[float, Exception] | None = None
        self._answered, self._rejected = False, set[int]()

    @contextlib.asynccontextmanager
    async def ahead(self) -> AsyncIterator[None]:
        if is_first := self._gone is None:
            self._gone = asyncio.Event()
            asyncio.get_running_loop().call_later(HEAD_START_SECONDS, self._gone.set)
        else:
            await self._gone.wait()
        if self._stopped and time.monotonic() - self._stopped[0] < _REMEMBERED_SECONDS:
            raise type(self._stopped[1])(*self._stopped[1].args)
        try:
            yield
            self._answered = True
        except UserError as error:
            if not self._answered:  # Else a long-lived server would turn away the retry that it asks for.
                self.stop(error)
            raise
        finally:
            if is_first:
                self._gone.set()

    def doubts_every_call(self, rejected: Request) -> bool:
        """True once, when several different requests have been rejected and none answered."""
        if not self._answered:
            self._rejected.add(hash((rejected.system, *(message.content for message in rejected.messages))))
        doubts = not self._answered and len(self._rejected) >= _REJECTIONS_IN_DOUBT
        self._answered |= doubts
        return doubts

    def stop(self, error: UserError | Outage) -> None:
        self._stopped = (time.monotonic(), error)
