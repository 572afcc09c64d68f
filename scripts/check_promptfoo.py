"""Runs promptfoo itself and expertbank on the same suites and one stand-in model, and compares them.

promptfoo tries to reach its makers even with telemetry off, so both tools run where only loopback exists.
"""

import csv
import fcntl
import functools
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
from urllib.request import Request, urlopen

from expertbank.scenarios.promptfoo import javascript
from scripts import promptfoo_cases as cases
from scripts.tools import ROOT, TOOLS, output_of, program, run
from tests.support import shop
from tests.support.loopback import JsonHandler, Loopback
from tests.support.model_server import ModelServer
from tests.support.repository import Repository

VERSION = "0.126.0"
FOLDER = TOOLS / "promptfoo"
PACKAGE = FOLDER / "node_modules" / "promptfoo"
QUIET = {f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")}
PROVIDER = "openai:chat:stand-in"
_RELATIONS = ("disagree", "agree")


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
        said = call.turns[-1][1] if call.turns else ""
        if call.fields and "criterion_1" in call.fields:
            return shop.findings(call, "kiwi" in shop.fenced(call, "answer"))
        if {"rating", "relation"} & call.fields:
            met, seen = "kiwi" in shop.fenced(call, "answer"), {"quote": "a", "explanation": "Seen."}
            return seen | ({"rating": 9 if met else 2} if "rating" in call.fields else {"relation": _RELATIONS[met]})
        if "<Rubric>" in said:
            met = "kiwi" in said.partition("<Rubric>")[0]
            return {"reason": "Seen.", "pass": met, "score": int(met)}
        if not said.startswith("Answer ") and answers:
            return _as_promptfoos_grader(call.system + said)
        return answers[int(said[7:])] if said.startswith("Answer ") else "Hello."

    return respond


def _as_promptfoos_grader(asked):
    met = "a kiwi" in asked
    if "Y or N" in asked or '"Y"' in asked:
        return "Y" if met else "N"
    return {"steps": ["Look."], "score": 9 if met else 2, "reason": "Seen.", "category": "C" if met else "D"}


class Others(JsonHandler):
    """Gives embeddings, says any other body back, and passes a chat on to the stand-in model."""

    def do_POST(self):  # noqa: N802
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path.endswith("/embeddings"):
            text = json.loads(body)["input"]
            usage = {"prompt_tokens": 1, "total_tokens": 1}
            reply = {"data": [{"embedding": [text.count(each) for each in "abcd"]}], "usage": usage}
            self.reply(200, json.dumps(reply), {})
        elif self.path.startswith("/v1"):
            onward = Request(self.server.owner.url + self.path, body, {"content-type": "application/json"})
            with urlopen(onward) as response:
                self.reply(200, response.read().decode(), {})
        else:
            self.reply(200, json.dumps(json.loads(body), separators=(",", ":")), {})


class Project:
    def __init__(self, folder, model, promptfoo, config, files):
        self.repository, self.promptfoo_command = Repository(folder), promptfoo
        config = {"providers": [PROVIDER]} | config
        graders = {"text": PROVIDER, "embedding": "openai:embedding:stand-in"}
        config["defaultTest"] = config.get("defaultTest", {}) | {"options": {"provider": graders}}
        settings = "pass-rate: 0\nprobes: false\n"
        self.repository.commit({"promptfooconfig.json": config, ".github/expertbank.yml": settings, **files})
        server = {"OPENAI_BASE_URL": f"{model.front}/v1", "OPENAI_API_KEY": "stand-in"}
        path = f"{Path(promptfoo[0]).parent}{os.pathsep}{os.environ['PATH']}"
        self.variables = {"PYTHONPATH": str(ROOT / "src"), "PATH": path, "HOME": str(folder.parent), **server, **QUIET}

    def promptfoo(self):
        flags = ["--no-cache", "--no-write", "--no-table", "--no-progress-bar", "-j", "16"]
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
    agreed, total, silent = Counter(), Counter(), 0
    for number, (answer, test) in enumerate(everything):
        kind = "CSV cells" if isinstance(test, str) else _kind(test)
        passed = theirs[number]["success"]
        total[kind, passed] += 1
        if number in ours and bool(ours[number]["passed"]) == passed:
            agreed[kind] += 1
        elif (
            passed and not answer.strip() and not isinstance(test, str) and test["assert"][0]["type"].startswith("not-")
        ):
            silent += 1  # On purpose, saying nothing does not pass for meeting checks of what must not be said.
        else:
            print(f"DIFFERS on {answer!r}, {test}: promptfoo {passed} ({theirs[number].get('error')})"[:400])
    print(f"{'Check':<28}{'Pass':>6}{'Fail':>6}{'Agree':>7}")
    for kind in dict.fromkeys(kind for kind, _ in total):
        print(f"{kind:<28}{total[kind, True]:>6}{total[kind, False]:>6}{agreed[kind]:>7}")
    print(f"They agree on {agreed.total():,} of {len(everything):,} tests.")
    print(f"In {silent} more the answer is empty and the check a not- one, which only promptfoo passes.")
    return agreed.total() + silent == len(everything)


def _kind(test):
    [first, *more] = test["assert"]
    if "options" in test or "transform" in first:
        return "transforms"
    is_code = first.get("type", "").endswith(("javascript", "python"))
    is_simple = not more and (is_code or "vars" not in test) and first.get("type") not in (None, "assert-set")
    return first["type"].removeprefix("not-") if is_simple else "sets, weights, references"


def compare_requests(folder, model, promptfoo):
    model.respond = lambda call: {"id": "a"} if call.schema else "Hello."
    theirs, ours = set(), set()
    for number, config in enumerate([cases.RENDERING, cases.CONVERSATION, cases.SHAPED]):
        project = Project(folder / str(number) / "repository", model, promptfoo, config, cases.FILES)
        files = [each.removeprefix("file://") for each in config["prompts"] if each.startswith("file://")]
        named = [*(each for each in files if "build" not in each), "promptfooconfig.json"]
        for sent, tool in ((theirs, project.promptfoo), (ours, functools.partial(project.expertbank, *named))):
            model.calls.clear()
            tool()
            sent |= {
                (call.system, *call.turns, json.dumps([call.tools, call.schema], sort_keys=True))
                for call in model.calls
            }
    for request in sorted(theirs ^ ours, key=repr):
        print(f"ONLY {'promptfoo' if request in theirs else 'expertbank'} sent {request}")
    print(f"Of {len(theirs)} distinct requests that promptfoo sent, expertbank sent {len(theirs & ours)} unchanged.")
    return bool(theirs) and theirs == ours


def compare_providers(folder, model, promptfoo):
    project = Project(folder, model, promptfoo, cases.custom(f"{model.front}/back"), cases.FILES)
    theirs = {
        (each["provider"]["label"], each["testCase"]["description"], javascript.text_of(each["response"]["output"]))
        for each in project.promptfoo()
    }
    ours = {
        (file["path"].rpartition("::")[2], each["name"], each["head"]["answer"])
        for file in project.expertbank("promptfooconfig.json")
        for each in file["scenarios"]
    }
    for answer in sorted(theirs ^ ours, key=repr):
        print(f"ONLY {'promptfoo' if answer in theirs else 'expertbank'} got {answer}")
    print(f"Of {len(theirs)} answers that promptfoo got from custom providers, expertbank got {len(theirs & ours)}.")
    return bool(theirs) and theirs == ours


def main():
    promptfoo = install()
    if "--offline" not in sys.argv:
        as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
        run("unshare", "--net", *as_root, sys.executable, "-m", "scripts.check_promptfoo", "--offline")
        return
    switch_on_loopback()
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(ModelServer()) as model,
        closing(Loopback(Others, model)) as front,
    ):
        model.front = front.url
        checks = (compare_requests, compare_providers, compare_verdicts)
        same = [check(Path(scratch) / check.__name__, model, promptfoo) for check in checks]
    sys.exit(not all(same))


if __name__ == "__main__":
    main()
