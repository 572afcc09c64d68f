"""The checks that every request passes before a route sees it, and the headers that every reply carries."""

import asyncio

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from expertbank.drills.practice.problems import Problem
from expertbank.drills.web.access import COOKIE, Access, is_same_origin
from expertbank.drills.web.replies import reply_to_problem

# Room for the largest solution even when JSON spells each of its bytes as six characters.
MAX_BODY_BYTES = 1024 * 1024

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",  # A page's address holds the session's id.
    "cache-control": "no-store",
}


class AccessMiddleware:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope, receive)
        try:
            self._check(request)
            waiting = await _read_body(request)
        except Problem as problem:
            await reply_to_problem(request, problem)(scope, receive, send_with_headers)
            return

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        try:
            await self._app(scope, replay, send_with_headers)
        except asyncio.CancelledError:  # Ctrl+C, while the model was still answering.
            stopping = Problem(503, "stopping", "The server is stopping. Start it again, then try again.")
            await reply_to_problem(request, stopping)(scope, receive, send_with_headers)

    def _check(self, request: Request) -> None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "")
        if not self._access.knows_host(host):
            raise Problem(400, "unknown_host", "This server does not go by that name. See --allow-host.")
        if not is_same_origin(headers.get("origin"), host):
            raise Problem(403, "foreign_origin", "Requests from other sites are refused.")
        is_public = path == "/api/sign-in" or path.startswith("/static/")
        if not is_public and not self._access.admits(headers.get("authorization", ""), request.cookies.get(COOKIE, "")):
            raise Problem(401, "token_needed", "This server needs its access token.")


async def _read_body(request: Request) -> list[Message]:
    too_large = Problem(413, "too_large", f"The request is over {MAX_BODY_BYTES // 1024**2} MB. Shorten it.")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    while (message := await request.receive())["type"] == "http.request":
        body += message.get("body", b"")
        if len(body) > MAX_BODY_BYTES:
            raise too_large
        if not message.get("more_body"):
            return [{"type": "http.request", "body": bytes(body)}]
    return [message]
