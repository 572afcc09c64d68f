"""An app that is asked over HTTP: starting it, waiting for it, and one request."""

import asyncio
import contextlib
import functools
import re
import socket
import ssl
import time
from collections.abc import AsyncIterator, Collection, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from expertbank.errors import UserError
from expertbank.files.tree import MEGABYTE
from expertbank.llm.failures import NoAnswer
from expertbank.processes.child import MOST_OUTPUT, Child, Failed, TimedOut, started
from expertbank.safety.escaping import shorten
from expertbank.settings import App

_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(PORT)\b|(?<!\{)\{(port)\}")
_BUSY = (408, 429, 502, 503, 504)


def takes_any_port(app: App) -> bool:
    return any(found[found.lastindex or 0].upper() == "PORT" for found in _VARIABLE.finditer(app.url or ""))


def expanded(text: str, environment: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        if not (filled := environment.get(name := found[1] or "PORT")):
            raise UserError(f"An app in the settings needs the variable {name}, which is not set.")
        return filled

    return _VARIABLE.sub(value, text)


def with_port(app: App, environment: Mapping[str, str]) -> dict[str, str]:
    if not takes_any_port(app):
        return {**environment, "PORT": str(_address(app, environment)[1])}
    with socket.create_server(("127.0.0.1", 0)) as free:
        return {**environment, "PORT": str(free.getsockname()[1])}


@contextlib.asynccontextmanager
async def serving(app: App, folder: Path, environment: Mapping[str, str]) -> AsyncIterator[Child]:
    """Raises `Failed`."""
    host, port = _address(app, environment)
    if await _is_listening(host, port):  # Both sides would be answered by it, and so always agree.
        raise UserError(f"Something already listens on {host}:{port}. Stop it, or write $PORT in the app's `url`.")
    async with started((app.start or "").replace("{port}", str(port)), folder, environment) as child:
        deadline = time.monotonic() + app.timeout
        while not await _is_listening(host, port):
            if child.process.returncode is not None:
                raise Failed(f"{child.failure()} before it listened on its port", child.last_errors())
            if time.monotonic() > deadline:
                raise Failed(f"did not listen on its port within {app.timeout:g} s", child.last_errors())
            await asyncio.sleep(0.05)
        yield child


async def request(
    method: str,
    url: str,
    headers: Mapping[str, str],
    body: Any,
    seconds: float,
    server: Child | None,
    answers: Collection[int] = (),
) -> str:
    """Raises `Failed` for what the code did, and `NoAnswer` for what the way to a deployment may have done.

    `answers` are the statuses that count as an answer, though they are no success.
    """
    import httpx2

    content: dict[str, Any] = {"content": body} if isinstance(body, str) else {"json": body}
    errors = functools.partial(server.errors_since, server.mark()) if server else str
    try:
        async with (
            asyncio.timeout(seconds),
            httpx2.AsyncClient(timeout=None, trust_env=not server, verify=_tls(url.startswith("https"))) as client,
            client.stream(method, url, headers=headers, **content) as response,
        ):
            data = bytearray()
            async for chunk in response.aiter_bytes():
                if len(data := data + chunk) > MOST_OUTPUT:
                    raise Failed(f"sent more than {MOST_OUTPUT // MEGABYTE} MB")
    except TimeoutError as error:
        raise TimedOut(seconds, errors()) from error
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        if not server:
            raise NoAnswer(f"the app could not be reached ({error or type(error).__name__})") from error
        with contextlib.suppress(TimeoutError):  # If it is on its way down, its last words say why.
            await asyncio.wait_for(server.process.wait(), 0.2)
        raise Failed("closed the connection", errors()) from error
    text = data.decode(response.encoding or "utf-8", errors="replace")
    if response.status_code == 429 or (response.status_code in _BUSY and not server):
        await asyncio.sleep(min(int(wait), 30) if (wait := response.headers.get("retry-after", "")).isdecimal() else 1)
        raise NoAnswer(f"the app was busy or down (HTTP {response.status_code})")
    if not response.is_success and response.status_code not in answers:
        await asyncio.sleep(0.3 if server else 0)  # Most frameworks answer first, and log the cause after.
        raise Failed(f"answered HTTP {response.status_code}", f"{shorten(text, 500)}\n{errors()}")
    return text


@functools.cache
def _tls(needed: bool) -> ssl.SSLContext:
    """Loading every certificate takes longer than most requests do."""
    return ssl.create_default_context() if needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _address(app: App, environment: Mapping[str, str]) -> tuple[str, int]:
    try:
        url = urlsplit(expanded(app.url or "", environment))
        return url.hostname or "localhost", url.port or (443 if url.scheme == "https" else 80)
    except ValueError as error:
        raise UserError(f"'{app.url}' is not an address. Write one such as http://localhost:$PORT/chat.") from error


async def _is_listening(host: str, port: int) -> bool:
    try:
        _, writer = await asyncio.wait_for(asyncio.open_connection(host, port), 2)
    except OSError:
        return False
    writer.close()
    return True
