"""What a candidate handed in, and what was found in it."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from urllib.parse import unquote, urlsplit

from expertbank.candidates.network.addresses import origin_of, why_not_deployed, within
from expertbank.candidates.options import GradeOptions
from expertbank.candidates.submission import diff
from expertbank.candidates.submission.choosing import choose_demo, choose_runtime, endpoints_in, is_recording, is_tour
from expertbank.candidates.submission.diff import ChangedFile
from expertbank.candidates.submission.links import HOSTING, MAX_DOCUMENT, MEDIA, Link, SourceDocument, links_in
from expertbank.candidates.submission.logins import Login, keys_in, logins_in, says_public, says_separate
from expertbank.errors import UserError
from expertbank.files.tree import Folder, TooLarge, Tree, read_text, text_at

OPERATOR = "the operator"

_MOST_LINKS = 2000
_DEMO_SCRIPT = re.compile(r"(^|/)[\w-]*(demo|walkthrough)[\w-]*\.(md|txt)$", re.IGNORECASE)
_DEMO_SECTION = re.compile(
    r"(?im)^#{1,6} [^\w\n]*(?:demo(?: script| steps| walkthrough)?|walkthrough)[^\w\n]*\n((?:(?!#{1,6} ).*\n)*)"
)
_FEWEST_DEMO_WORDS = 40
_SET_UP = re.compile(
    r"(?im)^[^\w\n]*(set ?-?up|install|getting started|quick ?start|how to (run|deploy)|run(ning)? (it )?locally"
    r"|local dev)"
    r"|\b(npm|pnpm|yarn|pip|uv|poetry|bundle|cargo|go|docker|docker[ -]compose) (install|ci|run|sync|up|build|dev)\b"
)


@dataclass(frozen=True)
class Submission:
    """The candidate's work as it arrived: a pull request, or files that stand in for one."""

    documents: list[SourceDocument]
    changes: list[ChangedFile] | None = None
    """None when there is no diff to read."""
    inherited: list[SourceDocument] = field(default_factory=list)
    """Text from the base branch, whose links are not the candidate's."""
    previews: list[SourceDocument] = field(default_factory=list)
    """Comments from a host's bot, which count only when the candidate names no deployment."""
    files: Tree | None = None
    """The pull request's commit, or the folder of a submission file."""
    repository: str | None = None
    number: int | None = None
    commit: str | None = None
    names: tuple[str, ...] = ()
    """What the candidate is called, which the judge is not told."""
    delivered_at: datetime | None = None
    delivered_by: str = ""
    """The event on GitHub that `delivered_at` is the time of."""
    notes: tuple[str, ...] = ()


class Credentials(StrEnum):
    GIVEN = "given"
    PUBLIC = "public"
    SEPARATE = "separate"
    MISSING = "missing"


@dataclass(frozen=True)
class Demo:
    target: str
    source: str
    present: bool | None = None
    """For a file: whether it is there. None for a link, or when there are no files to look in."""
    script: str = ""
    """The text of a written demo."""
    empty: bool = False


@dataclass(frozen=True)
class SubmissionDetails:
    runtime_url: str | None
    runtime_source: str | None
    demo: Demo | None
    credentials: Credentials
    logins: list[Login]
    has_set_up: bool
    has_own_demo: bool
    """Whether the submission has one, whatever the operator gave in its place."""
    endpoints: list[str]
    """The addresses of an API or an MCP server."""
    keys: dict[str, str]
    """Headers that let a client in to those."""


def from_files(description: Path, diff_file: Path | None) -> Submission:
    changes = diff.parse_diff(read_text(diff_file, diff.MAX_BYTES), str(diff_file)) if diff_file else None
    added = [SourceDocument(file.path, file.in_place()) for file in changes or [] if file.is_document]
    return Submission(
        [SourceDocument(description.name, read_text(description, MAX_DOCUMENT)), *added],
        changes,
        files=Folder(description.parent),
    )


def find_details(submission: Submission, story: str, options: GradeOptions) -> SubmissionDetails:
    old = [link for document in (*submission.inherited, SourceDocument("story", story)) for link in links_in(document)]
    old_targets, old_origins = {link.target for link in old}, {origin_of(link.target) for link in old}
    found = (link for document in submission.documents for link in links_in(document))
    links = [link for link, _ in zip(found, range(_MOST_LINKS), strict=False) if link.target not in old_targets]
    own = [link for link in links if origin_of(link.target) not in old_origins]
    runtime = choose_runtime(own, options.allowed_hosts)
    if not runtime or why_not_deployed(runtime.host, options.allowed_hosts):
        previews = [link for comment in submission.previews for link in links_in(comment) if within(link.host, HOSTING)]
        runtime = choose_runtime(previews, options.allowed_hosts) or runtime

    url, in_url = _without_login(options.runtime_url or (runtime.target if runtime else ""))
    logins = [*in_url, *logins_in(submission.documents)]
    keys, found_demo = keys_in(submission.documents), _demo(submission, links, runtime)
    demo = _given_demo(options.demo, links) if options.demo else found_demo
    if logins or options.state or options.grants_for(submission.number, url):
        credentials = Credentials.GIVEN
    elif says_separate(submission.documents):
        credentials = Credentials.SEPARATE
    elif keys:
        credentials = Credentials.GIVEN
    else:
        credentials = Credentials.PUBLIC if says_public(submission.documents) else Credentials.MISSING
    return SubmissionDetails(
        runtime_url=url or None,
        runtime_source=_source(url, links, origin_of) if options.runtime_url else runtime.place if runtime else None,
        demo=demo,
        has_own_demo=bool(found_demo or (demo and demo.source != OPERATOR)),
        endpoints=endpoints_in(own, url, options.allowed_hosts),
        keys=keys,
        credentials=credentials,
        logins=logins,
        has_set_up=any(_SET_UP.search("\n".join(document.lines())) for document in submission.documents),
    )


