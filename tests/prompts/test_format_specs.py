"""What Dotprompt, Prompty and GitHub Models say a file means reaches the model, or the report says that it did not."""

import json

import pytest

from tests.support import shop

STRING = {"type": "string"}
OPEN_MAP = {"type": "object", "properties": {"stock": {"type": "object", "additionalProperties": {"type": "integer"}}}}


def closed(properties, *required):
    return {"type": "object", "properties": properties, "additionalProperties": False, "required": list(required)}


@pytest.fixture
def review(repo, model, cli):
    """Reviews a new prompt on one scenario, and gives the result."""

    def run(name, text, *flags, files=None, **scenario):
        asked = {"name": "a", "input": "Hi", "assert": [{"type": "contains", "value": "answer"}]} | scenario
        repo.commit({shop.SUITE: {"prompts": [f"prompts/{name}"], "scenarios": [asked]}, **(files or {})})
        repo.write({f"prompts/{name}": text})
        return cli("review", "--json", *(flags or ["--model", "openai:any"])).json

    return run


def chat(**fields):
    return json.dumps({"messages": [{"role": "system", "content": "Help, in JSON."}], **fields})


def with_schema(schema):
    return chat(response_format={"type": "json_schema", "json_schema": {"name": "a", "schema": schema}})


@pytest.mark.parametrize("name", ["openai:any", "claude-sonnet-5-6"])
def test_an_optional_field_stays_optional_and_a_definition_is_found(review, model, name):
    schema = {
        "properties": {"who": {"$ref": "#/definitions/name"}, "note": STRING},
        "required": ["who"],
        "definitions": {"name": STRING},
    }
    result = review("a.json", with_schema(schema), "--model", name)
    sent = model.calls[0].schema
    assert (result["verdict"], sent["required"], sent["$defs"]) == ("pass", ["who"], {"name": STRING})
    assert sent["properties"]["who"] == {"$ref": "#/$defs/name"}


def test_an_open_map_stays_open(review, model):
    assert (review("a.json", with_schema(OPEN_MAP))["notes"], model.calls[0].schema) == ([], OPEN_MAP)


@pytest.mark.parametrize("text", [with_schema(OPEN_MAP), chat(responseFormat="json_object")], ids=["map", "json-mode"])
def test_what_claude_cannot_enforce_is_asked_for_in_words_with_a_note(review, cli, model, text):
    model.queue('```json\n{"answer": 1}\n```')
    result = review("a.json", text, "--model", "claude-sonnet-5-6", **{"assert": [{"type": "is-json"}]})
    assert (result["verdict"], "asked for in words" in result["notes"][0]) == ("pass", True)
    again = cli("review", "--json").json
    assert (again["notes"], again["usage"]["requests"]) == (result["notes"], 0)
    assert (model.calls[0].schema, "and nothing else" in model.calls[0].system) == (None, True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.prompt.yml", chat(responseFormat="json_object")),
        ("a.json", chat(response_format={"type": "json_object"})),
        ("a.prompt", "---\noutput: {format: json}\n---\nHelp."),
        ("a.prompty", "---\nmodel: {api: chat, parameters: {response_format: {type: json_object}}}\n---\nHelp."),
    ],
)
def test_json_mode_is_sent(review, model, name, text):
    review(name, text)
    assert model.calls[0].body["response_format"] == {"type": "json_object"}


@pytest.mark.parametrize(
    ("written", "schema"),
    [
        ("{properties: {a: {type: string}}}", closed({"a": STRING}, "a") | {"required": None}),
        ("{a: string, 'b?': string}", closed({"a": STRING, "b": {"type": ["string", "null"]}}, "a")),
        ("{a: any, (*): string}", closed({"a": {}}, "a") | {"additionalProperties": STRING}),
        ("{a: {type: string}}", closed({"a": closed({"type": STRING}, "type")}, "a")),
        ("{'a(enum, up (or not))': [x]}", closed({"a": {"enum": ["x"], "description": "up (or not)"}}, "a")),
        ("{'a?(enum)': [x]}", closed({"a": {"enum": ["x", None]}}) | {"required": None}),
    ],
)
def test_picoschema(review, model, written, schema):
    review("a.prompt", f"---\noutput:\n  schema: {written}\n---\nHelp.")
    sent = {"required": None, "additionalProperties": False} | model.calls[0].schema
    assert sent == schema


def test_a_schema_that_is_no_object_goes_in_words_to_a_server_that_takes_only_objects(review, model):
    review("a.prompt", "---\noutput:\n  schema: {type: string}\n---\nHelp.")
    assert model.calls[0].system.endswith('{"type": "string"}')


PROMPTY = """\
---
model: {id: any}
inputs: [{name: earlier, kind: thread}]
outputs: [{name: title, kind: string, required: true}, {name: fee, kind: float}]
tools:
  - {name: catalogue, kind: mcp}
  - name: renew
    kind: function
    parameters: [{name: weeks, kind: integer, enumValues: [1, 2], required: true}, {name: member, kind: string}]
    bindings: {member: {input: who}}
---
system:
Help.
{{earlier}}
user:
{{question}}
"""


