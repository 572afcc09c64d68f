"""A team's own tests are found wherever they are, and never dropped in silence."""

import json

import pytest

from tests.conftest import API_KEY
from tests.support import shop
from tests.support.action_runner import action  # noqa: F401

QUICK = {shop.SETTINGS: "blame: false\nprobes: false\n"}
CHECK = "assert: [{type: contains, value: 45 days}]"
CONFIG = "prompts: ['%s']\ntests: [{description: returns, vars: {q: a}, " + CHECK + "}]\n"
UNCLOSED = shop.scenarios().removesuffix("}")


@pytest.fixture
def review(repo, cli, model):
    model.respond = lambda call: call.system + call.user

    def run(before, after, *arguments):
        base = repo.commit(QUICK | before)
        return cli("review", "--base", base, "--head", repo.commit(after), *(arguments or ["--json"]))

    return run


@pytest.fixture
def submit(action, github, model):  # noqa: F811
    model.respond = shop.answer

    def run(before, after):
        github.commit(QUICK | shop.FILES | before)
        pull = github.open_pull(after)
        ran = action(pull, anthropic_api_key=API_KEY)
        return ran, github.status_of(pull.head)

    return run


def with_context(address):
    scenario = {"name": "a", "input": "Hi", "vars": {"context": address}, "assert": {"type": "contains", "value": "45"}}
    return {shop.PATH: "Use {{context}}", shop.SUITE: {"prompts": shop.PATH, "scenarios": [scenario]}}


@pytest.mark.parametrize(
    ("address", "path"), [("kb.md", "kb.md"), ("kb.md", "test-scenarios/kb.md"), ("../data/kb.md", "data/kb.md")]
)
def test_a_file_in_vars_is_sent_as_its_text(review, model, address, path):
    run = review(with_context(f"file://{address}") | {path: "45 days\n"}, {shop.PATH: "Do use {{context}}"})
    assert (run.json["verdict"], {call.system for call in model.calls}) == ("pass", {"Use 45 days", "Do use 45 days"})


def test_a_change_to_a_file_in_vars_is_an_edit_to_the_rules(review):
    result = review(with_context("file://kb.md") | {"kb.md": "45 days"}, {shop.PATH: "45", "kb.md": "9"}).json
    [edit], [file] = result["rule_edits"], result["files"]
    assert (edit["path"], edit["summary"]) == ("kb.md", f"changes what {shop.SUITE} reads: rewrites 1 scenario (a)")
    assert (file["scenarios"][0]["base"]["answer"], len(file["proposed"])) == ("Use 45 daysHi", 1)


def test_deleting_a_file_in_vars_is_no_pass(review):
    run = review(with_context("file://kb.md") | {"kb.md": "45 days"}, {"kb.md": None})
    assert (run.code, "kb.md, which does not exist" in run.json["reason"]) == (3, True)


@pytest.mark.parametrize(
    ("address", "said"),
    [("../../a.md", "outside"), ("/etc/hostname", "outside"), ("../.env", "private"), ("big.md", "limit of 1 MB")],
)
def test_a_file_in_vars_is_held_to_the_usual_limits(review, cli, model, address, said):
    files = with_context(f"file://{address}") | {".env": "KEY=45", "big.md": "x" * 1_100_000}
    runs = review(files, {shop.PATH: "Do use {{context}}"}), cli("experts", "validate")
    assert ([(run.code, said in run.err) for run in runs], model.calls) == ([(2, True)] * 2, [])


@pytest.mark.parametrize(
    ("listed", "path"),
    [("file://build.py:make", "qa/build.py"), ("../lib/*.js", "lib/a.js"), ("exec:./make --fast", "qa/make")],
)
def test_the_action_names_a_prompt_that_a_program_makes_and_never_runs_it(submit, tmp_path, listed, path):
    source = f"open({str(tmp_path / 'ran')!r}, 'w')\ndef make(context):\n    return %d\n"
    ran, status = submit({"qa/promptfooconfig.yaml": CONFIG % listed, path: source % 45}, {path: source % 9})
    [file] = ran.result["files"]
    assert (status["state"], file["path"], file["reason"].startswith("Not examined:")) == ("error", path, True)
    assert not (tmp_path / "ran").exists()


def test_a_config_is_found_wherever_it_is(review, cli):
    config = "evals/desk/promptfooconfig.yaml"
    files = {config: CONFIG % f"file://../../{shop.PATH}", shop.PATH: shop.PROMPT}
    [file] = review(files, shop.BREAKING).json["files"]
    assert (file["verdict"], file["scenario_files"]) == ("fail", [config])
    assert f"{config}: valid, scenarios: 1" in cli("experts", "validate").out


@pytest.mark.parametrize(("text", "code"), [("prompts: [other.txt", 0), ("prompts: [../../prompts/shop.md", 2)])
def test_a_broken_config_far_away_stops_only_what_it_lists(review, cli, text, code):
    assert review(shop.FILES | {"tests/data/promptfooconfig.yaml": text}, shop.HARMLESS).code == code
    assert cli("experts", "validate").code == 2


def test_tests_that_cannot_be_run_are_named(review, cli):
    path, tests = "prompts/ask.md", "qa/promptfooconfig.ts"
    [file] = review({path: "Help.", tests: '["../prompts/ask.md"]'}, {path: "Do help."}).json["files"]
    assert any(note.startswith(f"The tests in {tests} were not run") for note in file["notes"])
    assert f"{tests}: is not run" in cli("experts", "validate").err


