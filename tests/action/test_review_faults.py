"""Races, limits and GitHub's bad days."""

import json
import time

import pytest

from expertbank.files.tree import MEGABYTE
from tests.support import shop


def during_the_evaluation(model, act):
    waiting = [act]

    def respond(call):
        for each in waiting[:1]:
            waiting.clear()
            each()
        return shop.answer(call)

    model.respond = respond


def test_a_slow_run_for_an_old_commit_overwrites_and_closes_nothing(github, bot, model):
    pull = github.open_pull(shop.HARMLESS)
    bot(pull)
    before, slow = pull.comment, github.push(pull, shop.BREAKING)
    during_the_evaluation(model, lambda: setattr(pull, "head", github.push(pull, shop.HARMLESS)))
    ran = bot(pull, "synchronize", auto_close=True)
    assert (pull.comment, pull.labels, pull.state) == (before, {"expertbank:pass"}, "open")
    assert (github.status_of(slow)["state"], github.status_of(pull.head)) == ("failure", None)
    assert (ran.result["verdict"], "newer commit" in ran.summary) == ("fail", True)


def test_a_run_that_starts_late_spends_nothing(github, bot, model):
    pull = github.open_pull(shop.BREAKING)
    late = bot.payload(pull, "opened")
    github.push(pull, shop.HARMLESS)
    assert (bot.run("pull_request", late).outputs["verdict"], model.calls, github.writes) == ("skipped", [], [])


def test_an_api_that_lags_behind_the_push_is_waited_for(github, bot):
    pull = github.open_pull(shop.HARMLESS)
    old, new = pull.head, github.push(pull, shop.BREAKING)
    event = bot.payload(pull, "synchronize") | {"before": old}
    pull.head = old
    github.when("GET", "/pulls/1$", lambda: setattr(pull, "head", new), after=True)
    assert (bot.run("pull_request", event).code, github.pauses) == (1, [1])


def test_an_earlier_run_gives_way_to_a_later_one_even_if_the_api_still_shows_its_commit(github, bot):
    pull = github.open_pull(shop.HARMLESS)
    bot(pull)
    pull.comments[0]["body"] = later = pull.comment.replace('"started":"2', '"started":"3')
    assert "a later run" in bot.dispatch(pull).summary
    assert (pull.comment, len(github.statuses)) == (later, 1)
    pull.comments[0]["body"] = later = later.replace(pull.head, "f" * 40)
    assert ("newer commit" in bot.dispatch(pull).summary, pull.comment) == (True, later)


def test_a_502_on_posting_leaves_one_comment(github, bot):
    github.fail("POST", "/comments", 502, carried_out=True)
    pull = github.open_pull(shop.HARMLESS)
    assert (bot(pull).code, len(pull.comments), github.status_of(pull.head)["state"]) == (0, 1, "success")


@pytest.mark.parametrize("permission", ["pull-requests: write", "statuses: write"])
def test_a_missing_permission_is_named_and_costs_nothing_else(github, bot, permission):
    github.denied = {permission}
    pull = github.open_pull(shop.HARMLESS)
    ran = bot(pull)
    assert (ran.code, ran.result["verdict"], len(pull.comments) + len(github.statuses)) == (2, "pass", 1)
    assert permission in ran.summary
    assert f"`{permission}`" in ran.log


def test_a_label_that_cannot_be_created_is_a_warning_and_works_once_it_exists(github, bot):
    github.denied = {"issues: write"}
    pull = github.open_pull(shop.HARMLESS)
    ran = bot(pull)
    assert (ran.code, pull.labels, github.status_of(pull.head)["state"]) == (0, set(), "success")
    assert "::warning title=expertbank::The label `expertbank:pass` does not exist" in ran.log
    assert "`issues: write`" in ran.summary
    github.labels["expertbank:pass"] = {"name": "expertbank:pass", "color": "ededed"}
    assert ("::warning" in bot.dispatch(pull).log, pull.labels) == (False, {"expertbank:pass"})


def test_files_that_cannot_be_read_are_not_taken_for_missing_ones(github, bot):
    github.denied = {"contents: read"}
    ran = bot(github.open_pull(shop.HARMLESS))
    assert (ran.code, github.writes, "contents: read" in ran.summary) == (2, [], True)


@pytest.mark.parametrize(("verb", "path"), [("POST", ""), ("GET", "/contents/prompts")])
def test_a_rate_limit_ends_in_a_message_and_in_no_green_check(github, bot, verb, path):
    headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3000}
    github.fail(verb, path, 403, "API rate limit exceeded", headers, times=99)
    ran = bot(github.open_pull(shop.HARMLESS))
    assert (ran.code, github.statuses, "rate limit" in ran.summary) == (3, [], True)
    if verb == "POST":
        assert (ran.result["verdict"], "saved in expertbank-review/result.json" in ran.log) == ("pass", True)


@pytest.mark.slow
def test_a_prompt_hidden_behind_3000_files_is_no_pass(github, bot):
    pull = github.open_pull({f"a/{number}.bin": b"\0" for number in range(3000)} | shop.BREAKING)
    ran = bot(pull, auto_close=True)
    assert (ran.code, ran.result["verdict"], github.status_of(pull.head)["state"]) == (3, "inconclusive", "error")
    assert "3,000 of the 3,001" in pull.comment


def test_a_prompt_over_a_megabyte_is_inconclusive(github, bot, model):
    pull = github.open_pull({shop.PATH: "x" * (MEGABYTE + 1)})
    assert (bot(pull).result["verdict"], model.calls, "limit of 1 MB" in pull.comment) == ("inconclusive", [], True)


def test_the_cap_on_prompts_is_said_and_is_no_pass(github, bot):
    github.commit({".github/expertbank.yml": "max-prompts: 1", "prompts/a.md": shop.PROMPT})
    pull = github.open_pull({"prompts/a.md": shop.HARMLESS[shop.PATH]} | shop.BREAKING)
    assert (bot(pull).code, "cap of 1" in pull.comment) == (3, True)


@pytest.mark.slow
def test_a_huge_report_loses_detail_but_not_its_verdict(github, bot, model):
    question = "Refunds |```" * 160
    check = {"type": "contains", "value": "45 days"}
    listed = [{"name": f"case | {n}", "input": f"{n} {question}", "assert": check} for n in range(25)]
    github.commit({shop.SCENARIOS_PATH: json.dumps({"prompts": shop.PATH, "scenarios": listed})})
    model.respond = lambda call: call.system + "| 🎉 ```\n" * 400
    pull = github.open_pull(shop.BREAKING)
    ran = bot(pull, auto_close=True)
    assert len((ran.workspace / "expertbank-review/report.md").read_text()) > 65_536
    assert (pull.state, "fail" in pull.comment[:400].lower(), pull.comment.endswith("</details>")) == ("closed", 1, 1)


def test_a_bug_of_ours_is_inconclusive_and_still_leaves_a_summary(github, bot, monkeypatch):
    monkeypatch.setattr(github, "_changes", lambda base, head: [{"filename": "with no status"}])
    monkeypatch.setattr("traceback.format_exc", lambda: "the details")
    ran = bot(github.open_pull(shop.BREAKING), auto_close=True)
    assert (ran.code, ran.outputs["verdict"], github.statuses) == (3, "inconclusive", [])
    assert "has a bug" in ran.summary
