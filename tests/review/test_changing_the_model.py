"""Reviewing unchanged prompts on two models."""

import pytest

from tests.support import shop, writer

OLD, NEW = "claude-sonnet-5-6", "claude-haiku-5-5"
DESK = "prompts/desk.md"


@pytest.fixture(autouse=True)
def _shop(model, repo):
    def respond(call):
        is_lost = call.model == NEW and "desk" in call.system and call.user == "returns"
        return "No idea." if is_lost else shop.answer_or_judge(call)

    model.respond = respond
    repo.commit({**shop.files(), DESK: shop.prompt(opening="You work at the desk."), "README.md": "A shop."})


def verdicts(run):
    return {file["path"]: file["verdict"] for file in run.json["files"]}


def test_two_flags_review_every_prompt_on_both_models(cli):
    run = cli("review", "--base-model", OLD, "--model", NEW, "--json")
    assert (run.code, verdicts(run)) == (1, {DESK: "fail", shop.PATH: "pass"})
    assert f"Safe to move to anthropic:{NEW}: {shop.PATH}. That saves " in run.json["reason"]
    assert f"Not shown to be safe to move: {DESK}." in run.json["reason"]
    assert [(file["blame"], file["blame_note"]) for file in run.json["files"]] == [([], "")] * 2


def test_a_path_narrows_it_and_quick_still_prices_both_models(cli):
    run = cli("review", shop.PATH, "--base-model", OLD, "--model", NEW, "--depth", "quick", "--json")
    assert (run.code, verdicts(run)) == (0, {shop.PATH: "pass"})
    assert "That saves " in run.json["reason"]


def test_the_same_model_twice_is_a_mistake(cli):
    run = cli("review", "--base-model", OLD)
    assert (run.code, "--model" in run.err) == (2, True)


@pytest.mark.parametrize("as_a_submission", [False, True])
def test_an_edit_to_the_settings_model_runs_both_models(repo, model, cli, as_a_submission):
    base = repo.commit({shop.SETTINGS: f"model: {OLD}"})
    repo.commit({shop.SETTINGS: f"model: {NEW}"})
    run = cli("review", "--base", base, *["--head", "HEAD"] * as_a_submission, "--json")
    assert (run.code, verdicts(run)) == (1, {DESK: "fail", shop.PATH: "pass"})
    assert {call.model for call in model.calls} == {OLD, NEW}
    assert run.json["judge_model"].endswith(OLD if as_a_submission else NEW)


@pytest.mark.parametrize(
    ("name", "why"), [("local:some/model", "cannot choose a local model"), ("claude-unheard-of", "price is unknown")]
)
def test_a_submission_cannot_choose_a_model_that_a_prompt_could_not(repo, model, cli, name, why):
    base = repo.commit({shop.SETTINGS: f"model: {OLD}"})
    repo.commit({shop.SETTINGS: f"model: {name}"})
    run = cli("review", "--base", base, "--head", "HEAD", "--json")
    assert (run.code, model.calls) == (3, [])
    assert why in run.json["reason"]


def test_another_edit_to_the_settings_runs_nothing(repo, model, cli):
    repo.write({shop.SETTINGS: "max-cost: 2"})
    assert (cli("review").code, model.calls) == (0, [])


def test_a_prompt_that_names_its_own_model_is_not_moved_by_the_settings(repo, cli):
    repo.commit({DESK: "---\nmodel: opus\n---\n" + shop.prompt(opening="You work at the desk.")})
    repo.write({shop.SETTINGS: f"model: {NEW}"})
    run = cli("review", "--json")
    assert (run.code, verdicts(run)) == (0, {DESK: "skipped", shop.PATH: "pass"})
    assert "names its own model" in run.json["files"][-1]["reason"]


def test_an_agent_that_goes_from_opus_to_haiku_runs_on_both(repo, model, cli):
    agent = "---\nname: desk\ndescription: Answers.\nmodel: {}\n---\n" + shop.prompt(opening="You work at the desk.")
    path = ".claude/agents/desk.md"
    repo.commit({path: agent.format("opus"), shop.SUITE: shop.suite() | {"prompts": [path]}})
    repo.write({path: agent.format("haiku")})
    assert cli("review").code == 1
    assert {call.model for call in model.calls} == {"claude-opus-5-5", NEW}


def test_a_prompt_with_no_scenarios_is_held_to_its_instructions_on_the_new_model(repo, model, cli):
    facts = {f"topic {letter}": "fact" for letter in "abcdefghijkl"}
    repo.commit({shop.SUITE: None, DESK: None, shop.PATH: shop.prompt(facts=facts)})
    model.write_scenarios = writer.respond
    model.respond = lambda call: "No idea." if (call.model, call.user) == (NEW, "topic h") else writer.answer(call)
    run = cli("review", "--base-model", OLD, "--model", NEW, "--json")
    assert (run.code, run.json["headline"]) == (1, "Side effect")


def test_a_prompt_that_a_promptfoo_function_builds_runs_on_both_models(cli, repo):
    test = {"vars": {"q": "returns"}, "assert": [{"type": "contains", "value": "45"}]}
    config = {"prompts": ["file://build.py:make"], "providers": ["openai:gpt-4o"], "tests": [test]}
    turns = [{"role": "system", "content": "At the desk.\nreturns: 45 days"}, {"role": "user", "content": "returns"}]
    repo.commit({DESK: None, "promptfooconfig.yaml": config, "build.py": f"def make(context):\n    return {turns}\n"})
    run = cli("review", "--base-model", OLD, "--model", NEW, "--json")
    assert (run.code, sorted(verdicts(run).values())) == (1, ["fail", "pass"])
