"""promptfoo configs as scenario sources. `make check-promptfoo` holds many more cases against promptfoo itself."""

import json
import re

import pytest

from expertbank.scenarios.promptfoo.assertions import assertion, from_cell
from tests.support import shop

CONFIG = "promptfooconfig.yaml"
PROMPT = "ask.txt"
HEAD = "prompts: [file://ask.txt]\nproviders: [{id: 'openai:gpt-4o', config: {apiKey: hush-hush}}]\n"
RETURNS = "{description: returns, vars: {topic: returns}, assert: [{type: contains, value: 45 days}%s]}"


def template(**options):
    return shop.prompt(**options) + "Topic? {{ topic }}\n"


@pytest.fixture(autouse=True)
def _shop(model):
    def respond(call):
        line = re.search(rf"^{call.user.rpartition('? ')[2].strip()}: (.*)$", call.user, re.MULTILINE)
        return f"It is {line[1]}." if line else "I do not know."

    model.respond = lambda call: shop.judge(call) if call.schema else respond(call)


def review(repo, cli, config, edit=None, **files):
    repo.commit({CONFIG: config, PROMPT: template(), **files})
    repo.write({PROMPT: edit or template(opening="Hello.")})
    run = cli("review", "--json")
    assert "hush-hush" not in run.out + run.err
    return run


def test_tests_come_from_every_kind_of_source(repo, cli, model):
    config = """\
prompts: [file://../ask.*]
assertionTemplates:
  polite: &polite {type: not-icontains, value: idiot}
defaultTest:
  vars: {wanted: It is}
  assert: [{$ref: '#/assertionTemplates/polite'}, {type: contains, value: '{{wanted}}'}]
tests:
  - {description: inline, vars: {topic: returns}, assert: [*polite]}
  - {vars: {topic: [delivery, warranty]}}
  - file://cases/*.yaml
  - file://more.jsonl
  - file://more.csv
"""
    files = {
        "evals/promptfooconfig.yml": config,
        "evals/cases/a.yaml": "- {description: yaml, vars: {topic: 'file://topic.txt'}}",
        "evals/topic.txt": "returns\n",
        "evals/more.jsonl": '{"description": "lines", "vars": {"topic": "workshop", "wanted": "Portland"}}\n',
        "evals/more.csv": "Shop tests;\n\ntopic;__expected\nreturns;grade: gives a number\n;\n".encode("utf-16"),
    }
    repo.commit({PROMPT: template(), **files})
    repo.write({PROMPT: template(without=["returns"])})
    [file] = cli("review", "--json").json["files"]
    assert shop.outcomes(file) == dict.fromkeys(["inline", "yaml", "returns"], "regressed") | dict.fromkeys(
        ["delivery", "warranty", "lines"], "same"
    )
    assert ("", template().strip().replace("{{ topic }}", "returns")) in {(c.system, c.user) for c in model.calls}


@pytest.mark.parametrize(
    ("more", "row", "said"),
    [
        (f"tests: [{RETURNS % ', {type: moderation}'}]", "returns", "type moderation"),
        (f"tests: [{RETURNS % ', {type: equals, value: file://check.rb}'}]", "returns", "comes from code"),
        (f"tests: [{RETURNS % ', {type: regex, value: (?i)a}'}]", "returns", "not JavaScript's"),
        (f"tests: [{RETURNS % ''}, {{description: b, provider: echo}}]", "b", "a provider of its own"),
        (f"tests: [{RETURNS % ''}, {{description: b, vars: {{a: '{{{{env.HOME}}}}'}}}}]", "b", "environment"),
        (f"tests: [{RETURNS % ''}, file://make.rb]", "entry 2 of 'tests'", "comes from code"),
        (f"extensions: [file://hook.js]\ntests: [{RETURNS % ''}]", "the config's extensions", "only promptfoo"),
    ],
)
def test_what_cannot_be_run_is_listed_and_never_passes(repo, cli, more, row, said):
    run = review(repo, cli, HEAD + more)
    listed = {each["name"]: each for each in run.json["files"][0]["scenarios"]}
    assert (run.code, listed[row]["outcome"], listed[row]["head"]["passed"]) == (3, "unscored", 0)
    assert said in listed[row]["note"]
    repo.write({shop.SETTINGS: "unsupported: skip"})
    run = cli("review", "--json")
    assert (run.code, "1 unsupported check could not be run" in run.json["reason"]) == (0, True)


def test_a_regression_fails_in_spite_of_a_custom_provider(repo, cli):
    config = f"prompts: [ask.txt]\nproviders: ['golang:hush-hush.go']\ntests: [{RETURNS % ''}]"
    run = review(repo, cli, config, template(without=["returns"]))
    assert shop.outcomes(run.json["files"][0]) == {"returns": "regressed", "provider 1": "unscored"}
    assert run.code == 1


