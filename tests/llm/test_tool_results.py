"""A turn with calls, and their results, go back to each provider as it wants them."""

import asyncio
import json
import os
from dataclasses import replace

import pytest

from expertbank.llm.client import ClientOptions, ModelClient
from expertbank.llm.models import DEFAULT_MODEL, Endpoints, Message, Model, Request, Tool, ToolResult
from tests.support.model_server import RawBody, UsesTool

ASK = Request(Model.parse(DEFAULT_MODEL), "Help.", (Message("user", "Hi"),), tools=(Tool("find", "", {}),))


def two_turns(request, folder, first="found"):
    async def run():
        async with ModelClient(Endpoints.from_environment(os.environ), ClientOptions(cache_dir=folder)) as client:
            asked = await client.answer(request)
            results = (ToolResult(asked.calls[0].id, first), ToolResult(asked.calls[1].id, "down", is_error=True))
            turns = (*request.messages, asked.as_message(), Message("user", "", results=results))
            return (await client.answer(replace(request, messages=turns))).text

    return asyncio.run(run())


@pytest.mark.parametrize("name", [DEFAULT_MODEL, "openai:any"])
def test_results_reach_the_model_and_are_part_of_the_cache_key(model, tmp_path, name):
    model.respond = lambda call: " | ".join(call.results) or UsesTool("find", {"n": 1}, also=[("find", {"n": 2})])
    request = replace(ASK, model=Model.parse(name))
    assert [two_turns(request, tmp_path) for _ in range(2)] == ["found | Error: down"] * 2
    assert len(model.calls) == 2
    assert two_turns(request, tmp_path, "lost") == "lost | Error: down"
    assert len(model.calls) == 3


def test_calls_without_ids_get_their_own_and_reasoning_goes_back(model, tmp_path):
    calls = [{"function": {"name": "find", "arguments": "{broken"}, "extra_content": {"signed": n}} for n in (1, 2)]
    message = {"role": "assistant", "reasoning_content": "Hmm.", "tool_calls": calls}
    model.queue(RawBody(json.dumps({"choices": [{"finish_reason": "tool_calls", "message": message}]})), "Done.")
    assert two_turns(replace(ASK, model=Model.parse("openai:any")), tmp_path) == "Done."
    sent = model.calls[1].body["messages"][2]
    assert sent["reasoning_content"] == "Hmm."
    assert len({call["id"] for call in sent["tool_calls"]}) == 2
    assert [call["extra_content"] for call in sent["tool_calls"]] == [{"signed": 1}, {"signed": 2}]
