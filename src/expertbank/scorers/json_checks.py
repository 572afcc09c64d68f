"""Finding JSON in an answer, and holding it to a schema without the network or a runaway pattern."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from expertbank.scorers.patterns import found
from expertbank.scorers.score import CannotCheck

_MOST_OPENINGS = 2000
# The library checks these by an "@" alone, or only with further packages.
_FORMAT_PATTERNS = {
    "email": r"(?i)\A[a-z0-9!#$%&'*+/=?^_`{|}~-]+(\.[a-z0-9!#$%&'*+/=?^_`{|}~-]+)*@([a-z0-9-]+\.)+[a-z0-9-]+\Z",
    "uri": r"(?i)\A[a-z][a-z0-9+.-]*:([a-z0-9._~:/?#\[\]@!$&'()*+,;=-]|%[0-9a-f]{2})+\Z",
    "date-time": r"(?ia)\A\d{4}-\d\d-\d\d[t ]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(z|[+-]\d\d(:?\d\d)?)\Z",
}
FORMATS = (*_FORMAT_PATTERNS, "date", "uuid", "ipv4", "ipv6")


def _not_json(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_not_json)


def whole_json(text: str) -> list[Any]:
    """The one value that `text` is, or nothing."""
    try:
        return [_DECODER.decode(text)]
    except (ValueError, RecursionError):
        return []


def json_within(text: str) -> Iterator[Any]:
    """Each object and array in `text`, inner ones included."""
    openings = [position for position, character in enumerate(text) if character in "{["]
    for position in openings[:_MOST_OPENINGS]:
        try:
            yield _DECODER.raw_decode(text, position)[0]
        except (ValueError, RecursionError):
            continue


def same(first: Any, second: Any) -> bool:
    """Equality as JSON has it. In Python, true equals 1."""
    if isinstance(first, dict) and isinstance(second, dict):
        wanted = {str(key): value for key, value in second.items()}
        return first.keys() == wanted.keys() and all(same(first[key], wanted[key]) for key in first)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(same, first, second))
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


def require_schema(schema: Mapping[str, Any]) -> None:
    import jsonschema  # Slow to import, and most suites have no schema.

    try:
        jsonschema.validators.validator_for(schema, jsonschema.Draft7Validator).check_schema(dict(schema))
    except jsonschema.SchemaError as error:
        raise ValueError(f"not a valid JSON Schema at {error.json_path} ({error.message}). Correct it.") from error


def fits(value: Any, schema: Mapping[str, Any], formats: bool = False) -> bool:
    """`formats` makes the `format` keyword a check, where the standard has it as a remark."""
    import jsonschema
    import referencing.exceptions

    def pattern(validator: Any, wanted: str, instance: Any, _: Any) -> Iterator[jsonschema.ValidationError]:
        if isinstance(instance, str) and not found(wanted, instance):
            yield jsonschema.ValidationError("does not match")

    def format_(validator: Any, name: str, instance: Any, _: Any) -> Iterator[jsonschema.ValidationError]:
        if formats and isinstance(instance, str):
            yield from pattern(validator, _FORMAT_PATTERNS.get(name, ""), instance, None)
            part, kind = (instance[:10], "date") if name == "date-time" else (instance, name)
            if not jsonschema.FormatChecker(["date", "uuid", "ipv4", "ipv6"]).conforms(part, kind):
                yield jsonschema.ValidationError("has another format")

    # The library matches property names with `re`, which cannot be stopped, so they get a timed trial first.
    for wanted in (key for part in objects_in(schema) for key in part.get("patternProperties") or ()):
        for name in (key for part in objects_in(value) for key in part):
            found(str(wanted), name)
    draft = jsonschema.validators.validator_for(schema, jsonschema.Draft7Validator)
    timed = jsonschema.validators.extend(draft, {"pattern": pattern, "format": format_})  # type: ignore[no-untyped-call]
    # With "$schema", a reference to the root would switch back to the library's own validator.
    bare = {key: part for key, part in schema.items() if key != "$schema"}
    try:
        return bool(timed(bare, registry=referencing.Registry()).is_valid(value))
    except (referencing.exceptions.Unresolvable, RecursionError) as error:
        raise CannotCheck("a $ref in the schema leads outside it or in a circle. Write that part in place.") from error


def objects_in(value: Any) -> Iterator[Mapping[str, Any]]:
    waiting = [value]
    while waiting:
        if isinstance(part := waiting.pop(), Mapping):
            yield part
            waiting += part.values()
        elif isinstance(part, list):
            waiting += part
