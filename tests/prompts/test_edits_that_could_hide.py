"""Edits that a review could overlook, and outages that could pass for a verdict."""

import pytest

from tests.conftest import API_KEY
from tests.support import shop
from tests.support.action_runner import action  # noqa: F401

BROKEN = shop.prompt(without=["returns"])
CONFIG = "promptfooconfig.yaml"
LISTING = "prompts: [%s]\ntests: file://tests.yaml\n"
TESTS = "- vars: {q: hi}\n  assert: [{type: contains, value: %s}]\n"
PROMPTFOO = {CONFIG: LISTING % "file://v1.txt", "v1.txt": "45 days {{q}}", "tests.yaml": TESTS % "45 days"}
ASKING = 'messages:\n- {role: system, content: "returns: 45 days"}\n- {role: user, content: "%s"}\n'


def suite(path, topics=("returns", "delivery")):
    return {shop.SUITE: {"prompts": [path], "scenarios": [shop.scenario(topic) for topic in topics]}}


def verdicts(result):
    return {file["path"]: (file["status"], file["verdict"]) for file in result["files"]}


@pytest.fixture
def review(repo, cli, model):
    model.respond = shop.answer_or_judge

    def run(before, after):
        base = repo.commit(before)
        repo.commit(after)
        return cli("review", "--base", base, "--json").json

    return run


@pytest.fixture
def submit(action, github, model):  # noqa: F811
    """The action's run on a pull request. `failing` is a file that GitHub cannot serve."""
    model.respond = lambda call: shop.answer_or_judge(call) if call.system else call.user

    def run(before, after, failing=None, on_head=False):
        github.commit({shop.SETTINGS: "blame: false\nprobes: false\n", **before})
        pull = github.open_pull(after)

        def fail():
            github.fail("GET", f"/contents/{failing}$", 502, times=100)

        if on_head:  # By the first answer, base has been read.
            model.respond = lambda call: (fail(), call.user)[1]
        elif failing:
            fail()
        return pull, action(pull, anthropic_api_key=API_KEY, auto_close=True)

    return run


SUITE_AS_YAML = "prompts: [%s]\nscenarios:\n- {name: a, input: returns, assert: {type: contains, value: 45 days}}\n"
YAML_SUITE = "test-scenarios/shop-tests.yml"


def test_an_outage_on_a_prompty_sample_is_no_broken_base(submit, github, model):
    prompty = "---\nsample: %s\n---\nsystem:\nShop.\nuser:\n{{question}}\n"
    before = {"a.prompty": prompty % "${file:s.json}", "s.json": "{}", YAML_SUITE: SUITE_AS_YAML % "a.prompty"}
    pull, ran = submit(before, {"a.prompty": (prompty % "{}").replace("Shop", "A shop")}, failing="s.json")
    assert (ran.outputs["verdict"], pull.state, model.calls) == ("inconclusive", "open", [])


def test_an_outage_on_a_providers_file_is_no_custom_provider(submit, model):
    before = PROMPTFOO | {CONFIG: PROMPTFOO[CONFIG] + "providers: [file://p.yaml]\n", "p.yaml": "id: openai:gpt-4o"}
    _, ran = submit(before, {"v1.txt": "30 days {{q}}"}, failing="p.yaml")
    assert (ran.outputs["verdict"], model.calls) == ("inconclusive", [])


@pytest.mark.parametrize(("failing", "state"), [("tests.csv", "open"), ("unrelated.yaml", "closed")])
def test_an_outage_on_heads_own_tests_closes_nothing(submit, failing, state):
    in_a_table = {CONFIG: PROMPTFOO[CONFIG].replace(".yaml", ".csv"), "tests.csv": "q,__expected\nhi,contains: 45 days"}
    pull, ran = submit(PROMPTFOO | in_a_table, {"v1.txt": "30 days {{q}}"}, failing, on_head=True)
    assert (ran.outputs["verdict"], pull.state) == ("fail", state)
    assert ("GitHub failed" in ran.result["reason"]) == (state == "open")


@pytest.mark.parametrize("piece", ["policy.md", "facts.yaml", "facts.ini"])
@pytest.mark.slow
def test_an_edit_to_an_include_reviews_the_includer(review, piece):
    before = {"prompts/system.j2": f'{{% include "{piece}" %}}', f"prompts/{piece}": shop.prompt()}
    result = review(before | suite("prompts/system.j2"), {f"prompts/{piece}": BROKEN})
    assert verdicts(result)["prompts/system.j2"] == ("modified", "fail")


COMPUTED = """\
def build():
    return "\\n".join(RULES)
RULES = ["Be kind."]
RULES.append("Be brief.")
OTHER = ["unused"]
MAX_PROMPT = 10
SYSTEM = build() + "".join(["Shop."])  # Sent first.
"""


