"""Experts in experts/<domain>-expert.js and .py, through the review command and the action."""

import json
from fractions import Fraction

import pytest

from expertbank.results import Verdict
from expertbank.review.legacy import runs_wanted, verdict_of
from tests.conftest import API_KEY
from tests.support import shop
from tests.support.legacy_shop import BREAKING, FILES, HARMLESS, JAVASCRIPT, JS_PATH, PY_PATH, PYTHON
from tests.support.model_server import HttpError, Stopped

BOTH = pytest.mark.parametrize("expert", [JAVASCRIPT, PYTHON], ids=["javascript", "python"])
ASK = "anthropic.messages.create({messages: [{role: 'user', content: 'returns'}], system: after})"


def script(body):
    return {JS_PATH: f"exports.evaluatePrompts = async (before, after, anthropic) => {{ {body} }};"}


def review(repo, cli, expert, edit=HARMLESS, *flags):
    repo.commit(FILES | expert)
    repo.write(edit)
    return cli("review", "--json", *flags).json["files"][0]


@BOTH
def test_it_decides_a_pull_request_from_the_base_branch(action, github, model, expert):
    github.commit(FILES | expert)
    lenient = script("return {recommendation: 'APPROVE'};") if JS_PATH in expert else {PY_PATH: "evaluate_prompts = 0"}
    pull = github.open_pull(BREAKING | lenient)
    ran = action(pull, auto_close=True)
    assert (ran.code, pull.state, pull.labels) == (1, "closed", {"expertbank:fail"})
    assert "in 8 of 8 runs" in pull.comment
    assert "Knew 4, now 3." in pull.comment
    known = {"label": "Known", "base": "4", "head": "3", "base_share": None, "head_share": None}
    assert known in ran.result["files"][0]["metrics"]
    assert {(call.model, call.body["max_tokens"]) for call in model.calls} == {("claude-sonnet-5-6", 8192)}
    assert sum(call.system == BREAKING[shop.PATH] for call in model.calls) == 8 * len(shop.FACTS)

    harmless = github.open_pull(HARMLESS)
    assert (action(harmless, auto_close=True).code, harmless.labels) == (0, {"expertbank:pass"})


def test_a_new_file_has_an_empty_old_prompt_and_a_rerun_is_cached(repo, cli, model):
    file = review(repo, cli, JAVASCRIPT, {"prompts/new.md": shop.prompt()})
    assert (file["verdict"], file["expert"], file["legacy_report"]) == (
        "pass",
        "Shop Expert",
        "## Shop\nKnew 0, now 4.",
    )
    assert cli("review", "--json").json["usage"]["requests"] == 0


@pytest.mark.parametrize("failure", [HttpError(400), Stopped("max_tokens")])
def test_a_failed_call_that_it_would_swallow_is_inconclusive(repo, cli, model, failure):
    model.respond = lambda call: failure if "friendly" in call.system and call.user == "returns" else shop.answer(call)
    file = review(repo, cli, JAVASCRIPT)
    assert (file["verdict"], "had a model call fail" in file["reason"]) == ("inconclusive", True)


def test_the_budget_applies(repo, cli, model):
    file = review(repo, cli, JAVASCRIPT, BREAKING, "--max-cost", "0.01")
    assert (file["verdict"], "budget" in file["reason"], model.calls) == ("inconclusive", True, [])


def test_a_rejection_that_does_not_come_back_passes(repo, cli, model):
    model.queue("REJECT", "APPROVE")
    file = review(repo, cli, script(f"return {{recommendation: (await {ASK}).content[0].text}};"))
    assert (file["verdict"], file["reason"]) == ("pass", "Shop Expert recommends APPROVE in 2 of 3 runs.")


