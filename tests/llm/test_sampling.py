"""A prompt's temperature and like settings go to the models that take them, and the report names the rest."""

import pytest

from tests.support import shop
from tests.support.model_server import Stopped

SETTINGS = "temperature: 0.2\ntopP: 0.9\ntop_k: 5\nstop: END\nmaxTokens: 50\nreasoning_effort: low\nseed: 1"


@pytest.fixture
def edit(repo, model):
    model.respond = shop.answer

    def write(before, after):
        files = shop.files(shop.scenario("returns")) | {shop.SETTINGS: "probes: false\nblame: false"}
        repo.commit(files | {shop.PATH: f"---\n{before}\n---\n{shop.prompt()}"})
        repo.write({shop.PATH: f"---\n{after}\n---\n{shop.TIDIED if before == after else shop.prompt()}"})

    return write


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        ("claude-sonnet-5-6", {"max_tokens": 50, "stop_sequences": ["END"], "output_config": {"effort": "low"}}),
        ("claude-haiku-4-5", {"max_tokens": 50, "stop_sequences": ["END"], "temperature": 0.2, "top_k": 5}),
        ("gpt-5.6", {"max_completion_tokens": 50, "reasoning_effort": "low"}),
        ("gpt-4o", {"max_tokens": 50, "stop": ["END"], "temperature": 0.2, "top_p": 0.9, "reasoning_effort": "low"}),
    ],
)
def test_the_model_that_a_prompt_names_gets_what_it_takes(edit, model, cli, name, sent):
    edit(*[f"model: {name}\n{SETTINGS}"] * 2)
    run = cli("review")
    assert (run.code, name in run.out.splitlines()[-1]) == (0, True), run.out
    assert {key: it for key, it in model.calls[0].body.items() if key not in ("model", "system", "messages")} == sent


def test_another_model_gets_no_limit_that_was_not_meant_for_it(edit, model, cli):
    edit(*[f"model: gpt-4o\n{SETTINGS}"] * 2)
    cli("review", "--model", "openai:other")
    assert (model.calls[0].body["max_tokens"], model.calls[0].body["temperature"]) == (8192, 0.2)


def test_a_harmful_change_of_temperature_alone_fails(edit, model, cli):
    edit("temperature: 0", "temperature: 1.9")
    model.respond = lambda call: "Bikes dream." if call.body["temperature"] > 1 else shop.answer(call)
    [file] = cli("review", "--model", "openai:any", "--json").json["files"]
    assert (file["verdict"], file["notes"]) == ("fail", [])


def test_an_answer_is_checked_as_the_prompts_own_limit_leaves_it(edit, model, cli):
    edit("model: gpt-4o\nmax_tokens: 200", "model: gpt-4o\nmax_tokens: 2")
    model.respond = lambda call: Stopped("max_tokens", "It is") if call.body["max_tokens"] == 2 else shop.answer(call)
    assert cli("review").code == 1


def test_a_setting_that_the_server_rejects_is_named(edit, vendor, cli):
    edit("temperature: 0", "temperature: 1")
    result = cli("review", "--model", vendor("azure").kind.model, "--json").json
    assert result["notes"] == ["azure:support-prod rejects temperature, so it was not sent."]


def test_a_value_that_the_named_model_refuses_cannot_pass(edit, cli):
    edit("model: claude-haiku-4-5\ntemperature: 0", "model: claude-haiku-4-5\ntemperature: 2")
    assert cli("review").code == 3
