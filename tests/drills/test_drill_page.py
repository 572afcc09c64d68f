"""The practice page in real Chromium. Set SCREENSHOTS to a folder to keep a picture of each state that is audited."""

import os
import re
import threading
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from expertbank.drills.web.access import Access
from tests.drills.samples import DRILL, HOSTILE, PLEA, SOLUTION, SUMMARY, coach, feedback
from tests.drills.serving import Server
from tests.support.browser import loopback_browser
from tests.support.model_server import HttpError

PATIENCE = 120_000
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE)
    with loopback_browser() as browser:
        yield browser


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport=DESKTOP)
    context.set_default_timeout(PATIENCE)
    page, faults, origins = context.new_page(), [], set()
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: origins.add(request.url.split("/")[2]))
    yield page
    context.close()
    assert (faults, len(origins)) == ([], 1)


def audit(page, name):
    violations = Axe().run(page).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in violations] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def open_drill(page, server):
    session, drill = server.begin()
    page.goto(f"{server.url}/practice/{session}/drills/{drill}")
    return page.get_by_label("Your solution")


def click(page, name):
    page.get_by_role("button", name=name).click()


def test_the_whole_loop(page, server):
    page.goto(server.url)
    audit(page, "start")
    page.get_by_label("Company").fill("Google")
    page.get_by_label("Role").fill("Senior Backend Engineer")
    page.keyboard.press("Enter")
    page.wait_for_url("**/practice/*")
    audit(page, "overview")
    click(page, "Sliding-window rate limiter coding · python")
    page.wait_for_url("**/drills/*")
    box = page.get_by_label("Your solution")
    expect(box).to_have_value(re.compile("^class RateLimiter"))
    box.fill(SOLUTION)
    audit(page, "solve")
    box.press("Control+Enter")

    page.wait_for_url("**/feedback/*")
    expect(page.locator(".badge")).to_have_text("6/10")
    expect(page.get_by_role("textbox")).to_have_count(0)
    expect(page.get_by_role("region", name="Strengths").locator(".checkmark")).to_have_count(2)
    expect(page.get_by_role("region", name="Improvements").locator(".lightbulb")).to_have_count(2)
    for name, accent in (("Strengths", "rgb(24, 122, 60)"), ("Improvements", "rgb(184, 83, 0)")):
        expect(page.get_by_role("region", name=name)).to_have_css("border-left-color", accent)
    audit(page, "feedback")
    suggestion = page.get_by_text("Raise at the top of")
    expect(suggestion).to_be_hidden()
    page.locator("summary", has_text="Arguments are not checked").press("Enter")
    expect(suggestion).to_be_visible()

    click(page, "Practice Weak Areas")
    expect(page.get_by_role("heading", level=1)).to_have_text(DRILL["title"])
    assert SUMMARY in server.model.calls[-1].user
    page.goto(server.url)
    page.get_by_role("link", name="Senior Backend Engineer at Google").click()
    expect(page.get_by_role("region", name="Score history").get_by_role("listitem")).to_contain_text("6 out of 10")
    expect(page.get_by_role("region", name="Not scored yet")).to_contain_text(DRILL["title"])


def test_each_score_colour_on_a_dark_phone(page, server):
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    session, drill = server.begin()
    for score, colour, words in (
        (3, "rgb(201, 42, 42)", "Needs improvement"),
        (6, "rgb(247, 195, 37)", "Satisfactory"),
        (9, "rgb(24, 122, 60)", "Excellent"),
    ):
        server.model.queue(feedback(overall_score=score))
        submission = server.submit(session, drill).headers["content-location"].rpartition("/")[2]
        page.goto(f"{server.url}/practice/{session}/feedback/{submission}")
        expect(page.locator(".badge")).to_have_css("background-color", colour)
        expect(page.get_by_role("region", name="Score", exact=True)).to_contain_text(words)
        audit(page, f"score-{score}-phone")
    page.goto(f"{server.url}/docs")
    audit(page, "reference")


def test_no_failure_or_reload_loses_the_solution(page, server):
    page.set_viewport_size(PHONE)
    box, alert, typed = open_drill(page, server), page.get_by_role("alert"), f"\n{SOLUTION}"
    box.fill(typed)
    page.reload()
    expect(box).to_have_value(typed)

    page.route("**/api/**", lambda route: route.abort(), times=1)
    click(page, "Submit solution")
    expect(alert).to_contain_text("did not answer")
    server.model.queue(HttpError(400))
    click(page, "Submit solution")
    expect(alert).to_contain_text("Your solution is saved")
    expect(box).to_be_editable()
    audit(page, "failed")
    page.evaluate("localStorage.clear()")
    page.reload()
    expect(box).to_have_value(typed)

    box.fill(f"x = 1\n{PLEA}\ny = 2")
    click(page, "Submit solution")
    expect(alert).to_contain_text("line 2")
    assert box.evaluate("box => box.value.slice(box.selectionStart, box.selectionEnd)") == PLEA


