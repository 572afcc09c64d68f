"""Dotprompt: front matter, then Handlebars in which {{role "system"}} starts a turn."""

from dataclasses import replace
from typing import Any

from expertbank.files import front_matter
from expertbank.llm.schemas import ANY_OBJECT, Schema
from expertbank.prompts.engines.handlebars import Handlebars
from expertbank.prompts.engines.handlebars_syntax import parse
from expertbank.prompts.engines.references import preload
from expertbank.prompts.formats.picoschema import NamedSchema, json_schema
from expertbank.prompts.reading import (
    BadPrompt,
    Neighbours,
    NotChat,
    Reading,
    Rendered,
    Variables,
    from_turns,
    header_of,
    mapping,
    turns_in,
    with_text_keys,
)
from expertbank.safety.escaping import shorten


def read(path: str, text: str, neighbours: Neighbours) -> Reading:
    document = front_matter.split(text, after_comments=True)
    fields = header_of(path, document)
    nodes = parse(path, document.body, document.body_line)
    preload(neighbours, path, document.body)
    settings = mapping(fields.get("config")) | ({"tools": fields["tools"]} if "tools" in fields else {})
    schema, notes = _output(path, mapping(fields.get("output")))
    if fields.get("tools"):
        notes.append("Its tools are defined in the application, so only those that a scenario lists were offered.")

    def render(variables: Variables) -> Rendered:
        engine = Handlebars(path, neighbours)
        turns = [(role, content.strip()) for role, content in engine.turns(nodes, variables)]
        if "history" not in document.body:  # It then goes before a last user turn.
            turns = [turn for turn in turns if turn[1]]
            place = len(turns) - bool(turns and turns[-1][0] == "user")
            turns[place:place] = turns_in(variables.get("history"))
        return replace(from_turns(path, turns, engine.missing), schema=schema, takes_media=engine.takes_media)

    defaults = mapping(mapping(fields.get("input")).get("default"))
    return Reading(render, document.body, fields, fields.get("model"), defaults, settings, notes=tuple(notes))


def _output(path: str, output: dict[str, Any]) -> tuple[Schema | None, list[str]]:
    kind = str(output.get("format") or "").lower()
    if kind == "media":
        raise NotChat(path, kind)
    if kind == "text" or not output.get("schema"):
        return ANY_OBJECT if kind == "json" else None, []
    try:
        return json_schema(with_text_keys(output["schema"])), []
    except NamedSchema as named:
        return None, [f"Its output schema was not sent, since only the application knows '{shorten(str(named), 40)}'."]
    except ValueError as error:
        raise BadPrompt(f"{path}: in its output schema, {error}") from error
