"""Stopping the requests that a point may not make, and touching no other.

Playwright's `route()` could not do this: it answers CORS preflights itself, so that an app which is broken for every
user works for the grader. It also turns off the cache, and misses what a service worker sends.
"""

import contextlib
from typing import Any

from playwright.async_api import Browser, CDPSession, Error

from expertbank.candidates.browser.traffic import Traffic


async def hold_writes(browser: Browser, traffic: Traffic) -> CDPSession:
    """For every window, frame and worker, until the session is detached."""
    session = await browser.new_browser_cdp_session()

    async def decide(paused: dict[str, Any]) -> None:
        request, which = paused["request"], {"requestId": paused["requestId"]}
        body, is_beacon = request.get("postData", "")[:4000], paused["resourceType"] == "Ping"
        with contextlib.suppress(Error):  # The page may be gone.
            if traffic.lets_through(request["method"], request["url"], body, is_beacon):
                await session.send("Fetch.continueRequest", which)
            else:
                await session.send("Fetch.failRequest", which | {"errorReason": "Aborted"})

    session.on("Fetch.requestPaused", decide)
    await session.send("Fetch.enable", {"patterns": [{"urlPattern": "http*"}]})
    return session
