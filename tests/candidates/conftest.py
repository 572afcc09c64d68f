import asyncio
import socket
from contextlib import AsyncExitStack, ExitStack, closing
from pathlib import Path

import pytest
import yaml

from expertbank.candidates.assignment.rubric import Goal, parse_assignment
from expertbank.candidates.browser.launch import chromium
from expertbank.candidates.browser.opening import open_app
from expertbank.candidates.browser.record import Record
from expertbank.candidates.browser.tab import Tab, TabConfig
from expertbank.candidates.judging.goals import GoalRunner
from expertbank.candidates.masking import Masker
from expertbank.candidates.network.proxy import EgressProxy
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
    for variable in ("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr("expertbank.candidates.network.proxy.look_up", names.look_up)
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
    limits = {name.replace("_", "-"): value for name, value in header.get("limits", {}).items()}
    rubric |= {**header, "limits": QUICK | limits}
    return f"---\n{yaml.safe_dump(rubric)}---\n{document.body}"


@pytest.fixture
def grade(cli, tmp_path, monkeypatch):
    """Grades a submission, which gets a demo file and set-up steps unless it is `bare`."""
    monkeypatch.chdir(tmp_path)
    Path("demo.mp4").write_bytes(b"not played")

    def run(submission, *flags, assignment=None, bare=False):
        Path("assignment.md").write_text(assignment or assignment_text())
        Path("SUBMISSION.md").write_text(submission + "\n\n[Demo](demo.mp4)\n\n## Setup\n\nnpm install\n" * (not bare))
        files = ["--assignment", "assignment.md", "--submission", "SUBMISSION.md"]
        return cli("grade", *files, "--resolve", f"{HOST}=127.0.0.1", "--json", *flags)

    return run


@pytest.fixture(scope="module")
def browser():
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        with pytest.MonkeyPatch.context() as patch:
            # With this, Playwright would let loopback skip the guard.
            patch.setenv("PLAYWRIGHT_DISABLE_FORCED_CHROMIUM_PROXIED_LOOPBACK", "1")
            chrome = runner.run(stack.enter_async_context(chromium(None)))
        yield runner, chrome
        runner.run(stack.aclose())


@pytest.fixture
def visit(browser):
    """Gives what stood in the way and the tab, or with `steps`, what they earned and the tab."""
    runner, chrome = browser

    async def open_it(url, logins=(), state=None, cold_start=0, steps=None, scale=None, screenshots=False, **limits):
        assignment = parse_assignment(assignment_text(limits=limits), "a.md")
        wait = assignment.rubric.limits.wait_seconds
        async with EgressProxy({HOST: "127.0.0.1"}) as proxy:
            tab = Tab(
                chrome, proxy, TabConfig(url, list(logins), state, Masker(tuple(logins)), wait, screenshots), Record()
            )
            outcome = await open_app(tab, cold_start, lambda message: None)
            if steps:
                goal = Goal.model_validate({"name": "Point", "steps": steps, "scale": scale})
                outcome = (await GoalRunner(tab, assignment, None).try_goal(goal)).rating
            await tab.close()
            return outcome, tab

    return lambda *arguments, **options: runner.run(open_it(*arguments, **options))


def rows_of(card):
    return {row["name"]: row for row in card["points"] + card["dimensions"]}


def gates_of(card):
    return {gate["name"]: gate["status"] for gate in card["gates"]}
