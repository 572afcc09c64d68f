"""Every link in a document, with the words that say what it is."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

from expertbank.candidates.network.addresses import host_of

HOSTING = (
    *("vercel.app", "netlify.app", "onrender.com", "herokuapp.com", "fly.dev", "railway.app", "pages.dev"),
    *("workers.dev", "web.app", "firebaseapp.com", "run.app", "appspot.com", "cloudfront.net", "amplifyapp.com"),
    *("awsapprunner.com", "elasticbeanstalk.com", "on.aws", "azurecontainerapps.io", "azurewebsites.net"),
    *("azurestaticapps.net", "ondigitalocean.app", "streamlit.app", "hf.space", "replit.app", "koyeb.app"),
    *("pythonanywhere.com", "deno.dev", "surge.sh", "modal.run", "lovable.app"),
)
MEDIA = r"\.(?:mp4|webm|mov|m4v|mkv|avi|gif)"

MAX_DOCUMENT = 256 * 1024
_MAX_LINES = 5000
_MAX_LINE = 4000
_TAIL = r"[^\s<>`\"'|*\]]"
_LINK = re.compile(
    rf"""
      (?P<image>!)?\[(?P<text>[^\[\]]{{0,200}})\]\(\s*(?:<(?P<spaced>[^<>]+)>|(?P<target>(?:[^\s()]|\([^\s()]*\))+))[^()]*\)
    | <a\s[^<>]*?href=["'](?P<href>[^"']+)["'][^<>]*>(?P<anchor>[^<]*)
    | <(?P<tag>img|video|source)\s[^<>]*?src=["'](?P<source>[^"']+)["']
    | (?P<whole>https?://(?:\[[0-9a-f:.]+\])?{_TAIL}*)
    | (?<![\w@./-])(?P<bare>
          (?:localhost|\[::1\]|\d{{1,3}}(?:\.\d{{1,3}}){{3}}):\d{{2,5}}
        | (?:[a-z0-9-]+\.)+(?:{"|".join(map(re.escape, HOSTING))}|ngrok[a-z-]*\.[a-z]+|trycloudflare\.com)\b
        | youtu\.be(?=/) | (?:www\.)?loom\.com(?=/)
      )(?P<path>/{_TAIL}*)?
    | (?<![\w/.-])(?P<file>[\w./-]+{MEDIA})\b
    """,
    re.VERBOSE | re.IGNORECASE,
)
_ANY_APP = (
    "app|application|project|site|website|domain|url|link|host|server|service|deploy|deployment|user|username|name"
)
# A to-do app's address has "todo" in it, so that word is a placeholder only as the whole name. A host may start
# with "your-" too.
_PLACEHOLDER = re.compile(
    r"[<>{}$]|\.\.\.|…|[-_]here\b|\bx{3,}\b|\b(?:tbd|changeme)\.|(?:^|//)todo\.\w+/?$"
    rf"|(?<![\w-])(?<!//)your[-_.]|//your(?:[_.]|(?:-[a-z0-9]+){{0,3}}-(?:{_ANY_APP})\b)",
    re.IGNORECASE,
)
_LINKED_IMAGE = re.compile(r"\[!\[([^\[\]]{0,200})\](\([^()]*\))\](\([^()]*\))")
_DEFINITION = re.compile(r" {0,3}\[([^\[\]]{1,200})\]:\s*<?([^\s<>]{1,500})")
_REFERENCE = re.compile(r"\[([^\[\]]{1,200})\]\[([^\[\]]{0,200})\]")
_LABELLED_DOMAIN = re.compile(
    r"(\b(?i:live|live (?:app|site|demo)|url|deployed|deployment|hosted)(?:[*_]{0,2}:| at)[ *_`]{1,6})"
    r"(?=(?:[a-z0-9-]+\.)+(?:com|org|net|io|dev|app|co|ai|me|xyz|tech|site|online|cloud|[a-z]{2}(?<!\.js|\.md|\.py|\.sh"
    r"|\.ts|\.tf))(?![\w@-]|\.\w))"
)
_TABLE_RULE = re.compile(r"[\s>]*\|?[\s:|-]*-[\s:|-]*\|[\s:|-]*")


@dataclass(frozen=True)
class SourceDocument:
    name: str
    text: str

    def lines(self) -> list[str]:
        """Without HTML comments, which a pull request's template uses for its hints."""
        shown = re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda hint: "\n" * hint[0].count("\n"), self.text[:MAX_DOCUMENT])
        return [line[:_MAX_LINE] for line in shown.split("\n")[:_MAX_LINES]]


