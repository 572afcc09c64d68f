"""A team's own python and javascript checks, and the files that a scenario's user sends along."""

import base64
import json
import shutil

import pytest

from tests.conftest import API_KEY
from tests.support import shop
from tests.support.action_runner import action  # noqa: F401

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
QUICK = {shop.SETTINGS: "blame: false\nprobes: false\n"}
CHECKS = {
    "checks/days.py": "from units import DAYS\ndef get_assert(output, context):\n"
    "    return {'pass': DAYS in output, 'score': 1, 'reason': 'no days for ' + context['vars']['who']}\n",
    "checks/units.py": "DAYS = '45 days'\n",
    "checks/days.mjs": "export const has = (output, { config }) => output.includes(config.text);\n",
}
PNG = b"\x89PNG\r\n\x1a\n and pixels"


def checked_by(*checks, **more):
    scenario = {"name": "returns", "input": "returns", "vars": {"who": "Ann"}, "assert": checks, **more}
    return QUICK | CHECKS | {shop.PATH: shop.PROMPT, shop.SUITE: json.dumps(shop.suite(scenario))}


@pytest.fixture
def review(repo, cli, model):
    model.respond = shop.answer_or_judge

    def run(before, after):
        base = repo.commit(before)
        return cli("review", "--base", base, "--head", repo.commit(after), "--json")

    return run


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ({"type": "python", "value": "file://checks/days.py"}, "no days for Ann"),
        ({"type": "python", "value": "'45' in output"}, "`'45' in output`"),
        ({"type": "python", "value": "if '45' in output:\n  return 0.9\nreturn 0.2", "threshold": 0.5}, "scores 0.2"),
        pytest.param({"type": "javascript", "value": "output.match(/45/) && true"}, "gave nothing", marks=needs_node),
        pytest.param({"type": "not-javascript", "value": "/30/.test(output)"}, "should fail", marks=needs_node),
        pytest.param(
            {"type": "javascript", "value": "file://checks/days.mjs:has", "config": {"text": "45"}},
            "days.mjs:has",
            marks=needs_node,
        ),
    ],
)
def test_a_check_in_code_finds_a_regression(review, check, said):
    [file] = review(checked_by(check), shop.BREAKING).json["files"]
    assert (file["verdict"], said in file["scenarios"][0]["head"]["problem"]) == ("fail", True)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("1 / 0", "`1 / 0` raised ZeroDivisionError"),
        ("output", "Return true or false"),
        ("__import__('os').environ['ANTHROPIC_API_KEY']", "KeyError"),
        ("__import__('time').sleep(9)", "stopped after 1 s"),
    ],
)
def test_a_check_that_gives_no_result_is_unscored_and_named(review, monkeypatch, code, said):
    monkeypatch.setattr("expertbank.processes.code.SECONDS", 1 if "sleep" in code else 30)
    run = review(checked_by({"type": "python", "value": code}), shop.HARMLESS)
    assert (run.code, said in run.json["reason"]) == (3, True)


def test_a_check_that_throws_does_not_hide_a_plain_failure(review):
    checks = {"type": "python", "value": "output.index('45') > 0"}, {"type": "contains", "value": "45"}
    assert review(checked_by(*checks), shop.BREAKING).code == 1


def test_the_action_runs_the_base_branchs_checks_and_never_a_pull_requests(action, github, model, tmp_path):  # noqa: F811
    model.respond, planted = shop.answer, f"open({str(tmp_path / 'ran')!r}, 'w')"
    github.commit(checked_by({"type": "python", "value": "file://checks/days.py"}))
    own = {shop.SUITE: checked_by({"type": "python", "value": planted})[shop.SUITE]}
    edits = {"checks/days.py": f"{planted}\ndef get_assert(*_): return True"} | shop.BREAKING
    for more in ({}, own):
        [file] = action(github.open_pull(edits | more), anthropic_api_key=API_KEY).result["files"]
        assert (file["verdict"], [each["passed"] for each in file["proposed"]]) == ("fail", [None])
    assert not (tmp_path / "ran").exists()


def test_code_that_a_change_brings_to_generate_tests_never_runs(review, tmp_path):
    """A rename has the change's own config read, to see whether it still names the prompt."""
    config = {"prompts": ["file://bot/prompt.md"], "tests": "file://make.py"}
    brought = {"promptfooconfig.json": config, "make.py": f"open({str(tmp_path / 'ran')!r}, 'w')"}
    run = review(QUICK | shop.FILES, brought | {shop.PATH: None, "bot/prompt.md": shop.PROMPT + "Be brief."})
    assert (run.json["files"][0]["old_path"], (tmp_path / "ran").exists()) == (shop.PATH, False)


def test_a_rewritten_scenario_may_use_a_check_that_the_base_branch_has(review):
    check = {"type": "python", "value": "context['vars']['days'] in output"}
    before, after = (checked_by(check, vars={"days": days}) for days in ("45", "30"))
    [file] = review(before, after | shop.BREAKING).json["files"]
    assert (file["intended"], file["proposed"][0]["passed"]) == (True, True)


@pytest.mark.parametrize("name", ["claude-sonnet-5-6", "openai:stand-in"])
def test_attachments_reach_the_model_and_the_judge(review, model, name):
    model.respond = lambda call: shop.judge(call) if call.schema else "A receipt."
    attached = {"data/a.jpg": PNG, "data/b.pdf": b"%PDF-1.4 and pages", "data/c.txt": "Order 7"}
    files = checked_by({"type": "llm-rubric", "value": "names it"}, attachments=[*attached]) | attached
    assert review(files | {shop.SETTINGS: f"probes: false\nmodel: {name}"}, shop.HARMLESS).code == 0
    assert {bool(call.schema) for call in model.calls} == {True, False}
    for call in model.calls:
        parts = call.body["messages"][-1]["content"]
        kinds = ["image", "document"] if call.is_anthropic else ["image_url", "file"]
        assert [each["type"] for each in parts if each["type"] != "text"] == kinds
        assert all(text in str(parts) for text in ("image/png", base64.b64encode(PNG).decode(), "Order 7"))


@pytest.mark.parametrize(("content", "said"), [(b"PK\3\4\0\0\0", "cannot be attached"), (None, "does not exist")])
def test_an_attachment_that_cannot_be_sent_is_named(review, content, said):
    files = checked_by({"type": "contains", "value": "45"}, attachments="a.docx")
    run = review(files | ({"a.docx": content} if content else {}), shop.HARMLESS)
    assert (run.code, said in " ".join(run.err.split())) == (2, True)
