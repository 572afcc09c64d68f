"""Leaving through a company's proxy. It is given an address that the guard has checked, never a name."""

import asyncio
import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit

from expertbank.candidates.network.addresses import within
from expertbank.errors import UserError

_VARIABLES = ("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY")
_CONNECT_SECONDS = 5


class ProxyFault(OSError):
    """The proxy itself is down, or will not let us out."""


@dataclass(frozen=True)
class CompanyProxy:
    host: str
    port: int
    secure: bool = False
    login: str = field(default="", repr=False)
    exceptions: tuple[str, ...] = ()

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Self | None:
        if not (name := next((name for name in _VARIABLES if environment.get(name, "").strip()), None)):
            return None
        url = environment[name].strip()
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            port = parts.port or {"http": 80, "https": 443}[parts.scheme]
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError
        except (ValueError, KeyError):
            raise UserError(f"{name}: not an HTTP proxy's address. Write it like http://proxy.example:3128.") from None
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}" if parts.username else ""
        listed = (environment.get("no_proxy") or environment.get("NO_PROXY", "")).lower().replace(",", " ").split()
        exceptions = tuple(entry if entry == "*" else entry.lstrip("*.") for entry in listed)
        return cls(parts.hostname, port, parts.scheme == "https", login, exceptions)

    def carries(self, host: str) -> bool:
        return "*" not in self.exceptions and not within(host, self.exceptions)

    async def tunnel(self, address: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        target = f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
        login = f"Proxy-Authorization: Basic {base64.b64encode(self.login.encode()).decode()}\r\n" * bool(self.login)
        try:
            opening = asyncio.open_connection(self.host, self.port, ssl=self.secure or None, limit=256 * 1024)
            reader, writer = await asyncio.wait_for(opening, _CONNECT_SECONDS)
        except OSError as error:
            raise ProxyFault("the company's proxy does not accept connections") from error
        status = ""
        try:
            writer.write(f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n".encode())
            status = (await reader.readuntil(b"\r\n\r\n"))[9:12].decode(errors="replace")
        except (EOFError, asyncio.LimitOverrunError) as error:
            raise ProxyFault("the company's proxy gave no answer") from error
        finally:
            if status != "200":
                writer.close()
        if status in ("502", "503", "504"):  # It tried, and the app did not answer.
            raise ConnectionRefusedError
        if status != "200":
            raise ProxyFault(f"the company's proxy answers HTTP {status}")
        return reader, writer
