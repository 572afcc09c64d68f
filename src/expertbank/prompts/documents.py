"""Whether a Markdown or text file is a prompt, wherever it lies."""

import re

from expertbank.files import front_matter
from expertbank.prompts import signs
from expertbank.prompts.locations import JINJA_SUFFIXES

SUFFIXES = (".md", ".txt", *JINJA_SUFFIXES, ".tmpl", ".hbs", ".mustache")

_ONLY_FOR_MODELS = {"allowed-tools", "allowed_tools", "argument-hint", "disable-model-invocation", "disallowedtools"}
_ONLY_FOR_MODELS |= {"applyto", "alwaysapply", "permissionmode", "user-invocable", "safe-outputs"}
_OF_AN_AGENT = {"tools", "model", "temperature", "mode", "agent"}
_OF_A_PAGE = {"layout", "slug", "permalink", "date", "sidebar_position", "sidebar_label", "nav_order", "section"}
_FOLDER = re.compile(r"(?i)(^|/)(commands?|\w*agents?|skills|personas?|output-styles|\.\w+/(rules|workflows))/")
_OWN_FOLDER = re.compile(
    r"(?i)(^|/)\.(\w+/rules|\w*rules|windsurf/workflows|kiro/steering|opencode/(agent|command)s?)/"
)
_NAMED = re.compile(r"(?i)(prompt|instruction|persona|system)[^/]*(/[^/]*)?$")
_QUOTED = re.compile(r"(?ms)^[ \t]*(```|~~~).*?(^[ \t]*\1|\Z)|^(>| {4})[^\n]*|`[^`\n]+`|\"[^\"\n]+\"")
_OPENING = 500


def is_prompt(path: str, text: str) -> bool:
    document = front_matter.split(text)
    keys = set(front_matter.loose_fields(document.header)) if document.header.strip() else set()
    if keys & _ONLY_FOR_MODELS or _OWN_FOLDER.search(path):
        return True
    if keys & _OF_A_PAGE:
        return False
    in_place = bool(_FOLDER.search(path))
    if "description" in keys and (keys & _OF_AN_AGENT or (in_place and "title" not in keys)):
        return True
    # A manual quotes prompts, and a prompt speaks in its own voice.
    prose = _QUOTED.sub("", document.body[:50_000])
    if signs.has_persona(prose[:_OPENING]) or (in_place and "$ARGUMENTS" in text):
        return True
    is_expected = in_place or {"name", "description"} <= keys or bool(_NAMED.search(path))
    opens_with_one = re.search(r"(?m)^(You are (an?|the) |Your (task|job) is)", prose[:_OPENING])
    if opens_with_one and (is_expected or signs.opens_with_a_role(prose)):
        return True
    is_short = len(prose) < 5000
    return signs.orders_in(prose) >= (1 if opens_with_one else 3 if is_expected else 5 if is_short else 8)
