"""Parsing and validating the JSON and YAML that people write, with errors that name the file, the place and the fix."""

import contextlib
import difflib
import functools
import json
import re
from collections.abc import Hashable, Sequence
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from expertbank.errors import UserError

MAX_PROBLEMS_SHOWN = 8
MAX_VALUES = 2_000_000
MAX_DEPTH = 60

_TAG = "tag:yaml.org,2002:"

Model = TypeVar("Model", bound=BaseModel)


class Authored(BaseModel):
    """A mapping that a person wrote: keys match in any letter case, and an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        alias_generator=lambda name: name.replace("_", "-"),
        validate_by_name=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _match_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = _keys_of(cls)
        version = next((value for key, value in data.items() if fold(str(key)) == "version"), None)
        if "version" in known and isinstance(version, int) and version > 1:
            # Before anything else, since a later release's keys would be reported as unknown and hide the cause.
            raise _key_error("version", _wrong_version(version))
        matched: dict[str, Any] = {}
        for written, value in data.items():
            key = known.get(fold(str(written)), str(written))
            if key in matched:
                raise _key_error(key, "appears twice, in different spellings. Keep one of them.")
            if key not in known.values() and cls.model_config.get("extra") == "forbid":
                if key == "$schema":
                    continue
                raise _key_error(key, f"unknown key. {suggest(key, list(dict.fromkeys(known.values())))}")
            if value is not None:  # A key left blank means its default.
                matched[key] = value
        return matched


def suggest(written: str, choices: list[str]) -> str:
    close = difflib.get_close_matches(written.lower(), choices, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Use one of: {', '.join(choices)}."


def _wrong_version(version: int) -> str:
    return f"this expertbank reads version 1, and this is {version}. Upgrade expertbank, or write 1."


def _known_version(version: int) -> int:
    if version != 1:
        raise ValueError(_wrong_version(version))
    return version


Version = Annotated[int, AfterValidator(_known_version)]
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


def load(model: type[Model], text: str, name: str) -> Model:
    """Parse and validate a whole JSON or YAML file."""
    return validate(model, parse(text, name), name, text)


def validate(model: type[Model], data: Any, name: str, source: str = "") -> Model:
    """`source` is the text that `data` came from, for line numbers."""
    try:
        return model.model_validate({} if data is None else data)
    except ValidationError as error:
        problems = error.errors()
        lines = [_describe(problem, name, source) for problem in problems[:MAX_PROBLEMS_SHOWN]]
        if len(problems) > MAX_PROBLEMS_SHOWN:
            lines.append(f"{name}: and {len(problems) - MAX_PROBLEMS_SHOWN} more problems.")
        raise UserError("\n".join(dict.fromkeys(lines))) from error


@functools.cache
def _keys_of(model: type[BaseModel]) -> dict[str, str]:
    return {
        fold(spelling): field.alias or name
        for name, field in model.model_fields.items()
        for spelling in (name, field.alias or name)
    }


def _key_error(key: str, message: str) -> PydanticCustomError:
    return PydanticCustomError("key", "{message}", {"key": key, "message": message})


def _describe(problem: ErrorDetails, name: str, source: str) -> str:
    place = [*problem["loc"], *([problem["ctx"]["key"]] if problem["type"] == "key" else [])]
    line = line_of(source, place) if source else None
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")
    match problem["type"]:
        case "missing":
            advice = "missing. Add it."
        case "key" | "value_error":
            advice = problem["msg"].removeprefix("Value error, ")
        case "model_type" | "dict_type":
            advice = f"should be keys with values, not {problem['input']!r:.60}."
        case _:
            advice = f"{problem['msg'].removeprefix('Input ')}, not {problem['input']!r:.60}."
    return ", ".join(filter(None, [name, f"line {line}" if line else "", path and f"at {path}"])) + f": {advice}"


class BadYaml(UserError):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


class _Loader(yaml.SafeLoader):
    """YAML as people expect it: `no`, `12:30`, `007` and dates stay text, and a repeated key is an error."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' appears twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_Loader.yaml_implicit_resolvers = {}
