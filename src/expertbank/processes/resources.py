"""Checkouts, servers and the like, which are made when first needed and last until a job ends."""

import asyncio
import contextlib
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

Held = TypeVar("Held")

_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Resources:
    def __init__(self) -> None:
        self.cleanup = contextlib.AsyncExitStack()
        self._held: dict[Hashable, Any] = {}

    def once(self, key: Hashable, make: Callable[[], Held]) -> Held:
        if not self._held:
            self.cleanup.enter_context(_stopping_like_ctrl_c())
        if key not in self._held:
            self._held[key] = make()
        return cast(Held, self._held[key])

    async def close(self) -> None:
        # A first Ctrl-C can arrive in the middle of this, too.
        closing = asyncio.ensure_future(self.cleanup.aclose())
        try:
            await asyncio.shield(closing)
        finally:
            await closing
            self._held.clear()


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="expertbank-")).resolve()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        for inner, _, _ in os.walk(folder):  # Go's module cache, for one, is read-only.
            with contextlib.suppress(OSError):
                Path(inner).chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def _stopping_like_ctrl_c() -> Iterator[None]:
    """A cancelled CI job or a closed terminal would otherwise end Python with no clean-up."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [each for each in _STOPS if is_main and signal.getsignal(each) == signal.SIG_DFL]

    def interrupt(number: int, frame: Any) -> None:
        # A shell starts a background job with SIGINT ignored.
        handler = signal.getsignal(signal.SIGINT)
        (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)

    for each in taken:
        signal.signal(each, interrupt)
    try:
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)
