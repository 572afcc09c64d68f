"""Reading one validated object out of a reply. Not every server enforces the schema that it is sent."""

import functools
import json
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

Shape = TypeVar("Shape", bound=BaseModel)

_MOST_OPENINGS = 200


@functools.cache
def schema_of(shape: type[BaseModel]) -> dict[str, Any]:
    return shape.model_json_schema()


def read_object(text: str, shape: type[Shape], shown: str) -> Shape:
    """Raises ValueError unless `text` holds exactly one answer. `shown` is what the model was given to read."""
    answers: list[Shape] = []
    problem = "it holds no JSON object"
    for source in _objects_in(text):
        # An object that was in the material is being quoted, perhaps because it was planted there.
        if source != text.strip() and "".join(source.split()) in "".join(shown.split()):
            continue
        try:
            answers.append(shape.model_validate_json(source))
        except ValidationError as error:
            problem = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:3])
    if not answers:
        raise ValueError(problem)
    if any(answer != answers[0] for answer in answers):
        raise ValueError("it holds several JSON objects that disagree")
    return answers[0]


def _objects_in(text: str) -> Iterator[str]:
    decoder, end = json.JSONDecoder(), 0
    for _ in range(_MOST_OPENINGS):
        if (start := text.find("{", end)) < 0:
            return
        try:
            _, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            end = start + 1
        else:
            yield text[start:end]
