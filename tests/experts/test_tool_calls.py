import asyncio

import pytest

from expertbank.llm.models import Answer, ToolCall
from expertbank.scorers.assertions import Assertion
from expertbank.transcript import Transcript
from tests.support import shop
from tests.support.model_server import UsesTool

ORDER = {"type": "object", "properties": {"order": {"type": "integer"}}}
TOOLS = [
    {"name": "refund", "description": "Pays back.", "parameters": ORDER},
    {"type": "function", "function": {"name": "track"}},
]
CALL = ToolCall("refund", {"order": 1, "to": {"card": "x", "fast": True}, "items": [1, 2]})


def suite(tools=TOOLS, wanted="refund"):
    scenarios = [
        {
            "name": "refunds",
            "input": "Refund 7",
            "assert": {"type": "tool-call", "value": {"name": wanted, "arguments": {"order": 7}}},
        },
        {"name": "chats", "input": "Hello", "assert": {"type": "not-tool-call"}},
    ]
    return {"prompts": ["prompts/*"], "tools": tools, "scenarios": scenarios}


def agent(call):
    if call.user == "Hello":
        return '[calls refund with {"order": 7}]'  # Text that only looks like a call.
    return UsesTool("refund", {"order": 7 if "exact" in call.system else 8})


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_a_wrong_argument_is_a_regression(repo, cli, model, provider):
    model.respond = agent
    repo.commit({shop.PATH: "Be exact.", shop.SUITE: suite()})
    repo.write({shop.PATH: "Be quick."})
    [file] = cli("review", "--json", "--model", f"{provider}:m").json["files"]
    head = {each["name"]: each["head"] for each in file["scenarios"]}
    assert (shop.outcomes(file), head["chats"]["passed"]) == ({"refunds": "regressed", "chats": "same"}, 1)
    assert head["refunds"]["answer"] == '[calls refund with {"order": 8}]'
    assert model.calls[0].tools == {"refund": ORDER, "track": {"type": "object", "properties": {}}}
    assert {len(call.turns) for call in model.calls} == {1}
    again = cli("review", "--json", "--model", f"{provider}:m").json
    assert (again["files"], again["usage"]["requests"]) == ([file], 0)


def test_a_chat_files_own_tools_are_offered(repo, cli, model):
    model.respond = agent
    repo.commit({shop.SUITE: suite(tools=[])})
    repo.write({"prompts/a.json": {"system": "Be exact.", "messages": [], "tools": TOOLS}, "prompts/b.md": "No tools."})
    files = {file["path"]: file for file in cli("review", "--json").json["files"]}
    assert files["prompts/a.json"]["verdict"] == "pass"
    assert set(shop.outcomes(files["prompts/b.md"]).values()) == {"unscored"}


@pytest.mark.parametrize(
    ("file", "said"),
    [
        (suite(wanted="refnud"), "Did you mean 'refund'?"),
        (suite(tools=[{"name": "a b"}]), "a tool needs a 'name'"),
        (suite(tools=[{"name": "refund", "parameters": {"order": "integer"}}]), '"type": "object"'),
    ],
)
def test_a_mistake_names_its_fix(repo, cli, file, said):
    repo.write({shop.SUITE: file})
    assert said in cli("experts", "validate").err


@pytest.mark.parametrize(
    ("value", "holds"),
    [
        (None, True),
        ("refund", True),
        ("track", False),
        ({"arguments": {"to": {"fast": True}}}, True),
        ({"arguments": {"order": True}}, False),
        ({"arguments": {"items": [1]}}, False),
        ({"name": "refund", "schema": ORDER}, True),
        ({"schema": {"required": ["reason"]}}, False),
    ],
)
def test_what_matches_a_call(value, holds):
    def score(kind, *calls):
        scorer = Assertion(type=kind, value=value).scorer
        return asyncio.run(scorer.score(Transcript("?", Answer("refund", calls)), judge=None))

    assert (score("tool-call", CALL).value, score("not-tool-call", CALL).value) == (holds, not holds)
    assert "calls none" in score("tool-call").reason
