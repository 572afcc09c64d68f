"""The practice page in real Chromium. Set SCREENSHOTS to a folder to keep a picture of each state that is audited."""

import os
import re
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from expertbank.drills.web.access import Access
from tests.drills.samples import DRILL, HOSTILE, MARKDOWN, PLEA, SOLUTION, SUMMARY, feedback
from tests.drills.serving import Server, held
from tests.support.browser import loopback_browser
from tests.support.model_server import HttpError

PATIENCE = 120_000
TOKEN = "correct-horse-battery"
DESKTOP, PHONE = {"width": 1366, "height": 657}, {"width": 360, "height": 740}
SMALL_TARGETS = """[...document.querySelectorAll("a:not(.skip), button, input, summary, textarea")]
    .filter((each) => each.checkVisibility() && Math.min(each.offsetWidth, each.offsetHeight) < 44)
    .map((each) => each.outerHTML)"""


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
    context.on("weberror", lambda fault: faults.append(fault.error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: origins.add(request.url.split("/")[2]))
    yield page
    context.close()
    assert (faults, len(origins)) == ([], 1)


def audit(page, name, whole=True):
    violations = Axe().run(page).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in violations] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate(SMALL_TARGETS) == []
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=whole)


def open_drill(page, server):
    session, drill = server.begin()
    page.goto(f"{server.url}/practice/{session}/drills/{drill}")
    return page.get_by_label("Your solution")


def click(page, name):
    page.get_by_role("button", name=name).click()


def open_feedback(page, server, **changes):
    session, drill = server.begin()
    server.model.queue(feedback(**changes))
    submission = server.submit(session, drill).headers["content-location"].rpartition("/")[2]
    page.goto(f"{server.url}/practice/{session}/feedback/{submission}")


def submit(page, solution):
    page.get_by_label("Your solution").fill(solution)
    click(page, "Submit solution")
    page.wait_for_url("**/feedback/*")


def session_of(page):
    return page.url.split("/")[4]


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
    expect(page.get_by_role("button", name="Submit solution")).to_be_in_viewport()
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


@pytest.mark.parametrize("way_back", ["reload", "new tab"])
def test_leaving_during_the_wait_still_ends_in_the_feedback(page, server, way_back):
    open_drill(page, server).fill(SOLUTION)
    with held(server.model) as asked:
        click(page, "Submit solution")
        page.keyboard.press("Enter")
        asked()
        if way_back == "reload":
            page.reload()
        else:
            closed, page = page, page.context.new_page()
            address = closed.url
            closed.close()
            page.goto(address)
        expect(page.get_by_role("status")).to_contain_text("Reading your solution")
    expect(page.locator(".badge")).to_have_text("6/10")
    assert len(server.model.calls) == 1


@pytest.mark.parametrize(("name", "size"), [("desktop", DESKTOP), ("phone", PHONE)])
def test_the_wait_is_in_view_and_can_be_cancelled(page, server, name, size):
    page.set_viewport_size(size)
    page.emulate_media(color_scheme="dark" if name == "phone" else "light")
    box = open_drill(page, server)
    box.fill(SOLUTION)
    with held(server.model) as asked:
        box.press("Control+Enter")
        asked()
        for sign in (page.get_by_text("Reading your solution"), page.get_by_text(re.compile(r"\d s of at most 180 s"))):
            expect(sign).to_be_in_viewport(ratio=1)
        audit(page, f"waiting-{name}", whole=False)
        click(page, "Cancel")
        expect(page.get_by_role("alert")).to_have_text("Cancelled. Your solution is still here.")
        expect(page.get_by_role("alert")).to_be_in_viewport()
        expect(box).to_be_editable()
        server.model.queue(feedback())
        submit(page, SOLUTION)
    assert [each["status"] for each in server.submissions(session_of(page))] == ["scored"]


def test_a_silent_model_is_given_up_on_after_the_time_that_is_shown(page, model, tmp_path):
    with Server(tmp_path, model, settings="timeout: 2") as server, held(model):
        open_drill(page, server).fill(SOLUTION)
        click(page, "Submit solution")
        expect(page.get_by_role("alert")).to_contain_text("did not answer within 2 seconds")
        expect(page.get_by_label("Your solution")).to_be_editable()


def test_an_account_with_no_credit_is_not_told_to_wait(page, model, tmp_path):
    model.queue(HttpError(402))
    with Server(tmp_path, model) as server:
        open_drill(page, server).fill(SOLUTION)
        click(page, "Submit solution")
        expect(page.get_by_role("alert")).to_contain_text("Add credit")
        expect(page.get_by_role("alert")).not_to_contain_text("in a minute")


def test_a_reload_during_practice_weak_areas_opens_the_new_drill(page, server):
    open_feedback(page, server)
    with held(server.model) as asked:
        click(page, "Practice Weak Areas")
        asked()
        page.reload()
        expect(page.get_by_role("status")).to_contain_text("Preparing your drill")
    expect(page.get_by_role("heading", level=1)).to_have_text(DRILL["title"])
    assert len(server.model.calls) == len(server.data(f"/api/sessions/{session_of(page)}")["drills"]) == 2


