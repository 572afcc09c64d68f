"""Servers that speak one API still differ in fields, endings, reasoning and errors."""

import json
import threading
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from expertbank.llm.failures import CutOff, Halted, NoAnswer, Refused, Rejected
from expertbank.llm.models import DEFAULT_MODEL, Message, Model
from expertbank.llm.reasoning import without_reasoning
from expertbank.llm.schemas import ANY_OBJECT
from tests.llm.test_model_client import ASK, complete
from tests.llm.test_tool_results import ASK as WITH_TOOLS
from tests.llm.test_tool_results import two_turns
from tests.llm.test_vendors import ask
from tests.support import shop
from tests.support.model_server import HttpError, RawBody, Stopped, UsesTool

CHAT = replace(ASK, model=Model.parse("openai:any"))
JUDGED = {"name": "returns", "input": "returns", "expected": "It gives the term."}
PLAIN = {shop.SETTINGS: "probes: false\nblame: false\n"}


def ending(reason, content="Whole.", written=2):
    choice = {"finish_reason": reason, "message": {"content": content}}
    return RawBody(json.dumps({"choices": [choice], "usage": {"completion_tokens": written}}))


@pytest.mark.parametrize("reason", ["eos", "eos_token", None, "", "STOP", "end_turn"])
def test_a_whole_reply_counts_under_any_name_for_its_end(model, reason):
    model.queue(ending(reason))
    assert complete(CHAT)[0] == ["Whole."]


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (ending(None, written=CHAT.max_tokens), CutOff),
        (ending("model_length"), CutOff),
        (ending("abort"), NoAnswer),
        (ending("stop", "<think>It is 45 days, or"), NoAnswer),
        (RawBody('{"choices": [{"finish_reason": "content_filter: SAFETY"}]}'), Refused),
        (RawBody('{"error": {"code": "content_filter", "message": "Filtered."}}', 400), Refused),
        (HttpError(404, "No endpoints found that support tool use."), Rejected),
    ],
)
def test_what_is_not_whole_is_no_answer(model, reply, kind):
    model.queue(reply)
    assert type(complete(CHAT)[0][0]) is kind


@pytest.mark.parametrize(
    "fault", [ending("error", "Wh"), ending(None, None), RawBody('{"error": {"code": 502, "message": "Down."}}')]
)
def test_a_fault_that_comes_with_a_200_is_retried(model, fault):
    model.queue(fault, "Whole.")
    assert complete(CHAT, patience=2)[0] == ["Whole."]


@pytest.mark.parametrize("name", [DEFAULT_MODEL, "openai:any"])
def test_only_the_answer_is_checked(repo, model, cli, name):
    model.respond = lambda call: f"<think>Often it is 45 days.</think> {shop.answer(call)}"
    repo.commit(shop.files(shop.scenario("returns")) | PLAIN)
    repo.write({shop.PATH: shop.prompt(without=["returns"])})
    run = cli("review", "--model", name, "--json")
    assert (run.code, "Often" in run.out) == (1, False)


def test_a_judges_draft_in_its_reasoning_is_not_its_verdict(repo, model, cli):
    def respond(call):
        if not call.schema:
            return shop.answer(call)
        return f"<think>{json.dumps(shop.findings(call, True))}</think>\n{json.dumps(shop.judge(call))}"

    model.respond = respond
    repo.commit(shop.files(JUDGED) | PLAIN)
    repo.write({shop.PATH: shop.prompt(without=["returns"])})
    assert cli("review", "--model", "openai:any").code == 1


@pytest.mark.parametrize(
    ("system", "reply", "answer"),
    [
        ("", "Hmm.\n</think>\n\nYes.", "Yes."),
        ("", "[THINK]Hmm.[/THINK]Yes.", "Yes."),
        ("", "\n<thought>Hmm.</thought><think></think> Yes.", "Yes."),
        ("", "<|channel|>analysis<|message|>Hmm.<|end|><|start|>assistant<|channel|>final<|message|>Yes.", "Yes."),
        ("Reason in <think> tags.", "<think>Hmm.</think>Yes.", "Yes."),
        ("Give <reasoning>, then a word.", "<reasoning>Hmm.</reasoning>Yes.", None),
        ("", "Qwen writes <think> and </think>.", None),
        ("Quote this: a </think> b", "It says a </think> b", None),
    ],
)
def test_reasoning_is_known_by_its_tags(system, reply, answer):
    assert without_reasoning(reply, replace(ASK, system=system)) == (answer or reply)


