"""`expertbank coverage`."""

import json
import random

import pytest
from axe_playwright_python.sync_playwright import Axe
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from expertbank.prompts.prompt import load_prompt
from expertbank.review.coverage.listing import lines_of
from expertbank.review.coverage.search import Record, compare
from expertbank.review.derived.sentences import sentences_of
from expertbank.targets.prompt import PromptTarget
from tests.support import agents, shop, writer
from tests.support.browser import loopback_browser
from tests.support.model_server import HttpError, Stopped, finds_nothing
from tests.support.planted import Planted

HOSTILE = '<img src=x onerror="document.title=1">'
SUITE = {"prompts": [shop.PATH], "scenarios": [shop.scenario("returns"), shop.scenario("delivery")]}
SORTED = {"returns": "protected", "delivery": "protected", "warranty": "unprotected", "workshop": "no-effect"}


def answer(call):
    """It knows where the workshop is without being told, and keeps to the refund limit unless told otherwise."""
    if "opposite" in call.fields:
        return {"opposite": "refund: any amount"}
    asked = call.turns[-1][1]
    lines = "\n".join([call.system, "workshop: Portland", "refund: at most $50"]).splitlines()
    return next((f"It is {line.partition(': ')[2]}." for line in lines if line.startswith(f"{asked}: ")), "No idea.")


@pytest.fixture(autouse=True)
def _shop(model, repo):
    model.respond, model.write_scenarios = answer, writer.respond
    repo.write({shop.PATH: shop.prompt(), shop.SUITE: SUITE})


def statuses(run):
    [prompt] = run.json["prompts"]
    return {each["quote"].partition(":")[0]: each["status"] for each in prompt["instructions"]}


def test_lines_are_sorted_and_written_scenarios_then_protect_them(cli, model, repo):
    assert ("Estimate" in cli("coverage", "--dry-run").out, model.calls, model.writer_calls) == (True, [], [])
    shown = cli("coverage", "--fail-under", "70")
    rows = [" ".join(line.split()) for line in shown.out.splitlines()]
    assert rows[1:6] == [
        "1 You answer for a bike shop.",
        "2 returns: 45 days protected by returns",
        "3 delivery: 4 working days protected by delivery",
        "4 warranty: 7 years unprotected",
        "5 workshop: Portland no effect seen, 5 tokens",
    ]
    assert (shown.code, "Coverage is 66%." in shown.out, "That is not proof" in shown.out) == (1, True, True)

    assert "Not tested: 1 line" in shown.out

    calls = len(model.calls)
    assert (statuses(cli("coverage", "--write", "--json")), len(model.calls)) == (SORTED, calls)
    *kept, added = json.loads((repo.root / shop.SUITE).read_text())["scenarios"]
    assert (kept, added["input"], added["tags"]) == (SUITE["scenarios"], "warranty", ["model-written"])
    again = cli("coverage", "--fail-under", "100", "--no-cache", "--json")
    assert (again.code, statuses(again)) == (0, SORTED | {"warranty": "protected"})


def test_a_guard_that_the_model_keeps_untold_is_inverted(cli, repo):
    repo.write({shop.PATH: shop.prompt() + "refund: at most $50\n"})
    for status in ("unprotected", "protected"):
        guard = cli("coverage", "--write", "--json").json["prompts"][0]["instructions"][-1]
        assert (guard["status"], guard["inverted"]) == (status, "refund: any amount")
        assert guard["changed"]["answer"] == "It is any amount."


def test_thirty_noisy_instructions_take_under_a_quarter_of_the_calls_even_in_two_runs(cli, model, repo):
    planted = Planted("test")
    planted.install(model)
    repo.write(planted.files)
    cut_short = cli("coverage", "--max-cost", "0.15", "--json")
    assert (cut_short.code, 0 < cut_short.json["usage"]["cost_usd"] <= 0.15) == (3, True)
    [prompt] = cli("coverage", "--json").json["prompts"]
    assert planted.sorted_rightly(prompt["instructions"]) >= 0.95
    assert len(model.calls) + len(model.writer_calls) < 30 * 20 * 3 / 4


def test_a_fact_that_is_stated_twice_is_protected_in_neither_place(cli, repo):
    repo.write({shop.PATH: shop.prompt() + "returns: 45 days in all\n"})
    found = cli("coverage", "--json").json["prompts"][0]["instructions"]
    assert [each["status"] == "protected" for each in found] == [False, True, False, False, False]