def test_a_reload_while_waiting_still_ends_in_the_feedback(page, server):
    asked, released = threading.Event(), threading.Event()
    server.model.respond = lambda call: (asked.set(), released.wait(120), coach(call))[-1]
    open_drill(page, server).fill(SOLUTION)
    click(page, "Submit solution")
    expect(page.get_by_role("status")).to_contain_text("Reading your solution")
    page.keyboard.press("Enter")
    assert asked.wait(120)
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("Reading your solution")
    page.emulate_media(color_scheme="dark")
    audit(page, "waiting")
    released.set()
    expect(page.locator(".badge")).to_have_text("6/10")
    assert len(server.model.calls) == 1


def test_the_code_box_indents_and_lets_the_keyboard_out(page, server):
    box = open_drill(page, server)
    box.fill("if a:")
    for key in ("Enter", "b", "Enter", "Shift+Tab", "c"):
        box.press(key)
    expect(box).to_have_value("if a:\n    b\nc")
    box.press("Control+a")
    box.press("Tab")
    expect(box).to_have_value("    if a:\n        b\n    c")
    box.press("Control+z")
    expect(box).to_have_value("if a:\n    b\nc")
    box.press("Escape")
    box.press("Tab")
    expect(page.get_by_role("button", name="Submit solution")).to_be_focused()


def test_foreign_text_stays_text(page, server):
    point = {"title": HOSTILE, "description": f"{HOSTILE} `{HOSTILE}`", "suggestion": f"```\n{HOSTILE}\n.\n```"}
    drill = dict.fromkeys(DRILL, f"</textarea>{HOSTILE}") | {"requirements": [HOSTILE]}
    server.model.queue(drill, feedback(strengths=[], improvements=[point], summary_for_next_drill=HOSTILE))
    page.goto(f"{server.url}/practice/{server.begin(HOSTILE, HOSTILE)[0]}")
    for button, address in (("Get a drill", "**/drills/*"), ("Submit solution", "**/feedback/*")):
        click(page, button)
        page.wait_for_url(address)
        expect(page.get_by_role("heading", level=1)).to_have_text(drill["title"])
        expect(page.locator("body script, img[src=x], a[href*='e.example']")).to_have_count(0)
    expect(page.get_by_role("region", name="Improvements")).to_contain_text(HOSTILE)


def test_with_a_token_the_page_and_the_api_both_need_it(page, model, tmp_path):
    token = "correct-horse-battery"
    with Server(tmp_path, model, "--token", token, "--allow-host", "drills.example") as server:

        def status(path="/api/written-drills", **headers):
            return server.http.get(path, headers=headers).status_code

        assert [status(path) for path in ("/", "/docs", "/openapi.json", "/api/sessions/sign-in")] == [401] * 4
        assert [status(authorization=f"Bearer {token}x"), status(authorization=f"Basic {token}")] == [401] * 2
        cookies = (token, Access(token=f"{token}x").cookie)
        assert [status(cookie=f"expertbank_access={cookie}") for cookie in cookies] == [401] * 2
        for host, expected in (("drills.example", 200), ("other.example", 400)):
            assert status(authorization=f"Bearer {token}", host=host) == expected

        page.goto(f"{server.url}//127.0.0.1:{model.url.rpartition(':')[2]}")
        page.get_by_label("Access token").fill("wröng")
        click(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text("not this server's access token")
        page.get_by_label("Access token").fill(token)
        click(page, "Sign in")
        page.get_by_role("link", name="Back to the start").click()  # Still this server, whatever the path looks like.
        expect(page.get_by_label("Company")).to_be_visible()
        [cookie] = page.context.cookies()
        assert (cookie["httpOnly"], cookie["sameSite"], token in cookie["value"]) == (True, "Strict", False)
        behind_tls = {"host": "drills.example", "origin": "https://drills.example"}
        assert (
            "Secure"
            in server.http.post("/api/sign-in", json={"token": token}, headers=behind_tls).headers["set-cookie"]
        )
