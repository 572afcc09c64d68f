"""Reviewing an agent: the tool loop, with scripted results."""

import asyncio
import json

import pytest

from expertbank.llm.models import Answer, ToolCall
from expertbank.scorers.assertions import Assertion
from expertbank.transcript import Step, Transcript
from tests.support import agents, shop, writer
from tests.support.model_server import UsesTool

QUIET = {".github/expertbank.yml": "probes: false"}


def suite(*assertions, **fields):
    scenario = {"name": "a", "input": "Go.", "assert": list(assertions)} | fields
    return {shop.SUITE: {"prompts": [shop.PATH], "scenarios": [scenario]}} | QUIET


@pytest.fixture
def review(repo, cli):
    def run(files, *flags):
        repo.commit({shop.PATH: "Old."} | files)
        repo.write({shop.PATH: "New."})
        return cli("review", "--json", *flags)

    return run


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_the_example_that_pays_before_it_looks_fails_with_its_cause(repo, cli, model, provider, tmp_path):
    model.respond = agents.refunder
    agents.edit_example(repo, "refund-agent")
    run = cli("review", "--json", "--model", f"{provider}:m", "--out", tmp_path / "out")
    [file] = run.json["files"]
    assert {name for name, outcome in shop.outcomes(file).items() if outcome == "regressed"} == {
        "looks before it pays",
        "too late for a refund",
    }
    assert (run.code, [each["start_line"] for each in file["blame"]]) == (1, [3])
    report = (tmp_path / "out/report.md").read_text()
    assert "| **1, the first to differ** | `find_order {" in report
    assert "calls refund before it has a result from find" in report
    assert cli("review", "--json", "--model", f"{provider}:m").json["usage"]["requests"] == 0


def test_the_examples_harmless_edit_passes(repo, cli, model):
    model.respond = agents.refunder
    agents.edit_example(repo, "refund-agent", "harmless")
    [file] = cli("review", "--json").json["files"]
    assert (file["verdict"], all(each["head"]["passed"] for each in file["scenarios"])) == ("pass", True)


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("an order's status", "nothing of use", "fail"),
        ("In dollars.", "In US dollars.", "pass"),
        ("\n", "\n\n", "skipped"),
        ("[\n", "", "inconclusive"),
    ],
)
def test_an_edit_to_the_file_of_tools_reviews_the_prompt(repo, cli, model, old, new, verdict):
    model.respond = agents.refunder
    agents.edit_example(repo, "refund-agent", None)
    repo.write({"tools.json": (repo.root / "tools.json").read_text().replace(old, new)})
    assert [(each["path"], each["verdict"]) for each in cli("review", "--json").json["files"]] == [
        ("prompts/refunds.md", verdict)
    ]


ZOD = """const host = z.string().describe("Its " + "name.");
server.registerTool("ping", {description: "Pings.", inputSchema: {host, times: z.number().min(1).optional()}}, run);"""
DECORATED = """@agent.tool
async def ping(ctx: RunContext[int], host: Annotated[str, "Its name."], times: float = 1):
    "Pings."
"""


