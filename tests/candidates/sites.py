"""A loopback web server whose pages a test decides."""

from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from tests.support.loopback import Loopback

HOST = "plants.example.com"
FORM = "<form method=post><input name=user><input type=password name=password><button>Log in</button></form>"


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
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


def redirect(to, **headers):
    return Answer("", 303, {"Location": to, **{name.replace("_", "-"): value for name, value in headers.items()}})


class Site:
    """`respond` takes an Asked, and gives HTML or an Answer. `url` opens once HOST is resolved to loopback."""

    def __init__(self, respond):
        self.respond, self.asked = respond, []
        self._http = Loopback(_Handler, self)
        self.port = self._http.server_address[1]
        self.url = f"http://{HOST}:{self.port}"

    def close(self):
        self._http.close()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def answer(self):
        address, site = urlsplit(self.path), self.server.owner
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
        body = answer.body if isinstance(answer.body, bytes) else answer.body.encode()
        self.send_response(answer.status)
        usual = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(body)}
        for name, value in (usual | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_DELETE = do_OPTIONS = answer  # noqa: N815

    def log_message(self, *_):
        pass
