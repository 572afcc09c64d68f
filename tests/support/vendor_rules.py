"""How each provider differs from the API that it speaks, by its docs and its users' reports.

Each function takes a request and a way to get the plain answer, and gives a status and a body.
"""

import re

BAD_KEY = {
    "bedrock": (403, {"message": "The security token included in the request is invalid."}),
    "gemini": (400, [{"error": {"code": 400, "message": "Please pass a valid API key"}}]),
}
OLLAMA_CONTEXT = 4096

_MESSAGES = {"model", "max_tokens", "messages", "system", "tools", "output_config", "stop_sequences"}
_MESSAGES |= {"temperature", "top_p", "top_k"}
_CHAT = {"model", "messages", "tools", "response_format", "temperature", "top_p", "stop"}
_RESPONSES = {"model", "input", "max_output_tokens", "store", "include", "tools", "text", "reasoning"}


def _error(message, status=400, **more):
    return status, {"error": {"message": message, "type": "invalid_request_error", **more}}


def _extra(seen, known):
    return min(set(seen.body) - known, default=None)


def _format(seen):
    return seen.body.get("response_format", {}).get("type")


def anthropic(seen, answer):
    """The key spans workspaces. A federated token is bound to one."""
    if ("anthropic-workspace-id" in seen.headers) == ("access-token" in seen.headers["authorization"]):
        return _error("anthropic-workspace-id is required when authenticating with an identity-linked API key")
    return foundry(seen, answer)


def foundry(seen, answer):
    if "anthropic-version" not in seen.headers:
        return _error("anthropic-version: header is required")
    return _error(f"{name}: Extra inputs are not permitted") if (name := _extra(seen, _MESSAGES)) else answer(seen)


def vertex(seen, answer):
    if name := _extra(seen, {*_MESSAGES, "anthropic_version"}):
        return _error(f"{name}: Extra inputs are not permitted")
    return answer(seen) if "anthropic_version" in seen.body else _error("anthropic_version: Field required")


def bedrock(seen, answer):
    """As for those models and regions that have no structured outputs."""
    if (model := seen.body["model"]).startswith("anthropic."):
        return 400, {"message": f"Invocation of model ID {model} with on-demand throughput isn't supported."}
    if ".anthropic." not in model:
        return 400, {"message": "The provided model identifier is invalid."}
    if "format" in seen.body.get("output_config", {}):
        return 400, {"message": "output_config.format: Extra inputs are not permitted"}
    return vertex(seen, answer)


