"""Prompty, of either generation: front matter, then a template whose `system:` and `user:` lines divide it."""

import functools
import re
from typing import Any

from expertbank.errors import UserError
from expertbank.files import front_matter
from expertbank.files.authored import parse
from expertbank.files.paths import resolve
from expertbank.prompts.engines import handlebars_syntax, jinja
from expertbank.prompts.engines.handlebars import Handlebars
from expertbank.prompts.engines.references import preload
from expertbank.prompts.reading import BadPrompt, Neighbours, Reading, Rendered, Variables, from_turns, mapping

# Lines that end in a colon are marked before rendering, so that a variable's value can never start a turn.
_MARK = "\0"
_LINE_END = re.compile(r":(?=[ \t]*(\{%[^%\n]{0,200}%\}[ \t]*){0,5}$)", re.MULTILINE)
_ROLE_LINE = re.compile(
    rf"^[ \t]*(?:#[ \t]*)?(system|developer|user|assistant)(?:\[[^\]\n]{{0,200}}\])?[ \t]*:{_MARK}", re.I | re.M
)


def read(path: str, text: str, neighbours: Neighbours) -> Reading:
    document = front_matter.split(text)
    fields = front_matter.loose_fields(document.header)
    preload(neighbours, path, document.body)
    marked = _LINE_END.sub(f":{_MARK}", document.body)
    mustache = functools.cache(lambda: handlebars_syntax.parse(path, marked, document.body_line))

    def render(variables: Variables) -> Rendered:
        if "mustache" in str(fields.get("template")).lower():
            engine = Handlebars(path, neighbours)
            content, missing = "".join(piece for _, piece in engine.turns(mustache(), variables)), engine.missing
        else:
            content, missing = jinja.render(path, marked, variables, neighbours, first_line=document.body_line)
        pieces = ["system", *(piece.replace(_MARK, "").strip() for piece in _ROLE_LINE.split(content))]
        return from_turns(path, zip(pieces[::2], pieces[1::2], strict=True), missing)

    model = mapping(fields.get("model"))
    old = mapping(model.get("configuration"))
    name = model.get("id") or old.get("name") or old.get("model") or old.get("azure_deployment") or fields.get("model")
    unsent = mapping(model.get("parameters")) | mapping(model.get("options"))
    unsent |= {key: fields[key] for key in ("tools", "outputs") if key in fields}
    return Reading(render, document.body, fields, name, _defaults(path, fields, neighbours), unsent)


def _defaults(path: str, fields: dict[str, Any], neighbours: Neighbours) -> dict[str, Any]:
    inputs = fields.get("inputs")
    described = {str(mapping(each).get("name")): each for each in inputs} if isinstance(inputs, list) else inputs
    defaults = {}
    for name, each in mapping(described).items():
        value = each.get("default", each.get("example", each.get("sample"))) if isinstance(each, dict) else each
        if value is not None:
            defaults[name] = value
    sample = fields.get("sample")
    if isinstance(sample, str):
        file = resolve(path, sample.removeprefix("${file:").removesuffix("}"))
        try:
            sample = parse(neighbours.text(file) or "", str(file))
        except UserError as error:
            raise BadPrompt(f"{path}: its sample cannot be read. {error}") from error
    # ${env:...} is never resolved, so such a variable has no value.
    return {name: value for name, value in (defaults | mapping(sample)).items() if not _is_reference(value)}


def _is_reference(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(("${env:", "${file:"))
