"""A stand-in for Anthropic's Messages API that spends little CPU of its own, and the handle that runs it."""

import asyncio
import contextlib
import http.client
import json
import re
import subprocess
import sys
from collections import Counter

_PROMPT = re.compile(rb"its edition (base|head)-(\d+)")
_ANSWER = re.compile(rb"By handbook (base|head)-(\d+)")
_ORDER = re.compile(rb"order #(\d+)")
_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_PASS = {"reason": "It gives the place and the day.", "pass": True, "score": 1}


class StandIn:
    """Runs the server in a process of its own, so that it is not counted with any tool."""

    def __enter__(self):
        self._process = subprocess.Popen([sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._address = f"127.0.0.1:{int(self._process.stdout.readline())}"
        self.url = f"http://{self._address}"
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def reset(self, latency=0.0):
        """Gives the tally since the last reset, and sets the seconds that each reply takes from now on."""
        with contextlib.closing(http.client.HTTPConnection(self._address)) as connection:
            connection.request("POST", "/reset", json.dumps(latency))
            return json.load(connection.getresponse())


class _Model:
    def __init__(self, latency=0.0):
        self.latency = latency
        self.requests, self.seen, self.cached_prompts = Counter(), set(), set()
        self.in_flight = self.most_in_flight = 0

    def tally(self):
        distinct = Counter(kind for kind, _ in self.seen)
        return {"requests": self.requests, "scenarios": distinct, "most_in_flight": self.most_in_flight}

    async def reply(self, raw):
        judged = _ANSWER.search(raw)
        edition, order = judged or _PROMPT.search(raw), _ORDER.search(raw)
        if not (edition and order):
            self.requests["other"] += 1
            return _json({"type": "error", "error": {"type": "invalid_request_error", "message": "unknown work"}}, 400)
        side, request = edition[1].decode(), json.loads(raw)
        # An agent is offered a tool for each of its steps, and calls them in turn.
        due = [] if judged else request.get("tools", [])[len(request["messages"]) // 2 :]
        kind = f"{side} {'judgements' if judged else due[0]['name'] if due else 'answers'}"
        self.requests[kind] += 1
        self.seen.add((kind, order[1]))
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        if self.latency:
            await asyncio.sleep(self.latency)
        self.in_flight -= 1
        block = _verdict(request, raw, judged[0].decode()) if judged else _answer(side, int(edition[2]), int(order[1]))
        if due:
            block = {"type": "tool_use", "id": f"toolu_{len(due)}", "name": due[0]["name"], "input": {}}
        message = {
            "id": f"msg_{len(self.seen)}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [block],
            "stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn",
            "stop_sequence": None,
            "usage": self._usage(request, len(raw) // 4),
        }
        return _stream(message) if request.get("stream") else _json(message)

    def _usage(self, request, tokens):
        usage, system = {"input_tokens": tokens, "output_tokens": 60}, request.get("system")
        if isinstance(system, list) and system and "cache_control" in system[-1]:
            text = system[-1]["text"]
            use = "read" if text in self.cached_prompts else "creation"
            self.cached_prompts.add(text)
            usage |= {"input_tokens": tokens - len(text) // 4, f"cache_{use}_input_tokens": len(text) // 4}
        return usage


def _answer(side, edition, order):
    return _text(
        f"By handbook {side}-{edition}, order #{order} has left our workshop and is with the carrier. It will arrive "
        f"within {order % 5 + 2} working days. If it has not come by then, write to us and we will trace it."
    )


def _verdict(request, raw, quote):
    """A pass, in the form that the asking tool's judge expects."""
    if request.get("tools"):
        return {"type": "tool_use", "id": "toolu_1", "name": request["tools"][0]["name"], "input": _PASS}
    if b"criterion_1" in raw:
        return _text(json.dumps({"criterion_1": {"quote": quote, "explanation": _PASS["reason"], "met": True}}))
    return _text(f"{_PASS['reason']}\n\nGRADE: C" if b"GRADE: " in raw else json.dumps(_PASS))


def _text(text):
    return {"type": "text", "text": text}


def _stream(message):
    [block] = message["content"]
    if block["type"] == "text":
        empty, delta = _text(""), {"type": "text_delta", "text": block["text"]}
    else:
        empty, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    events = {
        "message_start": {"message": message | {"content": [], "stop_reason": None}},
        "content_block_start": {"index": 0, "content_block": empty},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]},
        "message_stop": {},
    }
    text = "".join(f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in events.items())
    return _response(200, "text/event-stream", text)


def _json(data, status=200):
    return _response(status, "application/json", json.dumps(data))


def _response(status, kind, text):
    return f"HTTP/1.1 {status} -\r\ncontent-type: {kind}\r\ncontent-length: {len(text)}\r\n\r\n{text}".encode("ascii")


async def _serve():
    model = _Model()

    async def converse(reader, writer):
        nonlocal model
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError), contextlib.closing(writer):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(length[1]) if (length := _LENGTH.search(head)) else 0)
                if head.startswith(b"POST /reset"):
                    writer.write(_json(model.tally()))
                    model = _Model(json.loads(body))
                else:
                    writer.write(await model.reply(body))

    server = await asyncio.start_server(converse, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)  # Ends with the benchmark, however that ends.


if __name__ == "__main__":
    asyncio.run(_serve())
