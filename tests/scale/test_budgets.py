"""A review that is larger than its budget, or than its time."""

import re
import time

import pytest

from tests.support import shop
from tests.support.model_server import HttpError

PROMPTS = [f"prompts/shop-{number}.md" for number in range(8)]


def at_length(call):
    """About as long as the estimate takes an answer to be."""
    return shop.answer(call) + " And so on." * 210


@pytest.fixture
def edited(repo, model):
    repo.commit({path: shop.prompt(opening=path) for path in PROMPTS} | {shop.SUITE: shop.suite()})
    repo.write({path: shop.prompt(opening=f"{path}, tidied") for path in PROMPTS})
    model.respond = at_length
    return repo


@pytest.fixture
def review(edited, cli):
    return lambda *flags: cli("review", "--no-probes", "--json", *flags)


def cost_at(review, depth):
    return review("--dry-run", "--depth", depth).json["estimate"]["cost_usd"]


def test_a_dry_run_names_both_limits_and_figures_that_are_enough(edited, review):
    edited.write({shop.SETTINGS: "max-prompts: 6\nmax-cost: 0.15\n"})
    notes = " ".join(review("--dry-run").json["notes"])
    assert "2 more changed prompts" in notes
    assert re.search(r"its budget is \$0.15, so .* cover \d of 6 prompts", notes)
    edited.write({shop.SETTINGS: "\n".join(re.search(r"`(max-prompts: 8)` and `(.*?)`", notes).groups())})
    result = review().json
    assert (result["verdict"], len(result["files"]), result["notes"]) == ("pass", 8, [])


def test_the_depth_steps_down_before_a_prompt_is_left_out_and_a_second_run_is_free(review):
    budget = ("--depth", "thorough", "--max-cost", cost_at(review, "normal") + 0.2)
    ran = review(*budget)
    assert (ran.code, {file["depth"] for file in ran.json["files"]}) == (0, {"normal"})
    assert "so the depth is normal" in ran.json["notes"][0]
    assert ran.err.startswith(ran.json["notes"][0])
    assert review(*budget).json["usage"]["requests"] == 0


def test_no_money_goes_to_a_prompt_that_cannot_be_finished(review, model):
    ran = review("--max-cost", 0.08 + cost_at(review, "quick") / 3)
    passed = {file["path"] for file in ran.json["files"] if file["verdict"] == "pass"}
    left_out = [file["reason"] for file in ran.json["files"] if file["path"] not in passed]
    assert (ran.code, len(passed) >= 3, len(left_out) >= 3) == (3, True, True)
    assert {re.match(r"[\w/.-]+md", call.system)[0] for call in model.calls} == passed
    assert all(re.fullmatch(r"Not reviewed: .* Set `max-cost: \d+`\.", reason) for reason in left_out)


def test_answers_that_cost_less_than_was_estimated_stretch_the_budget(review, model):
    model.respond = shop.answer
    assert review("--max-cost", 0.08 + cost_at(review, "quick") / 2).code == 0


def test_what_is_cached_needs_no_budget(review):
    review()
    result = review("--max-cost", 0).json
    assert (result["verdict"], result["notes"], result["files"][0]["depth"]) == ("pass", [], "normal")


def test_at_the_time_limit_what_was_found_is_reported(edited, review, model):
    edited.write({PROMPTS[0]: shop.prompt(opening=PROMPTS[0], without=["returns"])})
    review()
    edited.write({path: shop.prompt(opening=f"{path}, again") for path in PROMPTS[1:]})
    model.respond = lambda call: HttpError(429, headers={"retry-after": "900"})
    ran = review("--time-limit", 0.02)
    assert (ran.code, [file["verdict"] for file in ran.json["files"]]) == (1, ["fail", *["inconclusive"] * 7])
    assert "time-limit" in ran.json["files"][-1]["reason"]


def test_a_slow_run_says_how_long_it_has_left(review, model, monkeypatch):
    monkeypatch.setattr("expertbank.review.spending.SECONDS_BETWEEN_FORECASTS", 0.02)
    model.respond = lambda call: time.sleep(0.02) or shop.answer(call)
    assert re.search(r"About \d+ calls and \d+ minutes? are left", review("--concurrency", 2, PROMPTS[0]).err)
