"""Jinja files. Their role comes from their name, and x.system.jinja goes with x.user.jinja."""

import posixpath
import re

from expertbank.files import front_matter
from expertbank.prompts.engines import jinja
from expertbank.prompts.formats.chat import nunjucks_prompt
from expertbank.prompts.reading import Neighbours, Reading, Rendered, Variables, from_turns

SUFFIXES = (".jinja", ".jinja2", ".j2", ".njk")

_ROLE_IN_NAME = re.compile(r"(?<![^._-])(system|user)(?=[._-])", re.IGNORECASE)


def read(path: str, text: str, neighbours: Neighbours) -> Reading:
    document = front_matter.split(text)
    fields = front_matter.loose_fields(document.header)
    sources = {_role_of(path): (path, document)}
    if (partner := partner_of(path)) and (other := neighbours.text(partner)) is not None:
        sources[_role_of(partner)] = (partner, front_matter.split(other))

    def render(variables: Variables) -> Rendered:
        turns, missing = [], set()
        for its_role, (name, source) in sources.items():
            content, unfilled = jinja.render(name, source.body, variables, neighbours, first_line=source.body_line)
            turns.append((its_role, content))
            missing |= unfilled
        return from_turns(path, turns, missing)

    return Reading(
        render,
        document.body,
        fields,
        fields.get("model"),
        as_nunjucks=lambda variables: nunjucks_prompt(path, document.body, variables, neighbours),
    )


def partner_of(path: str) -> str | None:
    folder, name = posixpath.split(path)
    other = _ROLE_IN_NAME.sub("user" if _role_of(path) == "system" else "system", name, count=1)
    return posixpath.join(folder, other) if other != name and name.lower().endswith(SUFFIXES) else None


def _role_of(path: str) -> str:
    named = _ROLE_IN_NAME.search(posixpath.basename(path))
    return named[1].lower() if named else "system"