def test_a_threshold_is_not_met_by_the_part_that_can_be_run(repo, cli, model):
    run = review(repo, cli, f"{HEAD}defaultTest: {{threshold: 0.5}}\ntests: [{RETURNS % ', {type: python}'}]")
    assert (run.code, model.calls) == (3, [])


def test_a_commit_is_held_to_the_bases_tests_and_its_own_prompts_are_paired(repo, cli, model):
    def config(*prompts, value="45 days"):
        tests = (RETURNS % "").replace("45 days", value)
        return HEAD.replace("[file://ask.txt]", json.dumps(prompts)) + f"tests: [{tests}]"

    base = repo.commit({CONFIG: config("Same {{topic}}", template())})
    head = repo.commit({CONFIG: config(template().replace("45", "30"), "Same {{topic}}", value="30 days")})
    run = cli("review", "--base", base, "--head", head, "--json")
    [file] = run.json["files"]
    assert (file["path"], file["old_path"]) == (f"{CONFIG}::1", f"{CONFIG}::2")
    assert (file["verdict"], file["intended"]) == ("fail", True)
    assert "hush-hush" not in run.out + json.dumps([call.body for call in model.calls])


def test_a_text_file_of_several_prompts_is_split_as_promptfoo_does(repo, cli):
    repo.commit({CONFIG: f"{HEAD}tests: [{RETURNS % ''}]", PROMPT: f"Same\n---\n{template()}"})
    repo.write({PROMPT: f"Same\n---\n{template(without=['returns'])}"})
    assert [(file["path"], file["verdict"]) for file in cli("review", "--json").json["files"]] == [
        ("ask.txt::2", "fail")
    ]


def test_the_settings_name_a_config_or_ignore_one(repo, cli):
    files = {"qa/suite.yml": f"prompts: [../ask.txt]\ntests: [{RETURNS % ''}]"}
    files[shop.SETTINGS] = f"promptfoo: qa/suite.yml\nignore: {CONFIG}"
    assert review(repo, cli, "not: [valid", **files).json["files"][0]["scenario_files"] == ["qa/suite.yml"]


@pytest.mark.parametrize(
    ("tests", "said"),
    [
        ("file://gone.csv", "refers to gone.csv, which does not exist"),
        ("file://../outside.yaml", "outside the repository"),
        ("[{$ref: '#/nowhere'}]", "leads nowhere"),
        ("[{$ref: '#/tests'}]", "in a circle"),
        ("file://circle.yaml", "in a circle"),
        ("[{threshold: high}]", "is not a number"),
        ("[a: b: c]", "line 3: not valid YAML"),
    ],
)
def test_a_mistake_names_the_config_and_its_cause(repo, cli, tests, said):
    run = review(repo, cli, f"{HEAD}tests: {tests}", **{"circle.yaml": "- file://circle.yaml"})
    assert (run.code, CONFIG in run.err, said in run.err) == (2, True, True)


def test_validate_lists_what_is_unsupported(repo, cli):
    repo.write({CONFIG: f"{HEAD}tests: [{RETURNS % ', {type: moderation}'}]"})
    run = cli("experts", "validate")
    assert (run.code, "scenarios: 1, unsupported: 1" in run.out, "type moderation" in run.err) == (0, True, True)


@pytest.mark.parametrize(
    ("kind", "value", "good", "bad"),
    [
        ("regex", "^abc$", "abc", "abc\n"),
        ("regex", r"^\d\w$", "1a", "1é"),
        ("regex", "^..$", "😀", "a\r"),
        ("regex", r"(?<x>a)\k<x>[^]", "aa\n", "aa"),
        ("contains-json", None, "Here: {id: 'a'", "[1, 2]"),
        ("contains-json", "required: [id]", '{"id": 1}', '{"outer": {"id": 1}}'),
        ("is-json", {"format": "email"}, '"a@b.co"', '"a@b"'),
        ("contains-all", '"a,b", c', "a,b c", "a b c"),
        ("equals", {"id": 1}, '{"id": 1.0}', '{"id": true}'),
        ("equals", 45.0, "45", "45.0"),
        ("word-count", 2, "a\ufeffb", "a\x1fb"),
        ("levenshtein", "kitten", "sitting", "a sitting hen"),
    ],
)
def test_the_edges_are_promptfoos(kind, value, good, bad):
    assert assertion(kind, value).problem_with(good) is None
    assert assertion(kind, value).problem_with(bad)


@pytest.mark.parametrize(
    ("cell", "kind"),
    [("Paris", "equals"), ("note: a", "equals"), ("not-contains: a", "not-contains"), ("similar(0.8):a", "similar")],
)
def test_an_expected_cell(cell, kind):
    assert from_cell(cell)["type"] == kind
