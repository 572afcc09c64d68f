"""The action's address, worked out from where this package was installed."""

import contextlib
import json
import re
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from expertbank import __version__
from expertbank.errors import UserError
from expertbank.review.comparison import git

_ON_GITHUB = re.compile(r"(?:^|[/@])github\.com[/:]([\w.-]+/[\w.-]+?)(?:\.git)?(?:/(.*))?$")
_RELEASE = re.compile(r"v\d+(?:\.\d+\.\d+)?")


def installed_from() -> str | None:
    """As OWNER/REPO@REF. None for a package from an index or a loose file, which names no repository."""
    try:
        # Installers record this for whatever did not come from an index (PEP 610).
        record = json.loads(metadata.distribution("expertbank").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    address, source = record.get("url", ""), record.get("vcs_info", {})
    if address.startswith("file:"):
        # A clone's own commit may never have been pushed.
        clone, source = Path(url2pathname(urlsplit(address).path)), {}
        with contextlib.suppress(UserError):
            if (clone / ".git").exists():
                address = git(clone, "remote", "get-url", "origin").decode().strip()
    if not (found := _ON_GITHUB.search(address)):
        return None
    # A release pulls a prebuilt image. Any other commit is pinned, so that the action is the code that is here.
    release = _RELEASE.fullmatch(source.get("requested_revision", "")) or _RELEASE.search(found[2] or "")
    return f"{found[1]}@{release[0] if release else source.get('commit_id', 'v' + __version__.partition('.')[0])}"
