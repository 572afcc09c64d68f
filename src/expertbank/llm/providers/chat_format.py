"""The chat-completions wire format, which OpenAI-compatible servers and llama.cpp share."""

import contextlib
import json
from typing import Any

from expertbank.llm.failures import TryAgain
from expertbank.llm.models import Message, Reply, Request, Tokens, ToolCall

_UNFINISHED = {"length": "was cut off at its token limit (max-tokens)", "content_filter": "refused to answer"}


def chat_request(request: Request) -> dict[str, Any]:
    system = [{"role": "system", "content": request.system}] if request.system.strip() else []
    body: dict[str, Any] = {
        "model": request.model.name,
        "max_completion_tokens": request.max_tokens,
        "messages": system + [turn for message in request.messages for turn in _turns(message)],
    }
    if request.schema:
        schema = {"name": "reply", "strict": True, "schema": _strict(request.schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.tools:
        body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
    return body


def _turns(message: Message) -> list[dict[str, Any]]:
    """Each result is a turn of its own here, and only its text can say that it is an error."""
    results = [
        {"role": "tool", "tool_call_id": result.call_id, "content": "Error: " * result.is_error + result.content}
        for result in message.results
    ]
    turn: dict[str, Any] = {"role": message.role, "content": _content(message)}
    if message.calls:
        kept = dict(message.verbatim) if isinstance(message.verbatim, dict) else {}
        signatures = kept.pop("tool_calls", None) or [{}] * len(message.calls)
        calls = [_written(call) | signature for call, signature in zip(message.calls, signatures, strict=True)]
        turn |= {**kept, "content": message.content or None, "tool_calls": calls}
    return results if results and not turn["content"] else [*results, turn]


def _written(call: ToolCall) -> dict[str, Any]:
    # Arguments that were not JSON go back as an empty object, since servers parse them to fill their template.
    arguments = json.dumps(call.arguments if isinstance(call.arguments, dict) else {}, ensure_ascii=False)
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}


def _reasoning(turn: dict[str, Any]) -> dict[str, Any]:
    """What DeepSeek, OpenRouter and Gemini want back with the results of a call."""
    kept = {name: turn[name] for name in ("reasoning_content", "reasoning_details") if turn.get(name)}
    signatures = [{name: call[name] for name in call.keys() & {"extra_content"}} for call in turn["tool_calls"]]
    return kept | {"tool_calls": signatures} if any(signatures) else kept


def _content(message: Message) -> str | list[dict[str, Any]]:
    parts: list[dict[str, Any]] = []
    for image in message.images:
        parts += [{"type": "text", "text": image.caption}] * bool(image.caption)
        parts.append({"type": "image_url", "image_url": {"url": f"data:{image.media_type};base64,{image.data}"}})
    return [*parts, {"type": "text", "text": message.content}] if parts else message.content


def read_chat_reply(body: Any) -> Reply:
    try:
        choice, usage = body["choices"][0], body.get("usage") or {}
        stop = "content_filter" if choice["message"].get("refusal") else choice["finish_reason"]
        calls = tuple(_call(each) for each in choice["message"].get("tool_calls") or ())
        finished = stop == "stop" or (stop == "tool_calls" and bool(calls))
        return Reply(
            text="" + (choice["message"].get("content") or ""),
            tokens=Tokens(int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)),
            unfinished=None if finished else _UNFINISHED.get(stop, f"stopped early ({stop})"),
            calls=calls,
            verbatim=_reasoning(choice["message"]) if calls else None,
        )
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise TryAgain("the server's reply was not a chat completion") from error


def _call(call: dict[str, Any]) -> ToolCall:
    arguments = call["function"].get("arguments") or {}
    with contextlib.suppress(ValueError, RecursionError):
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    return ToolCall(call["function"]["name"], arguments, str(call.get("id") or ""))


def _strict(schema: Any) -> Any:
    """Strict mode wants every property required, no others allowed, no defaults, and nothing beside a reference."""
    if not isinstance(schema, dict):
        return schema
    strict = {key: value for key, value in schema.items() if key != "default"}
    if "$ref" in strict:
        strict = {key: value for key, value in strict.items() if key in ("$ref", "$defs")}
    for key, inner in strict.items():
        if key in ("properties", "$defs", "definitions") and isinstance(inner, dict):
            strict[key] = {name: _strict(each) for name, each in inner.items()}
        elif key in ("items", "anyOf", "oneOf", "allOf"):
            strict[key] = [_strict(each) for each in inner] if isinstance(inner, list) else _strict(inner)
    if strict.get("type") == "object" or isinstance(strict.get("properties"), dict):
        strict |= {"additionalProperties": False, "required": list(strict.get("properties") or ())}
    return strict
