"""Walls, logins, cold starts and the guard, in one real Chromium that these tests share."""

import base64
import re
import socket
import threading

import pytest

from expertbank.candidates.browser.launch import only_through
from expertbank.candidates.network.proxy import EgressProxy
from expertbank.candidates.options import parse_state
from expertbank.candidates.submission.logins import Login
from tests.candidates.conftest import assignment_text
from tests.candidates.sites import FORM, HOST, Answer, redirect

ADA = Login("ada", "made-up-1")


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
    assert (obstacle.gate, reason in obstacle.reason, obstacle.not_deployed) == (gate, True, False)
    assert not any(asked.form for asked in site.asked)


def test_a_cold_start_is_waited_out_and_not_held_against_the_app(visit, serve):
    answers = [Answer("", 503), Answer("Service waking up"), Answer("<h1>Plants</h1>")]
    obstacle, tab = visit(serve(lambda asked: answers.pop(0)).url + "/#/home", cold_start=60)
    [check] = tab.record.checks
    assert (obstacle, check.text, [call.status for call in check.requests]) == (None, "Plants", [200])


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
    assert set(tab.proxy.refused) == {"127.0.0.1", "localhost", "frame.localhost", "worker.localhost"}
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
    origins = f'[{{"origin": "{site.url}"}}, {{"origin": "https://id.example"}}]'
    state = parse_state(f'{{"cookies": {cookies}, "origins": {origins}}}', "state.json")
    assert visit(site.url, state=state)[0] is None
    assert [cookie.name for cookie in state.only_for(site.url).cookies] == ["in"]
    assert [entry.origin for entry in state.only_for(site.url).origins] == [site.url]


def test_a_password_on_the_page_is_covered_in_the_screenshot(visit, serve):
    def picture(password, known):
        site = serve(lambda asked: f"<p>Yours: {password}</p><input value={password}>")
        return next(iter(visit(site.url, [Login("", known)], screenshots=True)[1].record.screenshots.values()))

    assert picture("first-one", "first-one") == picture("second-one", "second-one") != picture("first-one", "other")


def test_a_session_that_lives_only_in_memory_is_signed_in_to_again(visit, serve):
    page = f"""<main id=app>{FORM}</main><script>
      onsubmit = event => {{ event.preventDefault(); app.textContent = 'Your plants' }}</script>"""
    rating, _ = visit(serve(lambda asked: page).url, [ADA], steps=["reload", {"expect": "Your plants"}])
    assert rating.band == 100


def test_a_login_that_only_an_inner_page_asks_for_is_typed_but_never_into_a_form_for_signing_up(visit, serve):
    def respond(asked):
        if asked.form.get("password") == ADA.password:
            return redirect("/", Set_Cookie="in=1")
        if asked.path == "/plants":
            return "Fern" if "cookie" in asked.headers else redirect("/login")
        return {"/": "Welcome", "/join": FORM.replace("Log in", "Join")}.get(asked.path, FORM)

    site = serve(respond)
    rating, tab = visit(site.url, [ADA], steps=[{"go": "/join"}, {"go": "/plants"}, {"expect": "Fern"}])
    assert (rating.band, tab.login, [asked.path for asked in site.asked if asked.form]) == (100, ADA, ["/login"])


def test_a_form_that_comes_with_a_401_and_signs_in_by_script(visit, serve):
    page = f"{FORM}<script>onsubmit = event => {{ event.preventDefault(); document.body.textContent = 'In' }}</script>"
    assert visit(serve(lambda asked: Answer(page, 401)).url, [ADA])[0] is None


def test_basic_authentication_on_another_origin_gets_no_login(visit, serve):
    other = serve(lambda asked: Answer("No", 401, {"WWW-Authenticate": 'Basic realm="app"'}))
    assert visit(serve(lambda asked: redirect(other.url)).url, [ADA])[0].gate == "credentials"
    assert [asked.headers.get("authorization") for asked in other.asked] == [None]


CALL = """async port => {
    const iceServers = [{urls: `stun:127.0.0.1:${port}`},
        {urls: `turn:127.0.0.1:${port}?transport=tcp`, username: "a", credential: "b"}];
    const peer = new RTCPeerConnection({iceServers});
    const first = new Promise(found => peer.onicecandidate = event => found(event.candidate?.candidate ?? null));
    peer.createDataChannel("data");
    await peer.setLocalDescription();
    return first;
}"""


def test_webrtc_cannot_get_round_the_guard_even_if_a_page_got_hold_of_it(browser):
    runner, chrome = browser

    async def call(port):
        async with EgressProxy({}) as proxy, await chrome.new_context(proxy=only_through(proxy.url)) as context:
            return await (await context.new_page()).evaluate(CALL, port), set(proxy.refused)

    with socket.socket(type=socket.SOCK_DGRAM) as udp, socket.socket() as tcp:
        tcp.bind(("127.0.0.1", 0))
        udp.bind(tcp.getsockname())
        assert runner.run(call(tcp.getsockname()[1])) == (None, {"127.0.0.1"})
        with pytest.raises(BlockingIOError):
            udp.recv(100, socket.MSG_DONTWAIT)


def test_no_feature_that_playwright_turns_off_is_back_on(browser):
    runner, chrome = browser
    session = runner.run(chrome.new_browser_cdp_session())
    command = runner.run(session.send("SystemInfo.getInfo"))["commandLine"]
    theirs, *_, ours = (set(names.split(",")) for names in re.findall(r"--disable-features=(\S+)", command))
    assert theirs < ours


@pytest.mark.parametrize(
    ("answers", "tries", "gets_in"),
    [([Answer("Bad gateway", 502)], 2, True), ([Answer("Bad gateway", 502)] * 9, 3, False), ([FORM], 1, False)],
    ids=["a stumble", "an outage", "a refusal"],
)
def test_a_login_is_tried_again_only_when_the_server_stumbled(grade, serve, answers, tries, gets_in):
    waiting = list(answers)

    def respond(asked):
        if asked.method == "POST":
            return waiting.pop() if waiting else redirect("/", Set_Cookie="in=1")
        return "<h1>Fern catalogue</h1>" if "in=1" in asked.headers.get("cookie", "") else FORM

    site = serve(respond)
    assignment = assignment_text({"name": "Browse", "steps": [{"expect": "Fern"}]})
    card = grade(f"Live app: {site.url}\n\nLogin: ada / made-up-1", assignment=assignment).json
    assert (sum(asked.method == "POST" for asked in site.asked), card["needs_operator"]) == (tries, not gets_in)
