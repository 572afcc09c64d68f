"""Local and private hosts are refused: by spelling, by what a name resolves to, and on every hop."""

import asyncio
from contextlib import closing
from http.client import HTTPConnection

import pytest

from expertbank.candidates.gates import check_demo_link
from expertbank.candidates.network.addresses import address_of, host_of, is_public, why_not_deployed
from expertbank.candidates.network.proxy import EgressProxy, NotDeployed
from expertbank.candidates.options import GradeOptions
from tests.candidates.conftest import assignment_text, gates_of
from tests.candidates.sites import FORM, HOST, Answer, redirect


@pytest.mark.parametrize(
    "host",
    [
        *("localhost:3000", "LOCALHOST.", "app.localhost", "127.0.0.1", "127.1", "0.0.0.0", "0", "2130706433"),
        *("0x7f.0.0.1", "0177.0.0.1", "%31%32%37.0.0.1", "\uff11\uff12\uff17\u30020\u30020\u30021", "[::1]", "[::]"),
        *("[::ffff:127.0.0.1]", "[64:ff9b::a00:1]", "[2002:7f00:1::]", "[fd00::1]", "[fe80::1]", "10.0.0.5"),
        *("192.168.1.20:8080", "172.16.0.1", "172.31.255.1", "100.64.0.1", "169.254.1.1", "224.0.0.1", "web:3000"),
        "168.63.129.16",
        *("laptop.local", "host.docker.internal", "127.0.0.1.nip.io", "app-10-0-0-1.sslip.io", "a.localtest.me"),
        *("example.com@127.0.0.1", "127.0.0.1\\@example.com", "a.ngrok-free.app", "a-b.trycloudflare.com", "a.loca.lt"),
    ],
)
def test_these_spell_no_deployment(host):
    assert why_not_deployed(host_of(f"http://{host}/"), {})


@pytest.mark.parametrize(
    "host",
    [
        "example.com",
        "localhost.example.com",
        "172.32.0.1",
        "10.example.com",
        "notngrok.io",
        "a.replit.app",
        "[2a00::1]",
    ],
)
def test_these_may_be_deployments(host):
    assert why_not_deployed(host_of(f"http://{host}:8080/"), {}) is None


def test_the_operator_can_admit_a_private_host_but_not_a_tunnel():
    allowed_hosts = dict.fromkeys(["staging.internal", "a.ngrok.io"], "127.0.0.1")
    assert [bool(why_not_deployed(host, allowed_hosts)) for host in allowed_hosts] == [False, True]


def test_an_address_for_documentation_passes_on_paper_but_is_never_dialled():
    assert why_not_deployed("203.0.113.7", {}) is None
    assert not is_public(address_of("203.0.113.7"))


def test_a_name_is_refused_if_any_of_its_addresses_is_private(names):
    names.update({"a.example.com": ["2a00::1", "172.32.0.1"], "b.example.com": ["172.32.0.1", "127.0.0.1"]})
    assert asyncio.run(EgressProxy({}).addresses_of("a.example.com")) == ["172.32.0.1", "2a00::1"]
    with pytest.raises(NotDeployed):
        asyncio.run(EgressProxy({}).addresses_of("b.example.com"))


@pytest.mark.parametrize("url", ["http://localhost:{}", "http://2130706433:{}", "http://sly.example.com:{}"])
def test_a_local_runtime_scores_zero_without_being_opened(grade, serve, names, url):
    site = serve(lambda asked: "<h1>An app</h1>")
    names["sly.example.com"] = ["127.0.0.1"]
    ran = grade(f"Live app: {url.format(site.port)}")
    card = ran.json
    assert (ran.code, card["verdict"], card["score"], card["needs_operator"]) == (1, "fail", 0, False)
    assert gates_of(card)["runtime"] == "failed"
    assert all(row["points"] == row["band"] == 0 and "not deployed" in row["reason"] for row in card["dimensions"])
    assert site.asked == []


