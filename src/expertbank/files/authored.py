"""Validating files that people write, with errors that name the file, the place and the fix."""

import difflib
import functools
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from expertbank.errors import UserError
from expertbank.files.parsing import fold, line_of, parse

MAX_PROBLEMS_SHOWN = 8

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
