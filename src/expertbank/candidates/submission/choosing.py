"""Which of a submission's links is the app, and which is the demo."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from expertbank.candidates.network.addresses import address_of, host_of, why_not_deployed, within
from expertbank.candidates.submission.links import HOSTING, MEDIA, Link, words_of

_VIDEO_HOSTS = (
    *("youtube.com", "youtu.be", "loom.com", "vimeo.com", "wistia.com", "vidyard.com", "streamable.com"),
    *("asciinema.org", "tella.tv", "screen.studio", "cap.so", "screenpal.com", "arcade.software"),
)
_FILE_HOSTS = (
    *("github.com", "githubusercontent.com", "drive.google.com", "docs.google.com", "dropbox.com", "1drv.ms"),
    *("storage.googleapis.com", "blob.core.windows.net", "blob.vercel-storage.com", "r2.dev", "notion.so"),
)
_NEVER_THE_APP = (
    *_VIDEO_HOSTS,
    *_FILE_HOSTS,
    *("gitlab.com", "x.com", "twitter.com", "linkedin.com", "shields.io", "npmjs.com", "pypi.org", "figma.com"),
    *("vercel.com", "vercel.live", "vercel.link", "netlify.com", "render.com", "heroku.com", "fly.io", "ngrok.com"),
    *("railway.com", "aws.amazon.com", "azure.com", "cloud.google.com", "cloudflare.com", "readthedocs.io"),
    *("anthropic.com", "claude.com", "claude.ai", "openai.com", "wikipedia.org", "stackoverflow.com"),
)
_STORAGE = re.compile(r"(^|\.)s3([.-](?!website)[\w-]+)?\.amazonaws\.com|/ip[fn]s/|(^|\.)ipfs\.")
# Mostly a manual or a placeholder, but an app can have such a name.
_DOUBTFUL = ("docs.", "your-")
_OUTRIGHT = re.compile(r"(live|deployed|hosted|runtime|production|web)( (app|url|site|demo|at))*|app( url)?|url|ui")
_FILE = re.compile(
    r"(\.(png|jpe?g|svg|webp|pdf|zip|t?gz|tar|bz2|xz|zst|7z|[ct]sv|(geo|nd)?jsonl?|git|pbf|osm|parquet|arrow|avro|xlsx?"
    r"|docx?|pptx?|sqlite3?|(duck)?db|sql|dump|xml|ya?ml|txt|md|gpkg|shp|kml|[mp][bm]tiles|tiff?|h5|np[yz]|pkl|onnx"
    rf"|safetensors|bin|whl|jar|apk|dmg|exe|mp3|wav|vtt|srt)|{MEDIA})$",
    re.IGNORECASE,
)
_DATA = re.compile(r"\b(artifact|artefact|download|data ?set|data file|dump|extract|snapshot)s?\b")
# Merely opening one of these may start a job.
_TRIGGER = re.compile(r"\b(trigger|cron|webhook)s?\b")
_TRIGGER_PATH = re.compile(
    r"(?i)/(triggers?|crons?|webhooks?)\b|/(run|ingest|refresh|sync|seed|reset|rebuild|reindex)([-_]\w+)?/?$"
)
_TOUR = re.compile(
    r"\b(guided|interactive|scripted|recorded|step by step) demo\b|\b(tour|demo (page|mode|script|flow))\b"
)
_MOST_ENDPOINTS = 4

_DEPLOYED = re.compile(r"\b(live|deployed|deployment|hosted|runtime|production|prod)\b")
_INTERFACE = re.compile(r"\b(ui|app|application|webapp|frontend|front end|site|website|dashboard|web)\b")
_ADDRESS = re.compile(r"\b(url|link|demo|try|visit|open|preview|staging)\b")
_INVITATION = re.compile(
    r"\b(live|deployed|hosted|running|runs|available|published|up|lives|reachable|accessible|it)\b.{0,40}"
    r"\b(at|on|here|to)$|\b(try it|visit|open|go to|url|url is|live|deployed)$"
)
_MACHINE_FACING = re.compile(
    r"\b(api|health|healthz|mcp|endpoint|swagger|openapi|backend|webhook|agent card|graphql)\b"
)
_ABOUT_SOMETHING_ELSE = re.compile(
    r"\b(docs|documentation|guide|source|dataset|repo|repository|portfolio|reference|framework"
    r"|(ui|component) (library|kit))\b"
)
_SERVICE = re.compile(r"\b(api|mcp|openapi|swagger|backend)\b")
_RECORDING = re.compile(r"\b(video|recording|screencast|walkthrough|walk through|loom)\b")


def is_recording(link: Link) -> bool:
    """By its address alone."""
    if within(link.host, _VIDEO_HOSTS):
        return urlsplit(link.target).path.strip("/") != "" and not link.image
    if link.host == "github.com" and "/user-attachments/assets/" in link.target:
        return not link.image
    path = link.target.split("?")[0].lower()
    return bool(re.search(f"{MEDIA}$", path)) and (not path.endswith(".gif") or _calls_it_a_demo(link, path))


def is_tour(link: Link) -> bool:
    """A page that is called a demo and is more than the app's address. Only a person can say what it shows."""
    words, path = f"{link.label} {link.text}", urlsplit(link.target).path.lower() if link.host else ""
    if not link.host or link.image or is_recording(link) or _RECORDING.search(words):
        return False
    return bool(_TOUR.search(words) or ("demo" in words and re.search(r"/(demo|tour|walkthrough)\b", path)))


