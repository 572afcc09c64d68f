"""A loopback stand-in for the Anthropic and OpenAI APIs. Tests decide what it says."""

import json
import socket
import struct
from dataclasses import dataclass, field

from tests.support.loopback import JsonHandler, Loopback
from tests.support.request_rules import broken_rule

ERROR_TYPES = {400: "invalid_request_error", 402: "billing_error", 404: "not_found_error", 429: "rate_limit_error"}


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
    def results(self):
        """The text of each tool result so far, which starts with "Error: " where it is one."""
        turns = self.body["messages"]
        if not self.is_anthropic:
            return [turn["content"] for turn in turns if turn["role"] == "tool"]
        blocks = [block for turn in turns if isinstance(turn["content"], list) for block in turn["content"]]
        return ["Error: " * block["is_error"] + block["content"] for block in blocks if block["type"] == "tool_result"]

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
    also: tuple = ()
    """More calls in the same turn, each a name and its arguments."""


@dataclass
class HttpError:
    status: int
    message: str = "stand-in error"
    headers: dict = field(default_factory=dict)
    code: str | None = None
    """Anthropic's name for the cause."""

    @property
    def body(self):
        details = {"details": {"error_code": self.code}} if self.code else {}
        kind = ERROR_TYPES.get(self.status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": self.message, **details}}


@dataclass
class RawBody:
    body: str
    status: int = 200
    content_type: str = "application/json"


class Reset:
    """Drop the connection."""


def finds_nothing(call):
    """The prompt has no instructions, and whatever the edit touches asks nothing."""
    if "obstacle" in call.fields:
        empty = dict.fromkeys(call.fields, "") | {name: [] for name in call.fields & {"variables", "values", "results"}}
        return empty | {"obstacle": "it asks nothing", "check": "judge", "guards": "nothing"}
    return {name: list(range(1, 81)) if name == "idle" else [] for name in call.fields}


class ModelServer:
    """Set `respond` to a function from a Call to text, a dict (sent as JSON text), or one of the classes above."""

    def __init__(self):
        self.calls = []
        self.respond = lambda call: "An answer."
        self.writer_calls = []
        self.write_scenarios = finds_nothing
        """Answers the calls that derive scenarios from a prompt, which are kept apart from `calls`."""
        self.crashes = []
        self.headers = lambda call: {}
        self.batches = {}
        self.batch_is_done = lambda name: True
        self._http = Loopback(_Handler, self)
        self.url = self._http.url

    def queue(self, *replies):
        """Give these replies in order, and the last one from then on."""
        waiting = list(replies)
        self.respond = lambda call: waiting.pop(0) if len(waiting) > 1 else waiting[0]

    def close(self):
        self._http.close()


class _Handler(JsonHandler):
    def do_POST(self):  # noqa: N802
        owner = self.server.owner
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path.endswith("/batches"):
            name = f"msgbatch_{len(owner.batches)}"
            owner.batches[name] = [self._batch_line(**each) for each in body["requests"]]
            self.reply(200, json.dumps({"id": name, "processing_status": "in_progress"}), {})
            return
        call, reply = self._ask(body)
        if isinstance(reply, Reset):
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
        elif isinstance(reply, HttpError):
            self.reply(reply.status, json.dumps(reply.body), reply.headers)
        elif isinstance(reply, RawBody):
            self.reply(reply.status, reply.body, {"content-type": reply.content_type})
        elif isinstance(reply, UsesTool):
            self.reply(200, json.dumps(_tool_use(call, reply)), {})
        else:
            self.reply(200, json.dumps(_success(call, reply)), owner.headers(call))

    def do_GET(self):  # noqa: N802
        owner, (name, _, part) = self.server.owner, self.path.partition("/batches/")[2].partition("/")
        if name not in owner.batches:
            self.reply(404, json.dumps(HttpError(404, name).body), {})
        elif part == "results":  # They come in no particular order.
            self.reply(200, "\n".join(map(json.dumps, reversed(owner.batches[name]))), {})
        else:
            status = "ended" if owner.batch_is_done(name) else "in_progress"
            results = f"{owner.url}{self.path}/results"
            self.reply(200, json.dumps({"id": name, "processing_status": status, "results_url": results}), {})

    def _ask(self, body):
        owner = self.server.owner
        call = Call(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        derives = call.fields & {"instructions", "collisions", "obstacle", "announced", "unfitting", "contested"}
        (owner.writer_calls if derives else owner.calls).append(call)
        respond = owner.write_scenarios if derives else owner.respond
        try:
            return call, HttpError(400, rule) if (rule := broken_rule(call)) else respond(call)
        except Exception as error:  # noqa: BLE001
            owner.crashes.append(error)
            return call, HttpError(400, f"the test's respond function raised {error!r}")

    def _batch_line(self, custom_id, params):
        call, reply = self._ask(params)
        if isinstance(reply, HttpError):
            return {"custom_id": custom_id, "result": {"type": "errored", "error": reply.body}}
        return {"custom_id": custom_id, "result": {"type": "succeeded", "message": _success(call, reply)}}


def _text(content):
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content or [])


def _tool_use(call, reply):
    body = _success(call, reply.text)
    uses = list(enumerate([(reply.name, reply.arguments), *reply.also], len(call.results)))
    if call.is_anthropic:
        body["content"] += [
            {"type": "tool_use", "id": f"toolu_{n}", "name": name, "input": given} for n, (name, given) in uses
        ]
        return body | {"stop_reason": "tool_use"}
    calls = [
        {"id": f"call_{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for n, (name, given) in uses
    ]
    [choice] = body["choices"]
    choice["message"] |= {"content": reply.text or None, "tool_calls": calls}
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
