"""A loopback web server whose pages a test decides."""

import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

HOST = "plants.example.com"


@dataclass
class Asked:
    method: str
    host: str
    path: str
    query: dict
    form: dict
    headers: dict


@dataclass
class Answer:
    body: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


def redirect(to, **headers):
    return Answer("", 303, {"Location": to, **{name.replace("_", "-"): value for name, value in headers.items()}})


class Site:
    """`respond` takes an Asked, and gives HTML or an Answer. `url` opens once HOST is resolved to loopback."""

    def __init__(self, respond):
        self.respond, self.asked = respond, []
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.site = self
        self.port = self._http.server_port
        self.url = f"http://{HOST}:{self.port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, request, client_address):
        """A browser drops connections that it no longer needs."""


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        address, site = urlsplit(self.path), self.server.site
        sent = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        query, form = dict(parse_qsl(address.query)), dict(parse_qsl(sent))
        asked = Asked(self.command, headers["host"].partition(":")[0], address.path, query, form, headers)
        if address.path == "/favicon.ico":
            answer = Answer(status=204)
        else:
            site.asked.append(asked)
            answer = site.respond(asked)
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        body = answer.body.encode()
        self.send_response(answer.status)
        usual = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(body)}
        for name, value in (usual | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_DELETE = answer  # noqa: N815

    def log_message(self, *_):
        pass