@dataclass(frozen=True)
class Link:
    target: str
    """An http or https address, or a path in the repository."""
    label: str
    """The words just before it, or its row and column in a table."""
    text: str
    heading: str
    alone: bool
    """Whether its line holds nothing else."""
    captioned: bool
    """Whether a colon or a table sets its label apart, as against the link being part of a sentence."""
    image: bool
    document: str
    line: int

    @property
    def host(self) -> str:
        return host_of(self.target)

    @property
    def place(self) -> str:
        return f"{self.document}, line {self.line}"


def links_in(document: SourceDocument) -> Iterator[Link]:
    heading = previous = ""
    columns: list[str] = []
    in_code = False
    for number, line in enumerate(_spelled_out(document.lines()), 1):
        in_code ^= line.lstrip("> ").startswith(("```", "~~~"))
        if is_table_rule(line):
            columns = cells_of(previous)
        elif "|" not in line:
            columns = []
        if not in_code and re.match(r"#{1,6} ", line):
            heading = words_of(line)
        start = 0
        for match in _LINK.finditer(line):
            before, first, start = line[start : match.start()], start == 0, match.end()
            if not (target := _target(match, line[start : start + 1])):
                continue
            alone = first and not words_of(before + line[start:])
            label = _label(line[: match.start()], before, columns)
            if not label and first and not _LINK.search(previous):
                label = words_of(previous)
            text = words_of(_LINK.sub("", match["text"] or match["anchor"] or ""))
            image = bool(match["image"]) or (match["tag"] or "").lower() == "img"
            captioned = alone or bool(columns) or before.rstrip(" *_").endswith(":")
            yield Link(target, label, text, heading, alone, captioned, image, document.name, number)
        if words_of(line) and not line.lstrip("> ").startswith(("```", "~~~")):
            previous = line


def _spelled_out(lines: list[str]) -> Iterator[str]:
    """Reference links, linked badges and labelled domains, each rewritten as a plain link on the same line."""
    targets = {found[1].lower(): found[2] for found in map(_DEFINITION.match, lines) if found}

    def inline(use: re.Match[str]) -> str:
        target = targets.get((use[2] or use[1]).lower())
        return f"[{use[1]}]({target})" if target else use[0]

    for line in lines:
        plain = _LINKED_IMAGE.sub(r"[\1]\3 ![\1]\2", _REFERENCE.sub(inline, line)[:_MAX_LINE])
        yield _LABELLED_DOMAIN.sub(r"\1https://", plain)


def is_table_rule(line: str) -> bool:
    return not line.strip(" >|:-") and len(line) < 400 and bool(_TABLE_RULE.fullmatch(line))


def cells_of(row: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", row.strip("> \t").removeprefix("|"))]


def words_of(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d_][^\W_]*", text.lower()))


def _label(line_so_far: str, since_last_link: str, columns: list[str]) -> str:
    if columns:
        cells = cells_of(line_so_far)
        column = columns[len(cells) - 1] if len(cells) <= len(columns) else ""
        return words_of(_LINK.sub("", f"{cells[0] if len(cells) > 1 else ''} {column} {cells[-1]}"))
    return words_of(re.split(r"[·•;]|[.!?] ", since_last_link)[-1])


def _target(match: re.Match[str], following: str) -> str:
    if match["bare"]:
        scheme = "http" if ":" in match["bare"] else "https"
        written = f"{scheme}://{match['bare']}{match['path'] or ''}"
    else:
        written = next(filter(None, match.group("spaced", "target", "href", "source", "whole", "file")))
    # In https://<app>.vercel.app the match stops at the bracket, but so it does before a <br>.
    if _PLACEHOLDER.search(written) or (
        following == "<" and written.endswith(("/", ".", "-", "=")) and not _whole(written)
    ):
        return ""
    target = html.unescape(written) if match["href"] or match["source"] else written
    target = re.sub(r"\\(?=[_&~-])", "", target)
    while target.endswith(tuple(".,;:!?\u201d\u2019")) or (
        target.endswith(")") and target.count(")") > target.count("(")
    ):
        target = target[:-1]
    if match["whole"] and match.string.endswith("_", 0, match.start()):
        target = target.rstrip("_")  # Emphasis. Without the opening mark, it may be the end of a video's id.
    if re.match(r"[a-z][a-z0-9+.-]*:|#", target, re.IGNORECASE):
        return target if host_of(target) and target.lower().startswith("http") else ""
    return target


def _whole(url: str) -> bool:
    return url.endswith("/") and url.count("/") > 2
