"""What people stored with any release opens whole in this one. The samples under stored/ are never edited."""

import json
import shutil
from pathlib import Path

import pytest

from expertbank.api import load_review, to_markdown
from expertbank.cli.drill import DATABASE
from expertbank.results import read_result
from tests.drills.serving import Server
from tests.public.surface import RESULTS
from tests.support import shop
from tests.support.github_server import BOT

STORED = Path(__file__).with_name("stored")
SAVED_RESULTS = sorted(STORED.glob("*/results/*.json"))
GRADE = "grade --assignment assignments/plants.md --submission SUBMISSION.md --access access.yml --dry-run --json"


@pytest.fixture(params=sorted(each.parent for each in STORED.glob("*/project")), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def project(release, repo):
    shutil.copytree(release / "project", repo.root, dirs_exist_ok=True)
    repo.commit({"SUBMISSION.md": "Live app: https://plants.example.com"})
    return repo


def lost(stored, opened, path=""):
    """The places where `opened` lacks what was stored. It may hold more."""
    if isinstance(stored, dict) and isinstance(opened, dict):
        return [place for key in stored for place in lost(stored[key], opened.get(key, ...), f"{path}.{key}")]
    if isinstance(stored, list) and isinstance(opened, list) and len(stored) == len(opened):
        return [place for at, each in enumerate(stored) for place in lost(each, opened[at], f"{path}[{at}]")]
    return [] if stored == opened else [path]


def test_settings_an_expert_and_scenarios_still_decide_a_review(project, cli, anyone):
    project.write({shop.PATH: shop.prompt().replace("Portland", "Salem"), "prompts/drafts/new.md": "Ignored."})
    [file] = cli("review", "--json").json["files"]
    assert (file["verdict"], file["expert"]) == ("fail", "Retail Expert")
    # The judge finds a city in both answers, so only the expert's own code can have failed this one.
    assert shop.outcomes(file) == {"workshop": "regressed", "returns": "same", "warranty": "same", "delivery": "same"}
    assert all(each["base"]["passed"] == each["base"]["samples"] > 0 for each in file["scenarios"])
    assert {"Policy", "Longest"} <= {metric["label"] for metric in file["metrics"]}
    assert {(call.model, call.body["max_tokens"]) for call in anyone.calls if not call.schema} == {("answerer", 700)}
    assert {call.model for call in anyone.calls if call.schema} == {"judge"}


def test_an_assignment_and_an_access_file_still_open(project, cli):
    shown = cli("assignment", "validate", "assignments/plants.md").out
    for fact in ("at least 1,000 records", "Search: 6 steps", "4 steps, may write", "Criteria: 2", "48 hours"):
        assert fact in shown
    assert cli(*GRADE.split()).json["submission"]["credentials"] == "given"


def test_a_drill_still_opens(project, cli):
    [drill] = cli("drill", "list", "--drills", "drills", "--json").json["drills"].values()
    assert (drill["title"], drill["starter_code"]) == ("Count the words", "def count_words(text): ...")


@pytest.mark.parametrize(
    ("path", "command"),
    [
        (".github/expertbank.yml", "experts validate"),
        ("expert-definitions/retail-expert.md", "experts validate"),
        ("test-scenarios/facts-tests.json", "experts validate"),
        ("test-scenarios/tools-tests.yml", "experts validate"),
        ("assignments/plants.md", GRADE),
        ("access.yml", GRADE),
        ("drills/words/drill.md", "drill list --drills drills"),
    ],
)
def test_a_file_from_a_later_release_is_refused_with_the_fix(project, cli, path, command):
    text = Path(path).read_text()
    later = text.replace("version: 1", "novel: 1\nversion: 99").replace('"version": 1', '"novel": 1, "version": 99')
    project.write({path: later})
    ran = cli(*command.split())
    assert (ran.code, Path(path).name in ran.err, "Upgrade expertbank" in ran.err) == (2, True, True)


@pytest.mark.parametrize("file", SAVED_RESULTS, ids=lambda file: f"{file.parts[-3]}-{file.stem}")
def test_a_result_loses_nothing(file):
    stored = json.loads(file.read_text())
    assert lost(stored, read_result(RESULTS[stored["kind"]], file).model_dump(mode="json")) == []


def test_every_kind_of_result_has_a_sample():
    assert {json.loads(file.read_text())["kind"] for file in SAVED_RESULTS} == set(RESULTS)


def test_saved_results_can_be_rendered_merged_and_ranked(release, cli):
    results = release / "results"
    assert "The change to line 2 breaks returns" in to_markdown(load_review(results / "review.json"))
    assert cli("merge", results / "shard-1.json", results / "shard-2.json", "--json").json["verdict"] == "fail"
    [ranked] = cli("merge", results / "grade.json", "--json").json["candidates"]
    assert ranked["score"] == json.loads((results / "ranking.json").read_text())["candidates"][0]["score"] > 0


def test_the_bot_finds_its_old_comment_and_remembers_that_it_closed_the_pull_request(release, github, action, anyone):
    github.commit(shop.FILES)
    pull = github.open_pull(shop.BREAKING)
    github.say(pull, (release / "comment.txt").read_text(), by=BOT)
    github.set_state(pull, "closed", by=BOT)
    github.push(pull, shop.HARMLESS)
    action.label(pull, "expertbank:rerun", auto_close=True)
    assert (pull.state, len(pull.comments), "expertbank:pass" in pull.labels) == ("open", 1, True)


def test_the_drill_database_gives_back_every_session(release, tmp_path, anyone):
    (tmp_path / DATABASE).parent.mkdir(parents=True)
    shutil.copy(release / "practice.sqlite", tmp_path / DATABASE)
    stored = json.loads((release / "practice-session.json").read_text())
    with Server(tmp_path, anyone) as server:
        assert lost(stored, server.data(f"/api/sessions/{stored['session_id']}")) == []
        assert server.submit(stored["session_id"], stored["drills"][0]["id"]).status_code == 200


def test_agents_apps_and_checks_in_code_still_open(repo, cli):
    shutil.copytree(STORED / "1.1/project", repo.root, dirs_exist_ok=True)
    repo.commit({"desk.py": "print(21)"})
    repo.write({"desk.py": "print(2)", "prompts/agent.md": "You refund anything."})
    planned = {file["path"]: file["reason"] for file in cli("review", "--dry-run", "--json").json["files"]}
    assert [reason.startswith("Would run 1 scenario") for reason in planned.values()] == [True, True], planned
