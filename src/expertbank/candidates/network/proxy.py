"""The proxy through which all browsing and link checks go. It resolves names itself and dials public addresses only.

Playwright's `route()` could not do this: it misses redirects after the first, WebSockets and workers.
"""

import asyncio
import contextlib
import socket
from collections.abc import Mapping
from typing import Self
from urllib.parse import urlsplit

from expertbank.candidates.network.addresses import address_of, host_of, is_public, why_not_deployed
from expertbank.candidates.network.company_proxy import CompanyProxy, ProxyFault

MAX_BYTES = 2 * 1024**3
"""What one run may pass in all, so that an endless download cannot fill the disk."""

_CONNECT_SECONDS = 10
_HOP_HEADERS = (b"connection:", b"proxy-connection:", b"keep-alive:", b"proxy-authorization:")


async def look_up(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


class NotDeployed(Exception):
    """The message says what the host is instead."""


class EgressProxy:
    """Use with `async with`, and give `url` to the client as its proxy."""

    def __init__(self, allowed_hosts: Mapping[str, str], closed: bool = False, via: CompanyProxy | None = None) -> None:
        self.url = ""
        self.asked: set[str] = set()
        """Every host that a client wanted, reached or not."""
        self.refused: dict[str, str] = {}
        self.unreachable: dict[str, str] = {}
        self.out_of_reach: dict[str, str] = {}
        """Hosts that our own network kept us from, which says nothing about the app."""
        self._via = via
        self._admitted = allowed_hosts
        self._closed = closed
        self._passed = 0
        self._serving: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0, limit=256 * 1024)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()
        for task in self._serving:
            task.cancel()
        await asyncio.gather(*self._serving, return_exceptions=True)

    async def addresses_of(self, host: str) -> list[str]:
        """Where `host` may be dialled. Raises `NotDeployed`, or OSError for a name that does not resolve."""
        if reason := why_not_deployed(host, self._admitted):
            raise NotDeployed(reason)
        if host in self._admitted:
            return [self._admitted[host]]
        found = [host] if address_of(host) else await look_up(host)
        for text in found:
            if not ((address := address_of(text)) and is_public(address)):
                raise NotDeployed("a name or number for a private address")
        return sorted(found, key=lambda text: ":" in text)  # Runners often have no IPv6.

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(self._serve(reader, writer))
        self._serving.add(task)
        task.add_done_callback(self._serving.discard)
        task.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Closing without an answer is the refusal. An error page of ours could be taken for the app's.
        with contextlib.suppress(OSError, ValueError, EOFError, asyncio.LimitOverrunError):
            request, _, headers = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")
            method, target, version = request.decode("latin-1").split(" ")
            url = f"https://{target}" if method == "CONNECT" else target
            if self._closed or not (host := host_of(url)):
                return
            parts = urlsplit(url)
            far_reader, far_writer = await self._dial(host, parts.port or (443 if parts.scheme == "https" else 80))
            if method == "CONNECT":
                writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            else:
                path = "/" + "".join(target.split("/", 3)[3:])
                far_writer.write(_closing(f"{method} {path} {version}\r\n".encode("latin-1") + headers))
            upload = asyncio.create_task(self._copy(reader, far_writer))
            try:
                if method != "CONNECT":
                    writer.write(await _final_head(far_reader))
                await self._copy(far_reader, writer)
            finally:
                upload.cancel()
                far_writer.close()

    async def _dial(self, host: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        self.asked.add(host)
        try:
            addresses = await self.addresses_of(host)
        except NotDeployed as refusal:
            self.refused[host] = str(refusal)
            raise ConnectionRefusedError from refusal
        except (OSError, UnicodeError):
            self.unreachable[host] = "its name does not resolve"
            if self._via and self._via.carries(host):
                # The company's proxy could look it up, but then nobody would have checked the answer.
                self.out_of_reach[host] = f"{host} does not resolve on this side of the company's proxy"
            raise
        # The address that was checked is the one dialled, so a second answer from DNS changes nothing.
        for address in addresses:
            with contextlib.suppress(OSError):
                streams = await asyncio.wait_for(self._connect(host, address, port), _CONNECT_SECONDS)
                self.unreachable.pop(host, None)
                self.out_of_reach.pop(host, None)
                return streams
        self.unreachable[host] = "it does not accept connections"
        raise ConnectionRefusedError

    async def _connect(self, host: str, address: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        number = address_of(address)
        if not (self._via and self._via.carries(host) and number and is_public(number)):
            return await asyncio.open_connection(address, port, limit=256 * 1024)
        try:
            return await self._via.tunnel(address, port)
        except ProxyFault as fault:
            self.out_of_reach[host] = str(fault)
            raise

    async def _copy(self, source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError):
            while self._passed < MAX_BYTES and (chunk := await source.read(65536)):
                self._passed += len(chunk)
                target.write(chunk)
                await target.drain()
        target.close()


async def _final_head(reader: asyncio.StreamReader) -> bytes:
    while True:
        head = await reader.readuntil(b"\r\n\r\n")
        if head[9:10] != b"1":  # Such as 103 Early Hints, which comes before the answer.
            return _closing(head)


def _closing(head: bytes) -> bytes:
    """One request a connection: a client would otherwise send the next, for any host, down the same one."""
    kept = [line for line in head.split(b"\r\n") if line and not line.lower().startswith(_HOP_HEADERS)]
    return b"\r\n".join([*kept, b"Connection: close", b"", b""])
