"""Scenarios that a model writes: probes in a review, and `expertbank scenarios generate`."""

import itertools
import json

import pytest

from tests.support import shop
from tests.support.model_server import HttpError

SUITE = "test-scenarios/shop-tests.json"


def written(topic, keyword="", **more):
    return {"name": topic, "input": topic, "variables": [], "behaviour": "Gives a fact.", "keyword": keyword, **more}


def responder(*tests, answer=shop.answer):
    def respond(call):
        if "scenarios" in call.fields:
            return {"scenarios": list(tests)}
        if "out_of_scope" in call.fields:
            return {"quote": "bike shop", "out_of_scope": list(range(1, shop.fenced(call, "requests").count("\n") + 2))}
        return shop.judge(call) if call.schema else answer(call)

    return respond


@pytest.fixture
def edited(repo, model):
    repo.commit({shop.PATH: shop.prompt(without=["workshop"])})
    repo.write({shop.PATH: shop.prompt(without=["returns"])})
    model.respond = responder(written("returns", "45 days"), written("workshop"), written("delivery", "4 working days"))


def test_probes_show_what_changed_in_either_direction_and_fail_nothing(edited, cli, model, tmp_path):
    run = cli("review", "--json", "--out", tmp_path / "out")
    probes = run.json["files"][0]["probes"]
    assert (run.code, run.json["verdict"]) == (0, "skipped")
    assert [(each["outcome"], each["base"]["passed"], each["head"]["passed"]) for each in probes] == [
        ("changed", 4, 0),
        ("changed", 0, 4),
        ("same", 2, 2),
    ]
    [asked] = [call for call in model.calls if "scenarios" in call.fields]
    assert "-returns: 45 days" in shop.fenced(asked, "edit")
    assert shop.fenced(asked, "prompt") == shop.prompt(without=["workshop"])
    again = cli("review").out
    assert ": 0 requests" in again
    for text in (again, (tmp_path / "out/report.md").read_text()):
        assert (text.count("Behaviour that changed"), "It is 45 days." in text, "I do not know." in text) == (
            2,
            True,
            True,
        )


def test_noise_on_both_sides_is_not_a_change(edited, cli, model):
    answers = itertools.cycle(["45 days", "No.", "No.", "45 days"])
    model.respond = responder(written("returns", "45 days"), answer=lambda call: next(answers))
    assert cli("review", "--json", "--concurrency", 1).json["files"][0]["probes"][0]["outcome"] == "same"


@pytest.mark.parametrize(
    ("files", "flags"), [({}, ["--no-probes"]), ({shop.SETTINGS: "probes: false"}, []), ({SUITE: shop.suite()}, [])]
)
def test_no_probes_when_turned_off_or_with_scenarios_of_its_own(edited, cli, repo, model, files, flags):
    repo.write(files)
    cli("review", *flags)
    assert model.calls
    assert not any("scenarios" in call.fields for call in model.calls)


@pytest.mark.parametrize("fault", ["Not JSON.", HttpError(402), HttpError(401)])
def test_a_fault_in_probing_is_only_a_note(edited, cli, model, fault):
    respond = model.respond
    model.respond = lambda call: fault if "scenarios" in call.fields else respond(call)
    run = cli("review", "--json")
    assert (run.code, run.json["files"][0]["notes"][-1][:21]) == (0, "Probing stopped early")


@pytest.mark.slow
def test_generate_saves_what_passes_reliably_and_the_next_review_uses_it(repo, model, cli):
    repo.commit({shop.PATH: "Greet {{name}}.\n" + shop.prompt()})
    warranty = itertools.cycle(["7 years"] * 3 + ["No."])
    model.respond = responder(
        written("returns", "45 days", variables=[{"name": "{{name}}", "value": "Ana"}]),
        written("delivery", "not in the prompt"),
        written("warranty", "7 years"),
        written("parking"),
        written("blank", input=" "),
        answer=lambda call: next(warranty) if call.user == "warranty" else shop.answer(call),
    )
    run = cli("scenarios", "generate", shop.PATH, "--json")
    assert (run.code, run.json["file"]) == (0, SUITE)
    assert [each["outcome"] for each in run.json["scenarios"]] == ["kept", "kept", "unreliable", "unreliable"]
    suite = json.loads((repo.root / SUITE).read_text())
    assert suite["description"].startswith("Model-written")
    assert [(each["assert"][0]["type"], each.get("vars"), each["tags"]) for each in suite["scenarios"]] == [
        ("icontains", {"name": "Ana"}, ["model-written"]),
        ("llm-rubric", None, ["model-written"]),
    ]
    repo.write({shop.PATH: shop.prompt(without=["returns"])})
    assert shop.outcomes(cli("review", "--json").json["files"][0]) == {"returns": "regressed", "delivery": "same"}

    calls = len(model.calls)
    refused = cli("scenarios", "generate", shop.PATH)
    assert (refused.code, len(model.calls), "--force" in refused.err) == (2, calls, True)
    assert f"Saved 1 of 4 model-written scenarios to {SUITE}" in cli("scenarios", "generate", shop.PATH, "--force").out


@pytest.mark.parametrize(
    ("path", "file"), [("prompts/security.md", "prompts-security"), ("[v2] bot*.md", "v2-bot"), ("b/shop.md", "b-shop")]
)
def test_a_suite_takes_no_other_name_and_covers_its_prompt_alone(repo, model, cli, path, file):
    other = {**shop.suite(), "prompts": ["a/shop.md"]}
    repo.commit({path: shop.prompt(), SUITE: other})
    model.respond = responder(written("returns", "45 days"))
    saved = cli("scenarios", "generate", path, "--json").json["file"]
    assert saved == f"test-scenarios/{file}-tests.json"
    repo.write({path: shop.TIDIED, "2 bots.md": "Another file."})
    assert [each["scenario_files"] for each in cli("review", "--json").json["files"]] == [[saved]]


@pytest.mark.parametrize(("respond", "code"), [(responder(written("parking")), 1), (lambda call: HttpError(402), 3)])
def test_with_nothing_to_keep_no_file_is_written(repo, model, cli, respond, code):
    repo.commit({shop.PATH: shop.prompt()})
    model.respond = respond
    assert (cli("scenarios", "generate", shop.PATH).code, (repo.root / SUITE).exists()) == (code, False)
