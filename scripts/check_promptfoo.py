"""Runs promptfoo itself and expertbank on the same suites and one stand-in model, and compares them.

promptfoo tries to reach its makers even with telemetry off, so both tools run where only loopback exists.
"""

import csv
import fcntl
import io
import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from scripts import promptfoo_cases as cases
from scripts.tools import TOOLS, output_of, program, run
from tests.support import shop
from tests.support.model_server import ModelServer
from tests.support.repository import Repository

VERSION = "0.126.0"
FOLDER = TOOLS / "promptfoo"
PACKAGE = FOLDER / "node_modules" / "promptfoo"
QUIET = {f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")}
PROVIDER = "openai:chat:stand-in"


def install():
    """The command that runs promptfoo."""
    node = program("node", "nodejs=24", lambda path: int(output_of(path, "--version")[1:].split(".")[0]) >= 22)
    manifest = PACKAGE / "package.json"
    if not manifest.exists() or json.loads(manifest.read_text())["version"] != VERSION:
        options = ("--ignore-scripts", "--no-audit", "--no-fund", "--save-exact")
        path = f"{Path(node).parent}{os.pathsep}{os.environ['PATH']}"
        run("npm", "install", "--prefix", FOLDER, *options, f"promptfoo@{VERSION}", env=os.environ | {"PATH": path})
    return [str(node), str(PACKAGE / json.loads(manifest.read_text())["bin"]["promptfoo"])]


def switch_on_loopback():
    set_flags, up_and_running = 0x8914, 0x1 | 0x8 | 0x40
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up_and_running))


def stand_in(answers):
    def respond(call):
        said = call.turns[-1][1]
        if call.fields and "criterion_1" in call.fields:
            return shop.findings(call, "kiwi" in shop.fenced(call, "answer"))
        if "<Rubric>" in said:
            met = "kiwi" in said.partition("<Rubric>")[0]
            return {"reason": "Seen.", "pass": met, "score": int(met)}
        return answers[int(said[7:])] if said.startswith("Answer ") else "Hello."

    return respond


class Project:
    def __init__(self, folder, model, promptfoo, config, files):
        self.repository, self.promptfoo_command = Repository(folder), promptfoo
        config |= {"providers": [PROVIDER]}
        settings = "pass-rate: 0\nprobes: false\n"
        self.repository.commit({"promptfooconfig.json": config, ".github/expertbank.yml": settings, **files})
        server = {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": "stand-in"}
        self.variables = {"PATH": os.environ["PATH"], "HOME": str(folder.parent), **server, **QUIET}

    def promptfoo(self):
        flags = ["--no-cache", "--no-write", "--no-table", "--no-progress-bar", "--grader", PROVIDER, "-j", "16"]
        done = self._run(*self.promptfoo_command, "eval", *flags, "--output", "../promptfoo.json")
        assert done.returncode in (0, 100), done.stdout + done.stderr
        return json.loads((self.repository.root.parent / "promptfoo.json").read_text())["results"]["results"]

    def expertbank(self, *paths):
        flags = ["--force", "--json", "--no-cache", "--model", "openai:stand-in"]
        done = self._run(sys.executable, "-m", "expertbank", "review", *paths, *flags)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)["files"]

    def _run(self, *command):
        root = self.repository.root
        return subprocess.run(command, cwd=root, env=self.variables, capture_output=True, text=True, check=False)


def compare_verdicts(folder, model, promptfoo):
    cells = [(answer, cell) for cell in cases.CELLS for answer in cases.CELL_ANSWERS]
    everything = cases.CHECKS + cells
    answers = list(dict.fromkeys(answer for answer, _ in everything))
    model.respond = stand_in(answers)
    tests, table = [], io.StringIO()
    rows = csv.writer(table)
    rows.writerow(["__description", "answer", "__expected"])
    for number, (answer, test) in enumerate(everything):
        if isinstance(test, str):
            rows.writerow([number, answers.index(answer), test])
        else:
            checks = [{key: value for key, value in each.items() if value is not None} for each in test["assert"]]
            variables = test.get("vars", {}) | {"answer": answers.index(answer)}
            tests.append(test | {"description": str(number), "vars": variables, "assert": checks})
    config = {
        "prompts": ["file://prompt.txt"],
        "assertionTemplates": {"hasA": {"type": "contains", "value": "a"}},
        "tests": [*tests, "file://cells.csv"],
    }
    files = cases.FILES | {"prompt.txt": "Answer {{answer}}", "cells.csv": table.getvalue()}
    project = Project(folder, model, promptfoo, config, files)
    theirs = {int(each["testCase"]["description"]): each for each in project.promptfoo()}
    [file] = project.expertbank("prompt.txt")
    ours = {int(each["name"]): each["head"] for each in file["scenarios"] if each["head"]["samples"]}
    agreed, total = Counter(), Counter()
    for number, (answer, test) in enumerate(everything):
        kind = "CSV cells" if isinstance(test, str) else _kind(test)
        passed = theirs[number]["success"]
        total[kind, passed] += 1
        if number in ours and bool(ours[number]["passed"]) == passed:
            agreed[kind] += 1
        else:
            print(f"DIFFERS on {answer!r}, {test}: promptfoo {passed} ({theirs[number].get('error')})"[:400])
    print(f"{'Check':<28}{'Pass':>6}{'Fail':>6}{'Agree':>7}")
    for kind in dict.fromkeys(kind for kind, _ in total):
        print(f"{kind:<28}{total[kind, True]:>6}{total[kind, False]:>6}{agreed[kind]:>7}")
    print(f"They agree on {agreed.total():,} of {len(everything):,} tests.")
    return agreed.total() == len(everything)


def _kind(test):
    [first, *more] = test["assert"]
    is_simple = not more and "vars" not in test and first.get("type") not in (None, "assert-set")
    return first["type"].removeprefix("not-") if is_simple else "sets, weights, references"


def compare_requests(folder, model, promptfoo):
    model.respond = stand_in([])
    project = Project(folder, model, promptfoo, dict(cases.RENDERING), cases.FILES)
    files = [each.removeprefix("file://") for each in cases.PROMPTS if each.startswith("file://")]
    sent = []
    for tool in (project.promptfoo, lambda: project.expertbank(*files, "promptfooconfig.json")):
        model.calls.clear()
        tool()
        sent.append({(call.system, *call.turns) for call in model.calls})
    theirs, ours = sent
    for request in sorted(theirs ^ ours, key=repr):
        print(f"ONLY {'promptfoo' if request in theirs else 'expertbank'} sent {request}")
    print(f"Of {len(theirs)} distinct requests that promptfoo sent, expertbank sent {len(theirs & ours)} unchanged.")
    return bool(theirs) and theirs == ours


def main():
    promptfoo = install()
    if "--offline" not in sys.argv:
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        run("unshare", "--net", *as_root, sys.executable, "-m", "scripts.check_promptfoo", "--offline")
        return
    switch_on_loopback()
    with tempfile.TemporaryDirectory() as scratch, closing(ModelServer()) as model:
        same = [
            check(Path(scratch) / check.__name__, model, promptfoo) for check in (compare_requests, compare_verdicts)
        ]
    sys.exit(not all(same))


if __name__ == "__main__":
    main()