def test_a_retry_after_the_reply_was_lost_is_scored_once(page, server):
    open_drill(page, server).fill(SOLUTION)
    page.route("**/api/evaluate-solution/*", lambda route: (route.fetch(timeout=PATIENCE), route.abort()), times=1)
    click(page, "Submit solution")
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    submit(page, SOLUTION)
    expect(page.get_by_role("region", name="Score history").get_by_role("listitem")).to_have_count(1)
    assert len(server.model.calls) == len(server.submissions(session_of(page))) == 1


def test_revise_opens_its_own_solution_and_the_starter_code_can_be_restored(page, server):
    box = open_drill(page, server)
    starter, first, revise = box.input_value(), f"{SOLUTION}# A", page.get_by_role("link", name="Revise this solution")
    submit(page, first)
    feedback_on_first = page.url
    revise.click()
    page.wait_for_url("**/drills/*")
    submit(page, f"{SOLUTION}# B")
    page.goto(feedback_on_first)
    revise.click()
    page.wait_for_url("**/drills/*")
    expect(box).to_have_value(first)
    page.reload()
    expect(box).to_have_value(first)

    box.fill("unsent = True")
    click(page, "Restore starter code")
    expect(box).to_have_value(starter)
    page.reload()
    expect(box).to_have_value(starter)
    page.get_by_text("Other drafts (1)").click()
    page.set_viewport_size(PHONE)
    audit(page, "drafts-phone")
    click(page, "Open")
    expect(box).to_have_value("unsent = True")


def test_two_tabs_each_keep_their_draft(page, server):
    box, second = open_drill(page, server), page.context.new_page()
    second.goto(page.url)
    box.fill(SOLUTION)
    expect(second.get_by_text("Other drafts (1)")).to_be_visible()
    second.get_by_label("Your solution").press("x")
    typed = second.get_by_label("Your solution").input_value()
    for tab, text in ((page, SOLUTION), (second, typed)):
        tab.reload()
        expect(tab.get_by_label("Your solution")).to_have_value(text)

    address, third = page.url, page.context.new_page()
    page.close()
    second.close()
    third.goto(address)
    expect(third.get_by_label("Your solution")).to_have_value(typed)
    third.get_by_text("Other drafts (1)").click()
    click(third, "Open")
    expect(third.get_by_label("Your solution")).to_have_value(SOLUTION)
    third.once("dialog", lambda question: question.accept())
    click(third, "Delete")
    expect(third.get_by_text("Other drafts (")).to_be_hidden()


def test_a_draft_from_the_first_release_still_opens(page, server):
    session, drill = server.begin()
    page.goto(server.url)
    page.evaluate("key => localStorage.setItem(key, JSON.stringify('old = 1'))", f"expertbank:v1:draft:{drill}")
    page.goto(f"{server.url}/practice/{session}/drills/{drill}")
    expect(page.get_by_label("Your solution")).to_have_value("old = 1")


def test_all_of_the_feedback_is_shown_with_its_markdown(page, server):
    slow = {"title": "Slow", "description": "this is `O(n)`, and there is no `del self.calls[client]`"}
    invented = {"title": "Validates", "quote": "validate(limit)", "description": "It checks."}
    open_feedback(
        page,
        server,
        overall_score=3,
        strengths=[invented],
        improvements=[slow | {"suggestion": MARKDOWN}],
        summary_for_next_drill="Practise more. " * 40,
    )
    advice = page.get_by_role("region", name="Improvements")
    expect(advice.locator("code")).to_have_text(["O(n)", "del self.calls[client]", "limit"])
    expect(advice.locator(".prose strong")).to_have_text("wrong")
    expect(advice.locator("ul ol li")).to_have_text(["zero", "less"])
    expect(advice.locator("a, img, b")).to_have_count(0)
    expect(page.get_by_role("region", name="Strengths")).to_contain_text("not in your solution")
    expect(page.get_by_text("Practise more. Practise more.")).to_contain_text("…")
    audit(page, "markdown")

    for score, words in ((3, "did not say what for"), (10, "Nothing to improve.")):
        open_feedback(page, server, overall_score=score, improvements=[])
        expect(advice).to_contain_text(words)


def test_a_company_of_spaces_is_called_by_its_label(page, server):
    page.goto(server.url)
    page.get_by_label("Company").fill("   ")
    page.get_by_label("Role").fill("SRE")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The company is blank. Fill it in.")
    expect(page.get_by_label("Company")).to_be_focused()


def test_a_lapsed_sign_in_is_asked_for_and_the_solution_then_goes_through(page, model, tmp_path):
    model.queue(feedback())
    with Server(tmp_path, model, "--token", TOKEN) as server:
        server.http.headers["authorization"] = f"Bearer {TOKEN}"
        box = open_drill(page, server)
        page.get_by_label("Access token").fill(TOKEN)
        click(page, "Sign in")
        expect(page.locator(".gutter")).to_contain_text("1")  # The script has started.
        box.fill(SOLUTION)
        page.context.clear_cookies()
        click(page, "Submit solution")
        expect(page.get_by_role("dialog")).to_contain_text("Your sign-in has lapsed")
        audit(page, "lapsed", whole=False)
        page.get_by_label("Access token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator(".badge")).to_have_text("6/10")
        assert [each["solution"] for each in server.submissions(session_of(page))] == [SOLUTION]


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
    token = TOKEN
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
