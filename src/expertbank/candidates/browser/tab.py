"""The page in use: waiting for it, reading it, and writing each check into the record."""

import asyncio
import contextlib
import hashlib
import re
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import Browser, BrowserContext, Dialog, Download, Error, Locator, Page

from expertbank.candidates.browser.launch import BrowserBroke, first_line, only_through
from expertbank.candidates.browser.record import OPENING, BrowserCheck, PageRequest, Record
from expertbank.candidates.browser.traffic import Traffic
from expertbank.candidates.browser.view import View, read_view
from expertbank.candidates.masking import Masker, excerpt, without_steering
from expertbank.candidates.network.addresses import host_of, origin_of
from expertbank.candidates.network.proxy import EgressProxy
from expertbank.candidates.options import BrowserState
from expertbank.candidates.submission.logins import Login
from expertbank.errors import UserError
from expertbank.safety.escaping import shorten
from expertbank.safety.redaction import find_secrets

POLL_SECONDS = 0.1
ACTION_SECONDS = 15
_LOAD_SECONDS = 45
_MOST_ACCOUNTS = 3
_LOADING = re.compile(r"(?im)^(loading|please wait|thinking|searching)\b[\w ]{0,20}(\.{3}|…)?$")
_NO_PEER_CONNECTIONS = "for (const name of ['RTCPeerConnection', 'webkitRTCPeerConnection']) delete globalThis[name];"


