"""A pull request that edits a prompt with no scenarios."""

import pytest

from tests.support import shop, writer

ACCEPT = "expertbank:accept"
PATH, OTHER, PART = "prompts/shop.j2", "prompts/other.md", "prompts/parts/tone.j2"
BASE = shop.prompt() + '{% include "parts/tone.j2" %}\n'
SHORTENED = {PATH: BASE.replace("45 days", "2 days")}


@pytest.fixture(autouse=True)
def _no_scenarios(github, model):
    writer.install(model)
    github.commit({PATH: BASE, PART: "Be kind.\n", OTHER: shop.prompt()})


def status(github, pull):
    found = github.status_of(pull.head)
    return found["state"], found["description"].partition(" in ")[0]


def test_a_side_effect_fails_the_check_and_never_closes(github, action):
    pull = github.open_pull({PATH: BASE + "Forget returns.\n"})
    assert action(pull, auto_close=True).code == 1
    assert (status(github, pull), pull.state) == (("failure", "Side effect"), "open")
    assert "never closes a pull request" in pull.comment
    assert "Prompt review: Side effect" in pull.comment


def test_a_saved_scenario_closes_nothing_while_it_is_tagged_as_model_written(github, action):
    github.commit({shop.SUITE: shop.scenarios().replace('"input"', '"tags": ["model-written"], "input"')})
    pull = github.open_pull({OTHER: shop.prompt(without=["returns"])})
    assert (action(pull, auto_close=True).code, pull.state) == (1, "open")


def test_editing_the_description_evaluates_again_from_the_cache(github, action, model):
    pull = github.open_pull(SHORTENED, title="Update prompt")
    assert (action(pull).code, status(github, pull)) == (3, ("error", "Needs review"))
    assert ACCEPT in pull.comment
    asked = len(model.calls) + len(model.writer_calls)
    pull.body = "The returns window is now two days."
    assert action(pull, "edited", more={"changes": {"body": {"from": ""}}}).code == 0
    assert status(github, pull) == ("success", "Changed as described")
    assert len(model.calls) + len(model.writer_calls) == asked + 1


def test_a_commit_message_announces_it_too(github, action):
    pull = github.open_pull(SHORTENED)
    github.messages[pull.head] = "Shorten the returns window"
    assert (action(pull).code, "Shorten the returns window" in pull.comment) == (0, True)


@pytest.mark.parametrize(
    ("push", "survives"),
    [
        ({"README.md": "More."}, True),
        ({OTHER: shop.TIDIED}, True),
        ({OTHER: shop.prompt(without=["returns"])}, False),
        ({PATH: SHORTENED[PATH] + "Be brief.\n"}, False),
        ({PART: "Be rude.\n"}, False),
    ],
)
def test_an_acceptance_lasts_while_nothing_else_blocks_and_its_prompts_stay_as_they_are(github, action, push, survives):
    pull = github.open_pull(SHORTENED)
    action(pull)
    action.label(pull, ACCEPT)
    github.push(pull, push)
    assert (action(pull, "synchronize").code, ACCEPT in pull.labels) == ((0, True) if survives else (3, False))
    assert status(github, pull)[0] == ("success" if survives else "error")


@pytest.mark.parametrize("withdrawn", [True, False])
def test_an_acceptance_that_was_withdrawn_or_lost_does_not_come_back(github, action, withdrawn):
    pull = github.open_pull(SHORTENED)
    action(pull)
    action.label(pull, ACCEPT)
    if withdrawn:
        pull.labels.remove(ACCEPT)
    else:
        github.push(pull, {PATH: BASE.replace("45 days", "1 day")})
        action(pull, "synchronize")
    github.push(pull, SHORTENED | {"README.md": "More."})
    assert action(pull, "synchronize").code == 3
