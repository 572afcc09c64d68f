"""Sampling a recording. A stranger's file is decoded by the browser, offline, and never in this process."""

import asyncio
import base64
import contextlib
from collections.abc import AsyncIterator
from importlib.resources import files

from playwright.async_api import Browser, Error, Page, Route

from expertbank.candidates.browser.record import HEIGHT, WIDTH
from expertbank.candidates.demo.recording import Unplayable

FRAMES = 12
_SECONDS = 180
_PART = 8 * 1024 * 1024
_ADDRESS = "https://recording.invalid/"
_KEEP = "part => { (globalThis.parts ??= []).push(Uint8Array.from(atob(part), each => each.charCodeAt(0))) }"


@contextlib.asynccontextmanager
async def player(browser: Browser, data: bytes) -> AsyncIterator[Page]:
    """A page whose `parts` hold the recording. It has the browser's own proxy, which dials nothing."""

    async def blank(route: Route) -> None:
        await route.fulfill(body="", content_type="text/html")

    try:
        async with asyncio.timeout(_SECONDS), await browser.new_context() as context:
            # Decoding a GIF's frames is offered only to a page on https.
            await context.route(_ADDRESS, blank)
            page = await context.new_page()
            await page.goto(_ADDRESS)
            for start in range(0, len(data), _PART):
                await page.evaluate(_KEEP, base64.b64encode(data[start : start + _PART]).decode())
            yield page
    except (Error, TimeoutError) as error:
        raise Unplayable("this browser cannot play it") from error


async def sample_frames(page: Page) -> dict[bytes, str]:
    """Distinct JPEGs in order, each with its time."""
    script = "(\n" + files(__package__).joinpath("sample.js").read_text(encoding="utf-8") + ")"
    frames: dict[bytes, str] = {}
    for seconds, picture in await page.evaluate(script, {"count": FRAMES, "width": WIDTH, "height": HEIGHT}):
        frames.setdefault(base64.b64decode(picture), f"{int(seconds) // 60}:{int(seconds) % 60:02}")
    if not frames:
        raise Unplayable("this browser shows no picture of it")
    return frames
