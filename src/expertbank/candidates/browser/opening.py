"""Getting into the app: waiting out a cold start, telling a host's page from the app, and signing in."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from playwright.async_api import Error

from expertbank.candidates.browser.launch import BrowserBroke, first_line
from expertbank.candidates.browser.signing_in import (
    LOGIN_PATH,
    asks_to_sign_in,
    find_login_form,
    is_login_wall,
    sign_in,
)
from expertbank.candidates.browser.tab import Tab
from expertbank.candidates.gates import GateName
from expertbank.candidates.network.addresses import host_of, origin_of, within

_SECONDS_TO_GET_IN = 300
_PROVIDERS = ("vercel.com", "app.netlify.com", "cloudflareaccess.com", "share.streamlit.io", "dashboard.render.com")
_PROVIDER_WALL = re.compile(
    r"vercel authentication|log in to vercel|deployment protection|this deployment is (password )?protected"
    r"|this site is (password )?protected|cloudflare access|netlify (team )?login"
)
_ANTI_BOT = re.compile(
    r"verify(ing)? (that )?you are (a )?human|checking your browser|^just a moment|attention required|are you a robot"
    r"|security checkpoint|you have been blocked|unusual traffic"
)
_NO_APP = re.compile(
    r"welcome to nginx|apache2? \w* ?default page|deployment_not_found|deployment (is|has been) (paused|disabled)"
    r"|service has been suspended|your web app is running and waiting for your content|there's nothing here, yet"
)
_WAKING = re.compile(
    r"(service|app|server|space) (is )?(waking|spinning) up|application loading|has gone to sleep|is in the oven"
    r"|(space|service|server) is (starting|sleeping)"
)
_WAKE_BUTTON = re.compile(r"get this app back up|wake (it )?up|restart this space", re.IGNORECASE)
_SLEEPING_STATUSES = (408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524)


@dataclass(frozen=True)
class Obstacle:
    gate: GateName
    reason: str
    not_deployed: bool = False
    """Whether the runtime is not a deployment, which no operator can mend."""
    worth_retrying: bool = False
    """Whether waiting might help."""
    front_page_is_public: bool = False
    """Whether the front page can be used without the login that failed."""


async def open_app(tab: Tab, cold_start_seconds: float, announce: Callable[[str], None]) -> Obstacle | None:
    await tab.start()
    tab.home = tab.config.url
    try:
        # Playwright's own timeouts do not cover a page whose script never returns.
        async with asyncio.timeout(cold_start_seconds + _SECONDS_TO_GET_IN):
            return await _open_app(tab, cold_start_seconds, announce)
    except (TimeoutError, Error) as error:
        tab.require_browser()
        return Obstacle(GateName.RUNTIME, f"the page stopped responding ({first_line(error)})")


async def _open_app(tab: Tab, cold_start_seconds: float, announce: Callable[[str], None]) -> Obstacle | None:
    started, pause = time.monotonic(), 0.5
    while (
        (obstacle := await _page_or_service(tab))
        and obstacle.worth_retrying
        and time.monotonic() - started < cold_start_seconds
    ):
        if pause == 0.5:
            announce(f"The app is not up ({obstacle.reason}). Waiting up to {cold_start_seconds:g} s for it.")
        await asyncio.sleep(pause := min(pause * 1.5, 5))
    waited = f", after waiting {time.monotonic() - started:.0f} s" if pause > 0.5 else ""
    if tab.traffic.status == 401 and "basic" in tab.traffic.headers.get("www-authenticate", "").lower():
        obstacle = await _basic_login(tab)
    actual = (obstacle.reason if obstacle else tab.outcome()) + waited
    await tab.check("Open the runtime URL", "the candidate's app opens", actual, not obstacle)
    if obstacle:
        return Obstacle(obstacle.gate, actual, obstacle.not_deployed)
    if obstacle := None if tab.login or not tab.has_page else await _get_past_the_login(tab):
        return obstacle
    if tab.login:
        tab.home = tab.view.url
    return None


async def go(tab: Tab, url: str) -> str | None:
    """Opens `url`, signing in if the app asks for that. Returns why it did not open, when it did not."""
    if (problem := await tab.open(url)) or LOGIN_PATH.search(url):
        return problem
    # A public front page may have given no reason to sign in yet.
    while not tab.login and tab.untried_logins and await asks_to_sign_in(tab):
        await sign_in(tab, tab.untried_logins[0])
        if tab.view.url != url and (problem := await tab.open(url)):
            return problem
    if not (tab.login and _is_signed_out(tab)):
        return None
    if not (problem := await sign_in(tab, tab.login)) and tab.view.url != url:
        problem = await tab.open(url)
        # An app that keeps its session in memory forgets it with every load.
        problem = problem or (await sign_in(tab, tab.login) if _is_signed_out(tab) else None)
    return problem


async def reload(tab: Tab) -> str | None:
    """By a plain GET: reloading the answer to a form would send the form again, and fake a save that persists."""
    return await go(tab, tab.page.url)


def _is_signed_out(tab: Tab) -> bool:
    """Only the form that was used before: a page for changing a password has a password field too."""
    same_page = tab.view.url.split("?")[0] == tab.login_page.url.split("?")[0]
    return is_login_wall(tab.view) and (same_page or tab.view.text == tab.login_page.text)


async def _page_or_service(tab: Tab) -> Obstacle | None:
    """To a browser, an API or an MCP endpoint looks like an error, an empty page or a stream that never ends."""
    obstacle = await _try_to_open(tab)
    if fault := obstacle and tab.proxy.out_of_reach.get(host_of(tab.traffic.last_navigation)):
        raise BrowserBroke(fault)
    status, headers = tab.traffic.status or 0, tab.traffic.headers
    challenge = headers.get("www-authenticate", "").lower()
    is_stream = "event-stream" in headers.get("content-type", "")
    if not (
        is_stream or (obstacle and not obstacle.worth_retrying and 400 <= status < 500 and "basic" not in challenge)
    ):
        return obstacle
    if (obstacle and obstacle.not_deployed) or ("html" in headers.get("content-type", "") and status in (401, 403)):
        return obstacle
    answer = await tab.tools.list_tools()
    if not answer.worked and not tab.tools.wants_a_key:
        answer = await tab.api.describe()
    if not answer.worked and tab.config.first_request:
        answer = await tab.api.request("GET", tab.config.first_request, None, tab.traffic.permissions)
    if not answer.worked:
        locked = tab.tools.wants_a_key or status == 401
        return (
            Obstacle(GateName.CREDENTIALS, "it asks for a key, and none that works was given") if locked else obstacle
        )
    await tab.open_nothing()
    tab.show(answer)
    return None


async def _try_to_open(tab: Tab) -> Obstacle | None:
    tab.traffic.clear()
    problem = await tab.open(tab.config.url)
    reached, status = host_of(tab.traffic.last_navigation), tab.traffic.status or 200
    if refusal := tab.proxy.refused.get(reached):
        moved = f"it redirects to {reached}, which is " if reached != host_of(tab.config.url) else f"{reached} is "
        return Obstacle(GateName.RUNTIME, moved + refusal, not_deployed=True)
    if problem:
        return Obstacle(
            GateName.RUNTIME, f"the app could not be reached: {problem}", worth_retrying="ERR_CERT" not in problem
        )
    return await _why_not_the_app(tab, reached, status)


async def _why_not_the_app(tab: Tab, reached: str, status: int) -> Obstacle | None:
    # An app may talk about any of these. A host's own page says little else.
    words = f"{tab.view.title}\n{tab.view.text}".lower() if len(tab.view.text) < 1200 or status >= 400 else ""
    if within(reached, _PROVIDERS) or _PROVIDER_WALL.search(words):
        return Obstacle(GateName.RUNTIME, "the hosting provider's login wall stands in front of the app")
    if _ANTI_BOT.search(words) or tab.traffic.headers.get("cf-mitigated") == "challenge":
        return Obstacle(GateName.RUNTIME, "an anti-bot check stands in front of the app")
    if _NO_APP.search(words):
        return Obstacle(GateName.RUNTIME, "the address shows the host's placeholder page, not an app")
    if _WAKING.search(words):
        with contextlib.suppress(Error):
            if await (button := tab.page.get_by_role("button", name=_WAKE_BUTTON).first).count():
                async with tab.acting(None):
                    await button.click()
        return Obstacle(GateName.RUNTIME, "the host is still waking the app", worth_retrying=True)
    if status >= 400 and not (status in (401, 403) and is_login_wall(tab.view)):
        return Obstacle(
            GateName.RUNTIME, f"the address answers HTTP {status}", worth_retrying=status in _SLEEPING_STATUSES
        )
    if tab.view.is_blank:
        if tab.traffic.held_back and not tab.traffic.permissions.writes:
            raise BrowserBroke(
                "the page stayed blank after a write was held back. Set `writes: true` in the assignment"
            )
        for host, refusal in tab.proxy.refused.items():
            return Obstacle(GateName.RUNTIME, f"the page is blank, and asks for {host}, which is {refusal}")
        return Obstacle(GateName.RUNTIME, "the page is blank", worth_retrying=True)
    return None


async def _basic_login(tab: Tab) -> Obstacle | None:
    if not tab.config.logins or origin_of(tab.traffic.last_navigation) not in tab.config.login_origins:
        return Obstacle(GateName.CREDENTIALS, "the app asks for a login, and none was given for it")
    for login in tab.untried_logins:
        await tab.start(basic_login=login)
        obstacle = await _try_to_open(tab)
        if tab.traffic.status != 401:
            tab.login = login
            return obstacle
    return Obstacle(GateName.CREDENTIALS, "the app did not accept the login")


async def _get_past_the_login(tab: Tab) -> Obstacle | None:
    problem, walled = None, is_login_wall(tab.view)
    for login in tab.untried_logins:
        if problem:
            await tab.open(tab.config.url)
        if not await find_login_form(tab):
            break
        if not (problem := await sign_in(tab, login)):
            return None
    if not problem and is_login_wall(tab.view):
        if tab.config.logins:
            problem = "the app's login is not a form that takes a name and password"
        else:
            stale = "the saved browser state did not get past it" if tab.config.state else "none was given"
            problem = f"the app asks for a login, and {stale}"
    return Obstacle(GateName.CREDENTIALS, problem, front_page_is_public=not walled) if problem else None