@pytest.mark.parametrize(
    ("path", "files"),
    [
        ("bot.py::SYSTEM_PROMPT", {"bot.py": f'SYSTEM_PROMPT = """{shop.prompt()}"""\n'}),
        ("prompts/chat.json", {"prompts/chat.json": [{"role": "system", "content": shop.prompt()}]}),
        (
            "prompts/a.prompt.yml",
            {"prompts/a.prompt.yml": f"messages:\n- role: system\n  content: {json.dumps(shop.prompt())}"},
        ),
        ("prompts/a.j2", {"prompts/a.j2": "Hello {{ name }}.\n{% include 'b.j2' %}", "prompts/b.j2": shop.prompt()}),
        ("a/CLAUDE.md", {"a/CLAUDE.md": "---\nmodel: inherit\n---\n@facts.md\n", "a/facts.md": shop.prompt()}),
    ],
)
def test_instructions_are_taken_out_of_any_format(cli, repo, path, files):
    repo.write(files | {shop.SUITE: SUITE | {"prompts": [path]}})
    assert statuses(cli("coverage", "--json")) == SORTED


def test_a_field_of_yaml_that_is_emptied_is_still_sent_as_a_message(cli, model, repo):
    chat = "messages:\n- role: system\n  content: returns\uff1a 45 days\n- role: user\n  content: '{{input}}'\n"
    repo.write({"a.prompt.yml": chat})
    model.respond = lambda call: call.system
    cli("coverage", "a.prompt.yml")
    assert {call.system for call in model.calls} == {"returns\uff1a 45 days", "..."}


def test_a_variable_stays_when_its_sentence_goes(cli, model, repo):
    repo.write({shop.PATH: shop.prompt() + "greeting: say hello to {{name}}\n"})
    cli("coverage")
    without = [call.system for call in model.calls if call.user == "greeting" and "hello" not in call.system]
    assert all("Ana" in each for each in without)
    assert any("{{name}}" in call.system and "hello" not in call.system for call in model.calls)


def test_an_outage_sorts_nothing_wrongly_and_the_next_run_goes_on(cli, model):
    model.respond = lambda call: HttpError(400) if call.user == "delivery" else answer(call)
    broken = cli("coverage", "--write", "--fail-under", "90", "--json")
    assert (broken.code, statuses(broken)) == (3, dict.fromkeys(SORTED, "unknown") | {"returns": "protected"})
    assert (broken.json["reason"].startswith("Not finished"), broken.json["prompts"][0]["written"]) == (True, None)
    model.respond, model.calls = answer, []
    assert statuses(cli("coverage", "--json")) == SORTED
    assert not any(call.user == "returns" and call.system == shop.prompt() for call in model.calls)


def test_a_model_that_rambles_without_one_line_leaves_only_that_one_unknown(cli, model):
    model.respond = lambda call: (
        Stopped("max_tokens") if call.user == "delivery" and "4 working" not in call.system else answer(call)
    )
    run = cli("coverage", "--json")
    assert (run.code, statuses(run)) == (3, SORTED | {"delivery": "unknown"})


def test_the_budget_holds(cli):
    run = cli("coverage", "--max-cost", "0", "--json")
    assert (run.code, run.json["usage"]["requests"], "budget" in run.json["reason"]) == (3, 0, True)


def test_a_scenario_that_always_fails_protects_nothing(cli, repo):
    repo.write({shop.SUITE: SUITE | {"scenarios": [shop.scenario("returns", {"returns": "90 days"})]}})
    run = cli("coverage", "--json")
    assert (statuses(run)["returns"], "protect nothing: returns" in run.json["prompts"][0]["notes"][0]) == (
        "unprotected",
        True,
    )


def test_the_scenarios_of_a_domain_count_and_are_not_displaced_in_silence(cli, repo):
    repo.write({shop.SUITE: None, "test-scenarios/general-tests.json": {"scenarios": SUITE["scenarios"]}})
    run = cli("coverage", shop.PATH, "--write", "--json")
    assert (statuses(run), "general-tests.json no longer runs" in run.err) == (SORTED, True)


def test_with_no_path_each_prompt_that_has_tests_of_any_kind_is_taken(cli, repo):
    test = {"vars": {"q": "returns"}, "assert": [{"type": "contains", "value": "45"}]}
    own = {"testData": [{"input": "a"}], "evaluators": [{"name": "b", "string": {"contains": "b"}}]}
    repo.write({"qa/promptfooconfig.yaml": {"prompts": ["file://ask.txt"], "tests": [test]}, "qa/ask.txt": "Say {{q}}"})
    repo.write(
        {"a.prompt.yml": {"messages": [{"role": "user", "content": "{{input}}"}]} | own, "AGENTS.md": "Be brief."}
    )
    taken = [each["path"] for each in cli("coverage", "--dry-run", "--json").json["prompts"]]
    assert taken == ["a.prompt.yml", shop.PATH, "qa/ask.txt"]
    assert "would measure qa/ask.txt, with 1 scenario" in cli("coverage", "qa", "--dry-run").out


