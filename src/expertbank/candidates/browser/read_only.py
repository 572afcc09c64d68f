"""Which requests change the app's data. Searches and chats are often POSTs too, so the method alone cannot tell."""

import re
from urllib.parse import urlsplit

from expertbank.candidates.submission.links import words_of

_WRITES = re.compile(
    r"\b(save|add|create|update|edit|delete|remove|destroy|drop|clear|reset|archive|publish|upload|import|pay|buy"
    r"|checkout|approve|reject|invite|register|signup|sign up|seed)\b"
)
_READS = re.compile(
    r"\b(search|find|filter|query|lookup|look up|ask|question|chat|sort|next|previous|more|list|show|view|preview"
    r"|export|download|refresh|graphql|log ?in|sign ?in|token|session)\b"
)
_MUTATION = re.compile(r'"query"\s*:\s*"(?:\s|\\[nrt])*mutation\b')


def is_write(method: str, url: str, body: str, control: str | None) -> bool:
    """`control` is the label of what was just used, or None while a page loads by itself."""
    if method in ("HEAD", "OPTIONS"):
        return False
    path = words_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", urlsplit(url).path))
    if method == "GET":
        # Small apps delete through a plain link.
        return control is not None and bool(re.search(r"\b(delete|remove|destroy)\b", path))
    if method != "POST" or _MUTATION.search(body) or _WRITES.search(path):
        return True
    if control is None:
        return False
    label = words_of(control)
    return bool(_WRITES.search(label)) or not _READS.search(f"{label} {path}")
