"""What pages request and complain of between two checks, and the hold on writes."""

import contextlib
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from playwright.async_api import ConsoleMessage, Error, Request, Response, Route, WebError

from expertbank.candidates.browser.record import PageRequest
from expertbank.candidates.submission.links import words_of

HELD_BACK = "held back, since the assignment allows no writes"

_AWAITED = ("document", "xhr", "fetch", "script", "stylesheet")
_MOST_KEPT = 500
# Searches and chats are often POSTs too, so the method alone cannot tell a write.
_WRITES = re.compile(
    r"\b(save|add|create|update|edit|delete|remove|destroy|drop|clear|reset|archive|publish|upload|import|pay|buy"
    r"|checkout|approve|reject|invite|register|signup|sign up|seed)\b"
)
_READS = re.compile(
    r"\b(search|find|filter|query|lookup|look up|ask|question|chat|sort|next|previous|more|list|show|view|preview"
    r"|export|download|refresh|graphql|log ?in|sign ?in|token|session)\b"
)
_MUTATION = re.compile(r'"query"\s*:\s*"(?:\s|\\[nrt])*mutation\b')


@dataclass
class Traffic:
    may_write: bool = False
    control: str | None = None
    """The label of the control that was just used."""
    calls: dict[Request, PageRequest] = field(default_factory=dict)
    pending: set[Request] = field(default_factory=set)
    console_errors: list[str] = field(default_factory=list)
    uncaught_errors: list[str] = field(default_factory=list)
    status: int | None = None
    """Of the page that is showing."""
    headers: dict[str, str] = field(default_factory=dict)
    last_navigation: str = ""

    @property
    def held_back(self) -> bool:
        return any(call.note == HELD_BACK for call in self.calls.values())

    def clear(self) -> None:
        self.calls, self.pending, self.console_errors, self.uncaught_errors = {}, set(), [], []

    async def route(self, route: Route) -> None:
        request = route.request
        with contextlib.suppress(Error):  # The page may be gone.
            body = (request.post_data_buffer or b"")[:4000].decode(errors="replace")
            if self.may_write or not is_write(request.method, request.url, body, self.control):
                await route.continue_()
                return
            # A beacon that is lost takes nothing from what the app can show.
            note = "a beacon, not sent" if request.resource_type == "ping" else HELD_BACK
            self.calls[request] = PageRequest(
                method=request.method, url=request.url, kind=request.resource_type, note=note
            )
            await route.abort("aborted")

    def on_request(self, request: Request) -> None:
        if request.url.startswith("http") and len(self.calls) < _MOST_KEPT:
            self.calls.setdefault(
                request, PageRequest(method=request.method, url=request.url, kind=request.resource_type)
            )
        if request.resource_type in _AWAITED:
            self.pending.add(request)
        if _opens_a_page(request):
            self.last_navigation = request.url

    def on_response(self, response: Response) -> None:
        if call := self.calls.get(response.request):
            timing = response.request.timing
            call.status = response.status
            if response.request.resource_type == "document" and response.request.method == "GET":
                call.seconds = round(max(0, timing["responseStart"] - timing["requestStart"]) / 1000, 2)
        if _opens_a_page(response.request):
            self.status, self.headers = response.status, response.headers

    def on_finished(self, request: Request) -> None:
        self.pending.discard(request)
        if (call := self.calls.get(request)) and call.status is None and not call.note:
            call.note = request.failure or ""

    def on_console(self, message: ConsoleMessage) -> None:
        # A failed request is recorded as a request already.
        noise = message.text.startswith("Failed to load resource")
        if message.type == "error" and not noise and len(self.console_errors) < 10:
            self.console_errors.append(message.text)

    def on_uncaught(self, error: WebError) -> None:
        if len(self.uncaught_errors) < 10:
            self.uncaught_errors.append(error.error.message)


def is_write(method: str, url: str, body: str, control: str | None) -> bool:
    """`control` is the label of what was just used, or None while a page loads by itself."""
    if method in ("HEAD", "OPTIONS"):
        return False
    path = words_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", urlsplit(url).path))
    if method == "GET":
        # Small apps delete through a plain link.
        return control is not None and bool(re.search(r"\b(delete|remove|destroy)\b", path))
    if method != "POST" or _MUTATION.search(body) or _WRITES.search(path):
        return True
    if control is None:
        return False
    label = words_of(control)
    return bool(_WRITES.search(label)) or not _READS.search(f"{label} {path}")


def _opens_a_page(request: Request) -> bool:
    try:
        return request.is_navigation_request() and request.frame.parent_frame is None
    except Error:  # A new window's first request has no frame yet.
        return True