for _kind, _pattern in (
    ("null", "~|null|Null|NULL|"),
    ("bool", "true|True|TRUE|false|False|FALSE"),
    ("int", "[-+]?(0|[1-9][0-9]*)"),
    ("float", r"[-+]?(0|[1-9][0-9]*)?\.[0-9]+([eE][-+]?[0-9]+)?"),
    ("merge", "<<"),
):
    _Loader.add_implicit_resolver(_TAG + _kind, re.compile(f"(?:{_pattern})$"), None)


class _QuickLoader(_Loader):
    """Takes its events from libyaml. Nodes are still built in Python, since deep nesting crashes libyaml's builder."""

    def __init__(self, text: str) -> None:
        super().__init__("")
        events = yaml.CSafeLoader(text)
        vars(self).update({name: getattr(events, name) for name in ("check_event", "peek_event", "get_event")})


def parse(text: str, name: str) -> Any:
    """JSON for a `.json` name, a list for a `.jsonl` one, YAML for any other."""
    reader = {"json": _parse_json, "jsonl": _parse_json_lines}.get(name.lower().rpartition(".")[2], _parse_yaml)
    try:
        data = reader(text, name)
    except UserError as error:
        if not text.lstrip().startswith("```"):
            raise
        raise UserError(f"{name}: is inside a Markdown code fence. Delete the lines with ```.") from error
    except (RecursionError, ValueError) as error:
        raise UserError(f"{name}: cannot be read ({error}). Simplify the file.") from error
    _refuse_oversized(data, name)
    return data


def line_of(text: str, place: Sequence[str | int]) -> int | None:
    """The line of the value at `place`, or of the nearest value around it."""
    try:
        node = yaml.compose(text.replace("\t", " "), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError:
        return None
    line = node.start_mark.line if node else 0
    for step in place:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if fold(str(key.value)) == fold(str(step)):
                    line, node = key.start_mark.line, value
                    break
    return int(line) + 1


def fold(key: str) -> str:
    """`maxCost`, `Max-Cost` and `max_cost` are one key."""
    return re.sub(r"[-_ ]", "", key).lower()


def _parse_json(text: str, name: str, lines_above: int = 0) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            keys = [key for key, _ in pairs]
            repeated = next(key for key in keys if keys.count(key) > 1)
            raise UserError(f"{name}: '{repeated}' appears twice in one object. Keep one of them.")
        return mapping

    try:
        return json.loads(text, object_pairs_hook=without_repeats) if text.strip() else None
    except json.JSONDecodeError as error:
        raise UserError(
            f"{name}, line {lines_above + error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
            "Look there for a missing or extra comma, quote or bracket. JSON has no comments."
        ) from error


def _parse_json_lines(text: str, name: str) -> Any:
    return [_parse_json(line, name, above) for above, line in enumerate(text.split("\n")) if line.strip()]


def _parse_yaml(text: str, name: str) -> Any:
    if yaml.__with_libyaml__:
        with contextlib.suppress(yaml.YAMLError):  # The slow loader words the error better.
            return yaml.load(text, _QuickLoader)
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{name}, line {mark.line + 1}" if mark else name
        problem = getattr(error, "problem", None) or getattr(error, "reason", "unreadable")
        if ":\xa0" in text:  # Pasted from a web page, and no editor shows it.
            problem = f"{problem}; a colon is followed by a no-break space"
        raise BadYaml(
            f"{where}: not valid YAML ({problem}). "
            "Indent with spaces, and put quotes around values that start with * or { or hold a colon.",
            mark.line + 1 if mark else 0,
        ) from error


def _refuse_oversized(data: Any, name: str) -> None:
    # A few YAML aliases can stand for billions of values, or for a list that holds itself.
    level, count = [data], 0
    for _ in range(MAX_DEPTH):
        containers = [value for value in level if isinstance(value, dict | list)]
        if not containers:
            return
        count += sum(map(len, containers))
        if count > MAX_VALUES:
            break
        level = [item for value in containers for item in (value.values() if isinstance(value, dict) else value)]
    raise UserError(f"{name}: expands to more than {MAX_VALUES:,} values or {MAX_DEPTH} levels. Simplify the file.")
