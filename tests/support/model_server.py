"""A loopback stand-in for the Anthropic and OpenAI APIs. Tests decide what it says."""

import json
import socket
import struct
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

UNSUPPORTED_SCHEMA_KEYS = {"minimum", "maximum", "minLength", "maxLength", "maxItems", "oneOf", "not"}


@dataclass
class Call:
    """One request, read the same way for both APIs."""

    path: str
    headers: dict
    body: dict

    @property
    def is_anthropic(self):
        return "/messages" in self.path

    @property
    def model(self):
        return self.body["model"]

    @property
    def system(self):
        if self.is_anthropic:
            return _text(self.body.get("system", ""))
        return "".join(_text(turn["content"]) for turn in self.body["messages"] if turn["role"] == "system")

    @property
    def turns(self):
        return [(turn["role"], _text(turn["content"])) for turn in self.body["messages"] if turn["role"] != "system"]

    @property
    def user(self):
        """The first user turn."""
        return self.turns[0][1]

    @property
    def schema(self):
        if self.is_anthropic:
            return self.body.get("output_config", {}).get("format", {}).get("schema")
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema")

    @property
    def tools(self):
        """The schema of each tool on offer, by name."""
        offered = [tool.get("function", tool) for tool in self.body.get("tools", [])]
        return {tool["name"]: tool["input_schema" if self.is_anthropic else "parameters"] for tool in offered}

    @property
    def fields(self):
        """The names that a structured reply must have; empty for a plain answer."""
        return set((self.schema or {}).get("properties", {}))


@dataclass
class Stopped:
    """A reply that ends for another reason than being finished: max_tokens or refusal."""

    reason: str
    text: str = ""


@dataclass
class UsesTool:
    name: str
    arguments: dict
    text: str = ""


@dataclass
class HttpError:
    status: int
    message: str = "stand-in error"
    headers: dict = field(default_factory=dict)


@dataclass
class RawBody:
    body: str
    status: int = 200
    content_type: str = "application/json"


class Reset:
    """Drop the connection."""


class ModelServer:
    """Set `respond` to a function from a Call to text, a dict (sent as JSON text), or one of the classes above."""

    def __init__(self):
        self.calls = []
        self.respond = lambda call: "An answer."
        self.crashes = []
        self.headers = lambda call: {}
        self.batches = {}
        self.batch_is_done = lambda name: True
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def queue(self, *replies):
        """Give these replies in order, and the last one from then on."""
        waiting = list(replies)
        self.respond = lambda call: waiting.pop(0) if len(waiting) > 1 else waiting[0]

    def close(self):
        self._http.shutdown()
        self._http.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        """A client that was killed or timed out is part of some tests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        owner = self.server.owner
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path.endswith("/batches"):
            name = f"msgbatch_{len(owner.batches)}"
            owner.batches[name] = [self._batch_line(**each) for each in body["requests"]]
            self._send(200, json.dumps({"id": name, "processing_status": "in_progress"}), {})
            return
        call, reply = self._ask(body)
        if isinstance(reply, Reset):
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
        elif isinstance(reply, HttpError):
            error = {"type": "error", "error": {"type": "api_error", "message": reply.message}}
            self._send(reply.status, json.dumps(error), reply.headers)
        elif isinstance(reply, RawBody):
            self._send(reply.status, reply.body, {"content-type": reply.content_type})
        elif isinstance(reply, UsesTool):
            self._send(200, json.dumps(_tool_use(call, reply)), {})
        else:
            self._send(200, json.dumps(_success(call, reply)), owner.headers(call))

    def do_GET(self):
        owner, (name, _, part) = self.server.owner, self.path.partition("/batches/")[2].partition("/")
        if name not in owner.batches:
            self._send(404, json.dumps({"type": "error", "error": {"type": "not_found_error", "message": name}}), {})
        elif part == "results":  # They come in no particular order.
            self._send(200, "\n".join(map(json.dumps, reversed(owner.batches[name]))), {})
        else:
            status = "ended" if owner.batch_is_done(name) else "in_progress"
            results = f"{owner.url}{self.path}/results"
            self._send(200, json.dumps({"id": name, "processing_status": status, "results_url": results}), {})

    def _ask(self, body):
        owner = self.server.owner
        call = Call(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        owner.calls.append(call)
        try:
            return call, _broken_rule(call) or owner.respond(call)
        except Exception as error:  # noqa: BLE001
            owner.crashes.append(error)
            return call, HttpError(400, f"the test's respond function raised {error!r}")

    def _batch_line(self, custom_id, params):
        call, reply = self._ask(params)
        if isinstance(reply, HttpError):
            error = {"type": "invalid_request_error" if reply.status == 400 else "api_error", "message": reply.message}
            return {"custom_id": custom_id, "result": {"type": "errored", "error": {"type": "error", "error": error}}}
        return {"custom_id": custom_id, "result": {"type": "succeeded", "message": _success(call, reply)}}

    def _send(self, status, text, headers):
        data = text.encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _text(content):
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content or [])


def _broken_rule(call):
    """The documented reasons for which Claude answers 400."""
    if not call.is_anthropic:
        return None
    if {"temperature", "top_p", "top_k"} & set(call.body):
        return HttpError(400, "sampling parameters are not supported")
    if not call.turns or call.turns[-1][0] != "user":
        return HttpError(400, "the conversation must end with a user message")
    if any(not text.strip() for _, text in call.turns):
        return HttpError(400, "messages must have non-empty content")
    if call.schema and not _schema_is_supported(call.schema):
        return HttpError(400, "unsupported schema")
    return None


def _schema_is_supported(schema):
    if UNSUPPORTED_SCHEMA_KEYS & set(schema):
        return False
    if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
        return False
    inner = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", [])]
    return all(map(_schema_is_supported, inner + ([schema["items"]] if "items" in schema else [])))


def _tool_use(call, reply):
    body = _success(call, reply.text)
    if call.is_anthropic:
        body["content"].append({"type": "tool_use", "id": "toolu_1", "name": reply.name, "input": reply.arguments})
        return body | {"stop_reason": "tool_use"}
    function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
    [choice] = body["choices"]
    choice["message"] |= {"content": reply.text or None, "tool_calls": [{"type": "function", "function": function}]}
    choice["finish_reason"] = "tool_calls"
    return body


def _success(call, reply):
    stop = reply.reason if isinstance(reply, Stopped) else "end_turn"
    text = reply.text if isinstance(reply, Stopped) else reply if isinstance(reply, str) else json.dumps(reply)
    read, written = (len(call.system) + sum(len(turn) for _, turn in call.turns)) // 4, len(text) // 4 + 1
    if call.is_anthropic:
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": call.model,
            # Current models think first, so the text is never the first block.
            "content": [{"type": "thinking", "thinking": "", "signature": "s"}, {"type": "text", "text": text}],
            "stop_reason": stop,
            "usage": {"input_tokens": read, "output_tokens": written},
        }
    finish = {"end_turn": "stop", "max_tokens": "length", "refusal": "content_filter"}[stop]
    return {
        "id": "chat_1",
        "object": "chat.completion",
        "model": call.model,
        "choices": [{"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text}}],
        "usage": {"prompt_tokens": read, "completion_tokens": written},
    }
