"""What only the person running the grader can supply."""

import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from expertbank.candidates.network.addresses import host_of, origin_of, within
from expertbank.candidates.network.company_proxy import CompanyProxy
from expertbank.errors import UserError
from expertbank.files.authored import Authored, OneOrMany, Version, load

_File = TypeVar("_File", bound=Authored)


def _an_origin(url: str) -> str:
    if not origin_of(url):
        raise ValueError("should be the app's address, like https://plants.example.com.")
    return origin_of(url)


class Cookie(Authored):
    model_config = ConfigDict(extra="allow")

    name: str
    value: str = Field(repr=False)
    domain: str
    path: str = "/"


class StoredItem(Authored):
    name: str
    value: str = Field(repr=False)


class OriginStorage(Authored):
    model_config = ConfigDict(extra="ignore")

    origin: str
    local_storage: list[StoredItem] = Field(default=[], alias="localStorage")
    indexed_db: list[dict[str, Any]] = Field(default=[], alias="indexedDB", repr=False)
    """Where Firebase, for one, keeps a login."""


class BrowserState(Authored):
    """What `playwright open --save-storage` writes after a person has signed in."""

    model_config = ConfigDict(extra="ignore")

    cookies: list[Cookie]
    origins: list[OriginStorage] = []

    def only_for(self, url: str) -> Self:
        """Without the person's sessions on other sites, such as the identity provider that they signed in with."""
        cookies = [cookie for cookie in self.cookies if within(host_of(url), [cookie.domain.lstrip(".").lower()])]
        origins = [entry for entry in self.origins if origin_of(entry.origin) == origin_of(url)]
        return self.model_copy(update={"cookies": cookies, "origins": origins})

    @property
    def secrets(self) -> list[str]:
        values = [cookie.value for cookie in self.cookies]
        values += [item.value for entry in self.origins for item in entry.local_storage]
        stored = (text for entry in self.origins for text in _texts_in(entry.indexed_db))
        # A database also holds the app's own words. A token has no spaces, and is long.
        values += [text for text in stored if len(text) >= 20 and " " not in text and re.search(r"\d", text)]
        return [value for value in values if len(value) >= 12]


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(inner)


class Grant(Authored):
    """A way in to one candidate's app."""

    pr: int | None = Field(default=None, ge=1)
    """The pull request that it belongs to. Left out when grading a submission file."""
    origin: Annotated[str, AfterValidator(_an_origin)]
    """The app's scheme and host. Nothing is sent anywhere else."""
    username: str = Field(default="", repr=False)
    password: str = Field(default="", repr=False)
    state: BrowserState | None = None
    """For OAuth or a one-time code: what `playwright open --save-storage=state.json URL` saves. That leaves out
    IndexedDB, where Firebase keeps a login, so for such an app use examples/save_login.py."""
    headers: dict[str, str] = Field(default={}, repr=False)
    """Sent to the API or the MCP server, such as Authorization."""

    @model_validator(mode="after")
    def _lets_in(self) -> Self:
        if not (self.password or self.state or self.headers):
            raise ValueError("has no way in. Add a password, a state or headers.")
        if not all(text.isascii() and text.isprintable() for pair in self.headers.items() for text in pair):
            raise ValueError("has a header with a line break or a character that is not ASCII. Copy it again.")
        return self


class AccessFile(Authored):
    version: Version = 1
    """The version of this format."""
    logins: Annotated[list[Grant], OneOrMany]
    """Each is used for one pull request and one origin."""


@dataclass(frozen=True)
class GradeOptions:
    runtime_url: str | None = None
    demo: str | None = None
    grants: list[Grant] = field(default_factory=list)
    state: BrowserState | None = None
    allowed_hosts: dict[str, str] = field(default_factory=dict)
    sent: datetime | None = None
    final: bool = False
    cold_start_seconds: float | None = None
    chromium: str | None = None
    company_proxy: CompanyProxy | None = None
    transcriber: tuple[str, ...] = ()
    """A command that prints the words in a WAV file."""

    def __post_init__(self) -> None:
        if self.runtime_url and not (
            host_of(self.runtime_url) and urlsplit(self.runtime_url).scheme.startswith("http")
        ):
            raise UserError("url: not an address that can be opened. Start it with https:// or http://.")

    def grants_for(self, number: int | None, url: str | None) -> list[Grant]:
        """Another candidate who names the same origin, or this one naming another, gets nothing."""
        return [grant for grant in self.grants if grant.pr == number and grant.origin == origin_of(url or "")]


def parse_access(text: str, name: str) -> list[Grant]:
    return _load_secret(AccessFile, text, name).logins


def parse_state(text: str, name: str) -> BrowserState:
    return _load_secret(BrowserState, text, name)


def parse_transcriber(text: str) -> tuple[str, ...]:
    try:
        command = tuple(shlex.split(text))
    except ValueError:
        command = ()
    if not (command and shutil.which(command[0])):
        raise UserError(f"transcriber: '{text}' does not start with a program. Install it, or leave it out.")
    return command


def parse_sent(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip().upper().replace(" UTC", "Z"))
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None:
        raise UserError(
            f"sent: '{text}' is not a time with a zone. Write it like 2026-03-02T09:00Z or ...T09:00-05:00."
        )
    return moment


def _load_secret(model: type[_File], text: str, name: str) -> _File:
    try:
        return load(model, text, name)
    except UserError as error:
        # The usual messages repeat what was written, and here that may be a password.
        message = re.sub(r"(?m), not .*$", ".", str(error))
        message = re.sub(r"(?m)(?:, at .*)?: unknown key\.", ": unknown key.", message)
        raise UserError(re.sub(r"(not valid YAML) \(.*\)", r"\1", message)) from None
