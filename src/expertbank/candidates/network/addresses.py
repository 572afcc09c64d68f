"""Telling a public host from the candidate's own machine or ours, however it is spelled. Nothing here uses DNS."""

import contextlib
import ipaddress
import re
import socket
import unicodedata
from collections.abc import Iterable, Mapping
from urllib.parse import unquote, urlsplit

from expertbank.errors import UserError

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

_LOCAL_NAMES = (
    *("localhost", "localdomain", "local", "internal", "lan", "home.arpa"),
    *("localtest.me", "lvh.me", "vcap.me", "localho.st", "localhost.direct"),
)
_TUNNELS = (
    *("ngrok.io", "ngrok.app", "ngrok.dev", "ngrok-free.app", "ngrok-free.dev", "ngrok.pizza", "ngrok.pro"),
    *("trycloudflare.com", "tunnelmole.net", "localto.net", "localtonet.com", "ts.net", "opentunnel.xyz"),
    *("telebit.app", "telebit.io", "telebit.xyz", "ply.gg", "playit.plus", "loca.lt", "localhost.run", "lhr.life"),
    *("lhrtunnel.link", "serveo.net", "serveousercontent.com", "pinggy.link", "pinggy.online", "devtunnels.ms"),
    *("gradio.live", "share.zrok.io", "loclx.io", "bore.pub", "pagekite.me"),
    # Development workspaces, which serve only while the candidate has them open.
    *("replit.dev", "githubpreview.dev", "app.github.dev", "csb.app", "gitpod.io"),
)
_ADDRESS_IN_A_NAME = re.compile(r"(?:^|[.-])((?:\d{1,3}[.-]){3}\d{1,3})\.(?:nip|sslip|xip)\.io$")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_DOCUMENTATION = tuple(
    map(ipaddress.ip_network, ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32"))
)


def normal_host(host: str) -> str:
    """A host as a browser reads it: decoded, in lower case, with 0x7f.1 and its kin written out."""
    name = unicodedata.normalize("NFKC", unquote(host)).replace("\u3002", ".").lower().strip("[]").rstrip(".")
    with contextlib.suppress(UnicodeError):
        name = name.encode("idna").decode()
    if re.fullmatch(r"[0-9][0-9a-fx.]*", name):
        with contextlib.suppress(OSError):
            return socket.inet_ntoa(socket.inet_aton(name))
    return str(address_of(name) or name)


def host_of(url: str) -> str:
    """Empty when `url` is not a usable http or https address."""
    try:
        # A browser ends the host at a backslash, where urlsplit would read on.
        parts = urlsplit(url.replace("\\", "/"))
        usable = parts.scheme in ("http", "https", "ws", "wss") and parts.port != 0
    except ValueError:
        return ""
    return normal_host(parts.hostname or "") if usable else ""


def origin_of(url: str) -> str:
    if not (host := host_of(url)):
        return ""
    parts = urlsplit(url.replace("\\", "/"))
    port = "" if parts.port in (None, {"http": 80, "https": 443}.get(parts.scheme)) else f":{parts.port}"
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{port}"


def within(host: str, domains: Iterable[str]) -> bool:
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)


def address_of(host: str) -> Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_public(address: Address) -> bool:
    if isinstance(address, ipaddress.IPv6Address):
        inner = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := inner or address.ipv4_mapped or address.sixtofour:
            return is_public(inner)
        if address.is_site_local:
            return False
    # Azure, which hosts GitHub's runners, serves each machine's own agent at this otherwise public address.
    return address.is_global and not (address.is_multicast or address.is_reserved or str(address) == "168.63.129.16")


def why_not_deployed(host: str, allowed_hosts: Mapping[str, str]) -> str | None:
    """What `host` is, when its spelling alone shows that it is not a deployment."""
    if within(host, _TUNNELS):
        return "a tunnel to the candidate's own machine or workspace"
    if host in allowed_hosts:
        return None
    spelled = _ADDRESS_IN_A_NAME.search(host)
    if address := address_of(spelled[1].replace("-", ".") if spelled else host):
        # An address kept for documentation is nobody's machine. Like example.com, it simply has no app.
        if is_public(address) or any(address in network for network in _DOCUMENTATION):
            return None
        return "a local or private address"
    return "a local name" if within(host, _LOCAL_NAMES) or "." not in host else None


def parse_resolve(entries: Iterable[str]) -> dict[str, str]:
    """The private hosts that the operator admits, each given as HOST=ADDRESS."""
    allowed_hosts = {}
    for entry in entries:
        host, _, target = (part.strip() for part in entry.partition("="))
        address = address_of(target.strip("[]"))
        if not address or not (re.fullmatch(r"[\w.-]+", host) or address_of(host)):
            raise UserError(
                f"resolve: '{entry}' is not HOST=ADDRESS. Write it with no port, like staging.example.com=10.0.0.5."
            )
        allowed_hosts[normal_host(host)] = str(address)
    return allowed_hosts
