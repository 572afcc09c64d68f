"""What pages request, stream and complain of between two checks."""

import time
from dataclasses import dataclass, field

from playwright.async_api import ConsoleMessage, Error, Request, Response, WebError, WebSocket

from expertbank.candidates.browser.record import PageRequest
from expertbank.candidates.writes import Effect, Permissions, effect_of_request

_AWAITED = ("document", "xhr", "fetch", "script", "stylesheet", "eventsource")
_STREAMS = ("text/event-stream", "application/x-ndjson")
_MOST_KEPT = 500
_HEARTBEATS = ("2", "3", "ping", "pong", "{}", '{"type":"ping"}', '{"type":"pong"}')


@dataclass
class Traffic:
    permissions: Permissions = field(default_factory=Permissions)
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

    held_back: str = ""
    """What was stopped since the last check, and why."""
    sockets: set[WebSocket] = field(default_factory=set)
    streams: set[Request] = field(default_factory=set)
    """Answers that have begun and not ended."""
    awaited: set[Request | WebSocket] = field(default_factory=set)
    """The streams that an action opened, and the sockets on which the page spoke last."""
    last_frame: float = 0.0
    _stopped: dict[tuple[str, str], str] = field(default_factory=dict)

    @property
    def is_live(self) -> bool:
        """Whether the server can change the page at any moment."""
        return bool(self.sockets or self.streams)

    def clear(self) -> None:
        self.calls, self.pending, self.console_errors, self.uncaught_errors = {}, set(), [], []
        self.held_back, self.awaited, self._stopped = "", set(), {}

    def permits(self, effect: Effect) -> bool:
        """Notes a refusal for the next check."""
        if not self.permissions.allow(effect):
            self.held_back = effect.held_back
        return self.permissions.allow(effect)

    def lets_through(self, method: str, url: str, body: str, is_beacon: bool) -> bool:
        effect = effect_of_request(method, url, body, self.control)
        # A beacon that is lost takes nothing from what the app can show.
        if self.permissions.allow(effect) if is_beacon else self.permits(effect):
            return True
        self._stopped[method, url] = "a beacon, not sent" if is_beacon else effect.held_back
        return False

    def on_socket(self, socket: WebSocket) -> None:
        def sent(frame: str | bytes) -> None:
            if not (isinstance(frame, str) and frame.replace(" ", "").lower() in _HEARTBEATS):
                self.awaited.add(socket)

        def received(_: str | bytes) -> None:
            self.awaited.discard(socket)
            self.last_frame = time.monotonic()

        def closed(_: WebSocket) -> None:
            self.awaited.discard(socket)
            self.sockets.discard(socket)

        self.sockets.add(socket)
        socket.on("framesent", sent)
        socket.on("framereceived", received)
        socket.on("close", closed)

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
        if response.request in self.pending and response.headers.get("content-type", "").startswith(_STREAMS):
            self.pending.discard(response.request)
            self.streams.add(response.request)
            # One that the page opens by itself is a standing channel, and may never end.
            if self.control is not None and "heartbeat" not in response.url:
                self.awaited.add(response.request)
        if _opens_a_page(response.request):
            self.status, self.headers = response.status, response.headers

    def on_finished(self, request: Request) -> None:
        for group in (self.pending, self.streams, self.awaited):
            group.discard(request)
        if (call := self.calls.get(request)) and call.status is None and not call.note:
            call.note = self._stopped.get((request.method, request.url)) or request.failure or ""

    def on_console(self, message: ConsoleMessage) -> None:
        # A failed request is recorded as a request already.
        noise = message.text.startswith("Failed to load resource")
        if message.type == "error" and not noise and len(self.console_errors) < 10:
            self.console_errors.append(message.text)

    def on_uncaught(self, error: WebError) -> None:
        if len(self.uncaught_errors) < 10:
            self.uncaught_errors.append(error.error.message)


def _opens_a_page(request: Request) -> bool:
    try:
        return request.is_navigation_request() and request.frame.parent_frame is None
    except Error:  # A new window's first request has no frame yet.
        return True
