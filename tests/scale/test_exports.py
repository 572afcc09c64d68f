"""The JUnit and HTML files that `--out` writes."""

from xml.etree import ElementTree

import pytest
from axe_playwright_python.sync_playwright import Axe
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from expertbank.review.reports import junit, page
from expertbank.review.result import ReviewResult
from tests.support import shop
from tests.support.browser import loopback_browser
from tests.support.model_server import HttpError

HOSTILE = '</script><img src=x onerror="document.title=1"><!--'


@pytest.fixture
def review(repo, model, cli, tmp_path):
    def run(respond=shop.answer):
        model.respond = respond
        repo.commit({**shop.files(), shop.PATH: shop.prompt(without=["workshop"])})
        repo.write({shop.PATH: shop.prompt(without=["workshop"]).replace("45 days", f"30 days {HOSTILE}")})
        cli("review", "--out", tmp_path / "out")
        return tmp_path / "out"

    return run


def marks(folder):
    root = ElementTree.parse(folder / "junit.xml").getroot()
    return root.attrib, {case.get("name"): [mark.tag for mark in case] for case in root.iter("testcase")}


def test_junit_fails_only_what_regressed(review):
    totals, cases = marks(review())
    assert (totals["tests"], totals["failures"], totals["errors"]) == ("5", "2", "0")
    assert (cases["verdict"], cases["returns"], cases["delivery"]) == (["failure"], ["failure"], [])
    assert cases["workshop"] == ["skipped"]


def test_junit_reports_an_outage_as_errors(review):
    totals, _ = marks(review(lambda call: HttpError(402)))
    assert (totals["failures"], totals["errors"]) == ("0", "5")


@given(st.text(st.characters(max_codepoint=300) | st.sampled_from("\ufffe\uffff")))
def test_junit_is_well_formed_whatever_the_text(text):
    scenario = {"name": text, "outcome": "regressed", "at_fault": True, "head": {"answer": text, "problem": text}}
    file = {"path": text, "verdict": "fail", "reason": text, "scenarios": [scenario]}
    result = ReviewResult(verdict="fail", reason=text, files=[file])
    assert ElementTree.fromstring(junit.xml(result)).get("failures") == "2"


@pytest.mark.browser
def test_the_page_filters_and_marks_differences_among_five_thousand_scenarios(review):
    folder = review()
    result = ReviewResult.model_validate_json((folder / "result.json").read_text())
    assert (folder / "report.html").read_text() == page.html(result)
    scenarios = result.files[0].scenarios
    scenarios += [scenarios[1].model_copy(update={"name": f"copy {number}"}) for number in range(4996)]
    (folder / "report.html").write_text(page.html(result))
    with loopback_browser() as browser:
        tab, requests = browser.new_page(), []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto((folder / "report.html").as_uri())
        first, count = tab.locator("details").first, tab.get_by_role("status")
        expect(count).to_have_text("Showing 100 of 5,000")
        expect(first.locator("del")).to_contain_text(["45"], timeout=30_000)
        expect(first.locator("ins")).to_contain_text(["30"])
        expect(first).to_contain_text(HOSTILE)
        expect(tab.locator("figure")).to_contain_text("99.9%")
        tab.get_by_role("button", name="Show more").click()
        expect(count).to_have_text("Showing 200 of 5,000")
        tab.get_by_role("searchbox").fill("COPY 4995")
        expect(count).to_have_text("Showing 1 of 1")
        tab.get_by_role("searchbox").fill("")
        tab.get_by_role("button", name="fails on both (1)").click()
        expect(tab.locator("summary")).to_contain_text(["workshop"])
        assert Axe().run(tab).violations_count == 0
        assert (len(requests), tab.title()) == (1, "Prompt review: Fail")