HISTORY = "{% for turn in _conversation %}{{turn.output}}{% endfor %}"
TURNS = f"""prompts: [ask.txt]
tests:
- {{description: one, vars: {{q: a}}, {CHECK}}}
- {{description: two, vars: {{q: b}}, {CHECK}}}
- {{description: apart, vars: {{q: c}}, metadata: {{conversationId: other}}, {CHECK}}}
"""


@pytest.mark.parametrize("history", [HISTORY, "{% include 'history.njk' %}"])
def test_an_edit_that_breaks_the_second_turn_of_a_conversation_fails(review, history):
    ask = "Say {%% if q != 'b' %%}45 days{%% else %%}%s{%% endif %%}"
    files = {"promptfooconfig.yaml": TURNS, "ask.txt": ask % history, "history.njk": HISTORY}
    [file] = review(files, {"ask.txt": ask % HISTORY.replace("turn.output", "loop.index")}).json["files"]
    assert (file["verdict"], shop.outcomes(file)) == ("fail", {"one": "same", "two": "regressed", "apart": "same"})


def test_an_edit_that_starts_to_read_earlier_answers_is_no_pass(review):
    run = review({"promptfooconfig.yaml": TURNS, "ask.txt": "45 days {{q}}"}, {"ask.txt": HISTORY + "45 days {{q}}"})
    assert (run.code, "_conversation" in run.json["reason"]) == (3, True)


@pytest.mark.parametrize("tests", [shop.SUITE, "promptfooconfig.yaml"])
def test_a_rename_names_the_tests_that_it_leaves_behind(review, cli, tests):
    text = shop.scenarios() if tests == shop.SUITE else CONFIG % shop.PATH
    run = review({shop.PATH: shop.PROMPT, tests: text}, {shop.PATH: None, "bot/prompt.md": shop.PROMPT}, "--no-probes")
    assert f"{tests} names {shop.PATH} and not bot/prompt.md" in " ".join(run.out.split())
    assert f"Warning: {tests}: " in cli("experts", "validate").err


def test_a_rename_that_takes_its_tests_along_gets_no_note(review, cli):
    [file] = review(shop.FILES, {shop.PATH: None, "prompts/store.md": shop.PROMPT}).json["files"]
    assert (file["notes"], cli("experts", "validate").err) == ([], "")


IN_TWO_FILES = {"qa/promptfooconfig.yaml": "prompts: [Hi]\ntests: file://cases/*.yaml", "qa/cases/a.yaml": f"- {CHECK}"}


@pytest.mark.parametrize("broken", [{shop.SUITE: UNCLOSED}, {"qa/cases/a.yaml": "- ["}, {"qa/cases/new.yaml": "- ["}])
def test_a_syntax_error_beside_a_harmless_edit_is_not_green(submit, broken):
    ran, status = submit(IN_TWO_FILES, shop.HARMLESS | broken)
    assert (ran.code, status["state"], next(iter(broken)) in status["description"]) == (3, "error", True)


def test_more_edits_to_the_rules_than_are_checked_is_not_green(submit, monkeypatch):
    monkeypatch.setattr("expertbank.review.finding.rule_edits.MOST_EDITS", 1)
    ran, _ = submit({}, {"test-scenarios/a-tests.json": shop.scenarios(), "test-scenarios/b-tests.json": UNCLOSED})
    assert (ran.code, "b-tests.json" in ran.result["reason"]) == (3, True)


BAD_FILES = [
    (shop.SUITE, UNCLOSED, shop.scenarios()),
    (shop.SETTINGS, "modle: x", "blame: false"),
    ("promptfooconfig.yaml", "prompts: ['Hi']\ntests: [", CONFIG % "Hi"),
]


@pytest.mark.parametrize(("path", "bad", "good"), BAD_FILES)
def test_a_bad_file_on_the_base_branch_gets_a_status_and_its_repair_passes(submit, path, bad, good):
    ran, status = submit({path: bad}, shop.HARMLESS)
    assert (ran.code, status["state"]) == (2, "error")
    assert status["description"].startswith(f"A file on the base branch is broken. {path}")
    for repair in (good, None):
        ran, status = submit({path: bad}, {path: repair, "app.py": "print()"})
        assert (ran.code, status["state"]) == (0, "success")


@pytest.mark.parametrize(
    ("edit", "verdict"),
    [
        (shop.HARMLESS, "pass"),
        (shop.BREAKING, "fail"),
        (shop.BREAKING | {shop.SUITE: shop.scenarios(refund="30 days")}, "inconclusive"),
        (shop.BREAKING | {shop.SUITE: None}, "inconclusive"),
    ],
)
def test_a_repair_judges_a_prompt_only_if_it_leaves_the_words_alone(submit, edit, verdict):
    ran, _ = submit({shop.SUITE: UNCLOSED}, {shop.SUITE: shop.scenarios()} | edit)
    assert ran.result["verdict"] == verdict


def test_a_dry_run_says_what_cannot_be_run(review):
    config = (CONFIG % "ask.txt").replace("45 days}", "45 days}, {type: moderation}")
    run = review({"promptfooconfig.yaml": config, "ask.txt": "{{q}}"}, {"ask.txt": "So {{q}}"}, "--dry-run")
    said = " ".join(run.out.split())
    assert (run.code, "A real run cannot pass" in said, "type moderation" in said) == (0, True, True)


def test_a_config_with_no_test_to_run_gets_no_note_about_a_variable(review):
    config = (CONFIG % "ask.txt").replace("contains", "moderation")
    run = review({"promptfooconfig.yaml": config, "ask.txt": "{{q}}"}, {"ask.txt": "So {{q}}"})
    assert (run.code, "no value" in json.dumps(run.json)) == (3, False)