def test_promptys_tools_outputs_and_thread_are_sent(review, model):
    earlier = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Welcome."}]
    [file] = review("a.prompty", PROMPTY, vars={"earlier": earlier})["files"]
    call, weeks = model.calls[0], {"type": "integer", "enum": [1, 2]}
    assert call.tools == {"renew": {"type": "object", "properties": {"weeks": weeks}, "required": ["weeks"]}}
    assert call.schema == closed({"title": STRING, "fee": {"type": ["number", "null"]}}, "title", "fee")
    assert (call.system, call.turns) == ("Help.", [("user", "Hello"), ("assistant", "Welcome."), ("user", "Hi")])
    assert "were not offered: catalogue" in file["notes"][-1]


def test_an_edit_to_a_promptys_file_of_tools_is_reviewed(repo, model, cli):
    text = "---\nmodel:\n  api: chat\n  parameters:\n    tools: ${file:../data/f.json}\n---\nsystem:\n" + shop.prompt()
    suite = shop.suite(shop.scenario("returns")) | {"prompts": ["prompts/a.prompty"]}
    repo.commit({"prompts/a.prompty": text, "data/f.json": [{"function": {"name": "old"}}], shop.SUITE: suite})
    repo.write({"data/f.json": [{"function": {"name": "new"}}]})
    model.respond = lambda call: shop.answer(call) if "old" in call.tools else "No."
    assert cli("review").code == 1


@pytest.mark.parametrize("model_line", ["{id: a, apiType: embedding}", "{id: a, apiType: image}", "{api: embedding}"])
def test_a_prompty_that_is_not_for_chat_is_skipped(repo, model, cli, model_line):
    text = f"---\nmodel: {model_line}\n---\nA drawing of {{{{text}}}}"
    repo.commit({"prompts/a.prompty": text, "prompts/b.prompty": "system:\nHelp."})
    repo.write({"prompts/a.prompty": text + ", in ink", "prompts/b.prompty": text})
    files = {each["path"]: each for each in cli("review", "--json").json["files"]}
    assert [files[f"prompts/{name}.prompty"]["verdict"] for name in "ab"] == ["skipped", "inconclusive"]
    assert ("Only chat prompts" in files["prompts/a.prompty"]["reason"], model.calls) == (True, [])


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.prompty", "---\nname: [a\n---\nHelp.", "not valid YAML"),
        ("a.prompt", "---\nname: [a\n---\nHelp.", "not valid YAML"),
        ("a.prompty", "---\ntools: ${file:gone.json}\n---\nHelp.", "gone.json, which is not in the repository"),
        ("a.prompty", "---\ntemplate: {format: liquid}\n---\nHelp.", "written for 'liquid'"),
        ("a.prompt", "---\noutput: {schema: {a(list): string}}\n---\nHelp.", "Write array, object"),
        ("a.prompt.yml", chat(responseFormat="xml"), "is no response format"),
        ("a.prompt.yml", chat(responseFormat="json_schema"), "has no schema"),
        ("a.prompt", "Describe {{media url=photo}}", "attachments"),
        ("a.prompty", "---\ninputs: {photo: {kind: image}}\n---\nuser:\n{{photo}}", "attachments"),
    ],
)
def test_what_cannot_be_run_as_written_is_not_run(review, model, name, text, said):
    [file] = review(name, text)["files"]
    assert (file["verdict"], said in file["reason"], model.calls) == ("inconclusive", True, []), file["reason"]


def test_githubs_built_in_evaluators_go_to_the_judge(repo, model, cli):
    def text(opening):
        return json.dumps(
            {
                "messages": [{"role": "system", "content": opening}, {"role": "user", "content": "{{input}}"}],
                "testData": [{"input": "returns", "expected": "45 days"}],
                "evaluators": [{"name": name, "uses": f"github/{name}"} for name in ("similarity", "fluency")],
            }
        )

    repo.commit({"a.prompt.yml": text(shop.prompt())})
    repo.write({"a.prompt.yml": text(shop.prompt(without=["returns"]))})
    model.respond = shop.answer_or_judge
    assert cli("review").code == 1
    assert any("this reference says: 45 days" in call.system + call.user for call in model.calls)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.prompt", "Describe it. {{media url=photo}}"),
        ("a.prompty", "---\ninputs: {photo: {kind: image}}\n---\nuser:\nDescribe it. {{photo}}"),
    ],
)
def test_an_attachment_takes_the_place_for_media(review, model, name, text):
    result = review(name, text, files={"test-scenarios/a.png": b"\x89PNG\r\n\x1a\n" + bytes(20)}, attachments=["a.png"])
    assert (result["verdict"], model.calls[0].user.endswith("Describe it.\n\nHi")) == ("pass", True)
    assert "data:image/png" in str(model.calls[0].body)
