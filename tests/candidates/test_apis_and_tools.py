"""A runtime with no page: FastAPI and the MCP SDK's own server, on loopback."""

import asyncio
import socket
import threading
from pathlib import Path

import pytest
import uvicorn
import yaml
from fastapi import FastAPI
from fastapi.responses import JSONResponse, Response
from mcp.server import MCPServer
from mcp.server.transport_security import TransportSecuritySettings

from expertbank.candidates.network.proxy import EgressProxy
from expertbank.candidates.service.api import Access, Api
from expertbank.candidates.service.tools import ToolServer
from expertbank.candidates.writes import Permissions
from tests.candidates.conftest import assignment_text, gates_of
from tests.candidates.sites import HOST, Answer, redirect
from tests.candidates.test_model_driven_grading import cite

KEY = "made-up-key-12345"
pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def library():
    """Its address, and the books that were deleted. It asks for KEY."""
    tools, deleted = MCPServer("Library"), []

    @tools.tool()
    def find_books(words: str) -> list[str]:
        return [title for title in ("Salt Road", "Salt Mill", "Iron Tide") if words in title]

    @tools.tool()
    def delete_book(title: str) -> str:
        deleted.append(title)
        return "Deleted"

    @tools.tool()
    def late_fee(days: int) -> str:
        raise ZeroDivisionError

    anywhere = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    inner, legacy = tools.streamable_http_app(transport_security=anywhere), tools.sse_app(transport_security=anywhere)
    app = FastAPI(lifespan=lambda _: tools.session_manager.run())
    app.get("/books")(lambda start=0: {"total": 900, "items": [{"id": int(start) + n} for n in range(20)]})
    app.delete("/books")(lambda: deleted.append("all"))
    app.mount("/old", legacy)
    app.mount("/", inner)

    async def locked(scope, receive, send):
        allowed = scope["type"] != "http" or (b"authorization", f"Bearer {KEY}".encode()) in scope["headers"]
        # As a stateless server does, which is all that a browser sees of it.
        only_posts = (scope.get("method"), scope.get("path")) == ("GET", "/mcp")
        await (Response(status_code=405) if only_posts else app if allowed else JSONResponse({}, 401))(
            scope, receive, send
        )

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(locked, log_level="critical", timeout_graceful_shutdown=1))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield f"http://{HOST}:{listener.getsockname()[1]}", deleted
        server.should_exit = True
        thread.join()


def call(name, **arguments):
    return {"call-tool": {"name": name, "arguments": arguments}}


def test_an_mcp_endpoint_and_its_api_are_graded_by_steps(grade, library):
    url, deleted = library
    pages = [{"request": f"GET /books?start={start}"} for start in (0, 20, 40)]
    assignment = assignment_text(
        {
            "name": "Find",
            "steps": ["list-tools", {"expect": "find_books"}, call("find_books", words="Salt"), {"count-rows": 2}],
        },
        {"name": "Broken", "steps": [call("late_fee", days=1), {"expect": "pence"}]},
        {"name": "Another name", "steps": [call("search"), {"expect": "Salt"}]},
        {"name": "Delete a book", "steps": [call("delete_book", title="Salt Road"), {"expect": "Deleted"}]},
        {"name": "Delete all", "steps": [{"request": "DELETE /books"}, {"expect": "HTTP 200"}]},
        {"name": "Scale", "scale": 500, "steps": [*pages, {"expect": '"id": 59'}]},
        {"name": "Missing", "steps": [{"request": {"path": "/books/x", "status": 404}}, {"expect": "HTTP 404"}]},
        {"name": "Wrong status", "steps": [{"request": {"path": "/books", "status": 400}}, {"expect": "HTTP"}]},
    )
    submission = f'MCP endpoint: {url}/mcp\n\n    curl -H "Authorization: Bearer {KEY}"'
    ran = grade(submission, "--final", "--out", "out", assignment=assignment)
    assert [row["band"] for row in ran.json["points"]] == [100, 0, None, None, None, 100, 100, 0]
    assert (gates_of(ran.json)["runtime"], deleted) == ("pass", [])
    page = Path("out/report.html").read_text()
    assert ("Salt Mill" in page, KEY in page + ran.out) == (True, False)


