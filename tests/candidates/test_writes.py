"""Searching and chatting always work. Writing and deleting each need their own permission."""

import pytest

from expertbank.candidates.writes import effect_of_request, effect_of_tool
from tests.candidates.conftest import assignment_text


@pytest.mark.parametrize(
    ("method", "path", "body", "control", "effect"),
    [
        ("GET", "/plants?q=delete", "", "Search", "read"),
        ("POST", "/api/search", "", "Go", "read"),
        ("POST", "/api/data", "", None, "read"),
        ("POST", "/api/agent", "", "Send", "read"),
        ("POST", "/api/v2", '{"messages": []}', "", "read"),
        ("POST", "/api/chat/create", "", "New chat", "read"),
        ("POST", "/api/items", "", "Clear filters", "read"),
        ("POST", "/gradio_api/queue/join", "", "Submit", "read"),
        ("POST", "/_dash-update-component", "", "Region", "read"),
        ("POST", "/google.firestore.v1.Firestore/Listen/channel", "", "Save", "read"),
        ("POST", "/graphql", '{"query": "{ plants }"}', "OK", "read"),
        ("POST", "/google.firestore.v1.Firestore/Write/channel", "", "OK", "write"),
        ("POST", "/gradio_api/queue/join", "", "Save", "write"),
        ("POST", "/api/contact", "", "Send", "write"),
        ("POST", "/api/agent", "", "Send email", "write"),
        ("POST", "/api/plants", "", "OK", "write"),
        ("POST", "/api/createPlant", "", None, "write"),
        ("POST", "/graphql", '{"query": "mutation { x }"}', "Search", "write"),
        ("PUT", "/api/search", "", "Search", "write"),
        ("DELETE", "/_stcore/upload_file/1/2", "", "upload", "write"),
        ("GET", "/plants/4/delete", "", "x", "deletion"),
        ("DELETE", "/api/search", "", None, "deletion"),
        ("POST", "/plants/4", "", "Remove", "deletion"),
        ("POST", "/plants/4", "_method=DELETE", "OK", "deletion"),
        ("POST", "/api/reset", "", "OK", "deletion"),
        ("POST", "/graphql", '{"query": "mutation { deletePlant }"}', "OK", "deletion"),
        ("POST", "/mcp", '{"method": "tools/call", "params": {"name": "delete_plant"}}', "", "deletion"),
    ],
)
def test_what_a_request_does(method, path, body, control, effect):
    assert effect_of_request(method, f"https://a.example.com{path}", body, control) == effect


@pytest.mark.parametrize(
    ("name", "read_only", "destructive", "effect"),
    [
        ("late_fee", None, None, "read"),
        ("addBook", None, None, "write"),
        ("lend", False, False, "write"),
        ("tidy", None, True, "deletion"),
        ("delete_book", True, False, "deletion"),
    ],
)
def test_what_a_tool_does(name, read_only, destructive, effect):
    assert effect_of_tool(name, read_only, destructive) == effect


PAGE = """<p id=said></p><script>
const send = (path, method) => fetch(path, {method}).then(() => said.textContent = 'Sent ' + path, () => {})</script>
<button onclick="send('/api/agent', 'POST')">Send</button><button onclick="send('/plants', 'POST')">Add</button>
<button onclick="confirm('Remove this plant?') && send('/plants/1', 'POST')">Tidy</button>
<button onclick="confirm('Sure?') && send('/plants/2', 'DELETE')">Remove</button>"""


def test_each_permission_lets_through_its_own_kind_alone(grade, serve):
    def point(name, label, **keys):
        return {"name": name, "steps": [{"click": label}, {"expect": "Sent /"}], **keys}

    site = serve(lambda asked: PAGE)
    assignment = assignment_text(
        point("Chat", "Send"),
        point("Add, read only", "Add"),
        point("Add", "Add", writes=True),
        point("A stray deletion", "Tidy", writes=True),
        point("One that the steps ask for", "Remove", writes=True),
        point("One that is forbidden", "Remove", writes=True, deletes=False),
    )
    rows = grade(f"App: {site.url}", assignment=assignment).json["points"]
    assert [row["band"] for row in rows] == [100, None, 100, None, 100, None]
    assert [asked.path for asked in site.asked if asked.method != "GET"] == ["/api/agent", "/plants", "/plants/2"]
    assert ("`writes: true`" in rows[1]["reason"], "`deletes: true`" in rows[3]["reason"]) == (True, True)


def test_a_page_that_needs_a_write_to_open_is_not_failed_for_our_holding_it_back(grade, serve):
    site = serve(
        lambda asked: "<body><script>fetch('/seed', {method: 'POST'}).then(() => document.body.append('Up'))</script>"
    )
    point = {"name": "Opens", "steps": [{"expect": "Up"}]}
    held = grade(f"App: {site.url}", "--final", assignment=assignment_text(point)).json
    assert (held["score"], "Set `writes: true`" in held["reason"]) == (None, True)
