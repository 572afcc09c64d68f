import socket
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import yaml

from expertbank.files.front_matter import split
from tests.candidates.sites import HOST, Site
from tests.support.action_runner import action  # noqa: F401
from tests.support.github_fixture import github  # noqa: F401

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "assignments"
# Requests are awaited apart from this, so a short wait only ends the polling for text that never comes.
QUICK = {"wait-seconds": 0.2, "cold-start-seconds": 0}


class Names(dict):
    """DNS as a test sets it up. Any other name does not resolve."""

    def __init__(self):
        self.asked = []

    async def look_up(self, host):
        self.asked.append(host)
        if host not in self:
            raise socket.gaierror(socket.EAI_NONAME, "no such name")
        return self[host]


@pytest.fixture(autouse=True)
def names(monkeypatch):
    names = Names()
    monkeypatch.setattr("expertbank.candidates.guard.look_up", names.look_up)
    return names


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda respond: stack.enter_context(closing(Site(respond)))


def assignment_text(*points, **header):
    """With no points, the plant catalogue's. Given fewer than three, points that need a model make up the number."""
    document = split((EXAMPLES / "plant-catalogue.md").read_text())
    rubric = yaml.safe_load(document.header)
    if points:
        spare = [{"name": f"Spare {number}", "weight": 1} for number in range(3 - len(points))]
        share, rest = divmod(40 - len(spare), len(points))
        weighted = [{"weight": share + (number < rest), **point} for number, point in enumerate(points)]
        filled = [{"proof": "It works.", **point} for point in weighted + spare]
        rubric = {"title": "Plants", "repository": rubric["repository"], "points": filled}
    rubric |= {**header, "limits": QUICK | header.get("limits", {})}
    return f"---\n{yaml.safe_dump(rubric)}---\n{document.body}"


@pytest.fixture
def grade(cli, tmp_path, monkeypatch):
    """Grades a submission, which gets a demo file and set-up steps unless it is `bare`."""
    monkeypatch.chdir(tmp_path)
    Path("demo.mp4").write_bytes(b"")

    def run(submission, *flags, assignment=None, bare=False):
        Path("assignment.md").write_text(assignment or assignment_text())
        Path("SUBMISSION.md").write_text(submission + "\n\n[Demo](demo.mp4)\n\n## Setup\n\nnpm install\n" * (not bare))
        files = ["--assignment", "assignment.md", "--submission", "SUBMISSION.md"]
        return cli("grade", *files, "--resolve", f"{HOST}=127.0.0.1", "--json", *flags)

    return run


def rows_of(card):
    return {row["name"]: row for row in card["points"] + card["dimensions"]}


def gates_of(card):
    return {gate["name"]: gate["status"] for gate in card["gates"]}