def openai(seen, answer):
    """A reasoning model, whatever its deployment is called."""
    if seen.path.endswith("/responses"):
        return _responses(seen, answer)
    if seen.body["model"].endswith("-pro"):
        return _error("This model is only supported in v1/responses and not in v1/chat/completions.", 404)
    if "max_tokens" in seen.body:
        return _error("Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    if name := _extra(seen, _CHAT - {"temperature", "top_p", "stop"} | {"max_completion_tokens", "reasoning_effort"}):
        return _error(f"Unsupported parameter: '{name}' is not supported with this model.", param=name)
    if "tools" in seen.body:
        return _error("Function tools with reasoning_effort are not supported in /v1/chat/completions. "
                      "To use function tools, use /v1/responses or set reasoning_effort to 'none'.")  # fmt: skip
    return _json_mode(seen) or answer(seen)


def _json_mode(seen):
    if _format(seen) == "json_object" and "json" not in str(seen.body["messages"]).lower():
        return _error("'messages' must contain the word 'json' in some form, to use 'response_format' of that type.")
    return None


def _responses(seen, answer):
    if name := _extra(seen, _RESPONSES):
        return _error(f"Unsupported parameter: '{name}' is not supported with this model.", param=name)
    if seen.body["max_output_tokens"] < 16:
        return _error("Invalid 'max_output_tokens': integer below minimum value.")
    if any("name" not in tool for tool in seen.body.get("tools", ())):
        return _error("Missing required parameter: 'tools[0].name'.")
    items = seen.body["input"]
    for before, item in zip([{}, *items], items, strict=False):
        if item.get("type") == "reasoning" and not item.get("encrypted_content"):
            return _error("Item not found. Items are not persisted when `store` is set to false.", 404)
        if item.get("type") == "function_call" and "id" in item and "id" not in before:
            return _error("Item of type 'function_call' was provided without its required 'reasoning' item.")
        parts = item["content"] if item.get("role") == "user" and isinstance(item["content"], list) else ()
        if any(not part["type"].startswith("input_") for part in parts):
            return _error("Invalid value for the type of a content part.")
    status, body = answer(seen)
    if status == 200 and "reasoning.encrypted_content" in seen.body.get("include", ()):
        body["output"][0]["encrypted_content"] = "sealed"
    return status, body


def as_chat(body):
    turns = []
    for item in body["input"]:
        if item.get("type") == "function_call_output":
            turns.append({"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]})
        elif item.get("type") == "function_call":
            turns += [{"role": "assistant", "content": None}] * (turns[-1]["role"] != "assistant")
            turns[-1].setdefault("tool_calls", []).append({"id": item["call_id"], "function": item})
        elif item.get("type") != "reasoning":
            turns.append({"role": item["role"], "content": item["content"]})
    shape = body.get("text", {}).get("format", {})
    wanted = {"response_format": {"type": shape["type"], "json_schema": shape}} if shape else {}
    return {"model": body["model"], "messages": turns, "tools": body.get("tools", []), **wanted}


def as_response(body):
    [choice], usage = body["choices"], body["usage"]
    text, output = choice["message"]["content"], [{"type": "reasoning", "id": "rs_1", "summary": []}]
    if text:
        content = [{"type": "output_text", "text": text}]
        output.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
    for call in choice["message"].get("tool_calls", ()):
        output.append({"type": "function_call", "id": f"fc_{call['id']}", "call_id": call["id"], **call["function"]})
    reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(choice["finish_reason"])
    return {
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "error": None,
        "output": output,
        "usage": {"input_tokens": usage["prompt_tokens"], "output_tokens": usage["completion_tokens"]},
    }


def gemini(seen, answer):
    if name := _extra(seen, {*_CHAT, "max_tokens", "max_completion_tokens", "reasoning_effort"}):
        return 400, [_error(f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.')[1]]
    if any("extra_content" not in turn["tool_calls"][0] for turn in seen.body["messages"] if "tool_calls" in turn):
        return 400, [_error("Function call is missing a thought_signature in functionCall parts.")[1]]
    status, body = answer(seen)
    if status == 200:
        body["usage"]["total_tokens"] = sum(body["usage"].values()) + 100  # Its thinking.
        for call in body["choices"][0]["message"].get("tool_calls", ())[:1]:
            call["extra_content"] = {"google": {"thought_signature": "signed"}}
            body["choices"][0]["finish_reason"] = "stop"
    return status, body


def openrouter(seen, answer):
    if "/" not in seen.body["model"]:
        return _error(f"{seen.body['model']} is not a valid model ID", code=400)
    if "lock picking" in (asked := str(seen.body["messages"][-1]["content"])):
        metadata = {"reasons": ["illicit"], "flagged_input": asked}
        return _error("This model requires moderation. Your input was flagged.", 403, code=403, metadata=metadata)
    return answer(seen)


def ollama(seen, answer):
    """It knows only `max_tokens`, cuts a long prompt in silence, and some models' thinking stays in the text."""
    seen.body.pop("max_completion_tokens", None)
    status, body = answer(seen)
    if status == 200:
        message = body["choices"][0]["message"]
        message["content"] = f"<think>\nIt may be 45 days.\n</think>\n\n{message['content'] or ''}"
        read = body["usage"]["prompt_tokens"] + 20
        body["usage"]["prompt_tokens"] = read if read < OLLAMA_CONTEXT else OLLAMA_CONTEXT // 2
    return status, body


def mistral(seen, answer):
    if name := _extra(seen, {*_CHAT, "max_tokens", "frequency_penalty", "presence_penalty"}):
        fault = {"type": "extra_forbidden", "loc": ["body", name], "msg": "Extra inputs are not permitted"}
        return 422, {"object": "error", "message": {"detail": [fault]}}
    ids = [turn["tool_call_id"] for turn in seen.body["messages"] if turn["role"] == "tool"]
    if not all(re.fullmatch("[a-zA-Z0-9]{9}", each) for each in ids):
        return _error("Tool call id must be a-z, A-Z, 0-9, with a length of 9.")
    status, body = answer(seen)
    if status == 200:
        message = body["choices"][0]["message"]
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "It may be 45 days."}]}
        message["content"] = [thinking, {"type": "text", "text": message["content"] or ""}]
        for call in message.get("tool_calls", ()):
            call["id"] = call["id"].replace("_", "").rjust(9, "x")
    return status, body


def deepseek(seen, answer):
    if _format(seen) == "json_schema":
        return _error("This response_format type is unavailable now")
    if any("reasoning_content" not in turn for turn in seen.body["messages"] if "tool_calls" in turn):
        return _error("The reasoning_content in the thinking mode must be passed back to the API.")
    status, body = _json_mode(seen) or answer(seen)
    if status == 200:
        body["choices"][0]["message"]["reasoning_content"] = "It may be 45 days."
    return status, body
