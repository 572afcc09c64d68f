"""The stand-in GitHub's HTTP side: requests, refusals and pages."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from tests.support.loopback import JsonHandler

# scripts/check_openapi.py names a file here, and holds what is written to it against GitHub's own description.
EXCHANGE_LOG = os.environ.get("STAND_IN_EXCHANGE_LOG")


class Refusal(Exception):
    def __init__(self, status, message="Not Found", headers=None):
        self.status, self.message, self.headers = status, message, headers or {}


@dataclass
class Request:
    verb: str
    path: str
    query: dict
    body: object


class Unpaged(list):
    pass


class Handler(JsonHandler):
    def handle_any(self):
        owner, address = self.server.owner, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Request(self.command, address.path, dict(parse_qsl(address.query)), json.loads(sent or "null"))
        status, headers = 200, {}
        try:
            reply = owner.serve(request, self.headers.get("authorization"))
        except Refusal as refusal:
            status, headers = refusal.status, refusal.headers
            reply = None if status == 204 else {"message": refusal.message}
        except Exception as error:  # noqa: BLE001
            owner.crashes.append(error)
            status, reply = 400, {"message": f"the stand-in raised {error!r}"}
        if request.verb == "GET" and type(reply) is list:
            size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
            if len(reply) > size * page:
                headers = {"link": f'<{owner.url}{request.path}?per_page={size}&page={page + 1}>; rel="next"'}
            reply = reply[size * (page - 1) : size * page]
        if EXCHANGE_LOG:
            with Path(EXCHANGE_LOG).open("a") as log:
                log.write(json.dumps({**vars(request), "status": status, "reply": reply}) + "\n")
        if not status:
            self.close_connection = True
        elif reply is None:
            self.reply(204, "", headers)
        else:
            self.reply(status, json.dumps(reply), headers)

    do_GET = do_POST = do_PATCH = do_DELETE = handle_any  # noqa: N815