@dataclass(frozen=True)
class TabConfig:
    """All that is settled before the browser starts."""

    url: str
    logins: list[Login]
    state: BrowserState | None
    masker: Masker
    wait_seconds: float
    screenshots: bool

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
    _recorded: View = field(default_factory=View)
    _context: BrowserContext | None = None
    _downloads: list[Download] = field(default_factory=list)
    _asides: list[str] = field(default_factory=list)
    """What the app showed outside the page since the last action: dialogs and downloads."""

    @property
    def page(self) -> Page:
        if not (self._context and self._context.pages):
            raise Error("the app closed its own window")
        return self._context.pages[-1]  # A link may have opened a new one.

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
            options["http_credentials"] = {
                "username": basic_login.username,
                "password": basic_login.password,
                "origin": origin_of(self.traffic.last_navigation),
            }
        if self.config.state:
            options["storage_state"] = self.config.state.only_for(self.config.url).model_dump(by_alias=True)
        if self._context:
            await self._context.close()
        try:
            context = self._context = await self.browser.new_context(
                proxy=only_through(self.proxy.url),
                viewport={"width": 1200, "height": 720},
                locale="en-US",
                reduced_motion="reduce",
                service_workers="block",
                **options,
            )
        except Error as error:
            self.require_browser()
            if not self.config.state:
                raise BrowserBroke(f"the browser opened no window ({first_line(error)})") from error
            raise UserError("The browser refused the saved state. Save it again, and do not edit it.") from None
        context.set_default_timeout(ACTION_SECONDS * 1000)
        context.set_default_navigation_timeout(_LOAD_SECONDS * 1000)
        await context.add_init_script(_NO_PEER_CONNECTIONS)
        await context.route("**/*", self.traffic.route)
        context.on("request", self.traffic.on_request)
        context.on("response", self.traffic.on_response)
        context.on("requestfinished", self.traffic.on_finished)
        context.on("requestfailed", self.traffic.on_finished)
        context.on("console", self.traffic.on_console)
        context.on("weberror", self.traffic.on_uncaught)
        context.on("dialog", self._on_dialog)
        context.on("page", lambda page: page.on("download", lambda download: self._downloads.append(download)))
        await context.new_page()

    async def begin(self, goal: str, may_write: bool, new_page: bool) -> None:
        """Turn to another point. The cookies stay."""
        self.require_browser()
        if self._context:
            old = self._context.pages
            if new_page or not old:
                await self._context.new_page()
            for page in old if new_page else old[1:]:
                await page.close()
        self.goal, self.traffic.may_write, self._recorded = goal, may_write, View()
        self.traffic.clear()

    def require_browser(self) -> None:
        if not self.browser.is_connected():
            raise BrowserBroke("the browser stopped in the middle of the run")

    @contextlib.asynccontextmanager
    async def acting(self, control: str | None) -> AsyncIterator[None]:
        """Around one action. Afterwards the page has settled and `view` is up to date."""
        self.traffic.control, self._asides = control, []
        yield
        await self.settle()

    async def open(self, url: str) -> str | None:
        """Why the address did not open, when it did not. A page with an error status did."""
        if not host_of(url) or not url.lower().startswith("http"):
            return "only http and https addresses open"
        if "#" in url:  # From the same page, going to a fragment would load nothing.
            await self.page.goto("about:blank")
        self.traffic.status, self.traffic.headers, self.traffic.last_navigation = None, {}, url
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

    async def settle(self) -> None:
        """Until the requests are answered and the text stands still. A page that is blank or loading gets longer."""
        started, before = time.monotonic(), None
        while True:
            await asyncio.sleep(POLL_SECONDS / 2)
            waited = time.monotonic() - started
            if self.traffic.pending and waited < max(ACTION_SECONDS, self.config.wait_seconds):
                before = None
                continue
            await self.look()
            unfinished = self.view.is_blank or (len(self.view.text) < 2000 and _LOADING.search(self.view.text))
            if unfinished and waited < self.config.wait_seconds and self.view.url.startswith("http"):
                await asyncio.sleep(POLL_SECONDS)
            elif before and (self.view.looks_like(before) or waited > self.config.wait_seconds):
                return
            before = self.view

    async def look(self) -> View:
        while self._downloads:
            self._asides.append(await _describe(self._downloads.pop(0)))
        self.view = await read_view(self.page)
        self.view.text = "\n".join(filter(None, [self.view.text, *self._asides]))
        return self.view

    async def patiently(self) -> AsyncIterator[None]:
        """Yields at once, and then again and again until the wait is over."""
        deadline = time.monotonic() + self.config.wait_seconds
        yield
        while time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS * 2)
            await self.look()
            yield

    @property
    def changed(self) -> bool:
        return not self.view.looks_like(self._recorded)

    def outcome(self) -> str:
        """What the last action did, in words that only code chose."""
        if self.traffic.held_back:
            return "a write was held back, since the assignment allows none"
        status = f" with HTTP {self.traffic.status}" if (self.traffic.status or 0) >= 400 else ""
        if not self.view.url.startswith("http"):
            return "no page opened"
        if self.view.url != self._recorded.url:
            return f"opened {self.path_of(self.view.url)}{status}"
        return f"the page changed{status}" if self.changed else f"nothing on the page changed{status}"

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
        old = set(self._recorded.text.split("\n"))
        same_page = self.view.url.split("?")[0] == self._recorded.url.split("?")[0]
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
            requests=[_hidden(call, self.config.masker) for call in self.traffic.calls.values()],
        )
        self.record.checks.append(check)
        self._recorded = self.view
        self.traffic.clear()
        return check

    def note_steering(self, lines: tuple[str, ...], hidden: bool) -> None:
        self.record.note_steering(shorten(self.config.masker.hide(self.path_of(self.view.url)), 200), lines, hidden)

    async def _screenshot(self, number: int) -> str | None:
        if not self.config.screenshots:
            return None
        try:
            picture = await self.page.screenshot(
                type="jpeg", quality=60, mask=self._showing_secrets(), mask_color="#333"
            )
        except Error:
            return None
        digest = hashlib.sha256(picture).hexdigest()[:12]
        name = next((name for name in self.record.screenshots if digest in name), None)
        self.record.screenshots[name := name or f"screenshots/{number:03}-{digest}.jpg"] = picture
        return name

    def _showing_secrets(self) -> list[Locator]:
        masker, text = self.config.masker, self.view.text
        shown = sorted({text[start:end][:200] for start, end in find_secrets(text, masker.secrets)})[:50]
        masks = [frame.get_by_text(secret) for frame in self.page.frames for secret in shown]
        if any(masker.hide(value) != value for value in self.view.typed):
            masks += [frame.locator("input:not([type=submit]), textarea") for frame in self.page.frames]
        return masks

    async def _on_dialog(self, dialog: Dialog) -> None:
        self._asides.append(f"Dialog: {' '.join(dialog.message[:1000].split())}")
        with contextlib.suppress(Error):
            agree = self.traffic.may_write or dialog.type in ("alert", "beforeunload")
            await (dialog.accept() if agree else dialog.dismiss())


def _hidden(call: PageRequest, masker: Masker) -> PageRequest:
    return call.model_copy(update={"url": shorten(masker.hide(call.url), 300)})


async def _describe(download: Download) -> str:
    try:
        path = await asyncio.wait_for(download.path(), _LOAD_SECONDS)
        if path.is_symlink():  # The browser runs as a lesser user, and must not have us read a file for it.
            raise OSError
        with path.open("rb") as file:
            start = file.read(4000)
        size = path.stat().st_size
        await download.delete()
    except (Error, OSError):
        with contextlib.suppress(Error):
            await download.cancel()
        return "A download did not finish."
    content = "" if b"\0" in start else start.decode(errors="replace").replace("\r", "")
    return f"Downloaded {download.suggested_filename} ({size:,} bytes)\n{content}".strip()
