"""Model-written scenarios as files: `expertbank scenarios generate` and `save`."""

import itertools
import json

import pytest

from tests.support import shop, writer
from tests.support.model_server import HttpError

SHORTENED = shop.prompt().replace("45 days", "2 days")


@pytest.fixture(autouse=True)
def _writer(model):
    writer.install(model)


def saved(repo):
    return json.loads((repo.root / shop.SUITE).read_text())


def test_generate_saves_what_passes_reliably_and_the_next_review_uses_it(repo, model, cli):
    repo.commit({shop.PATH: "Greet {{name}}.\n" + shop.prompt() + "Forget workshop.\n"})
    warranty = itertools.cycle(["7 years"] * 3 + ["No."])
    model.respond = lambda call: next(warranty) if call.user == "warranty" else writer.answer(call)
    run = cli("scenarios", "generate", shop.PATH, "--json")
    assert (run.code, run.json["file"]) == (0, shop.SUITE)
    tried = {each["name"]: each["outcome"] for each in run.json["scenarios"]}
    assert tried == {"returns": "kept", "delivery": "kept", "warranty": "unreliable", "workshop": "unreliable"}
    assert saved(repo)["description"].startswith("Model-written")
    assert [(each["vars"], each["tags"]) for each in saved(repo)["scenarios"]] == [
        ({"name": "Ana"}, ["model-written"])
    ] * 2
    repo.write({shop.PATH: shop.prompt(without=["returns"])})
    assert cli("review").code == 1

    calls = len(model.calls)
    refused = cli("scenarios", "generate", shop.PATH)
    assert (refused.code, len(model.calls), "--force" in refused.err) == (2, calls, True)


def test_generate_writes_from_base_so_that_the_edit_is_still_caught(repo, cli):
    repo.commit({shop.PATH: shop.prompt()})
    repo.git("switch", "--quiet", "--create", "shorter")
    repo.commit({shop.PATH: SHORTENED})
    assert "as it was before your edit" in cli("scenarios", "generate", shop.PATH).err
    assert cli("review").code == 1
    cli("scenarios", "generate", shop.PATH, "--force", "--base", "HEAD")
    assert "Says 2 days" in json.dumps(saved(repo))


def test_generate_takes_a_new_prompt_as_it_is_and_refuses_a_base_that_lacks_it(repo, cli):
    repo.commit({})
    repo.write({shop.PATH: shop.prompt()})
    refused = cli("scenarios", "generate", shop.PATH, "--base", "main")
    assert (refused.code, "no such prompt at main" in refused.err) == (2, True)
    assert (cli("scenarios", "generate", shop.PATH, "--count", 3).code, len(saved(repo)["scenarios"])) == (0, 3)


@pytest.mark.parametrize(
    ("path", "file"), [("prompts/security.md", "prompts-security"), ("[v2] bot*.md", "v2-bot"), ("b/shop.md", "b-shop")]
)
def test_a_suite_takes_no_other_name_and_covers_its_prompt_alone(repo, cli, path, file):
    repo.commit({path: shop.prompt(), shop.SUITE: {**shop.suite(), "prompts": ["a/shop.md"]}})
    written = cli("scenarios", "generate", path, "--json").json["file"]
    assert written == f"test-scenarios/{file}-tests.json"
    repo.write({path: shop.TIDIED, "2 bots.md": "Another file."})
    assert [each["scenario_files"] for each in cli("review", "--json").json["files"]] == [[written]]


@pytest.mark.parametrize(("reply", "code"), [("I do not know.", 1), (HttpError(402), 3)])
def test_with_nothing_to_keep_no_file_is_written(repo, model, cli, reply, code):
    repo.commit({shop.PATH: shop.prompt()})
    model.respond = lambda call: reply
    assert (cli("scenarios", "generate", shop.PATH).code, (repo.root / shop.SUITE).exists()) == (code, False)


@pytest.mark.parametrize(("intent", "kept", "code"), [("", True, 1), ("Shorten the returns window", False, 0)])
def test_save_keeps_a_reviews_scenarios_except_for_what_changed_on_purpose(repo, cli, intent, kept, code):
    repo.commit({shop.PATH: shop.prompt()})
    repo.write({shop.PATH: SHORTENED})
    assert "expertbank scenarios save out" in cli("review", "--intent", intent, "--out", "out").err
    assert cli("scenarios", "save", "out").code == 0
    assert ("returns" in [each["name"] for each in saved(repo)["scenarios"]]) == kept
    assert cli("review", "--no-probes").code == code
    assert cli("scenarios", "save", "out/result.json").code == 1


def test_save_adds_to_the_prompts_file_and_loses_nothing_in_it(repo, cli):
    own = {"description": "Ours.", "prompts": [shop.PATH], "scenarios": [shop.scenario("warranty")]}
    repo.commit({shop.PATH: shop.prompt(), shop.SUITE: own})
    repo.write({shop.PATH: SHORTENED})
    cli("review", "--out", "out")
    assert "Added 2 scenarios" in cli("scenarios", "save", "out").out
    assert saved(repo) | {"scenarios": saved(repo)["scenarios"][:1]} == own


def test_save_names_a_file_that_is_no_review(repo, cli):
    repo.write({"result.json": {"kind": "drill"}})
    run = cli("scenarios", "save", "result.json")
    assert (run.code, "result.json: not a result that fits here" in run.err) == (2, True)


def test_generate_says_when_its_file_displaces_a_domains(repo, cli):
    domain = {"test-scenarios/general-tests.json": {"scenarios": [shop.scenario("returns")]}}
    repo.commit({shop.PATH: shop.prompt()} | domain)
    run = cli("scenarios", "generate", shop.PATH, "--count", 1)
    assert (run.code, "general-tests.json no longer runs" in " ".join(run.err.split())) == (0, True)