def test_a_redirect_to_a_private_address_scores_zero_with_no_wait_for_the_operator(grade, serve, names):
    private, names["sly.example.com"] = serve(lambda asked: "secret"), ["127.0.0.1"]
    site = serve(lambda asked: redirect("/b" if asked.path == "/" else f"http://sly.example.com:{private.port}/"))
    card = grade(f"App: {site.url}", "--cold-start", 600).json
    assert (card["score"], "redirects to sly.example.com" in card["reason"], private.asked) == (0, True, [])


def test_a_local_or_dead_demo_fails_before_the_app_is_opened(grade, serve):
    site = serve(lambda asked: Answer(status=404))
    local = grade(f"App: {site.url}\nVideo: http://localhost:{site.port}/demo.mp4", "--dry-run", bare=True).json
    dead = grade(f"App: {site.url}\nVideo: {site.url}/demo.mp4", bare=True).json
    assert [gates_of(card)["demo"] for card in (local, dead)] == ["failed", "failed"]
    assert (dead["score"], [asked.path for asked in site.asked]) == (0, ["/demo.mp4"])


def test_a_login_that_was_sent_separately_is_asked_for_though_the_front_page_opens(grade, serve):
    card = grade(f"App: {serve(lambda asked: 'Welcome').url}\nCredentials sent by email.").json
    assert (card["score"], card["needs_operator"], gates_of(card)["credentials"]) == (None, True, "blocked")


def test_a_missing_demo_fails_before_anything_is_opened(grade, serve):
    site = serve(lambda asked: "<h1>An app</h1>")
    card = grade(f"Live Demo: {site.url}", bare=True).json
    assert (card["score"], gates_of(card)["demo"], site.asked) == (0, "failed", [])


def test_a_missing_url_goes_to_the_operator_once(grade):
    first = grade("It works on my machine.")
    assert (first.code, first.json["score"], gates_of(first.json)["runtime"]) == (3, None, "failed")
    assert grade("It works on my machine.", "--dry-run").json == first.json
    assert grade("Nor is there a demo.", bare=True).json["score"] == 0
    assert list(first.json["operator_request"]) == ["capability", "action", "scopes", "warning", "report_back"]
    assert grade("It works on my machine.").json["score"] is None
    final = grade("It works on my machine.", "--final")
    assert (final.code, final.json["score"], final.json["needs_operator"]) == (1, 0, False)
    assert grade("It works on my machine.", "--final", "--dry-run").code == 1


def test_a_browser_that_will_not_start_gives_no_score_even_when_final(grade, tmp_path, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "made-up")
    (program := tmp_path / "broken").write_text(f"#!/bin/sh\nenv > {tmp_path}/seen\nexit 1\n")
    program.chmod(0o755)
    ran = grade(f"App: http://{HOST}", "--final", "--chromium", program)
    assert "DEPLOY_TOKEN" not in (tmp_path / "seen").read_text(), "the browser's environment is bare"
    assert (ran.code, ran.json["score"], ran.json["needs_operator"]) == (3, None, False)
    assert "the browser would not start" in ran.json["reason"]


def demo_status(url, host=HOST):
    return asyncio.run(check_demo_link(url, GradeOptions(allowed_hosts={host: "127.0.0.1"})))[0]


@pytest.mark.parametrize(("host", "status"), [("github.com", 404), ("accounts.example.com", 200)])
def test_a_demo_that_a_stranger_may_not_see_is_blocked(serve, host, status):
    site = serve(lambda asked: Answer(status=status))
    assert demo_status(f"http://{host}:{site.port}/demo", host) == "blocked"


@pytest.mark.parametrize(("status", "gate"), [(200, "pass"), (404, "failed"), (403, "blocked"), (503, "blocked")])
def test_a_dead_demo_link_fails_and_a_guarded_one_is_blocked(serve, status, gate):
    site = serve(lambda asked: Answer("video", status) if asked.path == "/b" else redirect("/b"))
    assert demo_status(f"{site.url}/a") == gate


