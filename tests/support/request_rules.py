"""The documented reasons for which Anthropic and OpenAI answer 400. The stand-in model holds every request to them."""

_CLAUDE_KEYWORDS = {
    *("type", "enum", "const", "anyOf", "allOf", "$ref", "$defs", "title", "description", "default"),
    *("properties", "required", "additionalProperties", "items", "minItems", "format", "pattern"),
}
_MOST_OPTIONAL, _MOST_UNIONS = 24, 16


def broken_rule(call):
    return next(_claude(call) if call.is_anthropic else _openai(call), None)


def _claude(call):
    yield from _claude_sampling(call)
    if call.body.get("tool_choice", {}).get("type") in ("any", "tool"):
        yield "a tool cannot be forced"
    if "effort" in call.body.get("output_config", {}) and call.model.startswith("claude-haiku-4-5"):
        yield "this model does not support the effort parameter"
    if not call.turns or call.turns[-1][0] != "user":
        yield "the conversation must end with a user message"
    asked = []
    for turn in call.body["messages"]:
        content = turn["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            yield "messages must have non-empty content"
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        if answered != asked or any(block["type"] != "tool_result" for block in blocks[: len(asked)]):
            yield "each tool_use needs its tool_result at the start of the next message"
        asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if asked and turn is call.body["messages"][-2] and blocks[0]["type"] != "thinking":
            yield "the thinking block of the last assistant turn must be passed back"
    yield from _claude_schema(call.schema or {})


def _claude_sampling(call):
    given = {"temperature", "top_p", "top_k"} & set(call.body)
    if given and not any(version in call.model for version in ("-4-5", "-4-6")):
        yield f"`{min(given)}` is deprecated for this model."
    if {"temperature", "top_p"} <= given:
        yield "`temperature` and `top_p` cannot both be specified for this model."
    if call.body.get("temperature", 0) > 1:
        yield "temperature: range: 0..1"


def _claude_schema(schema):
    parts = list(_parts(schema))
    for part in parts:
        if part.get("$ref", "#") not in ("#", *(f"#/$defs/{name}" for name in schema.get("$defs", ()))):
            yield f"the schema has no {part['$ref']}"
        if set(part) - _CLAUDE_KEYWORDS or part.get("minItems", 0) > 1 or ("anyOf" in part and "type" in part):
            yield f"unsupported schema: {part}"
        if _is_object(part) and part.get("additionalProperties") is not False:
            yield "additionalProperties must be false"
    optional = sum(len(set(part.get("properties", ())) - set(part.get("required", ()))) for part in parts)
    unions = sum("anyOf" in part or isinstance(part.get("type"), list) for part in parts)
    if optional > _MOST_OPTIONAL or unions > _MOST_UNIONS:
        yield "the schema is too complex"
    if _is_recursive(schema, schema.get("$defs", {})):
        yield "recursive schemas are not supported"


def _openai(call):
    waiting = []
    for turn in [*call.body.get("messages", []), {"role": "end"}]:
        if turn["role"] == "tool" and turn["tool_call_id"] in waiting:
            waiting.remove(turn["tool_call_id"])
        elif waiting or turn["role"] == "tool":
            yield "each tool call must be followed by one tool message with its id"
        else:
            waiting = [each["id"] for each in turn.get("tool_calls", [])]
    is_strict = call.body.get("response_format", {}).get("json_schema", {}).get("strict")
    for part in _parts(call.schema) if is_strict else ():
        if "default" in part or ("$ref" in part and set(part) - {"$ref", "$defs"}):
            yield f"strict mode does not permit these keywords: {part}"
        if _is_object(part) and part.get("additionalProperties") is not False:
            yield "additionalProperties must be false"
        if set(part.get("properties", ())) - set(part.get("required", ())):
            yield "every property must be required"


def _is_object(part):
    return "object" in (part["type"] if isinstance(part.get("type"), list) else [part.get("type")])


def _parts(schema):
    yield schema
    named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    items = [schema["items"]] if "items" in schema else []
    for inner in named + schema.get("anyOf", []) + schema.get("allOf", []) + items:
        yield from _parts(inner)


def _is_recursive(schema, definitions, inside=()):
    names = [part["$ref"].rpartition("/")[2] for part in _parts(schema) if "$ref" in part]
    return any(
        name in ("#", *inside) or _is_recursive(definitions.get(name, {}), definitions, (*inside, name))
        for name in names
    )