def _without_login(url: str) -> tuple[str, list[Login]]:
    parts = urlsplit(url.replace("\\", "/"))
    if "@" not in parts.netloc:
        return url, []
    login = [Login(unquote(parts.username or ""), unquote(parts.password))] if parts.password else []
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(), login


def _source(given: str, links: list[Link], part: Callable[[str], str] = str) -> str:
    """A link that the operator had to point out is still the candidate's."""
    return next((link.place for link in links if part(link.target) == part(given)), OPERATOR)


def _given_demo(demo: str, links: list[Link]) -> Demo:
    return Demo(demo, _source(demo, links), present=None if origin_of(demo) else True)


def _demo(submission: Submission, links: list[Link], runtime: Link | None) -> Demo | None:
    """A recording that is there, else a written script, else a tour in the app, else a file that is not there."""
    linked = choose_demo(links, runtime)
    if linked and linked.host and not is_tour(linked):
        return Demo(linked.target, linked.place)
    named = [link for link in links if not link.host and (is_recording(link) or _DEMO_SCRIPT.search(link.target))]
    demos = [_file_demo(submission, link) for link in named]
    for file in submission.changes or []:
        if re.search(f"{MEDIA}$", file.path.lower()) and (not file.path.endswith(".gif") or "demo" in file.path):
            demos.append(_committed(submission, file.path, "the pull request's files"))
    demos += [
        Demo(document.name, document.name, present=True, script=document.text)
        for document in submission.documents
        # A file of that name may hold no more than the app's address.
        if _DEMO_SCRIPT.search(document.name) and len(document.text.split()) >= _FEWEST_DEMO_WORDS
    ]
    if not any(demo.present and not demo.empty for demo in demos):
        demos += filter(None, map(_demo_section, submission.documents))
        demos += [Demo(linked.target, linked.place)] if linked and linked.host else []

    def rank(demo: Demo) -> tuple[bool, bool, bool]:
        return demo.empty, not (demo.present or origin_of(demo.target)), bool(_DEMO_SCRIPT.search(demo.target))

    return min(demos, key=rank, default=None)


def _demo_section(document: SourceDocument) -> Demo | None:
    """A script under a heading of its own: a list of steps in the app, not for setting it up."""
    for section in _DEMO_SECTION.findall("\n".join([*document.lines(), ""])):
        steps = re.findall(r"(?m)^ {0,3}\d+[.)] ", section)
        if len(steps) >= 3 and len(section.split()) >= _FEWEST_DEMO_WORDS and not _SET_UP.search(section):
            return Demo(f"the demo script in {document.name}", document.name, present=True, script=section)
    return None


def _file_demo(submission: Submission, link: Link) -> Demo:
    written = unquote(link.target.split("?")[0])
    path = posixpath.normpath(posixpath.join(posixpath.dirname(link.document), written)).lstrip("/")
    text = next((document.text for document in submission.documents if document.name == path), "")
    for file in submission.changes or []:
        if f"/{file.path}".endswith((f"/{path}", f"/{written}")):
            return _committed(submission, file.path, link.place, text)
    if not submission.repository and _is_empty(submission, path) is not None:
        script = _DEMO_SCRIPT.search(path) and submission.files and _text_or_none(submission.files, path)
        return _committed(submission, path, link.place, script or "")
    return Demo(path, link.place, present=None if submission.changes is None else False)


def _committed(submission: Submission, path: str, source: str, script: str = "") -> Demo:
    in_the_diff = any(file.path == path and file.empty for file in submission.changes or [])
    return Demo(path, source, present=True, script=script, empty=in_the_diff or bool(_is_empty(submission, path)))


def _is_empty(submission: Submission, path: str) -> bool | None:
    """None when there is no such file."""
    try:
        data = submission.files.read(path, 1) if submission.files else None
    except TooLarge:
        return False
    except (UserError, OSError, ValueError):
        return None
    return None if data is None else not data


def _text_or_none(files: Tree, path: str) -> str | None:
    try:
        return text_at(files, path, MAX_DOCUMENT)
    except UserError:
        return None
