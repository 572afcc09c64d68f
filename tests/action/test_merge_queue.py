"""The status of a merge queue's commit."""

import json

import pytest

from tests.support import shop

PART = "prompts/parts/returns.j2"
PAGE = "prompts/page.j2"


@pytest.fixture
def queue(github, bot, tmp_path):
    def run(pull, ahead=None, **inputs):
        """The queue's branch cannot read the pull request's cache."""
        group = github.enqueue(pull, ahead)
        payload = {"action": "checks_requested", "merge_group": group, "sender": {"login": "maintainer"}}
        ran = bot.run("merge_group", payload, cache_dir=tmp_path / group["head_sha"], auto_close=True, **inputs)
        return ran.code, (github.status_of(group["head_sha"]) or {}).get("state")

    return run


def test_a_green_verdict_carries_over_with_no_model_call(github, bot, model, queue):
    pull = github.open_pull(shop.HARMLESS)
    bot(pull)
    paid, report = len(model.calls), pull.comment
    assert queue(pull, {"notes.txt": "Unrelated."}) == (0, "success")
    assert (len(model.calls), pull.comment) == (paid, report)


def test_a_change_to_no_prompt_is_green(github, queue):
    assert queue(github.open_pull({"notes.txt": "More."})) == (0, "success")


def test_two_changes_that_pass_alone_and_fail_together_are_stopped(github, bot, queue):
    suite = shop.suite(shop.scenario("returns")) | {"prompts": [PAGE]}
    rule, page = "returns: 45 days\n", '{% include "parts/returns.j2" %}\n'
    github.commit({PAGE: page + rule, PART: rule, shop.SUITE: json.dumps(suite)})
    pull = github.open_pull({PAGE: page})
    assert bot(pull).code == 0
    assert queue(pull, {PART: "Be kind.\n"}) == (1, "failure")
    assert (pull.state, pull.labels, github.status_of(pull.head)["state"]) == ("open", {"expertbank:pass"}, "success")
    assert "did not pass in the merge queue" in pull.comments[-1]["body"]


def test_scenarios_that_landed_since_the_review_are_run(github, bot, queue):
    pull = github.open_pull({shop.PATH: shop.PROMPT.replace("Portland", "Leeds")})
    assert bot(pull).code == 0
    github.commit({shop.SUITE: shop.scenarios(workshop=("workshop", "Portland"))})
    assert queue(pull) == (1, "failure")


def test_a_failing_pull_request_needs_its_acceptance(github, bot, queue):
    pull = github.open_pull(shop.BREAKING)
    bot(pull)
    assert queue(pull) == (1, "failure")
    bot.label(pull, "expertbank:accept")
    assert queue(pull) == (0, "success")
    assert queue(pull, {shop.PATH: shop.PROMPT + "Be kind.\n"}) == (0, "success")


def test_a_run_that_cannot_evaluate_does_not_leave_the_queue_waiting(github, queue):
    assert queue(github.open_pull(shop.HARMLESS), anthropic_api_key="") == (2, "error")
