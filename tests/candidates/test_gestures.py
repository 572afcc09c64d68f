"""All that a user does, and all that a page can answer with, on small pages that behave as the frameworks do."""

import base64
import hashlib
import re
import time
from contextlib import closing
from pathlib import Path
from socketserver import StreamRequestHandler

import pytest

from expertbank.candidates.options import parse_state
from tests.candidates.conftest import assignment_text
from tests.candidates.sites import HOST, Answer
from tests.support.loopback import Loopback, read_head

SAY = "<p id=said></p><script>const say = text => said.textContent = text</script>"
CANVAS = """<canvas id=chart width=400 height=200></canvas><script>
const pen = chart.getContext('2d'), draw = text => { pen.clearRect(0, 0, 400, 200); pen.fillText(text, 20, 20) };
draw('Sales by town');
chart.onmousemove = event => draw(event.offsetX > 300 ? 'Hull: 833' : 'Leeds: 1,250');
chart.onclick = event => say(event.offsetY > 150 ? 'South' : 'North')</script>"""
# As Streamlit's: a slider that obeys only keys, and a list that draws only the options that match what is typed.
WIDGETS = """<div role=slider aria-label=Least tabindex=0 aria-valuenow=0 style='height:9px' onkeydown="
  this.ariaValueNow -= {ArrowLeft: 1, ArrowRight: -1, PageDown: 10, PageUp: -10}[event.key];
  say('From ' + this.ariaValueNow)"></div>
<input role=combobox aria-label=Town onclick="offer('')" oninput="offer(this.value)"><ul id=menu></ul><script>
const offer = typed => menu.innerHTML = ['Bath', 'New York', 'York'].filter(town => town.includes(typed)).slice(0, 2)
  .map(town => `<li role=option onclick="say('In ${town}.')">${town}`).join('')</script>"""
BOARD = """<div draggable=true ondragstart="event.dataTransfer.setData('text', 'Figs')">Figs</div>
<div style='height:90px' ondragover="return false"
  ondrop="say(event.dataTransfer.getData('text') + ' done')">Done</div>
<div onpointerdown="window.held = 1">Lamps</div>
<div onpointerup="window.held && say('Lamps sent')">Sent</div>"""
UPLOADS = """<script>const read = async ([file]) => say(`${file.name}: ${await file.text()}`)</script>
<div><input type=file hidden onchange="read(this.files)"><span>Manifest</span></div>
<div><input type=file hidden></div>
<button onclick="Object.assign(document.createElement('input'),
  {type: 'file', onchange() { read(this.files) }}).click()"
>Browse</button>"""
# As Streamlit's dataframe: painted, with the rows in view as the canvas's own table.
GRID = """<div class=block><b>Title</b></div><div class=block><b>Filters</b></div>
<canvas width=400 height=200><table role=grid aria-rowcount=COUNT><thead><tr><th>Order<tbody id=body></table>
</canvas><div id=box style='height:100px;overflow:auto'>
<div style='height:calc((COUNT - 1) * 20px)'></div></div><script>
(box.onscroll = () => body.innerHTML =
  Array.from({length: 5}, (_, n) => `<tr><td>Order ${(box.scrollTop / 20 | 0) + n}.`)
  .join(''))()</script>"""


def span(rating):
    return rating.band, rating.ceiling


