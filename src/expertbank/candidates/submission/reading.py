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
from expertbank.candidates.submission.choosing import choose_demo, choose_runtime, is_recording
from expertbank.candidates.submission.diff import ChangedFile
from expertbank.candidates.submission.links import HOSTING, MAX_DOCUMENT, MEDIA, Link, SourceDocument, links_in
from expertbank.candidates.submission.logins import Login, logins_in, says_public, says_separate
from expertbank.files.tree import read_text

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
    folder: Path | None = None
    """Where the files that a submission file links to are looked for."""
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


@dataclass(frozen=True)
class SubmissionDetails:
    runtime_url: str | None
    runtime_source: str | None
    demo: Demo | None
    credentials: Credentials
    logins: list[Login]
    has_set_up: bool


def from_files(description: Path, diff_file: Path | None) -> Submission:
    changes = diff.parse_diff(read_text(diff_file, diff.MAX_BYTES), str(diff_file)) if diff_file else None
    added = [SourceDocument(file.path, file.in_place()) for file in changes or [] if file.is_document]
    return Submission(
        [SourceDocument(description.name, read_text(description, MAX_DOCUMENT)), *added],
        changes,
        folder=description.parent,
    )


def find_details(submission: Submission, story: str, options: GradeOptions) -> SubmissionDetails:
    old = [link for document in (*submission.inherited, SourceDocument("story", story)) for link in links_in(document)]
    old_targets, old_origins = {link.target for link in old}, {origin_of(link.target) for link in old}
    found = (link for document in submission.documents for link in links_in(document))
    links = [link for link, _ in zip(found, range(_MOST_LINKS), strict=False) if link.target not in old_targets]
    runtime = choose_runtime(
        [link for link in links if origin_of(link.target) not in old_origins], options.allowed_hosts
    )
    if not runtime or why_not_deployed(runtime.host, options.allowed_hosts):
        previews = [link for comment in submission.previews for link in links_in(comment) if within(link.host, HOSTING)]
        runtime = choose_runtime(previews, options.allowed_hosts) or runtime

    url, in_url = _without_login(options.runtime_url or (runtime.target if runtime else ""))
    logins = [*in_url, *logins_in(submission.documents)]
    if logins or options.state or options.grants_for(submission.number, url):
        credentials = Credentials.GIVEN
    elif says_separate(submission.documents):
        credentials = Credentials.SEPARATE
    else:
        credentials = Credentials.PUBLIC if says_public(submission.documents) else Credentials.MISSING
    return SubmissionDetails(
        runtime_url=url or None,
        runtime_source=_source(url, links, origin_of) if options.runtime_url else runtime.place if runtime else None,
        demo=_given_demo(options.demo, links) if options.demo else _demo(submission, links, runtime),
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
    """A recording that is there, else a written script, else a link to a file that is not there."""
    linked = choose_demo(links, runtime)
    if linked and linked.host:
        return Demo(linked.target, linked.place)
    named = [link for link in links if not link.host and (is_recording(link) or _DEMO_SCRIPT.search(link.target))]
    demos = [_file_demo(submission, link) for link in named]
    for file in submission.changes or []:
        if re.search(f"{MEDIA}$", file.path.lower()) and (not file.path.endswith(".gif") or "demo" in file.path):
            demos.append(Demo(file.path, "the pull request's files", present=True))
    demos += [
        Demo(document.name, document.name, present=True, script=document.text)
        for document in submission.documents
        # A file of that name may hold no more than the app's address.
        if _DEMO_SCRIPT.search(document.name) and len(document.text.split()) >= _FEWEST_DEMO_WORDS
    ]
    if not any(demo.present for demo in demos):
        demos += filter(None, map(_demo_section, submission.documents))
    return min(demos, key=lambda demo: (not demo.present, bool(_DEMO_SCRIPT.search(demo.target))), default=None)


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
            return Demo(file.path, link.place, present=True, script=text)
    if submission.folder and _is_in(submission.folder, path):
        return Demo(path, link.place, present=True)
    return Demo(path, link.place, present=None if submission.changes is None else False)


def _is_in(folder: Path, path: str) -> bool:
    try:
        return (folder / path).resolve().is_relative_to(folder.resolve()) and (folder / path).is_file()
    except (OSError, ValueError):
        return False
