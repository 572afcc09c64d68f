"""`expertbank rescore`, the action's input for it, and the ranking of cards that are not finished."""

import json
import shutil
from pathlib import Path

import pytest

from tests.candidates.conftest import EXAMPLES, assignment_text, rows_of
from tests.candidates.sites import HOST
from tests.support.github_server import REPOSITORY

STORED = EXAMPLES.parents[1] / "tests/public/stored/1.0/results/grade.json"
ASSIGNMENT = assignment_text(
    {"name": "List", "steps": [{"expect": "Plants"}]},
    {"name": "Chart"},
    {"name": "Search", "steps": [{"expect": "Fern"}]},
    {"name": "Map"},
    repository=REPOSITORY,
    criteria=[{"name": "It draws", "point": "Chart"}, "It is quick."],
    boundaries=["No database"],
    thresholds={"pass": 80},
)


def test_a_person_finishes_a_card_with_no_new_run(grade, serve, cli):
    site = serve(lambda asked: "<h1>Plants</h1>")
    submission = f"| | |\n|---|---|\n| Live app | {site.url} |\n| Guided demo | {site.url}/demo |\n\nnpm install"
    before = grade(submission, "--out", "out/a", assignment=ASSIGNMENT, bare=True).json
    assert (
        "- **Demo:** the demo was not watched, because its link leads to a page" in Path("out/a/report.md").read_text()
    )
    assert (before["verdict"], before["score"], before["unscored"]) == ("inconclusive", 32, 55)
    visits = len(site.asked)
    for name in "bc":
        shutil.copytree("out/a", f"out/{name}")

    def rescore(folder, *bands):
        return cli("rescore", folder, *(f"--point={band}" for band in bands), "--reason", "I <b>saw</b> it.", "--json")

    first = rescore("out/a/result.json", "chart=100", "Map=75%")
    assert (first.code, first.json["score"], first.json["unscored"]) == (3, 61, 24)
    last = rescore(
        "out/a", "Demo=100", "No database=pass", "implementation=75", "Delivery speed=25", "It is quick=fail"
    )
    card, rows = last.json, rows_of(last.json)
    assert (last.code, card["score"], card["unscored"], card["verdict"]) == (0, 80, 0, "pass")
    assert [row["points"] for row in card["dimensions"]] == [28, 20, 9, 8, 4, 5, 5, 1]
    assert [each["status"] for each in card["criteria"]] == ["pass", "fail"]
    assert (rows["Chart"]["by_operator"], rows["List"]["by_operator"], len(site.asked)) == (True, False, visits)
    assert (json.loads(Path("out/a/result.json").read_text()), len(card["corrections"])) == (card, 7)
    page = Path("out/a/report.html").read_text()
    assert ("75% (operator)" in page, "<b>saw" in page, "data:image/jpeg" in page) == (True, False, True)
    assert "It was 0% to 100%: this needs a model" in Path("out/a/report.md").read_text()

    assert rescore("out/c", "List=0", "Chart=0", "Map=0").json["verdict"] == "fail"
    ranked = cli("merge", "out", "--out", "ranking", "--json")
    standings = [(each["score"], each["rank"], each["places"]) for each in ranked.json["candidates"]]
    assert (ranked.code, standings) == (3, [(80, 1, None), (32, None, [1, 2]), (14, 2, None)])
    table = Path("ranking/report.md").read_text()
    assert "| Verdict | List (10) | Chart (10) | Search (10) | Map (10) |\n" in table
    assert ("| 1 to 2, unfinished |" in table, "| Inconclusive | 10 | 0 to 10 | 0 | 0 to 10 |" in table) == (True, True)


def test_a_card_from_the_first_release_adds_up_as_it_did(cli, tmp_path):
    stored = json.loads(STORED.read_text())
    point = stored["points"][0]
    shutil.copy(STORED, file := tmp_path / "grade.json")
    card = cli("rescore", file, "--point", f"{point['name']}={point['band']}", "--reason", "Same.", "--json").json
    assert [card[key] for key in ("score", "unscored", "verdict")] == [
        stored[key] for key in ("score", "unscored", "verdict")
    ]
    assert [each.name for each in tmp_path.glob("*.*")] == ["grade.json"]


@pytest.mark.parametrize(
    ("band", "reason", "advice"),
    [
        ("Serch=50", "a", "Did you mean 'Search'?"),
        ("Search=60", "a", "0, 25, 50, 75 or 100"),
        ("Search=50", " ", "reason is empty"),
        ("Demo=50", "a", "Give 100 or 0"),
        ("Functional outcome=100", "a", "Nothing on this scorecard"),
    ],
)
def test_a_mistake_changes_nothing(cli, tmp_path, band, reason, advice):
    shutil.copy(STORED, file := tmp_path / "result.json")
    ran = cli("rescore", file, "--point", band, "--reason", reason)
    assert (ran.code, advice in ran.err, file.read_bytes()) == (2, True, STORED.read_bytes())


def test_a_failed_gate_cannot_be_rescored(grade, cli):
    grade("App: http://localhost:3000", "--out", "out")
    assert "A gate failed" in cli("rescore", "out", "--point", "Search=100", "--reason", "a").err


@pytest.mark.browser
def test_the_action_sets_a_band_for_whoever_dispatched_it(github, action, serve):
    site = serve(lambda asked: "Plants")
    github.commit({"a.md": ASSIGNMENT})
    action.inputs |= {"mode": "grade", "assignment": "a.md", "resolve": f"{HOST}=127.0.0.1"}
    pull = github.open_pull({"demo.mp4": b"\0\xff"}, body=f"App: {site.url}")
    assert action.dispatch(pull).outputs["verdict"] == "inconclusive"
    bands, visits = {"rescore": "Chart=100; Map=100\nSearch=100", "reason": "They work."}, len(site.asked)
    ran = action.dispatch(pull, **bands)
    assert (ran.outputs["score"], len(pull.comments), len(site.asked)) == ("75", 1, visits)
    assert f"Set by {ran.result['corrections'][0]['by']}: They work." in pull.comment
    assert action.label(pull, "expertbank:rerun", **bands).code == 2
