"""`expertbank judge check`."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from expertbank import api
from expertbank.review.agreement.result import Rate
from tests.support import shop
from tests.support.browser import loopback_browser
from tests.support.model_server import HttpError

CRITERION = "Gives the term"
ANSWERS = {"good": "pass", "fooling": "fail", "terse": "pass", "bad": "fail", "borderline": "pass"}
ROWS = [
    {"question": f"Warranty {number}?", "answer": answer, "criterion": CRITERION, "label": label}
    for number, (answer, label) in enumerate([*[("good", "pass")] * 3, *[("bad", "fail")] * 2, *ANSWERS.items()])
]


def jsonl(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


@pytest.fixture(autouse=True)
def _judges(model, repo):
    """Haiku is fooled by one answer, harsh on another, and changes its mind on a third. Any other is right."""
    asked = Counter()

    def judge(call):
        answer = shop.fenced(call, "answer")
        asked[call.model, answer] += 1
        faults = {"fooling": True, "terse": False, "borderline": asked[call.model, answer] == 1}
        return shop.findings(call, (faults if "haiku" in call.model else {}).get(answer, ANSWERS[answer] == "pass"))

    model.respond = judge
    repo.write({"labels.jsonl": jsonl(ROWS)})


def counts(judge):
    rates = ("agreement", "false_passes", "false_fails", "self_disagreement")
    return [(judge[name]["count"], judge[name]["total"]) for name in rates]


def test_two_judges_are_measured_side_by_side(cli, model, repo):
    both = ("judge", "check", "labels.jsonl", "--judge-model", "claude-haiku-5-5", "--judge-model", "claude-opus-5-6")
    assert ("40 requests" in cli(*both, "--dry-run").out, model.calls) == (True, [])
    shown = cli(*both, "--out", "out")
    result = json.loads((repo.root / "out/result.json").read_text())
    haiku, opus = result["judges"]
    assert (shown.code, counts(haiku)) == (0, [(8, 10), (1, 4), (1, 6), (1, 10)])
    assert counts(opus) == [(10, 10), (0, 4), (0, 6), (0, 10)]
    assert (haiku["agreement"]["low"], haiku["agreement"]["high"], haiku["kappa"]) == (0.4902, 0.9433, 0.583)
    assert opus["cost_per_thousand_usd"] == pytest.approx(opus["usage"]["cost_usd"] * 50, abs=1e-4)
    assert opus["cost_per_thousand_usd"] > haiku["cost_per_thousand_usd"] > 0
    assert "opus-5-6 is right on 2 of 2, which could be chance" in result["reason"]
    for report in (shown.out, (repo.root / "out/report.md").read_text()):
        assert report.index("False pass at line 7, 2 of 2 times") < report.index("False fail at line 8")
    assert all(CRITERION in call.user and "General Expert" in call.system for call in model.calls)

    again = cli(*both, "--fail-under", "90", "--json")
    assert (again.code, len(model.calls), again.json["judges"][0]["cost_is_estimated"]) == (1, 40, True)
    assert api.check_judge("labels.jsonl", judge_models="claude-opus-5-6").judges[0].agreement.share == 1


def test_what_could_not_be_judged_counts_for_neither_side(cli, model):
    judge = model.respond
    model.respond = lambda call: HttpError(400) if "Warranty 0" in call.user else judge(call)
    one_gap = cli("judge", "check", "labels.jsonl", "--json")
    assert (one_gap.code, counts(one_gap.json["judges"][0])[0]) == (0, (9, 9))
    assert "could not judge 1 more" in one_gap.json["reason"]
    assert cli("judge", "check", "labels.jsonl", "--fail-under", "95").code == 3
    model.respond = lambda call: HttpError(402)
    outage = cli("judge", "check", "labels.jsonl", "--no-cache")
    assert (outage.code, "could judge no answer" in outage.out) == (3, True)


def test_a_spreadsheet_reads_as_the_clean_file_does(cli, repo):
    rows = [f'{it["question"]};"{it["answer"]}";{CRITERION};{str(it["label"] == "pass").upper()};-' for it in ROWS]
    sheet = ["Our labels;;;;", "Input;Output;Criteria;Label;Notes", *rows, ";;;;", "Later?;good;Any;;"]
    repo.write({"labels.csv": "\r\n".join(sheet).encode("utf-16")})
    result = cli("judge", "check", "labels.csv", "--json").json
    assert counts(result["judges"][0])[:3] == [(10, 10), (0, 4), (0, 6)]
    assert result["notes"] == ["Rows whose label is blank were left out: 1."]


def test_every_bad_row_is_named_before_any_call(cli, repo, model):
    faults = [{"label": "right"}, {"criterion": ""}, {"output": "x"}, {"assert": {"type": "contains", "value": "a"}}]
    repo.write({"labels.jsonl": jsonl(ROWS[0] | each for each in faults) + '{"question": \n[1]\n'})
    run = cli("judge", "check", "labels.jsonl")
    causes = ["'right'", "no 'criterion'", "both be the answer", "code checks", "not valid JSON", "not an object"]
    for number, (line, cause) in enumerate(zip(run.err.splitlines(), causes, strict=True), 1):
        assert (f"labels.jsonl, line {number}" in line, cause in line) == (True, True)
    assert (run.code, model.calls) == (2, [])


@given(st.lists(st.booleans(), min_size=1))
def test_an_interval_holds_its_share(outcomes):
    rate = Rate.of(outcomes)
    assert 0 <= rate.low <= rate.share <= rate.high <= 1
    assert rate.low < rate.high


@pytest.mark.browser
def test_marks_on_a_reviews_page_become_the_file_that_is_checked(cli, repo, model):
    model.respond = shop.answer_or_judge
    rubric = {"type": "llm-rubric", "value": CRITERION}
    scenarios = [
        {"name": "judged", "input": "warranty", "expected": CRITERION, "assert": [rubric]},
        {"name": "by code", "input": "warranty", "assert": [{"type": "contains", "value": "7 years"}, rubric]},
    ]
    repo.commit(shop.files(*scenarios))
    repo.write({shop.PATH: shop.prompt(without=["warranty"])})
    cli("review", "--out", "out")
    with loopback_browser() as browser:
        tab = browser.new_page()
        tab.goto((repo.root / "out/report.html").as_uri())
        expect(tab.locator("details", has_text="by code").locator(".marking")).to_have_count(1)
        base, head = (tab.locator("details", has_text="judged").locator(".marking").nth(at) for at in (0, 1))
        for marking, word in ((base, "Wrong"), (base, "Right"), (head, "Wrong")):
            marking.get_by_role("button", name=word).click()
        with tab.expect_download() as download:
            tab.get_by_role("button", name="Download 2 labels").click()
        download.value.save_as(repo.root / "labels.jsonl")
    reviewed = {(call.system, call.user) for call in model.calls}
    model.calls = []
    result = cli("judge", "check", "labels.jsonl", "--no-cache", "--json").json
    assert counts(result["judges"][0])[:3] == [(1, 2), (0, 0), (1, 2)]
    assert {(call.system, call.user) for call in model.calls} <= reviewed
