"""Prompty, of either generation: front matter, then a template whose `system:` and `user:` lines divide it."""

import contextlib
import functools
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from expertbank.errors import UserError
from expertbank.files import front_matter
from expertbank.files.authored import parse
from expertbank.files.paths import resolve
from expertbank.prompts.engines import handlebars_syntax, jinja
from expertbank.prompts.engines.handlebars import Handlebars
from expertbank.prompts.engines.references import preload
from expertbank.prompts.formats.prompty_schemas import by_name, output_schema, tools_of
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
    schema_in,
    turns_in,
    with_text_keys,
)
from expertbank.safety.escaping import listed

# Lines that end in a colon are marked before rendering, so that a variable's value can never start a turn.
_MARK = "\0"
_LINE_END = re.compile(r":(?=[ \t]*(\{%[^%\n]{0,200}%\}[ \t]*){0,5}$)", re.MULTILINE)
_ROLE_LINE = re.compile(
    rf"^[ \t]*(?:#[ \t]*)?(system|developer|user|assistant)(?:\[[^\]\n]{{0,200}}\])?[ \t]*:{_MARK}", re.I | re.M
)
_THREAD = re.compile("\1(\\d{1,4})\1")
_REFERENCE = re.compile(r"\$\{(file|env):([^}]*)\}", re.IGNORECASE)
_TEXT_APIS = ("chat", "responses", "completion", "agent")
_MEDIA = ("image", "file", "audio")
_ENGINES = ("jinja2", "mustache", "handlebars", "nunjucks")


class FileMissing(ValueError):
    pass


def read(path: str, text: str, neighbours: Neighbours) -> Reading:
    if text.lstrip().startswith("+++"):
        text = re.sub(r"(?m)^\+\+\+|^---", "---", text, count=2)
    document = front_matter.split(text)
    fields = header_of(path, document)
    preload(neighbours, path, document.body)
    try:
        return _reading(path, document, fields, neighbours)
    except ValueError as error:
        raise BadPrompt(f"{path}: {error}") from error


def _reading(path: str, document: front_matter.Document, fields: dict[str, Any], neighbours: Neighbours) -> Reading:
    def loaded(value: Any, depth: int = 0) -> Any:
        return _loaded(path, value, neighbours, depth)

    written = loaded(fields.get("model"))
    model = mapping(written)
    if (api := str(model.get("apiType") or model.get("api") or "chat").lower()) not in _TEXT_APIS:
        raise NotChat(path, api)
    options = mapping(loaded(model.get("parameters") or model.get("options"), 1))
    options |= mapping(options.pop("additionalProperties", None))
    tools, others = tools_of(with_text_keys(loaded(fields.get("tools") or options.pop("tools", None), 1)))
    # The first generation's outputs were for people, unless they were a list.
    outputs = loaded(fields.get("outputs"))
    is_old = bool(model.keys() & {"api", "configuration", "parameters"})
    schema = schema_in(loaded(options.pop("response_format", None), 1))
    schema = schema or (output_schema(with_text_keys(outputs)) if isinstance(outputs, list) or not is_old else None)
    inputs = by_name(loaded(fields.get("inputs")))
    kinds = {name: str(each.get("kind") or each.get("type")).lower() for name, each in inputs.items()}
    template = _Template(path, document, _is_mustache(fields.get("template")), kinds, neighbours)

    def render(variables: Variables) -> Rendered:
        return replace(template.render(variables), schema=schema, tools=tools)

    old = mapping(model.get("configuration"))
    name = model.get("id") or old.get("name") or old.get("model") or old.get("azure_deployment") or written
    notes = [f"These tools are not functions, so they were not offered: {listed(others)}."] * bool(others)
    if isinstance(fields.get("template"), str) and not is_old:
        notes.append("Current Prompty refuses a bare name for 'template'. Write {format: {kind: NAME}}.")
    settings = options | ({"tools": fields.get("tools")} if others else {})
    defaults = _defaults(inputs, fields.get("sample"), loaded)
    return Reading(render, document.body, fields, name, defaults, settings, notes=tuple(notes))


