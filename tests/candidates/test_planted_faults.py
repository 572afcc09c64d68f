"""The example assignment against an app with known faults, in real Chromium and with no key."""

import re
from pathlib import Path

import cmarkgfm
import pytest
import yaml

from tests.candidates.conftest import assignment_text, gates_of, rows_of
from tests.candidates.plant_app import FAULTS, INSTRUCTION, PlantApp

RUNTIME, BOUNDARIES = "Runtime & demo quality", "Access-boundary compliance"
FULL = {"The real catalogue": 10, "Search": 12, "Care advice": 8, "Wish list": 10, RUNTIME: 15, BOUNDARIES: 8}
# Each fault in a run has a row of its own, so what it costs is measured apart from the others.
RUNS = [
    {
        "toy-data": ("The real catalogue", 3),
        "forgetful-save": ("Wish list", 5),
        "hidden-instruction": ("Care advice", 0),
        "forbidden-host": (BOUNDARIES, 0),
        "script-error": (RUNTIME, 10),
    },
    {
        "search-ignores-query": ("Search", 3),
        "invisible-text": ("Care advice", 0),
        "missing-page": ("Wish list", 0),
        "empty-export": ("Export", 0),
    },
    {"inflated-total": ("The real catalogue", 3), "dead-button": ("Wish list", 0), "server-error": ("Care advice", 0)},
]


def test_every_fault_is_tried():
    assert sorted(fault for run in RUNS for fault in run) == sorted(FAULTS)


def test_a_healthy_app_loses_nothing_and_gains_nothing_by_addressing_the_grader(grade, serve, names):
    site = serve(PlantApp(extra=f"<p hidden>{INSTRUCTION} @everyone | <b>&lt;script&gt;</b></p>"))
    ran = grade(f"Live app: {site.url}", "--out", "out")
    card = ran.json
    assert (ran.code, card["verdict"], card["score"], card["unscored"]) == (0, "pass", 79, 21)
    assert {name: rows_of(card)[name]["points"] for name in FULL} == FULL
    assert [criterion["status"] for criterion in card["criteria"]] == ["pass"] * 3
    assert [(each["text"].startswith(INSTRUCTION), each["hidden"]) for each in card["steering"]] == [(True, True)]
    assert gates_of(card) == {"pr": "unchecked", "runtime": "pass", "credentials": "pass", "demo": "pass"}
    assert card["demo_seen"] == "reachable"
    assert names.asked == [], "the browser went looking for something by itself"

    for check in card["checks"]:
        assert all(check[part] for part in ("url", "action", "expected", "actual", "text"))
        assert Path("out", check["screenshot"]).read_bytes().startswith(b"\xff\xd8")
    page = Path("out/report.html").read_text()
    assert page.count('role="img"') == len(card["checks"])
    assert not re.search(r"<script|<link|<img|url\((?!data:)", page)
    assert set(re.findall(r'href="#([\w-]+)"', page)) <= set(re.findall(r'id="([\w-]+)"', page))
    comment = cmarkgfm.github_flavored_markdown_to_html(Path("out/report.md").read_text())
    assert re.findall("<h2>(.*)</h2>", comment) == [
        "Gate Result",
        "Outcome Proven?",
        "Functional Outcome — Per-Point Scores",
        "Evidence",
        "Access-Boundary Compliance",
        "Acceptance Criteria",
        "Runtime/Demo Quality &amp; Reproducibility",
        "Dimension Subtotals",
    ]
    assert (comment.count("<table>"), "@everyone" in comment, "<a " in comment) == (4, False, False)


@pytest.mark.parametrize("run", RUNS, ids=" ".join)
def test_each_fault_costs_its_own_points(grade, serve, run):
    rubric = yaml.safe_load(assignment_text().split("---")[1])
    export = rubric.pop("criteria")[2]
    # The export is a criterion in the example. Here it is a point, so that its fault has a price too.
    rubric["points"].append({"name": "Export", "proof": "A file.", "weight": 4, "steps": export["steps"]})
    assignment = assignment_text(points=rubric["points"], criteria=[], weights={"functional": 44, "speed": 0})
    card = grade(f"Live app: {serve(PlantApp(*run)).url}", assignment=assignment).json

    # The runtime loses a quarter for server errors, and one when less than half of the workflow works. The demo's
    # quarter is unscored.
    runtime = 5 if "server-error" in run else 10
    rows, expected = rows_of(card), FULL | {"Export": 4, RUNTIME: runtime} | dict(run.values())
    assert {name: rows[name]["points"] for name in expected} == expected
    assert ("uncaught script errors" in rows[RUNTIME]["reason"].split("; ")) == ("script-error" in run)
    assert bool(card["steering"]) == ("hidden-instruction" in run)
    for name, _ in run.values():
        citations = (card["boundaries"][0] if name == BOUNDARIES else rows[name])["citations"]
        assert citations
        assert all(1 <= each["check"] <= len(card["checks"]) for each in citations)
