"""The rules of an access boundary, checked by code against the requests seen and the lines added."""

import re
from collections.abc import Iterator

from expertbank.candidates.assignment.rubric import Boundary
from expertbank.candidates.browser.record import Record
from expertbank.candidates.masking import Masker
from expertbank.candidates.network.addresses import within
from expertbank.candidates.scorecard import Citation, Rating
from expertbank.candidates.submission.diff import ChangedFile
from expertbank.safety.escaping import shorten

_COMMENT = re.compile(r"^\s*(#|//|/\*|\* |<!--|-- ).*|\s(#|//) .*")


def check_rules(boundary: Boundary, record: Record, changes: list[ChangedFile] | None, masker: Masker) -> Rating:
    breaches = [
        Citation.of(number, f"the page called {masker.hide(host)}")
        for host, number in record.hosts.items()
        if within(host, boundary.forbid_hosts)
    ]
    breaches += _lines_with([*boundary.forbid_hosts, *boundary.forbid_code], changes or [], masker)
    if breaches:
        places = "one place" if len(breaches) == 1 else f"{len(breaches)} places"
        return Rating.settled(0, f"what the boundary forbids is used in {places}", breaches[:5])

    uses = [*_calls_with(boundary.require, record), *_lines_with(boundary.require, changes or [], masker)]
    wants_code = boundary.forbid_code or (boundary.require and not uses)
    if changes is None and wants_code:
        return Rating.open("no request broke it, but there is no diff to check")
    if wants_code and (unread := [file.path for file in changes or [] if file.is_code and not file.whole]):
        return Rating.open(f"no breach was seen, but {masker.hide(unread[0])} is too large for GitHub to show")
    if boundary.require and not uses:
        return Rating.settled(0, f"neither the requests nor the added code use {' or '.join(boundary.require)}")
    read = "" if changes is None else f" or in {sum(file.is_source for file in changes)} changed source files"
    return Rating.settled(100, f"nothing forbidden in the page's requests{read}", uses[:2])


def _lines_with(words: list[str], changes: list[ChangedFile], masker: Masker) -> Iterator[Citation]:
    if not words:
        return
    # "psycopg" finds psycopg2, but "redis" does not find "redistribute".
    pattern = re.compile(rf"(?<![a-z0-9])(?:{'|'.join(map(re.escape, words))})(?:(?<![a-z])|(?![a-z]))", re.IGNORECASE)
    for file in changes:
        if file.is_source and not file.path.endswith("ignore"):
            for number, line in file.added:
                if pattern.search(line) and pattern.search(_COMMENT.sub("", line)):
                    where = f"{masker.hide(file.path)}, line {number}"
                    yield Citation(where=where, text=shorten(masker.hide(line.strip()), 160))


def _calls_with(words: list[str], record: Record) -> Iterator[Citation]:
    for check in record.checks:
        for call in check.requests:
            if any(word.casefold() in call.url.casefold() for word in words):
                yield Citation.of(check.number, f"{call.method} {call.url}")
