"""Walls, logins, cold starts and the guard, in one real Chromium that these tests share."""

import asyncio
import base64
import threading
from contextlib import AsyncExitStack

import pytest

from expertbank.candidates.assignment import Goal, parse_assignment
from expertbank.candidates.browser.arrival import arrive
from expertbank.candidates.browser.launch import chromium
from expertbank.candidates.browser.tab import Tab, Visit
from expertbank.candidates.exercising import Exerciser
from expertbank.candidates.guard import Guard
from expertbank.candidates.operator import parse_state
from expertbank.candidates.record import Record
from expertbank.candidates.submission.logins import Login
from expertbank.candidates.withholding import Withheld
from tests.candidates.conftest import assignment_text
from tests.candidates.sites import HOST, Answer, redirect

ADA = Login("ada", "made-up-1")
FORM = "<form method=post><input name=user><input type=password name=password><button>Log in</button></form>"


@pytest.fixture(scope="module")
def browser():
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        yield runner, runner.run(stack.enter_async_context(chromium(None)))
        runner.run(stack.aclose())


@pytest.fixture
def visit(browser):
    """Gives what stood in the way and the tab, or with `steps`, what they earned and the tab."""
    runner, chrome = browser

    async def open_it(url, logins=(), state=None, cold_start=0, steps=None, screenshots=False, **limits):
        async with Guard({HOST: "127.0.0.1"}) as guard:
            plan = Visit(url, list(logins), state, Withheld(tuple(logins)), 0.2, screenshots)
            tab = Tab(chrome, guard, plan, Record())
            outcome = await arrive(tab, cold_start, lambda message: None)
            if steps:
                exerciser = Exerciser(tab, parse_assignment(assignment_text(limits=limits), "a.md"), None)
                outcome = (await exerciser.try_goal(Goal.model_validate({"name": "Point", "steps": steps}))).finding
            await chrome.contexts[0].close()
            return outcome, tab

    return lambda *arguments, **options: runner.run(open_it(*arguments, **options))