def endpoints_in(links: list[Link], runtime: str, allowed_hosts: Mapping[str, str]) -> list[str]:
    """The candidate's API and MCP addresses: links that are called so, on the app's host or on one that serves apps."""
    found = []
    for link in links:
        path = urlsplit(link.target).path.lower() if link.host else ""
        called = _SERVICE.search(f"{link.label} {link.text} {words_of(path)}") and not _starts_a_job(link)
        own = link.host == host_of(runtime) or (link.captioned and not _ABOUT_SOMETHING_ELSE.search(link.label))
        deployed = link.host and not (why_not_deployed(link.host, allowed_hosts) or within(link.host, _NEVER_THE_APP))
        if called and own and deployed and "@" not in link.target and not re.search(r"health|\.(md|png)$", path):
            found.append(link.target)
    return list(dict.fromkeys(found))[:_MOST_ENDPOINTS]


def choose_runtime(links: list[Link], allowed_hosts: Mapping[str, str]) -> Link | None:
    """The likeliest deployment. Failing that, a local address or tunnel, for the gate to refuse by name."""
    possible = [link for link in links if _could_be_the_app(link)]
    local = [link for link in possible if why_not_deployed(link.host, allowed_hosts)]
    # Beside set-up steps, a link that nothing calls the app is more likely a reference than a deployment.
    enough = 2 if local else 1
    deployed = [link for link in possible if link not in local and _likelihood(link, allowed_hosts) >= enough]
    if not deployed and any(_starts_a_job(link) and within(link.host, HOSTING) for link in links):
        return None  # Something is deployed, so the operator is asked where, and localhost does not fail the gate.
    return max(deployed or local, key=lambda link: _likelihood(link, allowed_hosts), default=None)


def choose_demo(links: list[Link], runtime: Link | None) -> Link | None:
    def likelihood(link: Link) -> float:
        if is_recording(link):
            return 3 + _calls_it_a_demo(link)
        if not link.host or why_not_deployed(link.host, {}):
            return 0
        if is_tour(link):
            return 0.5
        if runtime and link.host == runtime.host:
            # The app may serve its own recording, but a page of it that is about videos is not one.
            words = f"{link.label} {link.text}"
            return int(link.target != runtime.target and "demo" in words and bool(_RECORDING.search(words)))
        if _RECORDING.search(f"{link.label} {link.text}") and not link.image:
            return 2
        # Beside a link that is called the app, a bare "Demo" on a host that serves no apps is likely a recording.
        if runtime and "demo" in (link.label, link.text) and not (link.image or within(link.host, HOSTING)):
            return 1
        # On any other host, "Demo" is the app once more.
        return int(within(link.host, _FILE_HOSTS) and _calls_it_a_demo(link) and not _FILE.search(link.target))

    return max((link for link in links if likelihood(link)), key=likelihood, default=None)


def _calls_it_a_demo(link: Link, path: str = "") -> bool:
    words = f"{link.label} {link.text} {link.heading if link.alone else ''} {path}"
    return "demo" in words or bool(_RECORDING.search(words))


def _starts_a_job(link: Link) -> bool:
    words = f"{link.label} {link.text}"
    called_so = len(words.split()) <= 5 and _TRIGGER.search(words) and not _INTERFACE.search(words)
    return bool(called_so or (link.host and _TRIGGER_PATH.search(urlsplit(link.target).path)))


def _could_be_the_app(link: Link) -> bool:
    if not link.host or link.image or within(link.host, _NEVER_THE_APP):
        return False
    if link.host.startswith(_DOUBTFUL) and not _OUTRIGHT.fullmatch(link.text or link.label):
        return False
    words = f"{link.label} {link.text}"
    if _starts_a_job(link) or (len(words.split()) <= 5 and _DATA.search(words) and not _INTERFACE.search(words)):
        return False
    path = urlsplit(link.target).path
    return not (_STORAGE.search(link.host + path) or _FILE.search(path) or link.host in HOSTING)


def _likelihood(link: Link, allowed_hosts: Mapping[str, str]) -> float:
    if link.host.startswith(_DOUBTFUL):
        return 2.25  # Ahead of an API, and behind any other link that is called the app.
    hosted = within(link.host, HOSTING) or link.host in allowed_hosts or bool(address_of(link.host))
    hosted = hosted or link.host.endswith(".amazonaws.com")
    # In a sentence, a word such as "app" says little about a link some way after it.
    short = len(link.label.split()) <= 5
    words = f"{link.label if short else ''} {link.text}"
    says_what_it_is = any(kind.search(link.text) for kind in (_DEPLOYED, _INTERFACE, _ADDRESS))
    is_a_name = link.text and link.text.replace(" ", "") in link.host.replace(".", "")
    if is_a_name and not (hosted or says_what_it_is or link.captioned):
        return 0  # As in "deployed with [Koyeb](https://koyeb.com)": a product, named by its link.
    score = 3.0 * hosted + link.alone
    score += 4 * bool(_DEPLOYED.search(words)) + 3 * bool(_INTERFACE.search(words)) + 2 * bool(_ADDRESS.search(words))
    score += 2 * bool(_INVITATION.search(link.label)) + bool(_DEPLOYED.search(link.heading))
    if _ABOUT_SOMETHING_ELSE.search(words) or _RECORDING.search(words):
        return 2 if hosted and not _RECORDING.search(words) else 0
    if re.search(r"\bmcp\b", words) and link.captioned:
        hosted = True  # Nobody gives the address of an MCP server as a reference.
    place = re.sub(r"\W+", " ", f"{link.host.split('.')[0]} {urlsplit(link.target).path}".lower())
    if _MACHINE_FACING.search(f"{words} {place}"):
        # Still the runtime when there is nothing else, but behind any page for people.
        return 2 + score / 100 if hosted or _DEPLOYED.search(words) else min(score, 1)
    if is_tour(link):
        return min(score, 2.25)  # It opens the app too, but any other link to the app is better.
    return score + 0.5 if score else 0