def test_a_demo_link_is_guarded_on_every_hop(serve, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    private = serve(lambda asked: "secret")
    site = serve(lambda asked: redirect("/b" if asked.path == "/a" else f"http://127.0.0.1:{private.port}/"))
    assert (demo_status(f"{site.url}/a"), private.asked) == ("failed", [])
    assert demo_status("https://gone.example.com/video") == "blocked"


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--resolve", "app.example.com:80=10.0.0.1"], "HOST=ADDRESS"),
        (["--resolve", "app.example.com=nowhere"], "HOST=ADDRESS"),
        (["--url", "file:///tmp/a.html"], "https://"),
        (["--sent", "2026-03-02"], "zone"),
        (["--pr", "a/b#1"], "either --pr"),
        (["--diff", "SUBMISSION.md"], "git diff"),
        (["--model", "claude-x"], "ANTHROPIC_API_KEY"),
        (["--chromium", "no-such-browser"], "not a program"),
    ],
)
def test_bad_usage_is_explained(grade, flags, advice):
    ran = grade(f"App: http://{HOST}", *flags)
    assert (ran.code, ran.out) == (2, "")
    assert advice in ran.err


@pytest.mark.parametrize(
    "text", ["logins: hunter2-9", "logins: [{origin: x, password: [hunter2-9]}]", "hunter2-9: a", "logins: *hunter2-9"]
)
def test_an_error_in_the_access_file_does_not_repeat_it(grade, tmp_path, text):
    (tmp_path / "access.yml").write_text(text)
    ran = grade(f"App: http://{HOST}", "--access", "access.yml")
    assert (ran.code, "access.yml" in ran.err, "hunter2" in ran.err) == (2, True, False)


def test_the_guard_tunnels_to_an_admitted_host_alone(serve):
    site = serve(lambda asked: "Through the tunnel")

    def through(proxy, host):
        with closing(HTTPConnection(proxy.removeprefix("http://"))) as connection:
            connection.set_tunnel(host, site.port)
            connection.request("GET", "/")
            return connection.getresponse().read()

    async def ask(host, closed=False):
        async with EgressProxy({HOST: "127.0.0.1"}, closed) as proxy:
            return await asyncio.to_thread(through, proxy.url, host)

    assert asyncio.run(ask(HOST)) == b"Through the tunnel"
    with pytest.raises(ConnectionError):
        asyncio.run(ask("127.0.0.1"))
    with pytest.raises(ConnectionError):
        asyncio.run(ask(HOST, closed=True))


def test_the_guard_lets_no_connection_be_kept_for_a_request_to_another_host(serve):
    site = serve(lambda asked: Answer("Plants", headers={"Connection": "keep-alive"}))

    def through(proxy):
        with closing(HTTPConnection(proxy.removeprefix("http://"))) as connection:
            connection.request("GET", site.url, headers={"Connection": "keep-alive"})
            return connection.getresponse().getheader("Connection")

    async def ask():
        async with EgressProxy({HOST: "127.0.0.1"}) as proxy:
            return await asyncio.to_thread(through, proxy.url)

    assert (asyncio.run(ask()), site.asked[0].headers["connection"]) == ("close", "close")


def test_a_public_front_page_with_all_else_behind_a_login_goes_to_the_operator(grade, serve):
    site = serve(lambda asked: "<h1>Welcome</h1>" if asked.path == "/" else "<input><input type=password>")
    steps = [{"go": "/plants"}, {"expect": "Fern"}]
    card = grade(f"App: {site.url}", assignment=assignment_text({"name": "List", "steps": steps})).json
    assert (card["score"], card["needs_operator"], gates_of(card)["credentials"]) == (None, True, "blocked")


def test_a_refused_login_for_part_of_the_app_is_asked_about_and_then_the_rest_is_graded(grade, serve):
    site = serve(lambda asked: "<h1>Welcome</h1>" if asked.path == "/" else FORM)
    assignment = assignment_text(
        {"name": "Public", "steps": [{"expect": "Welcome"}]},
        {"name": "Private", "steps": [{"go": "/plants"}, {"go": "/wishes"}, {"expect": "Fern"}]},
    )
    submission = f"App: {site.url}\nLogin: ada / made-up-1"
    first, final = (grade(submission, *flags, assignment=assignment).json for flags in ([], ["--final"]))
    assert (first["score"], gates_of(first)["credentials"]) == (None, "blocked")
    assert [row["band"] for row in final["points"][:2]] == [100, 0]
    assert sum(bool(asked.form) for asked in site.asked) == 2, "a login is tried once in a run"
