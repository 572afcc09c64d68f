"""Foreign text in our own: cut to length, and inert in Markdown, a terminal and a workflow log."""

import re
from collections.abc import Sequence

from expertbank.safety.redaction import redact

# Control characters move a terminal's cursor; direction overrides make text read as something else.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKUP = re.compile(r"[\\`*_\[\]|~$]|^[-+#=]|(?<=\d)[.)](?= |$)")
# GitHub finds mentions, issue links, emoji and bare addresses after it has undone backslash escapes.
_LINKABLE = re.compile(r"(@|#(?=\d)|\bGH-(?=\d)|:(?=//|\w+:)|www(?=\.))", re.IGNORECASE)
_MOST_NAMES = 4
_ZERO_WIDTH_SPACE = "\u200b"


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def markdown_text(text: str) -> str:
    """One line of Markdown, safe in a table cell too, that shows `text` and links, loads and notifies nothing."""
    line = _LINKABLE.sub(rf"\1{_ZERO_WIDTH_SPACE}", " ".join(printable(text).split()))
    return _MARKUP.sub(r"\\\g<0>", line).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown_code(text: str) -> str:
    """An inline code span that is safe in a table cell."""
    line = " ".join(printable(text).split())
    if not line or re.search(r"[`|<\\]", line):
        return markdown_text(line)
    return f"`{line}`"


def markdown_block(text: str, language: str = "text") -> str:
    """A fenced block that `text` cannot close. It must start at the beginning of a line."""
    body = printable(text).strip("\n")
    # cmark counts no more than 255 backticks in a fence.
    body = re.sub("`{80}", "\\g<0>" + _ZERO_WIDTH_SPACE, body)
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{ticks}{language}\n{body}\n{ticks}"


def log_text(text: str) -> str:
    """Text for a terminal or a workflow log."""
    return without_commands(printable(text))


def without_commands(text: str) -> str:
    """In a workflow log, `::name::` at a line's start and `##[` anywhere are commands."""
    return re.sub(r"(?m)^(\s*):(?=:)", r"\1: ", text).replace("##[", "## [")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(shorten(redact(name), 80) for name in names[:_MOST_NAMES]) + more
