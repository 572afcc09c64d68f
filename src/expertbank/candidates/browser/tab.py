"""The page in use: waiting for it, reading it, and writing each check into the record."""

import asyncio
import base64
import contextlib
import re
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from playwright.async_api import Browser, BrowserContext, CDPSession, Error, Page

from expertbank.candidates.browser.asides import Asides
from expertbank.candidates.browser.holding import hold_writes
from expertbank.candidates.browser.launch import BrowserBroke, first_line, only_through
from expertbank.candidates.browser.record import HEIGHT, OPENING, WIDTH, BrowserCheck, PageRequest, Record
from expertbank.candidates.browser.screenshots import covered_screenshot
from expertbank.candidates.browser.traffic import Traffic
from expertbank.candidates.browser.view import View, read_view
from expertbank.candidates.masking import Masker, excerpt, without_steering
from expertbank.candidates.network.addresses import host_of, origin_of
from expertbank.candidates.network.proxy import EgressProxy
from expertbank.candidates.options import BrowserState
from expertbank.candidates.service.answers import Answer
from expertbank.candidates.service.api import Access, Api
from expertbank.candidates.service.tools import ToolServer
from expertbank.candidates.submission.logins import Login
from expertbank.candidates.writes import Permissions
from expertbank.errors import UserError
from expertbank.safety.escaping import shorten

POLL_SECONDS = 0.1
ACTION_SECONDS = 15
_LOAD_SECONDS = 45
_SILENCE_SECONDS = 5
"""The least wait for a socket or a stream that owes an answer."""
_STREAM_SECONDS = 60
_BETWEEN_FRAMES_SECONDS = 0.4
_MOST_ACCOUNTS = 3
_LOADING = re.compile(r"(?im)^(loading|please wait|thinking|searching)\b[\w ]{0,20}(\.{3}|…)?$")


@dataclass(frozen=True)
class TabConfig:
    """All that is settled before the browser starts."""

    url: str
    logins: list[Login]
    state: BrowserState | None
    masker: Masker
    wait_seconds: float
    screenshots: bool
    endpoints: list[str] = field(default_factory=list)
    """The API and MCP addresses that the submission gives."""
    headers: dict[str, dict[str, str]] = field(default_factory=dict)
    """Keys for those, by origin."""
    first_request: str = ""
    """A path that the assignment asks for, by which an API with no description can be known."""

    @property
    def login_origins(self) -> set[str]:
        """The runtime's origin, and the same host once it has moved from http to https."""
        origin = origin_of(self.url)
        return {origin, origin.replace("http://", "https://", 1)}


