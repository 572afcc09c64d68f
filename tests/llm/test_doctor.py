"""`expertbank doctor` says what to fix."""

import pytest

from tests.conftest import API_KEY
from tests.llm.test_vendors import able, statuses
from tests.support import shop
from tests.support.model_server import HttpError


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    model.respond = able


def test_all_is_tried_anew_each_time_and_nothing_is_written(cli, model, github):
    pull = github.open_pull(shop.HARMLESS)
    runs = [cli("doctor", "--pr", pull.name) for _ in range(2)]
    assert (runs[1].code, runs[1].out.count("works"), len(model.calls), github.writes) == (0, 7, 10, [])
    assert "Ready to review. This cost $" in runs[1].out


def test_a_rejected_key_is_tried_once_and_not_shown(cli, model):
    model.queue(HttpError(401, f"{API_KEY} is invalid"))
    run = cli("doctor")
    assert (run.code, len(model.calls), "ANTHROPIC_API_KEY" in run.out, API_KEY in run.out) == (2, 1, True, False)


def test_a_judge_with_no_key_is_found_beside_a_model_that_works(cli):
    run = cli("doctor", "--judge-model", "gemini:gemini-3.5-flash", "--json")
    [broken] = [each for each in run.json["findings"] if each["status"] == "broken"]
    assert (run.code, "needs GEMINI_API_KEY" in broken["detail"]) == (2, True)


@pytest.mark.parametrize(
    ("check", "fails", "status", "code"),
    [
        ("structured replies", lambda call: call.schema and "Twenty-three.", "broken", 2),
        ("tools", lambda call: call.tools and "I cannot look.", "limited", 0),
        ("images", lambda call: "iVBOR" in str(call.body) and HttpError(400, "No vision."), "limited", 0),
        ("key and model", lambda call: HttpError(402), "unknown", 3),
    ],
)
def test_each_fault_shows_in_its_own_line(cli, model, check, fails, status, code):
    model.respond = lambda call: fails(call) or able(call)
    run = cli("doctor", "--json")
    assert (run.code, {name: it for name, it in statuses(run).items() if it != "works"}) == (code, {check: status})


def test_a_token_that_github_refuses_is_broken(cli, github, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "an-old-token-123")
    run = cli("doctor")
    assert (run.code, "Renew GITHUB_TOKEN" in run.out) == (2, True)


def test_a_missing_permission_is_named(cli, github):
    github.denied.add("pull-requests: read")
    run = cli("doctor", "--pr", github.open_pull(shop.HARMLESS).name, "--json")
    assert (run.code, "pull-requests: read" in run.json["findings"][-1]["detail"]) == (2, True)
