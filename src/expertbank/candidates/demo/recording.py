"""Getting hold of the demo's recording and its captions, from the submission's files or through the guard."""

import asyncio
import html
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urljoin

import httpx2

from expertbank.candidates.network.addresses import host_of
from expertbank.candidates.service.api import guarded_client
from expertbank.candidates.submission.reading import OPERATOR, Demo, Submission
from expertbank.errors import UserError
from expertbank.files.tree import MEGABYTE, TooLarge, read_bytes
from expertbank.github.failures import GitHubError

MAX_BYTES = 100 * MEGABYTE
_DOWNLOAD_SECONDS = 180
_SOURCE = re.compile(r"""(?i)<(?:video|source)\b[^<>]{0,500}?\ssrc=["']?([^"'\s<>]+)""")
_TRACK = re.compile(r"""(?i)<track\b[^<>]{0,500}?\ssrc=["']?([^"'\s<>]+)""")
_CONTAINER = re.compile(rb"....(ftyp|moov|mdat|wide|free)|\x1aE\xdf\xa3|GIF8|OggS", re.DOTALL)
_BLOB = re.compile(r"^(https://github\.com/[^/]+/[^/]+)/blob/")


class Unplayable(Exception):
    """The message says why. It is our limit, so a person is asked to watch."""


@dataclass(frozen=True)
class Recording:
    data: bytes
    captions: str = ""


async def fetch_recording(demo: Demo, submission: Submission, proxy: str) -> Recording:
    try:
        found = await _linked(demo.target, proxy) if host_of(demo.target) else _committed(demo, submission)
    except TooLarge:
        raise Unplayable(f"it is larger than {MAX_BYTES // MEGABYTE} MB") from None
    except (UserError, GitHubError, httpx2.HTTPError, httpx2.InvalidURL, TimeoutError, ValueError) as error:
        raise Unplayable("it could not be fetched") from error
    if found.data.startswith(b"version https://git-lfs"):
        raise Unplayable("it is kept in Git LFS")
    if not _CONTAINER.match(found.data):
        raise Unplayable("its file is not an MP4, MOV, WebM, MKV, Ogg or GIF")
    return found


def spoken_lines(captions: str) -> str:
    """From WebVTT or SubRip: each cue's words after the time at which it starts."""
    cues = re.findall(r"(?m)^(?:00:)?([\d:]+)[.,]\d+ +-->.*\n((?:.+\n?)+)", captions.replace("\r", ""))
    lines = (f"[{time}] {' '.join(html.unescape(re.sub(r'<[^<>]*>', '', words)).split())}" for time, words in cues)
    return "\n".join(lines)


def _beside(path: str) -> list[str]:
    stem, dot, ending = path.split("?")[0].rpartition(".")
    return [f"{stem}.{kind}" for kind in ("vtt", "srt") if dot and "/" not in ending]


def _committed(demo: Demo, submission: Submission) -> Recording:
    def read(path: str, limit: int) -> bytes | None:
        if demo.source == OPERATOR and Path(path).is_file():
            return read_bytes(Path(path), limit)
        return submission.files.read(path, limit) if submission.files else None

    if (data := read(demo.target, MAX_BYTES)) is None:
        raise Unplayable("its file is not at hand")
    captions = next(filter(None, (read(path, MEGABYTE) for path in _beside(demo.target))), b"")
    return Recording(data, spoken_lines(captions.decode(errors="replace")))


async def _linked(url: str, proxy: str) -> Recording:
    async with asyncio.timeout(_DOWNLOAD_SECONDS), guarded_client(proxy) as client:
        url = _BLOB.sub(r"\1/raw/", url)
        reached, data = await _download(client, url)
        tracks = []
        if data.lstrip(b"\xef\xbb\xbf \r\n\t").startswith(b"<"):
            page = data[:MEGABYTE].decode(errors="replace")
            if not (source := _SOURCE.search(page)):
                raise Unplayable("its link leads to a page, not to a video file")
            tracks = [urljoin(reached, html.unescape(track)) for track in _TRACK.findall(page)[:1]]
            _, data = await _download(client, url := urljoin(reached, html.unescape(source[1])))
        for track in tracks or _beside(url):
            if captions := spoken_lines((await _download(client, track))[1][:MEGABYTE].decode(errors="replace")):
                return Recording(data, captions)
        return Recording(data)


async def _download(client: httpx2.AsyncClient, url: str) -> tuple[str, bytes]:
    data = bytearray()
    async with client.stream("GET", url) as response:
        if response.is_success:
            async for chunk in response.aiter_bytes():
                data += chunk
                if len(data) > MAX_BYTES:
                    raise TooLarge(url, MAX_BYTES)
        return str(response.url), bytes(data)
