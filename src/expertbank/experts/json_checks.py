"""Finding JSON in an answer, and holding it to a schema without the network or a runaway pattern."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from expertbank.experts.patterns import CannotCheck, found

_MOST_OPENINGS = 2000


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


def require_schema(schema: Mapping[str, Any]) -> None:
    import jsonschema  # Slow to import, and most suites have no schema.

    try:
        jsonschema.validators.validator_for(schema, jsonschema.Draft7Validator).check_schema(dict(schema))
    except jsonschema.SchemaError as error:
        raise ValueError(f"not a valid JSON Schema at {error.json_path} ({error.message}). Correct it.") from error


def fits(value: Any, schema: Mapping[str, Any]) -> bool:
    import jsonschema
    import referencing.exceptions

    def pattern(validator: Any, wanted: str, instance: Any, _: Any) -> Iterator[jsonschema.ValidationError]:
        if isinstance(instance, str) and not found(wanted, instance):
            yield jsonschema.ValidationError("does not match")

    # The library matches property names with `re`, which cannot be stopped, so they get a timed trial first.
    for wanted in (key for part in _objects(schema) for key in part.get("patternProperties") or ()):
        for name in (key for part in _objects(value) for key in part):
            found(str(wanted), name)
    draft = jsonschema.validators.validator_for(schema, jsonschema.Draft7Validator)
    timed = jsonschema.validators.extend(draft, {"pattern": pattern})  # type: ignore[no-untyped-call]
    # With "$schema", a reference to the root would switch back to the library's own validator.
    bare = {key: part for key, part in schema.items() if key != "$schema"}
    try:
        return bool(timed(bare, registry=referencing.Registry()).is_valid(value))
    except (referencing.exceptions.Unresolvable, RecursionError) as error:
        raise CannotCheck("a $ref in the schema leads outside it or in a circle. Write that part in place.") from error


def _objects(value: Any) -> Iterator[Mapping[str, Any]]:
    waiting = [value]
    while waiting:
        if isinstance(part := waiting.pop(), Mapping):
            yield part
            waiting += part.values()
        elif isinstance(part, list):
            waiting += part