@pytest.mark.parametrize(
    ("page", "steps"),
    [
        (
            CANVAS,
            [
                {"expect": "Sales by town"},
                {"hover": {"chart": [90, 50]}},
                {"expect": "Hull: 833"},
                {"expect-no": "Sales by town"},
                {"click-at": {"chart": [10, 90]}},
                {"expect": "South"},
            ],
        ),
        (
            WIDGETS,
            [{"fill": {"Least": 37}}, {"expect": "From 37"}, {"select": {"Town": "York"}}, {"expect": "In York."}],
        ),
        (
            BOARD,
            [{"drag": {"Figs": "Done"}}, {"expect": "Figs done"}, {"drag": {"Lamps": "Sent"}}, {"expect": "ps sent"}],
        ),
        (
            UPLOADS,
            [
                {"upload": {"Manifest": "a.csv"}},
                {"expect": "a.csv: name,amount Alder,12"},
                {"upload": {"Browse": "b.pdf"}},
                {"expect": "b.pdf: %PDF"},
            ],
        ),
        (GRID.replace("COUNT", "5001"), [{"count-rows": 5000}, {"scroll-to": "Order 21."}, {"expect": "Order 21."}]),
        (
            """<button onclick="say(confirm('Sure?') ? 'Yes, ' + prompt('Who?') : 'Not now')">Go</button>""",
            [
                {"dialog": "dismiss"},
                {"click": "Go"},
                {"expect": "Not now"},
                {"dialog-text": "Ada"},
                {"click": "Go"},
                {"expect": "Yes, Ada"},
            ],
        ),
        (
            """<a href=/other target=_blank>Help</a> <a href=/other>Next</a>""",
            [{"click": "Help"}, {"expect": "Other"}, "close-window", {"click": "Next"}, "back", {"expect": "Help"}],
        ),
    ],
    ids=["canvas", "slider and list", "drag", "upload", "virtual grid", "dialogs", "windows"],
)
def test_a_working_feature_earns_full_marks(visit, serve, page, steps):
    site = serve(lambda asked: SAY + page if asked.path == "/" else "Other")
    rating, _ = visit(site.url, steps=steps, wait_seconds=20)
    assert rating.band == 100, rating


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (GRID.replace("COUNT", "5001"), (100, 100)),
        (GRID.replace("COUNT", "6"), (25, 25)),
        (GRID.replace("COUNT", "5001").replace("role=grid", "hidden").replace("table", "p"), (25, 100)),
        (f'Title<table><tr><td>200<td>OK</table><pre>{{"items": {list(range(1200))}}}</pre>', (100, 100)),
    ],
    ids=["a canvas grid", "a short one", "one that cannot be read", "JSON, as Swagger shows it"],
)
def test_records_are_counted_or_not_known(visit, serve, page, expected):
    rating, _ = visit(serve(lambda asked: page).url, steps=[{"expect": "Title"}], scale=1000, wait_seconds=1)
    assert span(rating) == expected, rating


def test_what_only_a_picture_could_show_is_unscored_without_a_model(visit, serve):
    site = serve(lambda asked: "<h1>Sales</h1><canvas width=400 height=200></canvas>")
    rating, _ = visit(
        site.url, steps=[{"expect": "Sales"}, {"expect": "Leeds"}, {"see": "A bar"}, {"expect-no": "Sales"}]
    )
    assert (span(rating), "only from a picture" in rating.reason) == ((25, 75), True)


class _SlowSocket(StreamRequestHandler):
    """Acknowledges the first frame at once, and answers it a second later."""

    def handle(self):
        head = read_head(self.rfile)
        key = head.split(b"Sec-WebSocket-Key: ")[1].split()[0] + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.wfile.write(b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ")
        self.wfile.write(base64.b64encode(hashlib.sha1(key).digest()) + b"\r\n\r\n")
        self.rfile.read(2)
        self.wfile.write(b"\x81\x02ok")
        time.sleep(1)
        self.wfile.write(b"\x81\x05Sorry")
        self.rfile.read()


def test_a_late_reply_over_a_socket_is_seen_and_a_deletion_is_not_sent_over_it(visit, serve):
    with closing(Loopback(_SlowSocket, None)) as server:
        page = f"""{SAY}<button id=ask disabled onclick="socket.send('?')">Ask</button>
        <button onclick="say('Gone')">Delete</button><script>
        const socket = new WebSocket('ws://{HOST}:{server.server_address[1]}');
        socket.onopen = () => ask.disabled = false; socket.onmessage = event => say(event.data)</script>"""
        site = serve(lambda asked: page)
        assert span(visit(site.url, steps=[{"click": "Ask"}, {"expect-no": "Sorry"}])[0]) == (0, 0)
        held, _ = visit(site.url, steps=[{"click": "Ask"}, {"click": "Delete"}, {"expect": "Gone"}])
        assert (span(held), "`deletes: true`" in held.reason) == ((0, 100), True)


@pytest.mark.parametrize(("status", "band"), [(204, 100), (405, 0)])
def test_a_preflight_is_answered_by_the_api_itself(visit, serve, status, band):
    cors = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "*"}
    api = serve(lambda asked: Answer("", status, cors) if asked.method == "OPTIONS" else Answer("Fern", 200, cors))
    page = f"""{SAY}<button onclick="fetch('{api.url}/search', {{method: 'POST', headers: {{'X-App': '1'}}}})
      .then(answer => answer.text()).then(say, () => say('Failed'))">Go</button>"""
    rating, _ = visit(serve(lambda asked: page).url, steps=[{"click": "Go"}, {"expect": "Fern"}])
    assert (span(rating), api.asked[0].method) == ((band, band), "OPTIONS")


