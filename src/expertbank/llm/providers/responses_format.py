"""The wire format of OpenAI's Responses API, which some of its models need for tools, or for everything."""

from typing import Any

from expertbank.llm.failures import CUT_OFF, REFUSED, TryAgain
from expertbank.llm.models import Message, Reply, Request, Tokens
from expertbank.llm.providers.chat_format import arguments_of, read_call, response_format, text_of
from expertbank.llm.providers.dialect import Dialect

_UNFINISHED = {"max_output_tokens": CUT_OFF, "content_filter": REFUSED}
_LOWEST_LIMIT = 16


def began_there(request: Request) -> bool:
    """A conversation stays with this API, since no other can take its reasoning back."""
    return any(map(_output_of, request.messages))


def responses_request(request: Request, dialect: Dialect) -> dict[str, Any]:
    sampling, shape = dict(request.sampling), response_format(request, dialect)
    effort, verbosity = sampling.pop("reasoning_effort", None), sampling.pop("verbosity", None)
    text = {"format": shape and {"type": shape["type"], **shape.get("json_schema", {})}, "verbosity": verbosity}
    # As a message and not as `instructions`, where JSON mode would not look for the word that it needs.
    system = [{"role": "system", "content": request.system}] if request.system.strip() else []
    optional = {
        "text": {name: value for name, value in text.items() if value},
        "reasoning": effort and {"effort": effort},
        # This API is strict unless told otherwise, which would make optional arguments required.
        "tools": [{"type": "function", **vars(tool), "strict": False} for tool in request.tools],
        "include": ["reasoning.encrypted_content"] if request.tools else None,
    }
    return {
        "model": request.model.name,
        "input": system + [item for message in request.messages for item in _items(message)],
        "max_output_tokens": max(request.max_tokens, _LOWEST_LIMIT),
        "store": False,
        **sampling,
        **{name: value for name, value in optional.items() if value},
    }


def _output_of(message: Message) -> list[dict[str, Any]]:
    return message.verbatim.get("output", []) if isinstance(message.verbatim, dict) else []


def _items(message: Message) -> list[dict[str, Any]]:
    if output := _output_of(message):
        return output
    results = [
        {"type": "function_call_output", "call_id": each.call_id, "output": text_of(each)} for each in message.results
    ]
    calls = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments_of(call)}
        for call in message.calls
    ]
    content = _content(message)
    return [*results, *[{"role": message.role, "content": content}] * bool(content or not (results or calls)), *calls]


def _content(message: Message) -> str | list[dict[str, Any]]:
    parts: list[dict[str, Any]] = []
    for image in message.images:
        parts += [{"type": "input_text", "text": image.caption}] * bool(image.caption)
        address = f"data:{image.media_type};base64,{image.data}"
        file = {"type": "input_file", "filename": image.caption, "file_data": address}
        parts.append(file if image.is_document else {"type": "input_image", "image_url": address, "detail": "auto"})
    return [*parts, {"type": "input_text", "text": message.content}] if parts else message.content


def read_response(body: Any) -> Reply:
    try:
        output, usage, status = body["output"], body.get("usage") or {}, body["status"]
        said = [item for item in output if item["type"] == "message"]
        said = [item for item in said if item.get("phase") != "commentary"] or said
        parts = [part for item in said for part in item["content"]]
        calls = tuple(read_call(item, item["call_id"]) for item in output if item["type"] == "function_call")
        stop = (body.get("incomplete_details") or {}).get("reason", status)
        stop = "content_filter" if any(part["type"] == "refusal" for part in parts) else stop
        return Reply(
            text="".join(part["text"] for part in parts if part["type"] == "output_text"),
            tokens=Tokens(int(usage.get("input_tokens") or 0), int(usage.get("output_tokens") or 0)),
            unfinished=None if stop == "completed" else _UNFINISHED.get(stop, f"stopped early ({stop})"),
            calls=calls,
            verbatim={"output": output} if calls else None,
        )
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise TryAgain("the server's reply was not a response") from error
