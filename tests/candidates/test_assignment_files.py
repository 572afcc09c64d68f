from pathlib import Path

import pytest

from expertbank.candidates.assignment.rubric import parse_assignment
from expertbank.safety.fencing import SECURITY_RULES
from tests.candidates.conftest import EXAMPLES

SMALLEST = """\
---
title: Plants
repository: acme/plants
points:
  - {name: Browse, weight: 20, proof: A list.}
  - {name: Search, weight: 15, proof: It narrows.}
  - name: Save
    weight: 5
    proof: It lasts.
---
Build it.
"""
DRAFT = {
    "title": "Plants: a catalogue",
    "points": [
        {"name": name, "proof": "It\nworks.", "importance": importance, "scale": scale}
        for name, importance, scale in (("Browse", 9, 500), ("Search", 6, 0), ("no", 99, 0))
    ],
    "criteria": ["Search ignores case.", "", "search ignores case."],
    "boundaries": [],
    "conventions": [],
    "writes": False,
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.md")), ids=lambda path: path.name)
def test_the_examples_are_valid(cli, example):
    ran = cli("assignment", "validate", example)
    assert (ran.code, "Boundaries: 1" in ran.out) == (0, True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("weight: 5", "weight: 6", "line 4, at points: the points' weights sum to 41. Make them sum to 40."),
        ("  - {name: Browse, weight: 20, proof: A list.}\n", "", "3 to 8 points, and this has 2"),
        ("name: Save", "name: search", "two points are named"),
        ("proof: It lasts.", "prof: It lasts.", "line 9, at points[2].prof: unknown key. Did you mean 'proof'?"),
        ("acme/plants", "plants", "Write OWNER/REPO"),
        ("lasts.\n", "lasts.\n    steps: [{click: Save}]\n", "these steps check nothing"),
        ("lasts.\n", "lasts.\n    steps: [{click: Save, expect: Saved}]\n", "a step does one thing"),
        ("lasts.\n", "lasts.\n    steps: [{go: 'https://a.example'}, {expect: A}]\n", "Write a path"),
        ("lasts.\n", "lasts.\n    steps: [{fill: fern}, {expect: A}]\n", "one label with its value"),
        ("lasts.\n", "lasts.\n    steps: [{count-rows: {at-least: 0}}]\n", "any count would pass"),
        ("lasts.\n", "lasts.\n    steps: [{expect: 10.00}]\n", "Put it in quotes"),
        ("lasts.\n", "lasts.\n    steps: [{fill: {Price: 9.50}}, {expect: A}]\n", "Put it in quotes"),
        ("lasts.\n", "lasts.\ncriteria: [Fast, fast]\n", "two criteria are named"),
        ("lasts.\n", "lasts.\ncriteria: [{name: A, point: Save, scale: 9}]\n", "both a point and a scale"),
        ("lasts.\n", "lasts.\nallowance: 48\n", "Write it with a unit"),
        ("lasts.\n", "lasts.\nweights: {speed: 10}\n", "the weights sum to 106"),
        ("lasts.\n", "lasts.\nthresholds: {pass: 40}\n", "partial (50) is above pass (40)"),
        ("lasts.\n", "lasts.\ncriteria: [{name: A, point: Serch}]\n", "Did you mean 'Search'?"),
        ("lasts.\n", "lasts.\nboundaries: [{name: A, forbid-hosts: 'https://a.co'}]\n", "not a host name"),
        ("lasts.\n", "lasts.\nversion: 2\n", "reads version 1"),
        ("Build it.", "", "no story"),
        ("Build it.", "x" * 300_000, "larger than the limit of 256 KB"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_mistake_is_located_and_explained(cli, old, new, message):
    Path("a.md").write_text(SMALLEST.replace(old, new))
    ran = cli("assignment", "validate", "a.md")
    assert (ran.code, ran.err[:11]) == (2, "Error: a.md")
    assert message in ran.err


def test_weights_and_thresholds_can_be_overridden():
    more = "lasts.\nWeights: {functional: 44, speed: 0}\nthresholds: {Pass: 80}\nboundaries: No database.\n"
    rubric = parse_assignment(SMALLEST.replace("lasts.\n", more).replace("weight: 5", "weight: 9"), "a.md").rubric
    assert (rubric.weights.functional, rubric.thresholds.pass_from, rubric.boundaries[0].name) == (
        44,
        80,
        "No database.",
    )


def test_the_unique_value_reaches_every_kind_of_step():
    steps = "lasts.\n    steps: [{select: {Owner of $UNIQUE: Fern $UNIQUE}}, {expect: $UNIQUE}]\n"
    point = parse_assignment(SMALLEST.replace("lasts.\n", steps), "a.md").rubric.points[2]
    chosen, expected = (step.with_unique("a1") for step in point.steps)
    assert (chosen.select, expected.expect) == ({"Owner of a1": "Fern a1"}, "a1")


def test_a_draft_is_a_valid_assignment_and_is_never_overwritten(cli, model):
    Path("story.md").write_text("Build a catalogue.\n\n---\n\nMake it fast.")
    model.queue(DRAFT | {"points": DRAFT["points"][:2]}, DRAFT)
    command = ("assignment", "draft", "story.md", "--repository", "acme/plants", "--to", "new/a.md")
    assert cli(*command).code == 0
    draft = parse_assignment(Path("new/a.md").read_text(), "a.md")
    points = [(point.name, point.weight, point.scale) for point in draft.rubric.points]
    assert points == [("Browse", 14, 500), ("Search", 10, None), ("no", 16, None)]
    assert (draft.story, len(draft.rubric.criteria)) == (Path("story.md").read_text(), 1)
    assert (cli(*command).code, len(model.calls)) == (2, 2)
    assert SECURITY_RULES in model.calls[0].system


def test_no_draft_is_written_when_the_model_gives_none(cli, model):
    Path("story.md").write_text("Build a catalogue.")
    assert (cli("assignment", "draft", "story.md", "--repository", "plants").code, model.calls) == (2, [])
    assert cli("assignment", "draft", "story.md", "--repository", "a/b", "--to", "a.md").code == 3
    assert not Path("a.md").exists()


def test_a_draft_keeps_every_criterion_and_warns_of_what_cannot_be_tested(cli, model):
    Path("story.md").write_text("Build a catalogue.")
    first, second, third = DRAFT["points"]
    points = [first | {"untestable": "It prints a label."}, second | {"proof": "The buyer gets an SMS."}, third]
    model.queue(DRAFT | {"points": points, "criteria": [f"Rule {number}" for number in range(39)]})
    ran = cli("assignment", "draft", "story.md", "--repository", "acme/plants")
    assert len(parse_assignment(ran.out, "a.md").rubric.criteria) == 39
    assert [line.split("'")[1] for line in ran.err.splitlines() if line.startswith("Warning")] == ["Search", "Browse"]
    assert "# 'Browse' may be left unscored: It prints a label." in ran.out


def test_validate_warns_of_a_missing_permission_and_finds_the_files(cli):
    Path("task").mkdir()
    text = SMALLEST.replace("It narrows.", "A plant can be deleted.")
    Path("task/a.md").write_text(
        text.replace("lasts.\n", "lasts.\n    steps: [{upload: {File: a.xlsx}}, {expect: A}]\n")
    )
    assert "'a.xlsx' is not listed in files" in cli("assignment", "validate", "task/a.md").err
    Path("task/a.md").write_text(Path("task/a.md").read_text().replace("points:", "files: [data/a.xlsx]\npoints:"))
    assert "a.xlsx: cannot be read" in cli("assignment", "validate", "task/a.md").err
    Path("task/data").mkdir()
    Path("task/data/a.xlsx").write_bytes(b"PK")
    ran = cli("assignment", "validate", "task/a.md")
    assert (ran.code, "Save: 2 steps, may write" in ran.out, "`deletes: true`" in ran.err) == (0, True, True)
