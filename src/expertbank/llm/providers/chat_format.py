"""The chat-completions wire format, which OpenAI-compatible servers and llama.cpp share."""

import contextlib
import json
from typing import Any

from expertbank.llm import schemas
from expertbank.llm.failures import CUT_OFF, REFUSED, TryAgain
from expertbank.llm.models import Message, Reply, Request, Tokens, ToolCall, ToolResult
from expertbank.llm.providers.dialect import Dialect, Format

_WHOLE = ("stop", "eos", "eos_token", "end", "end_turn", "stop_sequence", "complete", "completed")
_CALLING = ("tool_calls", "tool_call", "tool_use", "function_call")
_UNFINISHED = dict.fromkeys(("length", "model_length", "max_tokens"), CUT_OFF) | dict.fromkeys(
    ("content_filter", "safety", "refusal", "prohibited_content", "sensitive"), REFUSED
)


def chat_request(request: Request, dialect: Dialect) -> dict[str, Any]:
    system = [{"role": "system", "content": request.system}] if request.system.strip() else []
    body: dict[str, Any] = {
        "model": request.model.name,
        dialect.token_limit: request.max_tokens,
        "messages": system + [turn for message in request.messages for turn in _turns(message)],
        **request.sampling,
    }
    if shape := response_format(request, dialect):
        body["response_format"] = shape
    if request.tools:
        body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
    return body


def format_for(request: Request) -> Format:
    """The strictest way of sending its schema that keeps the schema's meaning."""
    if not (schema := request.schema) or request.checked:
        return "strict"
    if schema == schemas.ANY_OBJECT:
        return "json-mode"
    if schema.get("type") != "object":
        return "words"
    return "strict" if schemas.can_be_closed(schema) and not schemas.has_optional_fields(schema) else "loose"


def response_format(request: Request, dialect: Dialect) -> dict[str, Any] | None:
    if not request.schema or dialect.format == "words":
        return None
    if dialect.format == "json-mode":
        return {"type": "json_object"}
    is_strict = dialect.format == "strict"
    schema = schemas.strict(request.schema) if is_strict else request.schema
    return {"type": "json_schema", "json_schema": {"name": "reply", "strict": is_strict, "schema": schema}}


def text_of(result: ToolResult) -> str:
    """Only its text can say that it is an error."""
    return "Error: " * result.is_error + result.content


def arguments_of(call: ToolCall) -> str:
    """Arguments that were not JSON go back as an empty object, since servers parse them to fill their template."""
    return json.dumps(call.arguments if isinstance(call.arguments, dict) else {}, ensure_ascii=False)


def _turns(message: Message) -> list[dict[str, Any]]:
    results = [{"role": "tool", "tool_call_id": each.call_id, "content": text_of(each)} for each in message.results]
    turn: dict[str, Any] = {"role": message.role, "content": _content(message)}
    if message.calls:
        kept = dict(message.verbatim) if isinstance(message.verbatim, dict) else {}
        signatures = kept.pop("tool_calls", None) or [{}] * len(message.calls)
        calls = [_written(call) | signature for call, signature in zip(message.calls, signatures, strict=True)]
        turn |= {**kept, "content": message.content or None, "tool_calls": calls}
    return results if results and not turn["content"] else [*results, turn]


def _written(call: ToolCall) -> dict[str, Any]:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments_of(call)}}


def _reasoning(turn: dict[str, Any]) -> dict[str, Any]:
    """What DeepSeek, OpenRouter and Gemini want back with the results of a call."""
    kept = {name: turn[name] for name in ("reasoning_content", "reasoning_details") if turn.get(name)}
    signatures = [{name: call[name] for name in call.keys() & {"extra_content"}} for call in turn["tool_calls"]]
    return kept | {"tool_calls": signatures} if any(signatures) else kept


def _content(message: Message) -> str | list[dict[str, Any]]:
    parts: list[dict[str, Any]] = []
    for image in message.images:
        parts += [{"type": "text", "text": image.caption}] * bool(image.caption)
        address = f"data:{image.media_type};base64,{image.data}"
        file = {"type": "file", "file": {"filename": image.caption, "file_data": address}}
        parts.append(file if image.is_document else {"type": "image_url", "image_url": {"url": address}})
    return [*parts, {"type": "text", "text": message.content}] if parts else message.content


def read_chat_reply(body: Any, limit: int) -> Reply:
    try:
        choice, usage = body["choices"][0], body.get("usage") or {}
        # Gemini writes "content_filter: SAFETY", and then gives no message.
        stop = str(choice.get("finish_reason") or "").lower().partition(":")[0]
        turn = choice.get("message") or {} if stop in _UNFINISHED else choice["message"]
        calls = tuple(read_call(each["function"], each.get("id")) for each in turn.get("tool_calls") or ())
        text, read = _text_in(turn.get("content")), int(usage.get("prompt_tokens") or 0)
        # Some servers bill thinking, yet count it only in the total.
        written = max(int(usage.get("completion_tokens") or 0), int(usage.get("total_tokens") or 0) - read)
        stop = "refusal" if turn.get("refusal") else stop or ("length" if written >= limit else "")
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise TryAgain("the server's reply was not a chat completion") from error
    if stop in ("error", "insufficient_system_resource") or not (stop or text or calls):
        raise TryAgain("the server broke off its reply")
    finished = not stop or stop in _WHOLE or (stop in _CALLING and bool(calls))
    return Reply(
        text=text,
        tokens=Tokens(read, written),
        unfinished=None if finished else _UNFINISHED.get(stop, f"stopped early ({stop})"),
        calls=calls,
        verbatim=_reasoning(turn) if calls else None,
    )


def _text_in(content: Any) -> str:
    """Mistral and Databricks give a list of parts, with the reasoning among them."""
    parts = content if isinstance(content, list) else [{"text": content or ""}]
    return "".join(part["text"] for part in parts if part.get("type", "text") in ("text", "output_text"))


def read_call(function: dict[str, Any], call_id: object) -> ToolCall:
    arguments = function.get("arguments") or {}
    with contextlib.suppress(ValueError, RecursionError):
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    return ToolCall(function["name"], arguments, str(call_id or ""))
