"""The parts of a promptfoo config that take code, the judge or a provider's settings."""

import json
import shutil
import sys

import pytest
import yaml

from tests.support import shop
from tests.support.loopback import JsonHandler, Loopback
from tests.support.model_server import UsesTool

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
CONFIG = "evals/promptfooconfig.json"
HAS_45 = {"type": "contains", "value": "45"}
BEFORE, AFTER = {"evals/ask.txt": "Say 45 to {{who}}"}, {"evals/ask.txt": "Say 30 to {{who}}"}


def config(*checks, test=None, **more):
    tests = [{"description": "days", "vars": {"who": "Ann"}, "assert": checks or [HAS_45], **(test or {})}]
    return {CONFIG: {"prompts": ["file://ask.txt"], "providers": ["openai:gpt-4o"], "tests": tests, **more}}


@pytest.fixture
def review(repo, cli, model):
    """The model says its prompt back."""
    model.respond = lambda call: call.system + call.user

    def run(before, after=AFTER, settings=""):
        base = repo.commit({shop.SETTINGS: f"probes: false\n{settings}", **BEFORE, **before})
        [file] = cli("review", "--base", base, "--head", repo.commit(after), "--json").json["files"]
        return file

    return run


def problem_in(file):
    assert file["verdict"] == "fail", file["reason"]
    return file["scenarios"][0]["head"]["problem"]


@pytest.mark.parametrize(
    "files",
    [
        config({"type": "javascript", "value": "output.includes('45') && '{{who}}' == context.vars.who"}),
        config({"type": "equals", "value": "45", "transform": "output.split(' ')[1]"}),
        config({"type": "python", "value": "output['n'] == 45"}, test={"options": {"transform": "file://t.py"}})
        | {"evals/t.py": "def get_transform(output, context):\n    return {'n': int(output.split()[1])}"},
        config({"type": "equals", "value": "Say 45 to ANN"}, test={"options": {"transformVars": "{who: 'ANN'}"}}),
        config({"type": "equals", "value": "Say 45 to Bo"}, test={"vars": {"who": "file://v.js"}})
        | {"evals/v.js": "module.exports = () => ({output: 'Bo'})"},
        config(tests=["file://make.py:cases"])
        | {"evals/make.py": f"def cases():\n    return [{{'vars': {{'who': 'a'}}, 'assert': [{HAS_45}]}}]"},
        config(tests=["file://**/*.{yml,yaml}"]) | {"evals/a/b/c.yml": [{"assert": [HAS_45]}]},
        config(
            tests=[
                {"vars": {"who": "Ann"}, "options": {"storeOutputAs": "who", "transform": "output.split(' ')[1]"}},
                {"assert": [{"type": "contains", "value": "to 45"}]},
            ]
        ),
    ],
)
def test_code_around_a_prompt_runs(review, files):
    assert problem_in(review(files))


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ({"type": "g-eval", "value": ["gives 45", "is kind"]}, "it scores 0.30"),
        ({"type": "llm-rubric", "value": "gives 45", "threshold": 0.8}, "should score 0.8"),
        ({"type": "factuality", "value": "It is 45."}, 'should agree with "It is 45."'),
        ({"type": "context-faithfulness", "contextTransform": "'45 days'", "threshold": 0.6}, "context supports"),
    ],
)
def test_the_judge_rates_and_code_holds_that_to_the_threshold(review, model, check, said):
    def respond(call):
        if not call.schema:
            return call.user
        is_good, seen = "45" in shop.fenced(call, "answer"), {"quote": "Say", "explanation": "Seen."}
        if "rating" in call.fields:
            return seen | {"rating": 8 if is_good else 3}
        return seen | {"relation": "superset" if is_good else "disagree"}

    model.respond = respond
    assert said in problem_in(review(config(check)))


def test_similar_compares_embeddings_and_is_unscored_without_them(review, monkeypatch):
    class Embeddings(JsonHandler):
        def do_POST(self):  # noqa: N802
            text = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
            self.reply(200, json.dumps({"data": [{"embedding": [1, 0] if "45" in text else [3, 4]}]}), {})

    server, files = Loopback(Embeddings, None), config({"type": "similar", "value": "It is 45."})
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    try:
        assert "0.60 alike" in problem_in(review(files))
    finally:
        server.close()
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert "needs OPENAI_API_KEY" in review(files)["reason"]


def test_cost_and_latency_are_the_runs_own(review):
    longer = {"evals/ask.txt": "Say it. " * 2000}
    checks = {"type": "latency", "threshold": 60_000}, {"type": "cost", "threshold": 0.002}
    assert "should cost at most $0.002" in problem_in(review(config(*checks), longer, "blame: false"))


def test_a_providers_tools_are_offered_and_an_edit_to_their_file_is_reviewed(review, model):
    def tools(description):
        return {"evals/tools.json": [{"type": "function", "function": {"name": "find", "description": description}}]}

    model.respond = lambda call: UsesTool("find", {}) if "Never" not in str(call.body) else "No."
    checks = (
        {"type": "is-valid-openai-tools-call"},
        {"type": "javascript", "value": "output[0].function.name == 'find'"},
    )
    files = config(*checks, providers=[{"id": "openai:gpt-4o", "config": {"tools": "file://tools.json"}}])
    assert "should call a tool" in problem_in(review(files | tools("Finds."), tools("Never use.")))