@pytest.mark.parametrize(
    ("old", "seen"),
    [
        ("Shop", True),
        ("kind", True),
        ("brief", True),
        ("\\n", True),
        ("unused", False),
        ("first", False),
        ("10", False),
    ],
)
def test_an_edit_to_a_computed_constant_is_inconclusive(review, old, seen):
    before = {"p.py": COMPUTED, shop.SETTINGS: "python-prompts: {p.py: [SYSTEM, '*_PROMPT']}"}
    result = review(before, {"p.py": COMPUTED.replace(old, "99")})
    assert verdicts(result) == ({"p.py::SYSTEM": ("modified", "inconclusive")} if seen else {})


@pytest.mark.parametrize(
    ("listing", "status"),
    [("file://new/v2.txt", "renamed"), ("file://v1.txt, file://new/v2.txt", "added"), ("v1.txt, new/*.txt", "added")],
)
@pytest.mark.parametrize("was_there", [True, False])
def test_a_newly_listed_file_is_held_to_the_base_tests(submit, listing, status, was_there):
    new = {"new/v2.txt": "Be rude {{q}}"}
    after = new | {CONFIG: LISTING % listing, "tests.yaml": TESTS % "rude"}
    _, ran = submit(PROMPTFOO | (new if was_there else {}), after)
    assert verdicts(ran.result) == {"new/v2.txt": (status, "fail")}
    assert "now lists" in ran.result["rule_edits"][0]["summary"]


def test_a_newly_listed_file_is_reviewed_locally_too(review, model):
    model.respond = lambda call: call.user
    result = review(PROMPTFOO | {"v2.txt": "Within 45 days {{q}}"}, {CONFIG: LISTING % "file://v2.txt"})
    assert verdicts(result) == {"v2.txt": ("renamed", "pass")}


@pytest.mark.parametrize("topics", [("returns", "delivery"), ("delivery", "returns")])
def test_an_edit_that_shows_for_one_input_is_seen(review, topics):
    prompty = 'system:\n{%% if "returns" in question %%}\nreturns: %s\n{%% endif %%}\nuser:\n{{question}}\n'
    result = review({"a.prompty": prompty % "45 days"} | suite("a.prompty", topics), {"a.prompty": prompty % "never"})
    assert result["verdict"] == "fail"


def test_a_draft_that_becomes_a_prompt_is_new(review):
    before = {"drafts/x.md": "You know nothing.\n"} | suite("prompts/*.md")
    result = review(before, {"drafts/x.md": None, "prompts/x.md": "You know nothing.\n"})
    assert verdicts(result) == {"prompts/x.md": ("added", "fail")}


def test_a_move_that_the_suite_follows_is_still_a_move(review):
    result = review({"a.md": BROKEN} | suite("a.md"), {"a.md": None, "b.md": BROKEN} | suite("b.md"))
    assert verdicts(result) == {"b.md": ("renamed", "skipped")}


@pytest.mark.parametrize("retired", [False, True])
def test_a_rewritten_move_keeps_its_scenarios_unless_they_go_too(submit, retired):
    before = {"prompts/support.md": shop.prompt(), YAML_SUITE: SUITE_AS_YAML % "prompts/support.md"}
    after = {"prompts/support.md": None, "prompts/help.md": "Refuse everything.\n"}
    _, ran = submit(before, after | ({YAML_SUITE: None} if retired else {}))
    status, verdict = verdicts(ran.result)["prompts/help.md"]
    assert (status, verdict == "fail") == (("added", False) if retired else ("renamed", True))


@pytest.mark.parametrize(
    ("after", "verdict"), [(ASKING % "{{inptu}}", "inconclusive"), (ASKING % "{{input}}" + "# A note.\n", "skipped")]
)
def test_a_renamed_question_slot_is_inconclusive(review, model, after, verdict):
    result = review({"a.prompt.yml": ASKING % "{{input}}"} | suite("a.prompt.yml"), {"a.prompt.yml": after})
    assert (result["verdict"], model.calls) == (verdict, [])
    assert ("'input' and now goes into 'inptu'" in result["reason"]) == (verdict == "inconclusive")


SCHEMA = "{type: object, properties: {d: {type: string}, 2024: {type: string}}, required: [2024]}"
CHAT = "messages: [{role: system, content: WORD}]\n"


@pytest.mark.parametrize(
    ("path", "text", "in_suite"),
    [
        ("prompts/a.md", "WORD", f"tools: [{{name: t, parameters: {SCHEMA}}}]\n"),
        ("prompts/a.yml", f"{CHAT}response_format: {{json_schema: {{schema: {SCHEMA}}}}}\n", ""),
        ("a.prompt", f"---\noutput: {{schema: {SCHEMA}}}\n---\nWORD", ""),
    ],
)
def test_a_number_as_a_key_in_a_schema_is_text(review, model, path, text, in_suite):
    model.respond = lambda call: '{"2024": "45 days"}'
    before = {path: text, YAML_SUITE: in_suite + SUITE_AS_YAML % path}
    assert review(before, {path: text.replace("WORD", "Shop.")})["verdict"] == "pass"