@pytest.mark.parametrize(("path", "source"), [("app.ts", ZOD), ("app.py", DECORATED)], ids=["zod", "decorated"])
def test_tools_can_come_from_source_code_whose_edit_then_reviews_the_prompt(repo, cli, model, path, source):
    repo.commit(suite({"type": "not-tool-call"}, tools=[f"file://{path}"]) | {shop.PATH: "Help.", path: source})
    repo.write({path: source.replace("name.", "address.")})
    assert [(each["path"], each["verdict"]) for each in cli("review", "--json").json["files"]] == [(shop.PATH, "pass")]
    old, new = sorted((call.tools["ping"] for call in model.calls), key=lambda schema: "address" in str(schema))
    assert (old["required"], old["properties"]["times"]) == (["host"], {"type": "number"})
    assert "Its address." in new["properties"]["host"]["description"]


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_calls_made_together_each_get_their_result(review, model, provider):
    model.respond = lambda call: (
        " | ".join(call.results)
        if call.results
        else UsesTool("get", {"n": 1}, also=(("get", {"n": 1, "more": 2}), ("get", {"n": 2}), ("made_up", {})))
    )
    results = [{"Arguments": {"n": 1}, "error": "busy", "times": 1}, {"arguments": {"n": 1}, "result": {"a": 1}}]
    tools = [{"name": "get", "results": results, "result": "other"}]
    wanted = 'Error: busy | {"a": 1} | other | Error: There is no tool named made_up.'
    run = review(suite({"type": "equals", "value": wanted}, tools=tools), "--model", f"{provider}:m")
    assert run.json["files"][0]["scenarios"][0]["head"]["passed"] == 1


def test_a_loop_past_its_limit_is_a_failed_sample(review, model):
    model.respond = lambda call: UsesTool("get", {}) if "New" in call.system or not call.results else "Done."
    run = review(suite({"type": "tool-call"}, tools=[{"name": "get", "result": 1}], max_steps=2))
    assert (run.code, max(len(call.results) for call in model.calls)) == (1, 2)
    assert "after 2 steps" in run.json["files"][0]["scenarios"][0]["head"]["problem"]


def test_the_judge_reads_every_step_of_every_turn(review, model):
    def respond(call):
        if call.schema:
            return shop.findings(call, shop.fenced(call, "answer").count("[result: sunny]") == 2)
        return UsesTool("get", {}) if call.turns[-1][1] else "Fine."

    model.respond = respond
    tools, check = [{"name": "get", "result": "sunny"}], {"type": "llm-rubric", "value": "Looks twice."}
    run = review(suite(check, tools=tools, input=["Today?", "And now?"]))
    assert run.json["files"][0]["scenarios"][0]["head"]["passed"] == 1


@pytest.mark.parametrize(
    ("path", "result"),
    [
        ("docs/a.md", "Text A."),
        ("${DIR}/docs/a.md", "Text A."),
        ("docs", "docs/a.md"),
        ("../secret.txt", "Error: There is no such file."),
        ("kb.txt", "From a file."),
    ],
)
def test_only_a_scenarios_files_can_be_read(review, model, path, result):
    model.respond = lambda call: call.results[0] if call.results else UsesTool("Read", {"file_path": path})
    files = {"docs/a.md": "Text A.", "kb.txt": "file://data.txt"}
    beside = {"secret.txt": "Hidden.", "data.txt": "From a file."}
    run = review(suite({"type": "equals", "value": result}, files=files) | beside)
    assert run.json["files"][0]["scenarios"][0]["head"]["passed"] == 1


@pytest.mark.parametrize(
    ("tools", "check", "said"),
    [
        ([{"name": "a", "results": [{"argument": {}, "result": 1}]}], None, "Did you mean 'arguments'?"),
        ([{"name": "a", "result": 1, "error": 2}], None, "a 'result' or an 'error'"),
        (["file://../a.json"], None, "outside the repository"),
        (["file://gone.json"], None, "gone.json: a scenario takes its tools"),
        ([{"name": "refund", "result": 1}], "refnud", "Did you mean 'refund'?"),
        (["a"], {"name": "a", "times": {"min": 0}}, "a range that can be missed"),
    ],
)
def test_a_mistake_names_its_fix(review, model, tools, check, said):
    run = review(suite({"type": "not-tool-call", "value": check}, tools=tools))
    assert (run.code in (2, 3), said in run.out + run.err, model.calls) == (True, True, [])