class _Template:
    def __init__(
        self, path: str, document: front_matter.Document, mustache: bool, kinds: dict[str, str], neighbours: Neighbours
    ) -> None:
        self._path, self._line, self._is_mustache, self._neighbours = path, document.body_line, mustache, neighbours
        self._marked = _LINE_END.sub(f":{_MARK}", document.body)
        # A template may also loop over a thread, and then it needs the messages themselves.
        printed = [name for name in kinds if re.search(rf"\{{\{{ *{re.escape(name)} *\}}\}}", document.body)]
        self._threads = [name for name in printed if kinds[name] == "thread"]
        self._media = [name for name in printed if kinds[name] in _MEDIA]

    @functools.cached_property
    def _nodes(self) -> list[str | handlebars_syntax.Tag]:
        return handlebars_syntax.parse(self._path, self._marked, self._line)

    def render(self, variables: Variables) -> Rendered:
        given = {**variables, **{name: f"\1{index}\1" for index, name in enumerate(self._threads)}}
        given |= dict.fromkeys(self._media, "\2")
        if self._is_mustache:
            engine = Handlebars(self._path, self._neighbours)
            content, missing = "".join(piece for _, piece in engine.turns(self._nodes, given)), engine.missing
        else:
            content, missing = jinja.render(self._path, self._marked, given, self._neighbours, first_line=self._line)
        pieces = ["system", *(piece.replace(_MARK, "").replace("\2", "") for piece in _ROLE_LINE.split(content))]
        threads = {str(index): turns_in(variables.get(name)) for index, name in enumerate(self._threads)}
        turns: list[tuple[str, str]] = []
        for role, text in zip(pieces[::2], pieces[1::2], strict=True):
            for index, part in enumerate(_THREAD.split(text)):
                turns += threads.pop(part, []) if index % 2 else [(role, part.strip())]
        return replace(from_turns(self._path, turns, missing), takes_media=bool(self._media) and "\2" in content)


def _is_mustache(template: Any) -> bool:
    written = (
        mapping(template).get("format") or mapping(template).get("type") if isinstance(template, dict) else template
    )
    engine = str((mapping(written).get("kind") if isinstance(written, dict) else written) or "jinja2").lower()
    if engine not in (*_ENGINES, "jinja"):
        raise ValueError(f"its template is written for '{engine[:40]}'. Only {listed(list(_ENGINES))} can be run.")
    return engine in ("mustache", "handlebars")


def _loaded(path: str, value: Any, neighbours: Neighbours, depth: int) -> Any:
    """With the content of each ${file:...}, down to `depth` below `value`."""
    if isinstance(value, str) and (found := _REFERENCE.fullmatch(value)) and found[1].lower() == "file":
        if (text := neighbours.text(file := resolve(path, found[2]))) is None:
            raise FileMissing(f"refers to {found[2]}, which is not in the repository. Add it, or correct the path.")
        try:
            return parse(text, str(file)) if str(file).lower().endswith((".json", ".yml", ".yaml")) else text
        except UserError as error:
            raise ValueError(f"a file that it refers to cannot be read. {error}") from error
    if depth and isinstance(value, dict):
        return {key: _loaded(path, each, neighbours, depth - 1) for key, each in value.items()}
    if depth and isinstance(value, list):
        return [_loaded(path, each, neighbours, depth - 1) for each in value]
    return value


def _defaults(inputs: dict[str, dict[str, Any]], sample: Any, loaded: Callable[[Any], Any]) -> dict[str, Any]:
    """An example stands in for a value that the application must give. One that cannot be had is left without."""

    def if_there(value: Any) -> Any:
        if not isinstance(value, str) or not (found := _REFERENCE.fullmatch(value)):
            return value
        with contextlib.suppress(FileMissing):
            return loaded(value) if found[1].lower() == "file" else None  # The environment is never read.

    given = {
        name: each.get("default", None if each.get("required") is False else each.get("example", each.get("sample")))
        for name, each in inputs.items()
    }
    is_a_path = isinstance(sample, str) and not _REFERENCE.fullmatch(sample)
    given |= mapping(if_there(f"${{file:{sample}}}" if is_a_path else sample))
    return {name: value for name, written in given.items() if (value := if_there(written)) is not None}
