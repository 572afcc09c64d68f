"""What is sent to each provider, and what each of its endings means. None of them may pass for an answer."""

import json
from dataclasses import replace

import pytest

from expertbank.errors import UserError
from expertbank.llm.failures import CutOff, NoAnswer, Outage, Refused
from expertbank.llm.models import DEFAULT_MODEL, Model
from expertbank.llm.structured import schema_of
from tests.conftest import API_KEY
from tests.llm.test_model_client import ASK, complete
from tests.support.model_server import HttpError, RawBody, Reset, Stopped
from tests.support.reply_shapes import SHAPES

both_providers = pytest.mark.parametrize("chosen", [Model.parse(DEFAULT_MODEL), Model.parse("openai:any")], ids=str)


@both_providers
def test_every_reply_shape_keeps_to_the_schema_rules(model, chosen):
    model.write_scenarios = model.respond
    replies, _ = complete(*(replace(ASK, model=chosen, schema=schema_of(shape), checked=True) for shape in SHAPES))
    assert replies == ["An answer."] * len(SHAPES)


@both_providers
def test_a_prompts_own_schema_is_made_to_fit_and_keeps_its_fields(model, chosen):
    fields = {
        "default": {"type": "integer", "default": 1, "maximum": 9},
        "who": {"$ref": "#/$defs/person", "description": "The customer."},
    }
    person = {"type": ["object", "null"], "properties": {"name": {"type": "string"}}}
    schema = {"type": "object", "properties": fields, "$defs": {"person": person}}
    assert complete(replace(ASK, model=chosen, schema=schema))[0] == ["An answer."]
    assert model.calls[0].fields == {"default", "who"}


@pytest.mark.parametrize(("name", "sent"), [(DEFAULT_MODEL, {"effort": "low"}), ("claude-haiku-4-5", None)])
def test_effort_goes_only_to_a_model_that_takes_it(model, name, sent):
    assert complete(replace(ASK, model=Model.parse(name), effort="low"))[0] == ["An answer."]
    assert model.calls[0].body.get("output_config") == sent


@both_providers
@pytest.mark.parametrize(("stop", "kind"), [("max_tokens", CutOff), ("refusal", Refused)])
def test_an_unfinished_reply_is_no_answer_and_is_not_kept(model, chosen, stop, kind):
    model.queue(Stopped(stop, "It is 45"), "Whole.")
    [error], usage = complete(replace(ASK, model=chosen))
    assert (type(error), usage.output_tokens > 0) == (kind, True)
    assert complete(replace(ASK, model=chosen))[0] == ["Whole."]


@pytest.mark.parametrize(
    "stop", ["stop_sequence", "tool_use", "pause_turn", "model_context_window_exceeded", "schema_enforcement_failed"]
)
def test_only_the_end_of_a_turn_is_an_answer(model, stop):
    model.queue(Stopped(stop, "It is 45 days."))
    assert isinstance(complete(ASK)[0][0], NoAnswer)


def test_an_openai_refusal_is_no_answer_although_it_stops_as_usual(model):
    choice = {"finish_reason": "stop", "message": {"content": None, "refusal": "I cannot help with that."}}
    model.queue(RawBody(json.dumps({"choices": [choice]})))
    assert type(complete(replace(ASK, model=Model.parse("openai:any")))[0][0]) is Refused


def test_a_refusal_names_its_category(model):
    refusal = {"content": [], "stop_reason": "refusal", "stop_details": {"type": "refusal", "category": "cyber"}}
    model.queue(RawBody(json.dumps(refusal | {"usage": {"input_tokens": 1, "output_tokens": 0}})))
    assert "refused to answer (cyber)" in str(complete(ASK)[0][0])


@pytest.mark.parametrize(
    "refusal",
    [
        HttpError(402),
        HttpError(429, code="enforced_spend_limit_reached"),
        HttpError(429, code="contract_spend_limit_reached"),
        HttpError(429, code="insufficient_quota"),
        HttpError(400, "Your credit balance is too low."),
        HttpError(400, "You have reached your specified workspace API usage limits."),
    ],
)
def test_an_account_with_no_money_is_asked_once(model, refusal):
    model.queue(refusal)
    replies, usage = complete(ASK, replace(ASK, sample=1), concurrency=1, patience=1)
    assert ([type(reply) for reply in replies], usage.requests) == ([Outage, Outage], 1)


def test_a_rejected_key_stops_the_run_and_is_not_repeated(model):
    model.queue(HttpError(401, f"{API_KEY} is invalid"))
    [error], _ = complete(ASK)
    assert (type(error), "ANTHROPIC_API_KEY" in str(error), API_KEY in str(error)) == (UserError, True, False)


def test_a_connection_that_keeps_failing_says_how(model):
    model.queue(Reset())
    [error], _ = complete(ASK, patience=0.01)
    assert (type(error), "Server disconnected" in str(error)) == (Outage, True)
