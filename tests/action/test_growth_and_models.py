"""Pull requests that change the model, or make answers grow."""

import pytest

from tests.support import shop, writer

NEW = "claude-haiku-5-5"
LIMIT = {shop.SETTINGS: "max-growth: {length: 2}\n"}


def test_an_edit_to_the_settings_model_is_reviewed_on_both(github, action, model):
    github.commit(shop.FILES)
    model.respond = lambda call: "Hm." if (call.model, call.user) == (NEW, "returns") else shop.answer(call)
    pull = github.open_pull({shop.SETTINGS: f"model: {NEW}\n"})
    assert (action(pull).code, github.status_of(pull.head)["state"]) == (1, "failure")
    assert "Not shown to be safe to move" in pull.comment


def test_a_model_that_the_workflow_names_wins_over_the_settings(github, action, model):
    github.commit(shop.FILES)
    pull = github.open_pull({shop.SETTINGS: f"model: {NEW}\n"})
    assert (action(pull, model="claude-opus-5-5").code, model.calls) == (0, [])


@pytest.mark.parametrize(("files", "state"), [(shop.FILES, "closed"), ({shop.PATH: shop.PROMPT}, "open")])
def test_growth_is_held_to_bases_limit_and_closes_only_on_scenarios_that_a_person_wrote(
    github, action, model, files, state
):
    writer.install(model)
    model.respond = lambda call: (
        writer.answer(call) if call.schema else shop.answer(call) * (1 + 4 * ("kind" in call.system))
    )
    github.commit(files | LIMIT)
    pull = github.open_pull({shop.PATH: shop.PROMPT + "Be kind.\n", shop.SETTINGS: "max-growth: {length: 9}\n"})
    assert (action(pull, auto_close=True).code, pull.state) == (1, state)
    assert "Prompt review: Too much growth" in pull.comment
    assert "If it is intended" in pull.comment