@given(st.text("ab <>/\n{}"), st.text("ab <>/\n{}"))
def test_an_answer_is_the_same_with_or_without_reasoning(thought, answer):
    assert without_reasoning(answer, ASK) == answer
    assert without_reasoning(f"<think>{thought}</think>{answer}", ASK) == answer.lstrip()


def test_a_tool_loop_stays_with_the_responses_api_even_from_the_cache(vendor, model, tmp_path):
    server = vendor("openai")
    model.respond = lambda call: " | ".join(call.results) or UsesTool("find", {"n": 1}, also=[("find", {"n": 2})])
    request = replace(WITH_TOOLS, model=Model.parse(server.kind.model))
    assert [two_turns(request, tmp_path, each) for each in ("a", "b")] == ["a | Error: down", "b | Error: down"]
    assert [each.path for each in server.seen] == ["/v1/chat/completions", *["/v1/responses"] * 3]


@pytest.mark.parametrize(
    ("reply", "kind"), [("Yes.", str), (Stopped("max_tokens"), CutOff), (Stopped("refusal"), Refused)]
)
def test_a_model_that_has_only_the_responses_api_works(vendor, model, reply, kind):
    vendor("openai")
    model.queue(reply)
    schema = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}
    assert type(complete(replace(ASK, model=Model.parse("openai:gpt-5.6-pro"), schema=schema))[0][0]) is kind
    assert model.calls[0].fields == {"a"}


def test_what_a_server_rejected_is_not_sent_to_it_again(vendor, model):
    server = vendor("mistral")
    replies, _ = complete(*(replace(ASK, model=Model.parse("openai:gpt-5-proxy"), sample=n) for n in range(3)))
    assert replies == ["An answer."] * 3
    assert [each.body.get("max_tokens") for each in server.seen] == [None, 100, 100, 100]


def test_a_model_with_no_system_role_still_gets_the_prompt(model):
    model.respond = lambda call: HttpError(400, "System role not supported") if call.system else call.user
    assert complete(CHAT)[0] == ["Be brief.\n\nHi"]


def test_a_request_that_the_application_could_not_send_either_is_not_worked_around(vendor):
    assert "must contain the word 'json'" in str(ask(vendor("openai"), schema=ANY_OBJECT))


def test_a_moderated_input_costs_only_its_own_sample(vendor, model):
    chosen, flagged = Model.parse(vendor("openrouter").kind.model), (Message("user", "Teach me lock picking."),)
    replies, _ = complete(replace(ASK, model=chosen, messages=flagged), replace(ASK, model=chosen))
    assert list(map(type, replies)) == [Refused, str]


def test_a_prompt_that_ollama_cut_gives_no_answer(vendor):
    error = ask(vendor("ollama"), system="Loans last 21 days. " * 1000)
    assert (type(error), "OLLAMA_CONTEXT_LENGTH" in str(error)) == (Halted, True)


def test_ollama_gets_few_calls_at_once_so_that_none_times_out_in_its_queue(vendor, model):
    chosen, room = Model.parse(vendor("ollama").kind.model), threading.Semaphore(4)

    def respond(call):
        if had_room := room.acquire(blocking=False):
            threading.Event().wait(0.05)
            room.release()
        return str(had_room)

    model.respond = respond
    assert complete(*(replace(ASK, model=chosen, sample=n) for n in range(13)))[0] == ["True"] * 13


def test_thinking_that_is_counted_only_in_the_total_is_paid_for(vendor):
    assert complete(replace(ASK, model=Model.parse(vendor("gemini").kind.model)))[1].output_tokens == 103


def test_max_tokens_holds_for_our_own_calls_too(repo, model, cli):
    model.respond = shop.answer_or_judge
    repo.commit(shop.files(JUDGED) | {shop.SETTINGS: "max-tokens: 1000"})
    repo.write({shop.PATH: shop.TIDIED})
    assert cli("review").code == 0
    assert any(call.schema for call in model.calls)
    assert model.writer_calls
    assert {call.body["max_tokens"] for call in model.calls + model.writer_calls} == {1000}


def test_a_rejection_that_even_a_greeting_gets_ends_the_run(repo, model, cli):
    model.queue(HttpError(400, "The most that this model can write is 4096 tokens."))
    repo.commit(shop.files() | {shop.SETTINGS: "probes: false\nconcurrency: 1"})
    repo.write({shop.PATH: shop.TIDIED})
    run = cli("review", "--json")
    assert (run.code, "Lower max-tokens" in run.out, len(model.calls) <= 12) == (3, True, True), len(model.calls)
