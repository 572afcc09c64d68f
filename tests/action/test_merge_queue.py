"""The status of a merge queue's commit."""

import json

import pytest
import yaml

from tests.support import agents, shop
from tests.support.workflows import documented_workflows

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


IN_CODE = {"name": "in code", "input": "a", "assert": {"type": "python", "value": "file://check.py"}}
APP = {
    shop.SETTINGS: json.dumps({"targets": {"bot": {"command": "cat app/*", "paths": ["app/**"]}}}),
    "test-scenarios/bot-tests.json": json.dumps({"targets": ["bot"], "scenarios": [shop.scenario("returns"), IN_CODE]}),
    "app/returns.txt": "45 days\n",
    "check.py": "def get_assert(output, context):\n    return True\n",
}
APP_EDIT = {"app/returns.txt": "Within 45 days\n"}


@pytest.fixture
def app_passed(github, bot, repo, cli):
    """A pull request that both jobs of the workflow for apps have found green."""

    def run(edit):
        github.commit(APP)
        pull, found = github.open_pull(edit), bot.workspace / "found" / "result.json"
        compared = ["--base", repo.commit(shop.FILES | APP), "--head", repo.commit(edit)]
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("ANTHROPIC_API_KEY", bot.inputs["anthropic_api_key"])
            cli("review", *compared, "--shard", "1/1", "--out", found.parent)
        found.write_text(json.dumps(json.loads(found.read_text()) | {"head": pull.head}))
        assert bot(pull, merge="found").code == 0
        return pull

    return run


def test_an_apps_pass_carries_over_while_its_files_and_scenarios_are_as_reviewed(github, app_passed, queue):
    pull = app_passed(APP_EDIT)
    assert queue(pull, {"notes.txt": "Unrelated."}) == (0, "success")
    github.commit({"test-scenarios/bot-tests.json": APP["test-scenarios/bot-tests.json"].replace("45", "60")})
    assert queue(pull) == (3, "error")


def test_a_prompts_pass_does_not_carry_an_app_that_has_changed_since(app_passed, queue):
    pull = app_passed(APP_EDIT | shop.HARMLESS)
    assert queue(pull, {"app/more.txt": "New."}) == (3, "error")
    assert "Update the branch" in pull.comments[-1]["body"]


def test_accepting_an_app_that_was_not_examined_covers_no_later_edit_to_it(github, bot, queue):
    github.commit(APP)
    bot(pull := github.open_pull(APP_EDIT))
    bot.label(pull, "expertbank:accept")
    assert queue(pull) == (0, "success")
    for edit, state in [({"notes.txt": "More."}, "success"), ({"app/returns.txt": "Never\n"}, "error")]:
        github.push(pull, edit)
        bot(pull, "synchronize")
        assert github.status_of(pull.head)["state"] == state


def test_a_skill_is_reviewed_again_once_a_file_that_it_reads_has_changed(github, bot, model, queue):
    skill, text = "skills/repairs/SKILL.md", agents.files_of("shop-skills", "before")["skills/repairs/SKILL.md"]
    model.respond = agents.shopkeeper
    github.commit(agents.files_of("shop-skills", "before"))
    pull = github.open_pull({skill: f"{text}Be brief.\n"})
    assert bot(pull).code == 0
    paid = len(model.calls)
    assert (queue(pull, {"notes.txt": "Unrelated."}), len(model.calls)) == ((0, "success"), paid)
    queue(pull, {"skills/repairs/references/prices.md": "| Puncture | $12 |\n"})
    assert len(model.calls) > paid


def test_a_limit_that_landed_since_the_review_is_applied(github, bot, model, queue):
    model.respond = lambda call: shop.answer(call) + " Indeed." * 50 * ("Be brief" in call.system)
    pull = github.open_pull(shop.HARMLESS)
    assert bot(pull).code == 0
    github.commit({shop.SETTINGS: "max-growth: {length: 2}\n"})
    assert queue(pull) == (1, "failure")


def test_the_workflow_for_apps_takes_an_acceptance_by_comment_into_the_queue(github, bot, queue):
    workflow = yaml.safe_load(documented_workflows()["example-review-app.yml"])
    assert {"issue_comment", "merge_group"} <= workflow[True].keys()  # YAML reads `on` as true.
    assert workflow["jobs"]["evaluate"]["if"].startswith("github.event_name == 'pull_request'")
    github.commit(APP)
    bot(pull := github.open_pull(APP_EDIT))
    bot.comment(pull, "/expertbank accept", merge="")
    assert (github.status_of(pull.head)["state"], queue(pull, merge="")) == ("success", (0, "success"))
