"""Plays the runner: sets up what a workflow step is given, runs `expertbank action`, and reads what it left.

ran = action(pull)                                  # pull_request, opened
ran = action(pull, "synchronize", auto_close=True)  # keywords are inputs
ran = action.label(pull, "expertbank:rerun")
ran = action.comment(pull, "/expertbank accept")
ran = action.dispatch(pull, mode="grade")
ran.code, ran.outputs, ran.summary, ran.log, ran.result
"""

import itertools
import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.github_server import REPOSITORY, TOKEN


@dataclass
class Ran:
    code: int
    log: str
    summary: str
    outputs: dict
    workspace: Path

    @property
    def result(self):
        return json.loads((self.workspace / self.outputs["result-path"]).read_text())


class Action:
    def __init__(self, github, folder, execute):
        """`execute` takes the step's variables, and gives the exit code and the log."""
        self.github, self.folder, self.execute = github, folder, execute
        self.workspace = folder / "workspace"
        self.workspace.mkdir(parents=True)
        self.workflow = "expertbank.yml"
        self.inputs = {"github_token": TOKEN}
        """Given to every run."""
        self._numbers = itertools.count(1)

    def __call__(self, pull, activity="opened", event="pull_request", sender=None, more=None, **inputs):
        return self.run(event, self.payload(pull, activity, sender) | (more or {}), **inputs)

    def label(self, pull, name, by="maintainer", **inputs):
        self.github.label(pull, name, by)
        return self(pull, "labeled", sender=by, more={"label": {"name": name}}, **inputs)

    def comment(self, pull, text, by="maintainer", then=lambda: None, **inputs):
        """`then` is what happens between the comment and the start of its job."""
        issue = {"number": pull.number, "pull_request": {}, "labels": self.github.payload(pull)["labels"]}
        payload = {"action": "created", "issue": issue, "comment": self.github.say(pull, text, by)}
        then()
        return self.run("issue_comment", payload | {"sender": {"login": by}}, **inputs)

    def dispatch(self, pull, **inputs):
        payload = {"sender": {"login": "maintainer"}, "inputs": {}}
        return self.run("workflow_dispatch", payload, pr_number=pull.number, **inputs)

    def payload(self, pull, activity, sender=None):
        return {
            "action": activity,
            "pull_request": self.github.payload(pull),
            "sender": {"login": sender or pull.author},
        }

    def run(self, event, payload, **inputs):
        number = next(self._numbers)
        files = {name: self.folder / f"{number}-{name}" for name in ("EVENT_PATH", "OUTPUT", "STEP_SUMMARY")}
        for name, file in files.items():
            file.write_text(json.dumps(payload) if name == "EVENT_PATH" else "")
        variables = {
            **{f"GITHUB_{name}": str(file) for name, file in files.items()},
            **{f"INPUT_{name.upper().replace('_', '-')}": str(value) for name, value in (self.inputs | inputs).items()},
            "GITHUB_API_URL": self.github.url,
            "GITHUB_EVENT_NAME": event,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_RUN_ID": str(number),
            "GITHUB_SERVER_URL": "https://github.example",
            "GITHUB_WORKFLOW_REF": f"{REPOSITORY}/.github/workflows/{self.workflow}@refs/pull/{number}/merge",
            "GITHUB_WORKSPACE": str(self.workspace),
            "RUNNER_TEMP": str(self.folder),
        }
        code, log = self.execute(variables)
        found = re.findall(r"^([\w-]+)(?:=([^\n]*)|<<(\w+)\n(.*?)\n\3)$", files["OUTPUT"].read_text(), re.M | re.S)
        outputs = {name: line or block for name, line, _, block in found}
        return Ran(code, log, files["STEP_SUMMARY"].read_text(), outputs, self.workspace)


@pytest.fixture
def action(github, cli, tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    monkeypatch.setattr("expertbank.action.run.sleep", github.pauses.append)

    def execute(variables):
        with pytest.MonkeyPatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            ran = cli("action")
        return ran.code, ran.out + ran.err

    return Action(github, tmp_path / "runner", execute)
