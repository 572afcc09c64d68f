"""What an app says: plain text, or an object with its `output`, `tool_calls` and `usage`."""

import contextlib
import json
import math
from typing import Any

from pydantic import BaseModel

from expertbank.errors import UserError
from expertbank.llm.budget import price_of
from expertbank.llm.models import Model, Tokens, ToolCall
from expertbank.processes.child import Failed
from expertbank.prompts.reading import mapping
from expertbank.prompts.variables import as_text
from expertbank.safety.escaping import shorten


class Reply(BaseModel):
    """As it is cached."""

    text: str
    calls: list[ToolCall] = []
    tokens: Tokens = Tokens()
    cost_usd: float | None = None
    seconds: float = 0.0
    asked: str = ""
    data: Any = None
    metadata: dict[str, Any] = {}


def read_reply(said: Any, path: str | None = None) -> Reply:
    """`path` leads to the answer inside the app's own JSON. Raises `Failed`."""
    data = _data_in(said) if isinstance(said, str) else said
    fields = mapping(data)
    if path:
        output = _at(data, path, said)
    elif "output" in fields or "tool_calls" in fields:
        output = fields.get("output")
    else:
        return Reply(text="" if said is None else as_text(said).strip())
    usage, calls = mapping(fields.get("usage")), fields.get("tool_calls") or []
    if not isinstance(calls, list):
        raise Failed("gave 'tool_calls' that are not a list", shorten(as_text(said), 1000))
    tokens = Tokens(
        int(_number(usage, "input_tokens", "prompt_tokens", "prompt") or 0),
        int(_number(usage, "output_tokens", "completion_tokens", "completion") or 0),
    )
    cost = _number(fields | usage, "cost_usd", "total_cost_usd", "cost")
    return Reply(
        text="" if output is None else as_text(output),
        data=None if isinstance(output, str) else output,
        calls=list(map(_call, calls)),
        tokens=tokens,
        cost_usd=_priced(tokens, (fields | usage).get("model")) if cost is None else cost,
        metadata=mapping(fields.get("metadata")),
    )


def _data_in(text: str) -> Any:
    """Apps log to standard output too, so the object may be only its last line."""
    for candidate in (text, text.strip().rpartition("\n")[2]):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(candidate)
    return None


def _at(data: Any, path: str, said: Any) -> Any:
    try:
        for step in path.replace("[", ".").replace("]", "").removeprefix("$").strip(".").split("."):
            data = data[int(step)] if isinstance(data, list) else data[step]
    except (LookupError, TypeError, ValueError) as error:
        raise Failed(f"gave no JSON with '{path}' in it", shorten(as_text(said), 1000)) from error
    return data


def _call(written: Any) -> ToolCall:
    """In our form, OpenAI's, Anthropic's or LangChain's."""
    fields = mapping(mapping(written).get("function")) or mapping(written) or {"name": written}
    if not isinstance(name := fields.get("name"), str):
        raise Failed("gave a tool call with no 'name'", shorten(as_text(written), 1000))
    arguments: Any = next((fields[key] for key in ("arguments", "input", "args") if key in fields), {})
    return ToolCall(
        name, data if isinstance(arguments, str) and (data := _data_in(arguments)) is not None else arguments
    )


def _number(fields: dict[str, Any], *names: str) -> float | None:
    numbers = (fields.get(name) for name in names)
    return next((each for each in numbers if isinstance(each, int | float) and 0 <= each < math.inf), None)


def _priced(tokens: Tokens, name: object) -> float | None:
    if not isinstance(name, str) or not tokens.input + tokens.output:
        return None
    for spelling in (name, f"openai:{name}"):
        with contextlib.suppress(UserError):
            if not (model := Model.parse(spelling)).is_local and (price := price_of(model, tokens.input)):
                return price.of(tokens)
    return None