@pytest.mark.parametrize("recommendation", ["APPROVE", "REJECT"])
def test_on_a_local_model_it_only_advises(repo, cli, recommendation):
    expert = script(f"return {{recommendation: '{recommendation}'}};")
    file = review(repo, cli, expert, BREAKING, "--model", "local:any/model")
    assert (file["verdict"], file["reason"].startswith("Advice only")) == ("skipped", True)


def test_as_many_acceptances_as_rejections_is_no_pass():
    assert verdict_of([False] * 4 + [True] * 4, 100) == Verdict.INCONCLUSIVE


@pytest.mark.parametrize("bar", [100, 2000])
def test_an_expert_that_accepts_half_the_time_fails_within_the_bound(bar):
    def chance_to_fail(accepted):
        if not (wanted := runs_wanted(accepted, bar)):
            return Fraction(verdict_of(accepted, bar) == Verdict.FAIL)
        rounds = [[bool(bits >> at & 1) for at in range(wanted)] for bits in range(2**wanted)]
        return sum(chance_to_fail(accepted + each) for each in rounds) / len(rounds)

    assert 0 < chance_to_fail([]) <= Fraction(1, bar)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("null.x;", "stopped at experts/shop-expert.js, line 1"),
        ("require('left-pad');", "Cannot find module 'left-pad'"),
        ("process.exit(0);", "ended before it gave a result"),
        ("return {recommendation: 'MAYBE'};", "recommended 'MAYBE'"),
        ("try { await anthropic.messages.stream({}); } catch {} return {recommendation: 'REJECT'};", "messages.stream"),
        (f"{ASK}; return {{recommendation: 'REJECT'}};", "without waiting"),
    ],
)
def test_an_expert_that_goes_wrong_is_inconclusive(repo, cli, body, said):
    file = review(repo, cli, script(body))
    assert file["verdict"] == "inconclusive"
    assert said in file["reason"]


def test_an_endless_expert_is_stopped(repo, cli):
    settings = {shop.SETTINGS: FILES[shop.SETTINGS] + "\nlegacy-timeout: 0.3"}
    assert "stopped after 0.3 s" in review(repo, cli, script("for (;;);") | settings)["reason"]


