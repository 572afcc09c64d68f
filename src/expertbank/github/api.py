"""The one way to reach GitHub: PyGithub's connection, with retries that never repeat a write blindly.

PyGithub's objects would save no code. Each call would still need its own retry rule and error message, and reading a
field that a reply lacks makes a request of its own, outside both.
"""

import itertools
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from time import sleep
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

from expertbank import __version__
from expertbank.errors import UserError
from expertbank.github.failures import Forbidden, NotFound, RateLimited, Rejected, Unavailable, from_status
from expertbank.safety.redaction import redact

PUBLIC_API = "https://api.github.com"
PAUSES = (1, 3, 9)
"""Seconds before each further try."""
LONGEST_WAIT = 90
"""A rate limit that lifts later than this many seconds is reported, not waited for."""

Answer = TypeVar("Answer")


class GitHub:
    """Each call names what it is `doing` and the `permission` that it takes, which is what its error will say."""

    def __init__(self, token: str = "", api_url: str = PUBLIC_API) -> None:
        from github import Auth, Github

        if not (token.isascii() and token.isprintable()):
            raise UserError("The GitHub token holds a line break or a character that is not ASCII. Copy it again.")
        if not _is_address(api_url):
            raise UserError(f"GITHUB_API_URL is not an address. Write it like {PUBLIC_API}.")
        self.token = token
        self._api_url = api_url.rstrip("/")
        # PyGithub's own retries repeat a POST, which doubles a comment, and can sleep for an hour.
        self._requester = Github(
            auth=Auth.Token(token) if token else None,
            base_url=self._api_url,
            user_agent=f"expertbank/{__version__}",
            timeout=30,
            retry=0,
            seconds_between_requests=0,
            seconds_between_writes=0,
        ).requester
        self._one_at_a_time = threading.Lock()

    @classmethod
    def from_environment(cls, environment: Mapping[str, str], host: str = "") -> Self:
        """With no token, public repositories can still be read. `host` is that of an address that the user gave."""
        token = environment.get("GITHUB_TOKEN", "").strip() or environment.get("GH_TOKEN", "").strip()
        github = cls(token, environment.get("GITHUB_API_URL", "").strip() or PUBLIC_API)
        # A token belongs to one host, so a pasted address must not choose where it goes. Any other API is a proxy.
        api = github._api_url.lower()
        if host and api == _api_of(urlsplit(api).netloc.removeprefix("api.")) != _api_of(host):
            raise UserError(f"That pull request is on {host}. Set GITHUB_API_URL={_api_of(host)}, and a token for it.")
        return github

    @property
    def secrets(self) -> list[str]:
        return [self.token] if len(self.token) >= 8 else []

    def get(self, path: str, doing: str, permission: str, **query: object) -> Any:
        return retrying(partial(self._send, "GET", path, doing, permission, query))[1]

    def pages(self, path: str, doing: str, permission: str) -> Iterator[Any]:
        for page in itertools.count(1):
            query = {"per_page": 100, "page": page}
            headers, items = retrying(partial(self._send, "GET", path, doing, permission, query))
            if not isinstance(items, list):
                raise self._garbled(doing)
            yield from items
            if not items or 'rel="next"' not in headers.get("link", ""):
                return

    def write(self, verb: str, path: str, doing: str, permission: str, body: object = None) -> Any:
        """For a write that does no harm when it is carried out twice."""
        return retrying(lambda: self.write_once(verb, path, doing, permission, body))

    def write_once(self, verb: str, path: str, doing: str, permission: str, body: object = None) -> Any:
        return self._send(verb, path, doing, permission, body=body)[1]

    @cached_property
    def login(self) -> str | None:
        """Whom the token acts as, if GitHub will say."""
        try:
            return str(self.get("/user", "identify the token", "metadata: read")["login"])
        except (Forbidden, NotFound):
            pass
        # An app's token has no user, but GraphQL names its bot.
        address = self._requester.graphql_url
        try:
            reply = self.write("POST", address, "identify the token", "metadata: read", {"query": "{viewer{login}}"})
            return str(reply["data"]["viewer"]["login"]).removesuffix("[bot]") + "[bot]"
        except (Forbidden, NotFound, Rejected, KeyError, TypeError):
            return None

    def _send(
        self, verb: str, path: str, doing: str, permission: str, query: Any = None, body: object = None
    ) -> tuple[dict[str, Any], Any]:
        from github import GithubException
        from requests import RequestException

        try:
            with self._one_at_a_time:
                headers, data = self._requester.requestJsonAndCheck(
                    verb, path, query, input=body, follow_302_redirect=verb == "GET"
                )
        except GithubException as error:
            failure = from_status(error.status, error.data, error.headers or {}, doing, permission)
            advice = "" if self.token or isinstance(failure, Unavailable) else " No token is set: set GITHUB_TOKEN."
            failure.args = (redact(str(failure), self.secrets) + advice,)
            raise failure from None
        except RequestException as error:
            raise Unavailable(
                f"Could not {doing}: no answer from {self._api_url} ({type(error).__name__}). Run this again later."
            ) from None
        except (ValueError, RuntimeError, AssertionError):  # Cut-off JSON, or a redirect to another host.
            raise self._garbled(doing) from None
        # PyGithub wraps a reply that is not JSON, such as a proxy's login page. An empty one is not a missing file.
        if (isinstance(data, dict) and isinstance(data.get("data"), str)) or (verb == "GET" and data is None):
            raise self._garbled(doing)
        return headers, data

    def _garbled(self, doing: str) -> Unavailable:
        return Unavailable(f"Could not {doing}: the reply from {self._api_url} cannot be read. Check GITHUB_API_URL.")


def retrying(attempt: Callable[[], Answer]) -> Answer:
    for pause in PAUSES:
        try:
            return attempt()
        except Unavailable:
            sleep(pause)
        except RateLimited as limit:
            if limit.wait > LONGEST_WAIT:
                raise
            sleep(limit.wait)
    return attempt()


def _api_of(host: str) -> str:
    host = host.removeprefix("www.")
    return f"https://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"https://{host}/api/v3"


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
