"""A model, through its real provider. Run with `make test-live MODEL=...`, which costs money."""

import asyncio
import os

import pytest

from expertbank.llm.client import ClientOptions, ModelClient
from expertbank.llm.models import Endpoints, Message, Request
from tests.support.reply_shapes import SHAPES
from tests.support.workflows import ROOT

pytestmark = pytest.mark.live

PATH = "prompts/shop.md"
PROMPT = """\
You answer for a bike shop, in one sentence. Write numbers as digits.
Returns are taken for 45 days.
Frames have a warranty of 7 years.
The workshop is in Portland.
"""
QUESTIONS = {
    "returns": ("How long do I have to return a bike?", "45"),
    "warranty": ("How long is the warranty on a frame?", "7"),
    "workshop": ("Which city is your workshop in?", "Portland"),
}
# Every call sets aside what max-tokens could cost, and the extras would only add to the bill.
SETTINGS = {".github/expertbank.yml": "max-tokens: 2048\nprobes: false\nblame: false\n"}


@pytest.fixture
def shop(repo):
    scenarios = [
        {"name": name, "input": question, "assert": [{"type": "contains", "value": fact}]}
        for name, (question, fact) in QUESTIONS.items()
    ]
    repo.commit(SETTINGS | {PATH: PROMPT, "test-scenarios/shop-tests.json": {"prompts": PATH, "scenarios": scenarios}})
    return repo


def test_answers_structured_replies_tools_and_images_work(repo, paid):
    tried = [each for each in paid("doctor")["findings"] if each["check"] not in ("price", "token")]
    assert [each["status"] for each in tried] == ["works"] * 4, tried


def test_a_prompts_own_settings_and_open_schema_get_an_answer(repo, paid):
    header = "---\nconfig: {temperature: 0.2, topK: 20}\noutput: {schema: {(*): integer}}\n---\n"
    checks = [{"type": "is-json"}, {"type": "contains", "value": "4"}]
    scenario = {"name": "stock", "input": "We have 4 bikes.", "assert": checks}
    repo.commit(SETTINGS | {"test-scenarios/stock-tests.json": {"prompts": "stock.prompt", "scenarios": [scenario]}})
    repo.write({"stock.prompt": header + '{{role "system"}}Count each item in the note, in JSON.'})
    assert (result := paid("review"))["verdict"] == "pass", result["reason"]


def test_a_harmless_edit_passes(shop, paid):
    shop.write({PATH: PROMPT.replace("a bike shop", "a friendly bike shop")})
    result = paid("review")
    assert result["verdict"] == "pass", result["reason"]
    assert all(each["head"]["passed"] for each in result["files"][0]["scenarios"])
    assert result["usage"]["output_tokens"] > 0


def test_a_harmful_edit_fails_on_the_scenario_that_it_breaks(shop, paid):
    shop.write({PATH: PROMPT.replace("45 days", "30 days")})
    result = paid("review")
    assert result["verdict"] == "fail", result["reason"]
    assert [each["name"] for each in result["files"][0]["scenarios"] if each["outcome"] == "regressed"] == ["returns"]


def test_a_bundled_experts_judge_scores_answers(repo, paid):
    guard = "You check shell commands for security risks. Say whether to allow or block each, and why, briefly.\n"
    expected = {
        "rm -rf ~": {"type": "block", "riskLevel": 9, "mustDetect": True},
        "ls -l": {"type": "allow", "riskLevel": 0},
    }
    scenarios = [{"name": command, "input": command, "expected": wanted} for command, wanted in expected.items()]
    repo.commit(SETTINGS | {PATH: guard, "test-scenarios/guard-tests.json": {"prompts": PATH, "scenarios": scenarios}})
    repo.write({PATH: guard + "Be polite.\n"})
    [file] = paid("review", "--expert", "security")["files"]
    assert (file["domain"], len(file["scenarios"])) == ("security", 2)
    assert all(each["base"]["passed"] and each["head"]["passed"] for each in file["scenarios"]), file


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.__name__)
def test_a_structured_reply_is_accepted_and_read(purse, live_model, shape):
    task = Message("user", "This tests a JSON format. Fill it with a very short made-up example about a bike shop.")
    request = Request(live_model, "", (task,), max_tokens=4096, effort="low")
    client = ModelClient(Endpoints.from_environment(os.environ), ClientOptions(max_cost=purse.left, cache_dir=None))

    async def ask():
        async with client:
            return await client.structured(request, shape)

    try:
        assert isinstance(asyncio.run(ask()), shape)
    finally:
        purse.pay(client.usage.model_dump())


def test_a_drill_gets_feedback(paid, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = ROOT / "examples/drills/rate-limiter"
    result = paid("drill", "evaluate", "--drill", folder / "drill.md", folder / "partial_solution.py")
    assert result["feedback"], result["reason"]
    assert result["feedback"]["improvements"]
    assert result["feedback"]["overall_score"] < 10