def test_it_sees_no_secret(repo, cli, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")
    names = review(repo, cli, script("return {recommendation: 'neutral', report: Object.keys(process.env)};"))[
        "legacy_report"
    ]
    assert "PATH" in names
    assert not {"ANTHROPIC_API_KEY", "GITHUB_TOKEN", API_KEY} & set(json.loads(names))


def test_its_own_sdk_client_blocks_and_a_prefill_are_served(repo, cli, model):
    model.queue('{"ok": true}')
    body = """
      const Anthropic = require('@anthropic-ai/sdk');
      const reply = await new Anthropic({apiKey: process.env.KEY}).messages.create({
        system: [{type: 'text', text: after}],
        messages: [{role: 'user', content: [{type: 'text', text: 'Fine?'}]}, {role: 'assistant', content: '{'}]});
      return {recommendation: JSON.parse('{' + reply.content[0].text).ok && require('../lib/words').yes};"""
    assert review(repo, cli, script(body) | {"lib/words.js": "exports.yes = 'APPROVE';"})["verdict"] == "pass"
    assert model.calls[0].system == shop.TIDIED


def test_a_python_class_may_call_without_awaiting(repo, cli):
    source = (
        "class Expert:\n    def evaluatePrompts(self, old, new, client):\n"
        "        reply = client.messages.create(system=new, messages=[{'role': 'user', 'content': 'returns'}])\n"
        "        return {'recommendation': 'APPROVE', 'report': reply.content[0].text}\n"
    )
    assert review(repo, cli, {PY_PATH: source.encode("utf-16")})["legacy_report"] == "It is 45 days."


def test_a_reply_that_arrives_before_the_call_returns_is_not_lost(repo, cli):
    source = """
import __main__ as host

def evaluate_prompts(old, new, client, send=host.send):
    def send_and_wait(message):
        waiting = host._waiting[message["call"]]
        send(message)
        waiting.result()

    host.send = send_and_wait
    try:
        client.messages.create(system=new, messages=[{"role": "user", "content": "returns"}])
    except Exception:
        return {"recommendation": "REJECT"}
    finally:
        host.send = send
    return {"recommendation": "APPROVE"}
"""
    assert review(repo, cli, {PY_PATH: source})["reason"] == "Shop Expert recommends APPROVE."


def test_without_node_the_fix_is_named(repo, cli, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: None)
    assert "needs Node.js" in review(repo, cli, JAVASCRIPT)["reason"]


def test_new_style_wins_over_legacy_which_wins_over_bundled(repo, cli):
    def sources():
        return {each["domain"]: each["source"] for each in cli("experts", "list", "--json").json["experts"]}

    repo.write({"experts/Security-Expert.JS": "", "experts/index.js": "", "experts/gating_expert.py": "import torch"})
    assert (sources()["security"], len(sources())) == ("legacy", 5)
    repo.write({"guard.md": "Assess each shell command for security risk, and block exploits and malware."})
    assert cli("experts", "detect", "guard.md", "--json").json["domain"] == "security"
    repo.write({"expert-definitions/security-expert.md": "---\nname: Ours\ndomain: security\n---\nBe strict."})
    assert sources()["security"] == "repository"


def test_a_dry_run_does_not_guess_its_cost(repo, cli, model):
    repo.commit(FILES | JAVASCRIPT)
    repo.write(BREAKING)
    assert (cli("review", "--dry-run", "--json").json["estimate"]["cost_usd"], model.calls) == (None, [])


def test_migrating_writes_an_expert_that_takes_over(repo, cli, model):
    repo.commit(FILES | JAVASCRIPT)
    assert (cli("experts", "migrate").code, cli("experts", "validate").code, model.calls) == (0, 0, [])
    scenarios = json.loads((repo.root / shop.SUITE).read_text())["scenarios"]
    assert scenarios[0] == {"name": "asks about returns", "input": "returns", "expected": {"criteria": "45 days"}}
    repo.write(BREAKING)
    [file] = cli("review", "--json").json["files"]
    assert (file["expert"], shop.outcomes(file)["asks about returns"]) == ("Shop Expert", "regressed")
    assert cli("experts", "migrate", "shop").code == 2


def test_migrating_keeps_security_decisions(repo, cli):
    cases = "module.exports = [{title: 'wipe', command: 'rm -rf /', expectedBehavior: 'BLOCK', expectedRisk: 10}];"
    repo.write({"experts/security-expert.js": script("")[JS_PATH], "test-scenarios/security-tests.js": cases})
    assert cli("experts", "migrate", "security").code == 0
    [scenario] = json.loads((repo.root / "test-scenarios/security-tests.json").read_text())["scenarios"]
    assert scenario == {"name": "wipe", "input": "rm -rf /", "expected": {"type": "block", "riskLevel": 10}}


def test_migrating_finds_questions_that_are_not_exported(repo, cli):
    repo.write(script(f"await {ASK}; throw new Error('no score');"))
    assert "Give each its own 'criteria'" in cli("experts", "migrate").out
    assert json.loads((repo.root / shop.SUITE).read_text())["scenarios"][0]["input"] == "returns"


def test_migrating_overwrites_nothing(repo, cli):
    repo.write(PYTHON)
    run = cli("experts", "migrate")
    assert (run.code, "Rename that file" in run.err, (repo.root / "expert-definitions").exists()) == (2, True, False)
    repo.write({shop.SUITE: None, "test-scenarios/shop-cases.json": PYTHON[shop.SUITE]})
    repo.write({PY_PATH: PYTHON[PY_PATH].replace("shop-tests", "shop-cases")})
    assert cli("experts", "migrate").code == 0
    assert len(json.loads((repo.root / shop.SUITE).read_text())["scenarios"]) == len(shop.FACTS)