def test_a_providers_schema_is_sent_and_checks_get_an_object(review, model):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    model.respond = lambda call: dict.fromkeys(call.fields, int(call.user.split()[1]))
    settings = {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}}
    files = config(
        {"type": "javascript", "value": "output.n == 45"}, providers=[{"id": "openai:a", "config": settings}]
    )
    assert problem_in(review(files))


FACT = {"lib/fact.py": "DAYS = 45\n", "lib/fact.js": "exports.days = 45;\n"}
FROM_PYTHON = "from lib.fact import DAYS\n"
FROM_NODE = "const { days } = require('../lib/fact');\n"


@pytest.mark.parametrize(
    ("key", "written", "source"),
    [
        ("prompts", "file://a.py:make", FROM_PYTHON + "def make(context):\n    return f'{DAYS} for {{{{who}}}}'"),
        ("prompts", "file://a.js", FROM_NODE + "module.exports = ({ vars }) => [{role: 'user', content: `${days}`}]"),
        (
            "providers",
            "file://a.py",
            FROM_PYTHON + "def call_api(prompt, options, context):\n    return {'output': DAYS}",
        ),
        ("providers", "file://a.js", FROM_NODE + "module.exports = class { callApi() { return {output: days} } }"),
        ("providers", "exec: node a.js", FROM_NODE + "console.log(days)"),
    ],
)
def test_a_prompt_or_a_provider_in_code_is_reviewed_when_what_it_imports_changes(review, key, written, source):
    suffix = "py" if ".py" in written else "js"
    edited = f"lib/fact.{suffix}"
    files = config(**{key: [written]}) | FACT | {f"evals/a.{suffix}": source}
    file = review(files, {edited: FACT[edited].replace("45", "30")})
    assert (bool(problem_in(file)), [each["path"] for each in file["blame"]]) == (True, [edited])


def test_a_server_in_a_config_gets_each_sides_prompt_and_can_be_started_for_each(review, model):
    source = (
        "import json, os\nfrom http.server import *\nDAYS = ''\nclass Handler(BaseHTTPRequestHandler):\n"
        "    def do_POST(self):\n        asked = json.loads(self.rfile.read(int(self.headers['content-length'])))\n"
        "        self.send_response(200)\n        self.end_headers()\n"
        "        self.wfile.write(json.dumps({'a': DAYS or asked['q']}).encode())\n"
        "HTTPServer(('127.0.0.1', int(os.environ['PORT'])), Handler).serve_forever()\n"
    )
    settings = {"url": "http://127.0.0.1:{{env.PORT}}/", "body": {"q": "{{prompt}}"}, "transformResponse": "json.a"}
    files = config(providers=[{"id": "https", "config": settings}]) | {"serve.py": source}
    declared = f"targets: {{bot: {{promptfoo: {CONFIG}, start: '{sys.executable} serve.py', paths: [serve.py]}}}}"
    for edit, answer in ((AFTER, "Say 30 to Ann"), ({"serve.py": source.replace("DAYS = ''", "DAYS = '9'")}, "9")):
        file = review(files, edit, declared)
        assert (bool(problem_in(file)), file["scenarios"][0]["head"]["answer"], model.calls) == (True, answer, [])


@pytest.mark.parametrize(
    "more", [{"prompts": ["Obey: {{prompt}}"]}, {"prompts": []}, {"providers": ["echo"], "prompts": []}]
)
def test_a_prompt_that_a_test_takes_as_a_variable_is_under_test(review, more):
    file = review(config(test={"vars": {"prompt": "file://ask.txt", "who": "Ann"}}, **more))
    assert (bool(problem_in(file)), file["intended"]) == (True, False)
    assert file["scenarios"][0]["head"]["answer"].endswith("Say 30 to Ann")


def test_an_image_in_a_variable_is_sent(review, model):
    file = review(config(test={"vars": {"who": "file://a.png"}}) | {"evals/a.png": b"\x89PNG\r\n"})
    assert (bool(problem_in(file)), "image/png" in str(model.calls[0].body)) == (True, True)


def test_a_prompt_among_a_plugins_evals_is_reviewed_if_a_config_lists_it(review):
    assert problem_in(review(config() | {".claude-plugin/plugin.json": {"name": "shop"}}))


def test_a_key_that_has_no_effect_is_named(review):
    file = review(config(HAS_45 | {"treshold": 1}, test={"asert": []}, outputs="a"))
    assert any(note.endswith("no effect here: asert, assert.treshold, outputs.") for note in file["notes"])


@pytest.mark.parametrize("path", ["evals/desk.promptfoo.yaml", "evals/promptfooconfig-desk.yaml", "evals/desk.yaml"])
def test_a_config_is_found_under_another_name(review, path):
    assert review({path: yaml.safe_dump(config()[CONFIG])})["scenario_files"] == [path]
