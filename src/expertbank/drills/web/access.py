"""Who may talk to the server. It spends its owner's API credit, and any web page can aim a request at loopback."""

import hmac
import ipaddress
import re
from dataclasses import dataclass, field

from expertbank.errors import UserError

MIN_TOKEN_CHARACTERS = 16
COOKIE = "expertbank_access"

_HOST_HEADER = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d{1,5})?")


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    token: str = field(default="", repr=False)
    other_names: tuple[str, ...] = ()
    """More names by which the server is reached, such as a reverse proxy's."""

    def __post_init__(self) -> None:
        if self.token and not re.fullmatch(rf"[!-~]{{{MIN_TOKEN_CHARACTERS},}}", self.token):
            raise UserError(f"The access token needs at least {MIN_TOKEN_CHARACTERS} ASCII characters, and no spaces.")
        if not self.token and (self.other_names or not _is_loopback(self.host.lower())):
            raise UserError(
                f"On '{[self.host, *self.other_names][-1]}' other machines could reach the server and spend your API "
                f"credit. Set EXPERTBANK_ACCESS_TOKEN to a secret of {MIN_TOKEN_CHARACTERS} or more characters, "
                "or leave out --host and --allow-host."
            )

    def knows_host(self, header: str) -> bool:
        """An unknown name may be someone else's, pointed at this machine so that their page can read our replies."""
        if not (match := _HOST_HEADER.fullmatch(header.lower())):
            return False
        name = match[1] or match[2]
        named = name in (each.lower() for each in (self.host, *self.other_names))
        return named or _is_loopback(name) or bool(self.token and _address(name))

    def admits(self, authorization: str, cookie: str) -> bool:
        scheme, _, bearer = authorization.partition(" ")
        return not self.token or _same(cookie, self.cookie) or (scheme.lower() == "bearer" and self.is_token(bearer))

    def is_token(self, text: str) -> bool:
        return _same(text.strip(), self.token)

    @property
    def cookie(self) -> str:
        """Derived, so that the browser never stores the token itself."""
        return hmac.new(self.token.encode(), b"expertbank drill cookie", "sha256").hexdigest()


def is_same_origin(origin: str | None, host_header: str) -> bool:
    """Programs send no Origin. Browsers always do when a request could change something."""
    return origin is None or origin.lower() in (f"http://{host_header.lower()}", f"https://{host_header.lower()}")


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"