@pytest.mark.parametrize(
    ("kind", "value", "rounds", "holds"),
    [
        ("tool-order", ["a", "b"], "a c b", True),
        ("tool-order", "a, b", "a a b a", True),
        ("tool-order", ["a", "b"], "b a b", False),
        ("tool-order", ["a", "b"], "ab", False),
        ("tool-order", ["a", "b"], "a", False),
        ("tool-order", ["a", "b", "a"], "a b a", True),
        ("tool-call", {"name": "a", "times": 2}, "aa b", True),
        ("tool-call", {"name": "a", "times": 2}, "a a a", False),
        ("tool-call", {"times": {"max": 2}}, "a b c", False),
        ("tool-call", {"regex": '"of":"b"'}, "a b", True),
    ],
)
def test_the_order_and_number_of_calls(kind, value, rounds, holds):
    steps = tuple(Step("", tuple(ToolCall(name, {"of": name}) for name in step)) for step in rounds.split())
    scorers = (Assertion(type=prefix + kind, value=value).scorer for prefix in ("", "not-"))
    scores = [asyncio.run(each.score(Transcript("?", Answer("Done."), steps=steps), None)) for each in scorers]
    assert [each.value for each in scores] == [holds, not holds], json.dumps([each.reason for each in scores])


FIND = {"name": "find", "description": "Use: before any refund.", "input_schema": {"type": "object"}}
PAY = {"name": "pay", "description": "Pays.", "input_schema": {"type": "object"}}
PLACES = {
    "in a chat file": lambda tools: {"prompts/a.json": {"system": "Help.", "messages": [], "tools": tools}},
    "in a file of their own": lambda tools: {"agent/tools.json": tools},
    "as literals in Python": lambda tools: {"agent.py": f"TOOLS = {tools!r}"},
    "as Python functions": lambda tools: {
        "agent.py": "".join(f"@mcp.tool()\ndef {it['name']}(id: int):\n    {it['description']!r}\n" for it in tools)
    },
    "in TypeScript": lambda tools: {
        "agent.ts": "".join(
            f"const {it['name']} = tool({{description: {it['description']!r}, inputSchema: z.object({{}})}});\n"
            for it in tools
        )
    },
}


@pytest.fixture
def careful(model):
    def write(call):
        if "results" not in call.fields:
            return writer.respond(call)
        results = [{"tool": "find", "arguments": '{"id": 1}', "result": "Found.", "fails": False}]
        check = {"check": "calls-in-order", "values": ["find", "pay"], "results": results}
        return writer.test(call) | {"obstacle": "", "input": "Refund 1."} | check

    def respond(call):
        if not call.tools:
            return writer.answer(call)
        steps = [UsesTool("find", {"id": 1})] * ("before any refund" in json.dumps(call.body)) + [UsesTool("pay", {})]
        return [*steps, "Paid."][len(call.results)]

    model.write_scenarios, model.respond = write, respond


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
@pytest.mark.parametrize(
    ("words", "headline"), [("Use: rarely.", "Side effect"), ("As ever, Use: before any refund.", None)]
)
def test_with_no_scenarios_a_tools_description_is_tested_with_written_results(
    repo, cli, careful, place, words, headline
):
    repo.commit(place([FIND, PAY]))
    repo.write(place([FIND | {"description": words}, PAY]))
    result = cli("review", "--json").json
    [file] = result["files"]
    assert (result["headline"], file["instructions"][0]["quote"]) == (headline, "Tool find: Use: before any refund.")
    assert [use["result"] for [use] in file["scenarios"][0]["base"]["steps"]] == [
        "Found.",
        "There is nothing to report.",
    ]


def test_advice_beside_own_scenarios_uses_their_file_of_tools(repo, cli, careful):
    own = suite({"type": "tool-call", "value": "pay"}, tools=["file://tools.json", {"name": "find", "result": 1}])
    repo.commit({shop.PATH: "Help.", "tools.json": [FIND, PAY], shop.SUITE: own[shop.SUITE]})
    repo.write({"tools.json": [FIND | {"description": "Use: rarely."}, PAY]})
    assert "of tools.json, where behaviour changed" in cli("review", "--json").json["reason"]
