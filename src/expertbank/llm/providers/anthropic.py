"""Claude, through the Messages API."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import anthropic
import httpx2

from expertbank.llm.failures import NoAnswer, TryAgain, from_status, from_transport
from expertbank.llm.models import ConnectionOptions, Message, Model, Reply, Request, Tokens, ToolCall
from expertbank.llm.pacing import rate_limit_of

_TAKES_EFFORT = re.compile(r"claude-[a-z]+-(4-[6-9]|[5-9])\b")
_UNFINISHED = {
    "max_tokens": "was cut off at its token limit (max-tokens)",
    "refusal": "refused to answer",
    "model_context_window_exceeded": "ran out of context",
}


class AnthropicProvider:
    def __init__(self, options: ConnectionOptions) -> None:
        self._sdk = anthropic.AsyncAnthropic(
            api_key=options.key,
            base_url=options.url or "https://api.anthropic.com",
            timeout=options.timeout,
            max_retries=0,  # The SDK would obey any retry-after, however long.
        )

    async def send(self, request: Request) -> Reply:
        with translated_errors(request.model):
            response = await self._sdk.messages.with_raw_response.create(**parameters_of(request))
            reply = read_message(await response.json())
        return replace(reply, rate_limit=rate_limit_of(response.headers, reply.tokens))

    async def close(self) -> None:
        await self._sdk.close()


@contextlib.contextmanager
def translated_errors(model: Model) -> Iterator[None]:
    try:
        yield
    except anthropic.APIStatusError as error:
        raise from_status(model, error.status_code, error.body, error.response.headers) from error
    except (anthropic.AnthropicError, httpx2.HTTPError, ValueError) as error:
        raise from_transport(error) from error
    except (AttributeError, LookupError, TypeError) as error:  # The SDK does not check what a 200 holds.
        raise TryAgain("the server's reply was not a message") from error


def parameters_of(request: Request) -> dict[str, Any]:
    # Current models reject temperature and top_p, so neither is ever sent.
    output: dict[str, Any] = {}
    if request.schema:
        try:
            output["format"] = {"type": "json_schema", "schema": anthropic.transform_schema(request.schema)}
        except Exception as error:  # A prompt file's own schema can be anything.
            raise NoAnswer(f"{request.model} cannot take the reply's JSON schema ({error})") from error
    if request.effort and _TAKES_EFFORT.match(request.model.name):
        output["effort"] = request.effort
    tools = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters} for tool in request.tools
    ]
    cached = [{"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}]
    system = cached if request.cache_prompt else request.system if request.system.strip() else None
    optional = {"system": system, "output_config": output, "tools": tools}
    return {
        "model": request.model.name,
        "max_tokens": request.max_tokens,
        "messages": [{"role": message.role, "content": _content(message)} for message in request.messages],
        **{name: value for name, value in optional.items() if value},
    }


def _content(message: Message) -> str | list[dict[str, Any]]:
    if isinstance(message.verbatim, list):
        return message.verbatim
    parts: list[dict[str, Any]] = [
        {"type": "tool_result", "tool_use_id": result.call_id, "content": result.content, "is_error": result.is_error}
        for result in message.results
    ]
    for image in message.images:
        source = {"type": "base64", "media_type": image.media_type, "data": image.data}
        parts += [{"type": "text", "text": image.caption}] * bool(image.caption) + [{"type": "image", "source": source}]
    calls = [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments} for call in message.calls]
    text = [{"type": "text", "text": message.content}] * bool(message.content.strip())
    return [*parts, *text, *calls] if parts or calls else message.content


def read_message(message: Any) -> Reply:
    """From plain JSON, since building the SDK's models would take a tenth of each call's processor time."""
    usage, stop, blocks = message["usage"], str(message["stop_reason"]), message["content"]
    read, written = (usage.get(f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
    calls = tuple(ToolCall(use["name"], use["input"], use["id"]) for use in blocks if use["type"] == "tool_use")
    finished = stop == "end_turn" or (stop == "tool_use" and bool(calls))
    unfinished = _UNFINISHED.get(stop, f"stopped early ({stop})")
    if category := (message.get("stop_details") or {}).get("category"):
        unfinished += f" ({category})"
    return Reply(
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        tokens=Tokens(usage["input_tokens"] + read + written, int(usage["output_tokens"]), read, written),
        unfinished=None if finished else unfinished,
        calls=calls,
        # Thinking must come back whole and in its place. A blank text block is sent to us, but refused from us.
        verbatim=[block for block in blocks if block["type"] != "text" or block["text"].strip()] if calls else None,
    )
