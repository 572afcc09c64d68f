"""Jinja files. Their role comes from their name, and x.system.jinja goes with x.user.jinja."""

from expertbank.files import front_matter
from expertbank.llm.sampling import settings_among
from expertbank.prompts.engines import jinja
from expertbank.prompts.engines.references import preload
from expertbank.prompts.formats.chat import nunjucks_prompt
from expertbank.prompts.locations import partner_of, role_in_name
from expertbank.prompts.reading import Neighbours, Reading, Rendered, Variables, from_turns


def read(path: str, text: str, neighbours: Neighbours) -> Reading:
    document = front_matter.split(text)
    fields = front_matter.loose_fields(document.header)
    sources = {role_in_name(path): (path, document)}
    if (partner := partner_of(path)) and (other := neighbours.text(partner)) is not None:
        sources[role_in_name(partner)] = (partner, front_matter.split(other))
    for name, source in sources.values():
        preload(neighbours, name, source.body)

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
        settings=settings_among(fields),
        as_nunjucks=lambda variables: nunjucks_prompt(path, document.body, variables, neighbours),
    )
