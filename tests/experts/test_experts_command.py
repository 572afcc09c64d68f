"""`expertbank experts`, and through it the reading of settings, definitions and scenario files."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from expertbank.experts.library import Library
from expertbank.files.tree import Folder
from tests.support import shop

ROOT = Path(__file__).parents[2]
SCHEMAS = ROOT / "schemas"
DOMAINS = ["data-analysis", "financial", "general", "programming", "security"]
ONE = "scenarios:\n  - name: a\n    input: b\n"
YAML_SUITE = "test-scenarios/shop-tests.yml"
EXPERT = "expert-definitions/legal-expert.md"


def test_five_experts_are_bundled_with_at_least_twenty_scenarios_each(repo, cli):
    experts = cli("experts", "list", "--json").json["experts"]
    assert [each["domain"] for each in experts] == DOMAINS
    assert min(each["scenarios"] for each in experts) >= 20
    assert "Security Expert" in cli("experts", "list").out


@pytest.mark.parametrize("domain", DOMAINS)
def test_bundled_scenarios_span_the_difficulties_and_the_metrics(tmp_path, domain):
    library = Library(Folder(tmp_path))
    scenarios = library.files.for_domain(domain).scenarios
    assert {each.difficulty for each in scenarios} == {"easy", "medium", "hard"}
    assert {tag for each in scenarios for tag in each.tags} == set(library.definitions[domain].header.metrics)


def test_a_repositorys_files_win_over_bundled_ones(repo, cli):
    definition = "---\nname: Ours\ndomain: security\n---\nBe strict."
    suite = {"scenarios": [shop.scenario("returns")]}
    repo.write({"expert-definitions/security-expert.md": definition, "test-scenarios/security-tests.yml": suite})
    security = cli("experts", "list", "--json").json["experts"][-1]
    assert (security["name"], security["scenarios"], security["source"]) == ("Ours", 1, "repository")


def test_a_new_expert_is_valid_detected_and_never_overwritten(repo, cli):
    assert cli("experts", "new", "Wine").code == 0
    assert cli("experts", "validate").out.count("valid") == 2
    repo.write({"p.md": "You are a wine expert. Recommend a wine for the meal."})
    assert cli("experts", "detect", "p.md", "--json").json["domain"] == "wine"
    assert cli("experts", "new", "wine").code == cli("experts", "new", "../wine").code == 2


@pytest.mark.parametrize(
    ("path", "content", "said"),
    [
        (shop.SETTINGS, "model: x\nmax-cots: 3", "line 2, at max-cots: unknown key. Did you mean 'max-cost'?"),
        (shop.SETTINGS, "pass-rate: 65", "line 1, at pass-rate: should be less than or equal to 1"),
        (shop.SETTINGS, "version: 2", "Upgrade expertbank"),
        (shop.SETTINGS, "prompts:\n  - *.md", "line 2: not valid YAML"),
        (shop.SETTINGS, "model: acme:pro", "does not name a model"),
        (shop.SETTINGS, "domains: {a.md: finance}", "Did you mean 'financial'?"),
        (shop.SUITE, '{"scenarios": [\n{"name": "a",}]}', "line 2, column"),
        (shop.SUITE, {"scenarios": []}, "Add a scenario"),
        (shop.SUITE, shop.suite(shop.scenario("returns"), shop.scenario("returns")), "two scenarios are named"),
        (YAML_SUITE, ONE, "line 2, at scenarios[0]: 'a' checks nothing"),
        (YAML_SUITE, ONE + "    assert: [{type: contain, value: x}]", "Did you mean 'contains'?"),
        (YAML_SUITE, ONE + "    assert: [{type: contains}]", "line 4, at scenarios[0].assert[0]"),
        (YAML_SUITE, ONE + "    assert: [{type: regex, value: '('}]", "not a valid regex"),
        (YAML_SUITE, ONE + "    assert: [{type: regex, value: '((a{999}){999}){999}'}]", "Simplify it"),
        (YAML_SUITE, ONE + "    assert: [{type: is-json, value: {type: thing}}]", "not a valid JSON Schema"),
        (YAML_SUITE, ONE + "    expected: {type: number}", "line 4, in 'expected' of 'a', at value: missing"),
        (YAML_SUITE, ONE + "    expected: {type: block, riskLevel: 11}", "less than or equal to 10"),
        (YAML_SUITE, "scenarios: [{name: a, input: [{role: assistant, content: x}], expected: y}]", "user turn"),
        (YAML_SUITE, "a: &a [*a]", "Simplify the file"),
        (YAML_SUITE, f"version: 2\nlater: x\n{ONE}", "line 1, at version: this expertbank reads version 1"),
        (EXPERT, "---\nversion: 2\nname: Legal\nlater: x\n---\nText", "Upgrade expertbank"),
        (EXPERT, "You are a lawyer.", "line 1: no front matter"),
        (EXPERT, "\n---\nname: Legal\n---\nText", "at domain: missing"),
    ],
)
def test_a_mistake_names_the_file_the_place_and_the_fix(repo, cli, path, content, said):
    repo.commit({shop.PATH: shop.prompt()})
    repo.write({path: content, shop.PATH: shop.TIDIED, "a.md": "x"})
    for command in (["experts", "validate"], ["review", "--dry-run", shop.PATH, "a.md"]):
        run = cli(*command)
        assert (run.code, path in run.err) == (2, True)
        assert said in run.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_rules_read_the_same_however_they_were_saved(repo, encoding):
    clean = {
        "expert-definitions/legal-expert.md": "---\nname: Café\ndomain: legal\n---\nBe fair.\n",
        "test-scenarios/legal-tests.yml": "scenarios:\n- name: é\n  input: no\n  assert: {type: equals, value: 007}\n",
    }
    repo.write(clean)
    before = Library(Folder(repo.root))
    expected = before.definitions["legal"].header, before.files.for_domain("legal").scenarios
    repo.write(dict.fromkeys(clean))
    for path, text in clean.items():
        folder, name = path.split("/")
        saved = ("\n" + text).replace("\n", "\r\n").replace("name:", "Name:").replace("equals", "Equals")
        repo.write({f"{folder}/{name.upper()}": saved.encode(encoding)})
    after = Library(Folder(repo.root))
    assert (after.definitions["legal"].header, after.files.for_domain("legal").scenarios) == expected
    assert (expected[1][0].input, expected[1][0].assertions[0].value) == ("no", "007")


def test_scenario_files_that_would_never_run_are_pointed_out(repo, cli):
    suite = {"scenarios": [shop.scenario("returns")]}
    repo.write({"test-scenarios/nobody-tests.json": suite, "test-scenarios/misnamed.json": suite})
    run = cli("experts", "validate")
    assert (run.code, run.err.count("Warning")) == (0, 2)


def test_an_experts_code_that_would_never_run_is_pointed_out(repo, cli):
    cli("experts", "new", "wine")
    code = "from expertbank.experts import BaseExpert\nclass Wine(BaseExpert): pass\n"
    repo.write({"expert-definitions/wine-expert.py": code, "expert-definitions/wine.py": code})
    run = cli("experts", "validate")
    assert (run.code, run.err.count("Warning"), "wine.py: never runs" in run.err) == (0, 1, True)


def test_the_published_schemas_are_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/schemas.py", tmp_path], check=True)
    written, published = ({file.name: file.read_text() for file in each.iterdir()} for each in (tmp_path, SCHEMAS))
    assert written == published, "Run: make schemas"


def test_the_published_schemas_accept_real_files_and_refuse_typos():
    scenarios, settings = (
        json.loads((SCHEMAS / f"{name}.schema.json").read_text()) for name in ("scenarios", "settings")
    )
    for path in [*ROOT.glob("test-scenarios/*.json"), *ROOT.glob("examples/*/before/test-scenarios/*.json")]:
        jsonschema.validate(json.loads(path.read_text()), scenarios)
    jsonschema.validate(yaml.safe_load("prompts: [a.md]\nmax-cost: 2"), settings)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"max-cots": 2}, settings)
