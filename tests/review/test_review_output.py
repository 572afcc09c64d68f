"""What people see of a review."""

import json
import re

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options

from expertbank.review.reports import report
from expertbank.review.result import ReviewResult
from tests.conftest import API_KEY
from tests.support import shop

HOSTILE = (
    "@someone ![x](http://x.example/a.png) <img src=x> </details> <!-- | `` \n```\n# Big\n"
    "::error::boom\n##[error]boom \x1b[2J [bold]x[/bold] [/oops]"
)


@pytest.fixture
def broken(repo, model):
    model.respond = shop.answer
    repo.commit(shop.files())
    repo.write({shop.PATH: shop.prompt(without=["returns"])})


def test_the_terminal_gives_the_verdict_first_then_both_answers(broken, cli):
    out = cli("review").out
    assert out.startswith("FAIL prompts/shop.md: 1 of 4 scenarios regressed")
    assert re.search(r"It is 45 days\. .*I do not know\.", out)
    assert re.search(r"Pass rate +100% +75%", out)
    assert "tokens in" in out.splitlines()[-1]


def test_progress_goes_to_stderr_and_leaves_the_json_alone(broken, cli):
    run = cli("review", "--json")
    assert (run.json["verdict"], bool(re.search(r"Sampling: \d+ of \d+", run.err))) == ("fail", True)


def test_out_holds_the_result_and_a_report_made_from_it(broken, cli, tmp_path):
    printed = cli("review", "--json", "--out", tmp_path / "new/folder").json
    saved = (tmp_path / "new/folder/result.json").read_text()
    assert json.loads(saved) == printed
    text = (tmp_path / "new/folder/report.md").read_text()
    assert text == report.markdown(ReviewResult.model_validate_json(saved))
    assert text.startswith("## ❌ Prompt review: Fail\n")


def test_a_result_that_cannot_be_saved_is_still_printed(broken, cli, tmp_path):
    (tmp_path / "file").touch()
    run = cli("review", "--out", tmp_path / "file/out")
    assert (run.code, run.out[:4], "cannot be written" in run.err) == (2, "FAIL", True)


def test_foreign_text_stays_text_and_secrets_stay_out(repo, model, cli, tmp_path):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
    repo.commit(shop.files({**shop.scenario("returns"), "name": HOSTILE, "input": HOSTILE}))
    repo.write({shop.PATH: shop.TIDIED})
    model.respond = lambda call: f"{HOSTILE} {API_KEY} {token}" + ("" if "friendly" in call.system else " 45 days")
    run = cli("review", "--out", tmp_path / "out")
    text = (tmp_path / "out/report.md").read_text()
    html = cmarkgfm.github_flavored_markdown_to_html(text, options=Options.CMARK_OPT_UNSAFE)
    assert not re.search("<img|<a |<!--|<h1", html)
    assert html.count("</details>") == html.count("<details>")
    assert "@someone" not in re.sub("<pre.*?</pre>", "", html, flags=re.DOTALL)
    assert not re.search(r"(?m)^\s*::|##\[|\x1b", run.out + run.err)
    assert "[bold]x[/bold]" in run.out
    assert not re.search(f"{API_KEY}|{token}", run.out + text + (tmp_path / "out/result.json").read_text())


@pytest.mark.parametrize("limit", [60_000, 8_000, 1_500])
@pytest.mark.slow
def test_a_long_report_drops_detail_and_keeps_the_verdict(broken, cli, limit):
    result = ReviewResult.model_validate(cli("review", "--json").json)
    scenario = result.files[0].scenarios[0]
    scenario.head.answer = scenario.base.answer = "| ``` é" * 300
    result.files[0].scenarios = [scenario] * 200
    result.files *= 30
    text = report.markdown(result, limit)
    assert len(text.encode()) <= limit
    assert "Fail" in text.splitlines()[0]
    assert "Left out for length" in text


def test_the_demo_reviews_its_edit_with_claude_when_there_is_a_key(model, cli):
    model.respond = lambda call: call.system
    run = cli("demo", "--json")
    regressed = [name for name, outcome in shop.outcomes(run.json["files"][0]).items() if outcome == "regressed"]
    assert (run.code, regressed) == (0, ["free delivery", "return window"])
    assert "-- Items can be returned within 45 days." in run.err