def test_a_skill_is_measured_by_its_evals_and_not_by_the_queries_that_choose_it(cli, model, repo):
    model.respond = agents.shopkeeper
    model.write_scenarios = listing_alone
    agents.edit_example(repo, "shop-skills", None)
    run = cli("coverage", "skills/repairs", "--json")
    skill, reference = run.json["prompts"]
    assert (run.code, skill["path"], skill["scenarios"] > 0) == (0, "skills/repairs/SKILL.md", True)
    assert {line["path"] for line in reference["lines"]} == {"skills/repairs/references/prices.md"}
    assert "protected" in {each["status"] for each in reference["instructions"]}
    assert not any("Do not answer the user's request" in call.system for call in model.calls)


def test_a_sentence_of_a_tools_description_can_be_protected(cli, model, repo):
    tool = {"name": "pay", "description": "Pays. Only for refunds.", "input_schema": {"type": "object"}}
    scenario = {"name": "pays", "input": "refund", "assert": [{"type": "python", "value": "output == 'Only'"}]}
    chat = {"messages": [{"role": "system", "content": "Be brief."}], "tools": [tool]}
    repo.write({"a.json": chat, shop.SUITE: {"prompts": ["a.json"], "scenarios": [scenario]}})
    model.respond = lambda call: "Only" if "Only" in call.body["tools"][0].get("description", "") else "No"
    model.write_scenarios = listing_alone
    found = cli("coverage", "a.json", "--json").json["prompts"][0]["instructions"]
    assert [each["quote"] for each in found if each["status"] == "protected"] == ["Tool pay: Only for refunds."]


def listing_alone(call):
    """Each line is an instruction, and no scenario can be written."""
    if "instructions" not in call.fields:
        return finds_nothing(call) | {"results": []}
    lines = filter(str.strip, writer.block(call, "section").splitlines())
    return {"instructions": [{"quote": each, "guards": "nothing", "specific": True} for each in lines]}


def test_bad_paths_are_named(cli, repo):
    assert "gone.md: holds no prompt" in cli("coverage", "gone.md").err
    repo.write({shop.SUITE: None})
    assert "Give the prompt's own path" in cli("coverage").err
    assert set(statuses(cli("coverage", shop.PATH, "--json")).values()) == {"unprotected", "no-effect"}


@pytest.mark.parametrize("rate", [0.3, 0.5, 0.7, 0.9])
def test_noise_alone_is_seldom_taken_for_a_difference(rate):
    rng, noticed = random.Random(rate), 0
    for _ in range(300):
        search = compare(Record(0), 0)
        try:
            tries = next(search)
            while True:
                tries = search.send([rng.random() < rate for _ in tries])
        except StopIteration as finished:
            noticed += finished.value == "noticed"
    assert noticed <= 300 / 30


@given(
    st.lists(st.sampled_from(["", "  ", "One. Two.", "  - three", "四。五"]), min_size=1).filter(
        lambda it: "".join(it).strip()
    )
)
def test_the_listing_has_each_line_under_its_own_number(lines):
    shown = lines_of(sentences_of(PromptTarget.of(load_prompt("a.md", "\n".join(lines)))), [])
    texts = {line.number: "".join(piece.text for piece in line.pieces).strip() for line in shown}
    assert {at: it for at, it in texts.items() if it} == {
        at: it.strip() for at, it in enumerate(lines, 1) if it.strip()
    }


@pytest.mark.browser
def test_the_page_shows_the_answers_behind_a_line(cli, repo):
    repo.write({shop.PATH: shop.prompt().replace("7 years", f"7 years {HOSTILE}")})
    cli("coverage", "--out", "out")
    with loopback_browser() as browser:
        tab = browser.new_page()
        tab.goto((repo.root / "out/report.html").as_uri())
        tab.locator("mark.unprotected").click()
        expect(tab.locator("details[open] pre")).to_have_text([f"It is 7 years {HOSTILE}.", "No idea."])
        assert (Axe().run(tab).violations_count, tab.title()) == (0, "Prompt coverage")