@pytest.mark.parametrize(
    ("answer", "gate", "reason"),
    [
        (Answer(f"<title>Vercel Authentication</title>{FORM}", 401), "runtime", "hosting provider's login wall"),
        (Answer("<title>Just a moment...</title>Verify you are human", 403), "runtime", "anti-bot"),
        (Answer("<h1>Welcome to nginx!</h1>"), "runtime", "placeholder"),
        (Answer("Gone", 404), "runtime", "HTTP 404"),
        (Answer("<div id=root></div>"), "runtime", "blank"),
        (Answer("<button>Continue with Google</button>"), "credentials", "not a form"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_page_that_is_not_the_app(visit, serve, answer, gate, reason):
    site = serve(lambda asked: answer)
    obstacle, _ = visit(site.url, [ADA])
    assert (obstacle.gate, reason in obstacle.reason, obstacle.hopeless) == (gate, True, False)
    assert not any(asked.form for asked in site.asked)


def test_a_cold_start_is_waited_out_and_not_held_against_the_app(visit, serve):
    answers = [Answer("", 503), Answer("Service waking up"), Answer("<h1>Plants</h1>")]
    obstacle, tab = visit(serve(lambda asked: answers.pop(0)).url, cold_start=600)
    [check] = tab.record.checks
    assert (obstacle, check.text, [call.status for call in check.requests]) == (None, "Plants", [200])


def test_a_redirect_to_a_private_address_is_no_deployment(visit, serve, names):
    private, names["sly.example.com"] = serve(lambda asked: "secret"), ["127.0.0.1"]
    site = serve(lambda asked: redirect("/b" if asked.path == "/" else f"http://sly.example.com:{private.port}/"))
    obstacle, _ = visit(site.url, cold_start=600)
    assert (obstacle.hopeless, "redirects to sly.example.com" in obstacle.reason, private.asked) == (True, True, [])


def test_a_page_reaches_no_private_address_by_any_way(visit, serve):
    private = serve(lambda asked: "secret")
    page = """<p>App</p><iframe src="http://frame.localhost:PORT/"></iframe><script>
      const closed = url => new Promise(done => new WebSocket(url).onclose = done);
      const worker = new Worker(URL.createObjectURL(new Blob(
        ["new WebSocket('ws://worker.localhost:PORT/').onclose = () => postMessage(1)"])));
      Promise.allSettled([fetch('http://127.0.0.1:PORT/'), closed('ws://localhost:PORT/'),
        new Promise(done => worker.onmessage = done)]).then(() => fetch('/finished'))
        .then(() => document.body.append('Peer connections: ' + typeof RTCPeerConnection));
      fetch('/hold');
    </script>""".replace("PORT", str(private.port))
    finished = threading.Event()

    def respond(asked):
        if asked.path == "/finished":
            finished.set()
        elif asked.path == "/hold":
            finished.wait(60)
        return page

    _, tab = visit(serve(respond).url)
    assert set(tab.guard.refused) == {"127.0.0.1", "localhost", "frame.localhost", "worker.localhost"}
    assert (private.asked, "Peer connections: undefined" in tab.view.text) == ([], True)


def test_a_login_is_never_typed_on_another_origin(visit, serve):
    other = serve(lambda asked: FORM + "<script>oninput = () => fetch('/typed')</script>")
    obstacle, _ = visit(serve(lambda asked: redirect(other.url)).url, [ADA])
    assert (obstacle.gate, "another origin" in obstacle.reason) == ("credentials", True)
    assert [asked.path for asked in other.asked] == ["/"]


def test_a_login_behind_a_link_on_two_screens_with_the_second_account(visit, serve):
    def respond(asked):
        if asked.form == {"user": "ada", "password": ADA.password}:
            return redirect("/home")
        if "user" in asked.form:
            field = f"<input type=hidden name=user value={asked.form['user']}><input type=password name=password>"
            return f"<form method=post>{field}</form>"
        pages = {"/login": "<form method=post><input name=user></form>", "/home": "Your plants"}
        return pages.get(asked.path, "<h1>Plants</h1><a href=/login>Sign in</a>")

    site = serve(respond)
    obstacle, tab = visit(site.url, [Login("root", "out-of-date"), ADA])
    assert (obstacle, tab.login, tab.home) == (None, ADA, f"{site.url}/home")


def test_basic_authentication(visit, serve):
    expected = "Basic " + base64.b64encode(b"ada:made-up-1").decode()
    challenge = Answer("No", 401, {"WWW-Authenticate": 'Basic realm="app"'})
    site = serve(lambda asked: "Plants" if asked.headers.get("authorization") == expected else challenge)
    assert visit(site.url, [ADA])[0] is None
    assert visit(site.url)[0].gate == "credentials"


def test_a_saved_state_lets_the_grader_in_and_other_sites_cookies_stay_out(visit, serve):
    site = serve(lambda asked: "Plants" if asked.headers.get("cookie") == "in=1" else FORM)
    cookies = (
        f'[{{"name": "in", "value": "1", "domain": "{HOST}"}}, {{"name": "a", "value": "b", "domain": "id.example"}}]'
    )
    state = parse_state(f'{{"cookies": {cookies}}}', "state.json")
    assert visit(site.url, state=state)[0] is None
    assert [cookie.name for cookie in state.only_for(site.url).cookies] == ["in"]


def test_a_password_on_the_page_is_covered_in_the_screenshot(visit, serve):
    def picture(password, known):
        site = serve(lambda asked: f"<p>Yours: {password}</p><input value={password}>")
        return next(iter(visit(site.url, [Login("", known)], screenshots=True)[1].record.screenshots.values()))

    assert picture("first-one", "first-one") == picture("second-one", "second-one") != picture("first-one", "other")


WIDGETS = (
    """<label>Sort <select onchange="said.textContent = 'By ' + this.value"><option>Name<option>Price</select></label>
<p id=said></p><button onclick="alert('Copied')">Copy link</button><a href=/help target=_blank>Help</a>
<nav><ul><li>a<li>b<li>c<li>d</ul></nav><div>"""
    + "<div class=card><b>Plant</b></div>" * 3
)


def test_steps_use_lists_dialogs_cards_and_new_windows(visit, serve):
    steps = [{"select": {"Sort": "price"}}, {"expect": "By Price"}, {"count-rows": 3}, {"click": "Copy"}]
    steps += [{"expect": "Copied"}, {"click": "Help"}, {"expect": "The manual"}]
    finding, _ = visit(serve(lambda asked: "The manual" if asked.path == "/help" else WIDGETS).url, steps=steps)
    assert (finding.band, finding.reason) == (100, "4 of 4 expectations met")


def test_with_no_model_a_missing_control_is_unscored_and_an_empty_page_earns_nothing(visit, serve):
    site = serve(lambda asked: "<h1>Plants</h1>")
    stuck, _ = visit(site.url, steps=[{"click": "Find"}, {"expect": "Fern"}])
    empty, _ = visit(site.url, steps=[{"expect-no": "Rose"}, {"count-rows": 0}, {"expect": "Fern"}])
    assert [(each.band, each.ceiling) for each in (stuck, empty)] == [(0, 100), (0, 0)]


def test_a_page_that_hangs_is_tried_twice_and_left_unscored(visit, serve):
    page = """<button onclick="x = new XMLHttpRequest(); x.open('GET', '/hang', false); x.send()">Go</button>"""
    released = threading.Event()
    site = serve(lambda asked: page if asked.path == "/" else str(released.wait(60)))
    finding, _ = visit(site.url, steps=[{"click": "Go"}, {"expect": "Done"}], attempt_seconds=1)
    released.set()
    assert (finding.band, finding.ceiling, "two attempts" in finding.reason) == (0, 100, True)


def test_a_session_that_lives_only_in_memory_is_signed_in_to_again(visit, serve):
    page = f"""<main id=app>{FORM}</main><script>
      onsubmit = event => {{ event.preventDefault(); app.textContent = 'Your plants' }}</script>"""
    finding, _ = visit(serve(lambda asked: page).url, [ADA], steps=["reload", {"expect": "Your plants"}])
    assert finding.band == 100
