"""Requests to the candidate's API, through the same guard and the same hold on writes as the browser's."""

import asyncio
import contextlib
import json
import ssl
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urljoin

import httpx2

from expertbank.candidates.browser.record import PageRequest
from expertbank.candidates.network.addresses import origin_of
from expertbank.candidates.service.answers import Answer, readable, records_in
from expertbank.candidates.service.openapi import Description, read_description
from expertbank.candidates.writes import Permissions, effect_of_request

ANSWER_SECONDS = 60
PROBE_SECONDS = 10
NOT_THE_APPS_FAULT = (401, 403, 429)
_MOST_BYTES = 10 * 1024 * 1024
_USUAL_PLACES = ("openapi.json", "api/openapi.json", "swagger.json", "v3/api-docs", "api-json", "openapi.yaml")


@dataclass(frozen=True)
class Access:
    """Where the runtime's services may be, and how to be let in to them."""

    proxy: str
    urls: list[str]
    """The API and MCP addresses that the submission gives, and last the runtime URL."""
    headers: Mapping[str, Mapping[str, str]]
    """By the one origin that they may be sent to."""
    cookies_for: Callable[[str], Awaitable[str]]

    def client(self) -> httpx2.AsyncClient:
        async def sign(request: httpx2.Request) -> None:
            """On every hop, so that a redirect takes no key to another origin."""
            for name in ("cookie", *(name for each in self.headers.values() for name in each)):
                request.headers.pop(name, None)
            request.headers.update(self.headers.get(origin_of(str(request.url)), {}))
            if cookies := await self.cookies_for(str(request.url)):
                request.headers["cookie"] = cookies

        return guarded_client(self.proxy, event_hooks={"request": [sign]})

    def places(self, paths: tuple[str, ...]) -> list[str]:
        """Each address itself, and then `paths` under it and under its origin."""
        bases = [base for url in self.urls for base in (url.split("?")[0].split("#")[0].rstrip("/"), origin_of(url))]
        return list(dict.fromkeys([*self.urls, *(f"{base}/{path}" for path in paths for base in bases)]))


def guarded_client(proxy: str, **options: Any) -> httpx2.AsyncClient:
    # The environment could name hosts that skip our proxy, or a .netrc with passwords.
    return httpx2.AsyncClient(
        proxy=proxy,
        trust_env=False,
        verify=_trust(),
        timeout=httpx2.Timeout(ANSWER_SECONDS, read=None),
        follow_redirects=True,
        max_redirects=10,
        headers={"User-Agent": "Mozilla/5.0 (compatible; expertbank)"},
        **options,
    )


@cache
def _trust() -> ssl.SSLContext:
    """With SSL_CERT_FILE, for a company's proxy that opens TLS."""
    return httpx2.create_ssl_context()


@dataclass
class Api:
    access: Access
    _description: Description | None = None
    _searched: bool = False

    async def description(self) -> Description | None:
        if not self._searched:
            for url in self.access.places(_USUAL_PLACES):
                status, text = await self._exchange("GET", url, None, PROBE_SECONDS)
                if status == 200 and (found := read_description(url, text)):
                    self._description = found
                    break
            self._searched = True
        return self._description

    async def describe(self) -> Answer:
        if not (found := await self.description()):
            return Answer(self.access.urls[-1], "no OpenAPI description was found in the usual places", 404)
        summary = f"the OpenAPI description lists {len(found.operations)} operations"
        return Answer(found.url, summary, 200, "\n".join(found.operations), worked=True)

    async def request(self, method: str, path: str, body: Any, permissions: Permissions) -> Answer:
        """Raises ValueError for an address that is not the candidate's."""
        url = await self._address(path)
        if not permissions.allow(effect := effect_of_request(method, url, json.dumps(body), "")):
            return Answer(url, effect.held_back, 200, held_back=effect.held_back)
        started = time.monotonic()
        status, text = await self._exchange(method, url, body, ANSWER_SECONDS)
        if status is None:
            return Answer(url, "the API gave no answer")
        records = records_in(text)
        rows = f", with {len(records.rows):,} records" * bool(records.rows)
        seconds = round(time.monotonic() - started, 2) if method == "GET" else None
        return Answer(
            url,
            f"the API answered HTTP {status}{rows}",
            status,
            f"HTTP {status}\n{readable(text)}".strip(),
            records,
            worked=status < 400,
            app_at_fault=status >= 400 and status not in NOT_THE_APPS_FAULT,
            request=PageRequest(method=method, url=url, kind="api", status=status, seconds=seconds),
        )

    async def _address(self, path: str) -> str:
        found, urls = await self.description(), self.access.urls
        given = next((url for url in urls if "mcp" not in url.lower()), origin_of(urls[-1]))
        base = found.base if found else given.split("?")[0].split("#")[0].rstrip("/")
        if path.startswith("/") and not path.startswith("//"):
            prefix = base.removeprefix(origin_of(base))
            # A description says what its paths are under. Without one, a leading slash starts at the origin.
            url = base + path if found and not path.startswith(f"{prefix}/") else origin_of(base) + path
        else:
            url = urljoin(f"{base}/", path)
        if origin_of(url) not in map(origin_of, urls):
            raise ValueError("only the candidate's own API is asked")
        return url

    async def _exchange(self, method: str, url: str, body: Any, seconds: float) -> tuple[int | None, str]:
        """A stream that does not end counts as far as it came."""
        status, data = None, bytearray()
        with contextlib.suppress(httpx2.HTTPError, httpx2.InvalidURL, TimeoutError):
            async with (
                asyncio.timeout(seconds),
                self.access.client() as client,
                client.stream(method, url, json=body) as response,
            ):
                status = response.status_code
                async for chunk in response.aiter_bytes():
                    data += chunk
                    # An MCP endpoint holds its stream open and says nothing more.
                    if len(data) > _MOST_BYTES or data.startswith(b"event: endpoint"):
                        break
        return status, f"({len(data):,} bytes that are not text)" if b"\0" in data else data.decode(errors="replace")
