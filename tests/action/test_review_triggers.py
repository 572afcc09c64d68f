"""What starts a review, and what it leaves: the comment, the label, the status and the outputs."""

import json

import pytest

from tests.conftest import API_KEY
from tests.support import shop
from tests.support.github_server import BOT, TOKEN
from tests.support.model_server import HttpError


def visible(comment):
    return [line for line in comment.splitlines() if line and not line.startswith("<!--")]


@pytest.mark.parametrize("event", ["pull_request", "pull_request_target"])
def test_a_breaking_edit_fails_with_the_evidence(github, bot, event):
    pull = github.open_pull(shop.BREAKING)
    ran = bot(pull, event=event)
    assert (ran.code, ran.outputs["verdict"], ran.outputs["score"]) == (1, "fail", "67")
    assert float(ran.outputs["cost"]) == pytest.approx(ran.result["usage"]["cost_usd"], abs=1e-4)
    assert ran.outputs["result-path"] == "expertbank-review/result.json"
    heading, reason = visible(pull.comment)[:2]
    assert "fail" in heading.lower()
    assert "refund window" in reason
    for text in (pull.comment, ran.summary):
        assert all(part in text for part in ("within 45 days", "within 30 days", pull.head[:7], "expertbank:rerun"))
    status = github.status_of(pull.head)
    assert (status["state"], status["context"]) == ("failure", "expertbank/review")
    assert status["target_url"] == pull.comments[0]["html_url"]
    assert (pull.labels, pull.state) == ({"expertbank:fail"}, "open")
    assert {"expertbank:rerun", "expertbank:accept", "expertbank:keep-open"} <= set(github.labels)


@pytest.mark.slow
def test_the_comment_and_label_follow_each_push(github, bot):
    pull = github.open_pull(shop.BREAKING, labels={"bug"})
    bot(pull)
    github.push(pull, shop.HARMLESS)
    assert bot(pull, "synchronize").code == 0
    assert "30 days" not in pull.comment
    assert (pull.labels, github.status_of(pull.head)["state"]) == ({"bug", "expertbank:pass"}, "success")
    github.push(pull, {shop.PATH: shop.PROMPT, "app.py": ""})
    bot(pull, "synchronize")
    assert "No prompt changed" in pull.comment
    assert pull.labels == {"bug"}


def test_with_no_prompt_changed_only_the_check_is_set_and_no_key_is_needed(github, bot, model):
    pull = github.open_pull({"app.py": "print()"})
    ran = bot(pull, anthropic_api_key="")
    assert (ran.code, ran.outputs["verdict"], ran.outputs["score"], model.calls) == (0, "skipped", "", [])
    assert [(write.path.split("/")[-2], write.body["state"]) for write in github.writes] == [("statuses", "success")]
    assert "No prompt changed" in ran.summary
    assert len(github.requests) <= 10


def test_an_unrelated_label_leaves_a_failed_commit_failed(github, bot):
    pull = github.open_pull(shop.BREAKING)
    bot(pull)
    github.requests.clear()
    assert bot.label(pull, "bug").outputs["verdict"] == "skipped"
    assert (github.requests, github.status_of(pull.head)["state"]) == ([], "failure")


@pytest.mark.slow
def test_a_repeat_is_served_from_the_cache_and_the_rerun_label_draws_afresh(github, bot, model):
    pull = github.open_pull(shop.HARMLESS)
    bot(pull)
    first = len(model.calls)
    bot(pull, "ready_for_review")
    assert len(model.calls) == first > 0
    assert list((bot.folder / "expertbank-cache").iterdir())
    bot.label(pull, "Expertbank:Rerun")
    assert (len(model.calls), pull.labels, len(pull.comments)) == (2 * first, {"expertbank:pass"}, 1)


def test_the_rerun_label_is_removed_after_an_error_too_and_the_result_stands(github, bot, model):
    pull = github.open_pull(shop.BREAKING)
    bot(pull)
    before = pull.comment
    model.respond = lambda call: HttpError(401, "invalid key")
    assert bot.label(pull, "expertbank:rerun").code == 2
    assert (pull.labels, pull.comment, len(github.statuses)) == ({"expertbank:fail"}, before, 1)


def test_a_dispatch_reviews_the_numbered_pull_request_and_sets_its_check(github, bot):
    github.open_pull(shop.HARMLESS)
    pull = github.open_pull(shop.BREAKING, fork=True)
    assert bot.dispatch(pull, mode="Review").code == 1
    assert [(status["sha"], status["state"]) for status in github.statuses] == [(pull.head, "failure")]
    assert bot.run("workflow_dispatch", {"inputs": {"pr-number": "#1"}}).outputs["verdict"] == "pass"
    missing = bot.run("workflow_dispatch", {}, pr_number=99)
    assert (missing.code, "Could not read acme/bot#99" in missing.summary) == (2, True)


def test_a_new_base_branch_starts_a_review(github, bot):
    pull = github.open_pull(shop.BREAKING)
    assert bot(pull, "edited", more={"changes": {"base": {"ref": {"from": "other"}}}}).code == 1


@pytest.mark.slow
def test_each_workflow_and_check_has_its_own_comment_and_a_persons_is_left_alone(github, bot):
    pull = github.open_pull(shop.HARMLESS)
    bot(pull)
    copied = pull.comments.pop()["body"]
    for _ in range(101):
        github.say(pull, copied)
    for workflow, name in [("expertbank.yml", ""), ("other.yml", ""), ("other.yml", "prompts/cheap")] * 2:
        bot.workflow = workflow
        bot(pull, "reopened", check_name=name)
    assert [comment["body"] for comment in pull.comments[:101]] == [copied] * 101
    assert [comment["user"]["login"] for comment in pull.comments[101:]] == [BOT] * 3
    assert github.statuses[-1]["context"] == "prompts/cheap"


def test_inputs_win_over_the_settings(github, bot, model):
    github.commit({".github/expertbank.yml": "model: claude-haiku-4-5"})
    pull = github.open_pull(shop.HARMLESS)
    bot(pull)
    bot(pull, model="claude-other")
    assert list(dict.fromkeys(call.model for call in model.calls)) == ["claude-haiku-4-5", "claude-other"]
    assert bot(pull, model="claude-sonnet-5-6", max_cost=0).outputs["verdict"] == "inconclusive"


def test_a_change_to_scenarios_alone_is_validated_and_summed_up(github, bot, model):
    pull = github.open_pull({shop.SCENARIOS_PATH: shop.scenarios(hours=("Hours", "9 to 5"))})
    assert (bot(pull).code, model.calls, github.status_of(pull.head)["state"]) == (0, [], "success")
    assert "adds 1 scenario" in pull.comment
    assert "hours" in pull.comment
    github.push(pull, {shop.SCENARIOS_PATH: '{"scenarios": [{"name": "x"}]}'})
    assert bot(pull, "synchronize").code == 3
    assert ("Invalid" in pull.comment, github.status_of(pull.head)["state"]) == (True, "error")


def test_no_secret_leaves_the_run(github, bot, model):
    model.respond = lambda call: f"{shop.answer(call)} {API_KEY} {TOKEN}"
    ran = bot(github.open_pull(shop.BREAKING))
    saved = [file.read_text() for file in (ran.workspace / "expertbank-review").iterdir()]
    left = json.dumps([ran.log, ran.summary, ran.outputs, saved, [write.body for write in github.writes]])
    assert ("30 days" in left, API_KEY in left, TOKEN in left) == (True, False, False)