@dataclass
class Tab:
    browser: Browser
    proxy: EgressProxy
    config: TabConfig
    record: Record
    home: str = ""
    """Where every point starts: the runtime URL, or the page that signing in led to."""
    login: Login | None = None
    """The account that worked."""
    refused_logins: list[Login] = field(default_factory=list)
    login_page: View = field(default_factory=View)
    goal: str = OPENING
    view: View = field(default_factory=View)
    traffic: Traffic = field(default_factory=Traffic)
    asides: Asides = field(init=False)
    api: Api = field(init=False)
    tools: ToolServer = field(init=False)
    answers: list[Answer] = field(default_factory=list)
    """All in this attempt, since an API gives its records a page at a time."""
    answer: Answer | None = None
    """From the API or a tool. It stands in place of the page until the page is used again."""
    has_page: bool = True
    """False for a runtime that is only an API or an MCP server."""
    _recorded: View = field(default_factory=View)
    _context: BrowserContext | None = None
    _hold: CDPSession | None = None

    def __post_init__(self) -> None:
        urls = list(dict.fromkeys([*self.config.endpoints, self.config.url]))
        access = Access(self.proxy.url, urls, self.config.headers, self.cookies_for)
        self.asides, self.api, self.tools = Asides(self.traffic), Api(access), ToolServer(access)

    @property
    def status(self) -> int | None:
        return self.answer.status if self.answer else self.traffic.status

    @property
    def page(self) -> Page:
        if not (self._context and self._context.pages):
            raise Error("the app closed its own window")
        return self._context.pages[-1]  # A link may have opened a new one.

    @property
    def shows_a_page(self) -> bool:
        """A runtime with no page of its own may still serve one, such as its Swagger UI."""
        return self.has_page or bool(self._context and any(page.url != "about:blank" for page in self._context.pages))

    @property
    def text(self) -> str:
        """The visible text that may count as evidence."""
        return without_steering(self.view.text)[0]

    @property
    def untried_logins(self) -> list[Login]:
        """None is tried twice, since that could lock the account."""
        return [login for login in self.config.logins[:_MOST_ACCOUNTS] if login not in self.refused_logins]

    async def start(self, basic_login: Login | None = None) -> None:
        options: dict[str, Any] = {}
        if basic_login:
            pair = base64.b64encode(f"{basic_login.username}:{basic_login.password}".encode()).decode()
            self.config.headers[origin_of(self.traffic.last_navigation)] = {"Authorization": f"Basic {pair}"}
            options["http_credentials"] = {
                "username": basic_login.username,
                "password": basic_login.password,
                "origin": origin_of(self.traffic.last_navigation),
            }
        if self.config.state:
            options["storage_state"] = self.config.state.only_for(self.config.url).model_dump(by_alias=True)
        await self.close()
        try:
            self._hold = await hold_writes(self.browser, self.traffic)
            context = self._context = await self.browser.new_context(
                proxy=only_through(self.proxy.url),
                viewport={"width": WIDTH, "height": HEIGHT},
                locale="en-US",
                reduced_motion="reduce",
                **options,
            )
        except Error as error:
            self.require_browser()
            if not self.config.state:
                raise BrowserBroke(f"the browser opened no window ({first_line(error)})") from error
            raise UserError("The browser refused the saved state. Save it again, and do not edit it.") from None
        context.set_default_timeout(ACTION_SECONDS * 1000)
        context.set_default_navigation_timeout(_LOAD_SECONDS * 1000)
        await context.add_init_script(files(__package__).joinpath("before_page.js").read_text(encoding="utf-8"))
        context.on("request", self.traffic.on_request)
        context.on("response", self.traffic.on_response)
        context.on("requestfinished", self.traffic.on_finished)
        context.on("requestfailed", self.traffic.on_finished)
        context.on("console", self.traffic.on_console)
        context.on("weberror", self.traffic.on_uncaught)
        context.on("dialog", self.asides.on_dialog)
        context.on("page", self._on_page)
        await context.new_page()

    def _on_page(self, page: Page) -> None:
        page.on("download", lambda download: self.asides.on_download(download))
        page.on("websocket", lambda socket: self.traffic.on_socket(socket))

    async def close(self) -> None:
        await self.tools.close()
        with contextlib.suppress(Error):
            if self._context:
                await self._context.close()
            if self._hold:
                await self._hold.detach()
        self._context = self._hold = None

    async def cookies_for(self, url: str) -> str:
        """So that a request to the API is signed in as the page is."""
        cookies = await self._context.cookies(url) if self._context else []
        return "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in cookies)

    async def begin(self, goal: str, permissions: Permissions, new_page: bool) -> None:
        """Turn to another point. The cookies stay."""
        self.require_browser()
        new_page |= not self.has_page and self.shows_a_page
        if self._context:
            old = self._context.pages
            if new_page or not old:
                await self._context.new_page()
            for page in old if new_page else old[1:]:
                await page.close()
        self.goal, self.traffic.permissions, self._recorded = goal, permissions, View()
        self.answers, self.answer, self.asides.reply = [], None, None
        self.traffic.clear()

    def require_browser(self) -> None:
        if not self.browser.is_connected():
            raise BrowserBroke("the browser stopped in the middle of the run")

    @contextlib.asynccontextmanager
    async def acting(self, control: str | None) -> AsyncIterator[None]:
        """Around one action. Afterwards the page has settled and `view` is up to date."""
        self.traffic.control, self.answer = control, None
        self.asides.clear()
        try:
            yield
            await self.settle()
        finally:
            self.asides.reply = None

    async def open(self, url: str) -> str | None:
        """Why the address did not open, when it did not. A page with an error status did."""
        if not host_of(url) or not url.lower().startswith("http"):
            return "only http and https addresses open"
        if "#" in url:  # From the same page, going to a fragment would load nothing.
            await self.page.goto("about:blank")
        self.traffic.status, self.traffic.headers, self.traffic.last_navigation = None, {}, url
        self.traffic.sockets, self.traffic.streams = set(), set()  # They end with the page, without a word.
        problem = None
        async with self.acting(None):
            try:
                await self.page.goto(url, wait_until="domcontentloaded")
            except Error as error:
                self.require_browser()
                host = host_of(self.traffic.last_navigation)
                if self.traffic.status is None or 300 <= self.traffic.status < 400:
                    problem = self.proxy.refused.get(host) or self.proxy.unreachable.get(host) or first_line(error)
        return problem

    async def open_nothing(self) -> None:
        """For a runtime with no page. What the browser made of its address is no evidence."""
        await self.page.goto("about:blank")
        self.has_page = False
        self.traffic.clear()

    async def settle(self) -> None:
        """Until requests, sockets and streams are answered and the text stands still."""
        started = changed = time.monotonic()
        before = None
        while True:
            await asyncio.sleep(POLL_SECONDS / 2)
            if self.traffic.pending and time.monotonic() - started < max(ACTION_SECONDS, self.config.wait_seconds):
                before = None
                continue
            await self.look()
            now, still = time.monotonic(), bool(before and self.view.looks_like(before))
            changed = changed if still else now
            if self._has_more_to_come(now - started, now - changed):
                await asyncio.sleep(POLL_SECONDS)
            elif before and (still or now - started > self.config.wait_seconds):
                return
            before = self.view

    def _has_more_to_come(self, waited: float, still_for: float) -> bool:
        view, wait = self.view, self.config.wait_seconds
        if self.traffic.awaited or view.busy:
            return still_for < max(_SILENCE_SECONDS, wait) and waited < max(_STREAM_SECONDS, wait)
        if time.monotonic() - self.traffic.last_frame < _BETWEEN_FRAMES_SECONDS:
            return waited < max(_SILENCE_SECONDS, wait)
        unfinished = view.is_blank or (len(view.text) < 2000 and _LOADING.search(view.text))
        return bool(unfinished) and waited < wait and view.url.startswith("http")

    async def look(self) -> View:
        if not self.answer:
            asides = await self.asides.lines()
            self.view = await read_view(self.page)
            self.view.text = "\n".join(filter(None, [self.view.text, *asides]))
        return self.view

    def show(self, answer: Answer) -> None:
        """Puts an answer where expectations, counting and the record look for the page."""
        self.answer = answer
        self.answers.append(answer)
        self.view = View(answer.url, text=answer.text, rows=answer.records.rows, tabular=True)
        self.traffic.held_back = answer.held_back

    async def patiently(self, seconds: float = 0) -> AsyncIterator[None]:
        """Yields at once, and then again and again until the wait is over."""
        deadline = time.monotonic() + (seconds or self.config.wait_seconds)
        yield
        while not self.answer and time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS * 2)
            await self.look()
            yield

    @property
    def changed(self) -> bool:
        return not self.view.looks_like(self._recorded)

    def outcome(self) -> str:
        """What the last action did, in words that only code chose."""
        if self.traffic.held_back:
            return self.traffic.held_back
        if self.answer:
            return self.answer.summary
        status = f" with HTTP {self.traffic.status}" if (self.traffic.status or 0) >= 400 else ""
        if not self.view.url.startswith("http"):
            return "no page opened"
        if self.view.url != self._recorded.url:
            return f"opened {self.path_of(self.view.url)}{status}"
        if self.changed:
            return f"the page changed{status}"
        return f"the page's text did not change{status}"

    def path_of(self, url: str) -> str:
        """An address on the app without its host, which often holds the candidate's name."""
        origin = origin_of(url)
        own = origin in (*self.config.login_origins, origin_of(self.home))
        return "/" + "".join(url.split("/", 3)[3:]) if own and origin else url

    async def check(self, action: str, expected: str, actual: str, met: bool | None = None) -> BrowserCheck:
        hide, number = self.config.masker.hide, len(self.record.checks) + 1
        for text, hidden in ((self.view.text, False), (self.view.hidden, True)):
            self.note_steering(without_steering(hide(text))[1], hidden)
        # A write that was held back never got as far as the proxy.
        for host in sorted(self.proxy.asked | {host_of(call.url) for call in self.traffic.calls.values()} - {""}):
            self.record.hosts.setdefault(host, number)
        calls = [*self.traffic.calls.values()]
        if self.answer and self.answer.request and self.view is not self._recorded:
            calls.append(self.answer.request)
        old = set(self._recorded.text.split("\n"))
        same_page = not self.answer and self.view.url.split("?")[0] == self._recorded.url.split("?")[0]
        appeared = "\n".join(line for line in self.text.split("\n") if line not in old) if same_page else ""
        check = BrowserCheck(
            number=number,
            goal=self.goal,
            url=shorten(hide(self.view.url if host_of(self.view.url) else self.traffic.last_navigation), 500),
            action=shorten(hide(action), 300),
            expected=shorten(hide(expected), 300),
            actual=shorten(hide(actual), 400),
            met=met,
            text=excerpt(hide(self.text), 4000),
            appeared=excerpt(hide(appeared), 2000),
            screenshot=await self._screenshot(number),
            console_errors=[shorten(hide(text), 300) for text in self.traffic.console_errors],
            uncaught_errors=[shorten(hide(text), 300) for text in self.traffic.uncaught_errors],
            requests=[_hidden(call, self.config.masker) for call in calls],
            held_back=self.traffic.held_back,
            drawing=self.view.drawing,
        )
        self.record.checks.append(check)
        self._recorded = self.view
        self.traffic.clear()
        return check

    def note_steering(self, lines: tuple[str, ...], hidden: bool) -> None:
        self.record.note_steering(shorten(self.config.masker.hide(self.path_of(self.view.url)), 200), lines, hidden)

    async def _screenshot(self, number: int) -> str | None:
        if not self.config.screenshots or self.answer:
            return None
        picture = await covered_screenshot(self.page, self.view, self.config.masker)
        return self.record.keep_picture(number, picture) if picture else None


def _hidden(call: PageRequest, masker: Masker) -> PageRequest:
    return call.model_copy(update={"url": shorten(masker.hide(call.url), 300)})
