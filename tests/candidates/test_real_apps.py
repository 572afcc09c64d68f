"""Apps that other people wrote, graded in real Chromium on loopback."""

import re
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.candidates.conftest import assignment_text, gates_of, rows_of
from tests.candidates.sites import HOST


@contextmanager
def served(*arguments):
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            port = next(found[1] for line in server.stdout if (found := re.search(r"http://127.0.0.1:(\d+)", line)))
            yield f"http://{HOST}:{port}"
        finally:
            server.kill()


def database(path, rows):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("create table plants (name text)")
        connection.executemany("insert into plants values (?)", ([f"Plant {number}"] for number in range(rows)))
    return path


@pytest.mark.browser
def test_datasette_with_five_rows_is_a_toy_and_with_five_thousand_is_not(grade, tmp_path):
    search = [{"go": "plants?name__exact=Plant+3"}, {"count-rows": 1}, {"expect": "Plant 3"}]
    assignment = assignment_text(
        {"name": "Scale", "scale": 1000, "steps": [{"click": "plants"}, {"count-rows": {"at-least": 5}}]},
        {"name": "Filter", "steps": search},
        {"name": "Query", "steps": [{"click": "Run SQL"}, {"expect": "Custom SQL query"}]},
    )
    files = [database(tmp_path / f"{name}.db", rows) for name, rows in (("few", 5), ("many", 5000))]
    with served("-m", "datasette", *files, "--port", 0, "--setting", "default_page_size", 20) as url:
        few, many = (grade(f"App: {url}/{name}", assignment=assignment).json for name in ("few", "many"))
    assert [(row["band"], row["points"]) for row in few["points"]] == [(25, 4), (100, 13), (100, 13)]
    assert [(row["band"], row["points"]) for row in many["points"]] == [(100, 14), (100, 13), (100, 13)]
    counts = [(card["points"][0]["data"]["seen"], card["points"][0]["data"]["stated"]) for card in (few, many)]
    assert counts == [(5, 5), (60, 5000)]
    assert [(card["score"], card["verdict"]) for card in (few, many)] == [(68, "inconclusive"), (84, "pass")]


@pytest.mark.browser
def test_djangos_admin_with_the_right_and_the_wrong_login(grade, tmp_path):
    groups = {"go": "/admin/auth/group/"}
    add = [{"go": "/admin/auth/group/add/"}, {"fill": {"Name": "New $UNIQUE"}}, {"click": "Save"}]
    search = [groups, {"fill": {"Search": "007"}}, {"click": "Search"}, {"count-rows": 1}]
    assignment = assignment_text(
        {"name": "Scale", "scale": 120, "steps": [groups, {"expect": "Team 001"}]},
        {"name": "Search", "steps": search},
        {"name": "Add", "writes": True, "steps": [*add, "reload", {"expect": "New $UNIQUE"}]},
    )
    with served(Path(__file__).with_name("django_admin.py"), tmp_path / "db", "marguerite", "tulip-7-bulb") as url:
        submission = f"Live app: {url}/admin/\n\nUsername: marguerite\nPassword: "
        right = grade(f"{submission}tulip-7-bulb", assignment=assignment)
        wrong = grade(f"{submission}wrong-1", assignment=assignment)
        final = grade(f"{submission}wrong-1", "--final", assignment=assignment)

    assert (right.code, rows_of(right.json)["Functional outcome"]["points"], right.json["score"]) == (0, 40, 84)
    assert right.json["points"][0]["data"]["seen"] == 130
    assert not re.search("marguerite|tulip-7-bulb", right.out + right.err)
    assert (wrong.code, wrong.json["score"], gates_of(wrong.json)["credentials"]) == (3, None, "blocked")
    assert "did not accept the login" in wrong.json["operator_request"]["capability"]
    assert (final.code, final.json["score"], gates_of(final.json)["credentials"]) == (1, 0, "failed")