def test_a_login_that_lives_in_indexeddb_is_kept_and_masked(visit, serve):
    token = "made-up-token-0123456789"
    store = (
        f'{{"name": "users", "autoIncrement": false, "indexes": [], "records": [{{"key": "me", "value": "{token}"}}]}}'
    )
    site = serve(
        lambda asked: (
            f"""{SAY}Plants<script>indexedDB.open('auth').onsuccess = ({{target}}) => target.result
        .transaction('users').objectStore('users').get('me')
        .onsuccess = got => say('In as ' + got.target.result)</script>"""
        )
    )
    origin = f'{{"origin": "{site.url}", "indexedDB": [{{"name": "auth", "version": 1, "stores": [{store}]}}]}}'
    state = parse_state(f'{{"cookies": [], "origins": [{origin}]}}', "state.json")
    assert visit(site.url, state=state, steps=[{"expect": f"In as {token}"}], wait_seconds=20)[0].band == 100
    assert state.secrets == [token]


class _SlowStream(StreamRequestHandler):
    """As Gradio's queue: an event stream that says nothing for a second."""

    def handle(self):
        read_head(self.rfile)
        self.wfile.write(
            b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nAccess-Control-Allow-Origin: *\r\n\r\n"
        )
        time.sleep(1)
        self.wfile.write(b"data: Sorry\n\n")


def test_a_late_reply_on_a_stream_is_in_the_check_of_the_action_that_asked(visit, serve):
    with closing(Loopback(_SlowStream, None)) as server:
        source = f"new EventSource('http://{HOST}:{server.server_address[1]}')"
        page = (
            f"""{SAY}<button onclick="{source}.onmessage = got => (say(got.data), got.target.close())">Ask</button>"""
        )
        rating, tab = visit(serve(lambda asked: page).url, steps=[{"click": "Ask"}, {"expect-no": "Sorry"}])
    assert (span(rating), tab.record.checks[-2].appeared) == ((0, 0), "Sorry")


def test_a_service_worker_runs_and_its_writes_are_held_back(grade, serve):
    worker = """onactivate = () => clients.claim();
    onfetch = event => void (event.request.url.endsWith('/local') && event.respondWith(
      fetch('/plants/1', {method: 'DELETE'}).catch(() => {}).then(() => new Response('From the worker'))))"""
    page = f"""{SAY}Plants<script>navigator.serviceWorker.register('/worker.js');
    const ask = () => fetch('/local').then(answer => answer.text()).then(say);
    navigator.serviceWorker.controller ? ask() : navigator.serviceWorker.oncontrollerchange = ask</script>"""
    script = Answer(worker, headers={"Content-Type": "text/javascript"})
    site = serve(lambda asked: script if asked.path == "/worker.js" else page)
    assignment = assignment_text({"name": "A", "steps": [{"expect": "From the worker"}]}, limits={"wait_seconds": 30})
    # Without TLS, only localhost may have a service worker.
    card = grade(f"App: http://localhost:{site.port}", "--resolve", "localhost=127.0.0.1", assignment=assignment).json
    assert (card["points"][0]["band"], {asked.method for asked in site.asked}) == (100, {"GET"})


def test_a_model_can_do_what_steps_can(grade, serve, model):
    ask = """<button onclick="say('Hello ' + prompt('Who?'))">Greet</button>"""
    site = serve(lambda asked: f"<div style='position:fixed;top:0;left:700px'>{CANVAS}</div>{SAY}{BOARD}{UPLOADS}{ask}")
    moves = [
        ({"action": "hover", "ref": "1050,100"}, "Hull: 833"),
        ({"action": "drag", "ref": "Figs", "value": "Done"}, "Figs done"),
        ({"action": "upload", "ref": "Browse", "value": "stock.dat"}, "stock.dat: our own"),
        ({"action": "upload", "ref": "Manifest", "value": "new.txt", "content": "made up"}, "new.txt: made up"),
        ({"action": "click", "ref": "Greet", "dialog": "Ada"}, "Hello Ada"),
    ]
    waiting = [move for move, _ in moves]

    def respond(call):
        if "action" not in call.fields:
            return {"evidence": [], "reason": "Not judged here.", "untried": False, "band": 0}
        move = {"ref": "", "value": "", "expected": ""} | (waiting.pop(0) if waiting else {"action": "done"})
        for key in ("ref", "value"):
            line = next((line for line in call.user.split("\n") if "[ref=" in line and move[key] in line), "")
            move[key] = re.search(r"ref=(\w+)", line)[1] if line and move[key] else move[key]
        return move

    model.respond = respond
    Path("stock.dat").write_text("our own")
    others = ({"name": name, "steps": [{"expect": "Figs"}]} for name in "BC")
    assignment = assignment_text({"name": "A", "writes": True}, *others, files=["stock.dat"])
    checks = grade(f"App: {site.url}", assignment=assignment).json["checks"][2:7]
    assert [shown in check["appeared"] for (_, shown), check in zip(moves, checks, strict=True)] == [True] * 5