def test_a_key_is_asked_for_and_then_a_model_uses_the_api_and_the_tools(grade, library, model):
    url, _ = library
    asked = grade(f"MCP endpoint: {url}/mcp").json
    assert (asked["needs_operator"], gates_of(asked)["credentials"]) == (True, "blocked")
    assert {each["status"] for each in asked["criteria"]} == {"blocked"}

    def respond(asked):
        if "action" not in asked.fields:
            evidence = cite(asked, "Iron Tide") + cite(asked, '"id": 7')
            return {"evidence": evidence, "reason": "Seen.", "untried": False, "band": 50 * len(evidence)}
        assert ("GET /books" in asked.user, "find_books" in asked.user) == (True, True)
        moves = {15: ("request", "GET http://other.example.com/", ""), 14: ("request", "GET /books", "")}
        moves[13] = ("call", "find_books", '{"words": "Iron"}')
        action, value, content = next(
            (move for left, move in moves.items() if f"{left} actions" in asked.user), ("done", "", "")
        )
        return {"action": action, "ref": "", "value": value, "content": content, "expected": ""}

    model.respond = respond
    Path("access.yml").write_text(
        yaml.safe_dump({"logins": {"origin": url, "headers": {"Authorization": f"Bearer {KEY}"}}})
    )
    quick = [{"name": name, "steps": ["list-tools", {"expect": "late_fee"}]} for name in "BC"]
    card = grade(
        f"MCP endpoint: {url}/mcp", "--access", "access.yml", assignment=assignment_text({"name": "A"}, *quick)
    ).json
    assert [each["text"].split(" →")[0] for each in card["points"][0]["citations"]] == [
        'Call find_books {"words": "Iron"}',
        "Request GET /books",
    ]
    assert any("only the candidate's own API" in each.user for each in model.calls)
    assert not any(KEY in str(each.body) for each in model.calls)


async def no_cookies(url):
    return ""


def test_a_server_on_the_older_sse_transport_is_reached(library):
    url, _ = library

    async def find():
        async with EgressProxy({HOST: "127.0.0.1"}) as proxy:
            server = ToolServer(
                Access(proxy.url, [f"{url}/old/sse"], {url: {"Authorization": f"Bearer {KEY}"}}, no_cookies)
            )
            answer = await server.call("find_books", {"words": "Iron"}, Permissions())
            await server.close()
            return answer.text

    assert asyncio.run(find()) == "Iron Tide"


def test_a_redirect_reaches_no_private_address_and_takes_no_key_elsewhere(serve):
    other = serve(lambda asked: "Elsewhere")
    places = {"/private": f"http://127.0.0.1:{other.port}/private", "/public": f"{other.url}/public"}
    site = serve(lambda asked: redirect(places[asked.path]) if asked.path in places else Answer(status=404))

    async def ask():
        async with EgressProxy({HOST: "127.0.0.1"}) as proxy:
            api = Api(Access(proxy.url, [site.url], {site.url: {"X-API-Key": KEY}}, no_cookies))
            return [(await api.request("GET", path, None, Permissions())).status for path in places]

    assert asyncio.run(ask()) == [None, 200]
    assert [(asked.path, asked.headers.get("x-api-key")) for asked in other.asked] == [("/public", None)]
    assert site.asked[-1].headers["x-api-key"] == KEY


def test_an_api_that_shows_none_of_the_story_is_no_runtime(grade, library):
    points = ({"name": name, "steps": [{"go": "/plants"}, {"expect": "Fern"}]} for name in "ABC")
    site = f"App: {library[0]}\nAuthorization: Bearer {KEY}"
    card = grade(site, assignment=assignment_text(*points)).json
    assert (card["needs_operator"], "show none of the story" in card["reason"]) == (True, True)
