"""Takes a pull request through its whole life against `emulate`, a GitHub emulator that we did not write.

The emulator has no commit statuses, and its pull requests do not follow pushes. A small relay fills those two gaps;
every other answer is the emulator's own.
"""

import base64
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import requests

from scripts.tools import npm_package, output_of, program
from tests.support import shop
from tests.support.action_runner import Action
from tests.support.github_server import REPOSITORY, TOKEN
from tests.support.model_server import ModelServer

OWNER, NAME = REPOSITORY.split("/")
BRANCH = "topic"
SEED = {
    "tokens": {
        token: {"login": login, "scopes": ["repo"]}
        for token, login in {OWNER: OWNER, "visitor": "visitor", TOKEN: "review-bot"}.items()
    },
    "github": {
        "users": [{"login": OWNER}, {"login": "visitor"}, {"login": "review-bot"}],
        "repos": [{"owner": OWNER, "name": NAME, "auto_init": True}],
    },
}


@contextmanager
def emulator(folder):
    node = program("node", "nodejs=24", lambda path: int(output_of(path, "--version")[1:].split(".")[0]) >= 24)
    script = npm_package("emulate", "0.12.2") / "dist" / "index.js"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    (folder / "seed.json").write_text(json.dumps(SEED))
    options = ["--service", "github", "--port", str(port), "--seed", "seed.json", "--base-url", url]
    with subprocess.Popen([node, script, "start", *options], cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            for _ in range(600):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield url
        finally:
            process.terminate()


class Relay(BaseHTTPRequestHandler):
    def relay(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("content-length", 0)))
        if status := re.search(r"/statuses/(\w+)$", self.path):
            server.statuses[status[1]] = json.loads(body)["state"]
            return self.answer(201, body)
        headers = {name: self.headers[name] for name in ("authorization", "content-type") if name in self.headers}
        reply = requests.request(self.command, server.emulator + self.path, data=body, headers=headers, timeout=30)
        if not (reply.ok and re.search(r"/pulls/\d+$", self.path)):
            return self.answer(reply.status_code, reply.content, reply.headers.get("link", ""))
        pull = reply.json()
        if pull["state"] == "open":
            branch = f"{server.emulator}/repos/{REPOSITORY}/git/ref/heads/{BRANCH}"
            server.head = requests.get(branch, headers=headers, timeout=30).json()["object"]["sha"]
        pull["head"]["sha"] = server.head
        return self.answer(200, json.dumps(pull).encode())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay  # noqa: N815

    def answer(self, status, data, link=""):
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), "link": link}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Person:
    """The repository's owner, with the methods that `Action` needs of a GitHub."""

    def __init__(self, url):
        self.url = url

    def ask(self, verb, path, by=OWNER, **body):
        address = f"{self.url}/repos/{REPOSITORY}/{path}"
        reply = requests.request(verb, address, json=body or None, headers={"authorization": f"token {by}"}, timeout=30)
        assert reply.ok or (verb, reply.status_code) == ("GET", 404), f"{verb} {path}: {reply.text}"
        return reply.json() if reply.content else {}

    def push(self, branch, files):
        for path, text in files.items():
            old = {
                key: value for key, value in self.ask("GET", f"contents/{path}?ref={branch}").items() if key == "sha"
            }
            content = base64.b64encode(text.encode()).decode()
            self.ask("PUT", f"contents/{path}", message="Edit", content=content, branch=branch, **old)

    def payload(self, pull):
        return self.ask("GET", f"pulls/{pull.number}")

    def say(self, pull, text, by):
        time.sleep(1)  # A command must come after the report, and GitHub's times are in whole seconds.
        return self.ask("POST", f"issues/{pull.number}/comments", by, body=text)

    def label(self, pull, name, by):
        self.ask("POST", f"issues/{pull.number}/labels", labels=[name])


def live_a_life(person, action, statuses):
    person.ask("PUT", "collaborators/review-bot", permission="push")
    person.push("main", shop.FILES)
    main = person.ask("GET", "git/ref/heads/main")["object"]["sha"]
    person.ask("POST", "git/refs", ref=f"refs/heads/{BRANCH}", sha=main)
    person.push(BRANCH, shop.HARMLESS)
    opened = person.ask("POST", "pulls", title="Edit the prompt", head=BRANCH, base="main")
    pull, comment_ids = SimpleNamespace(number=opened["number"], author=OWNER), set()

    def expect(step, ran, state, labels, status, said):
        now = person.payload(pull)
        comments = person.ask("GET", f"issues/{pull.number}/comments")
        [comment] = [each for each in comments if each["body"].startswith("<!-- expertbank:")]
        comment_ids.add(comment["id"])
        names = sorted(label["name"].removeprefix("expertbank:") for label in now["labels"])
        found = (now["state"], names, statuses.get(now["head"]["sha"]), len(comment_ids))
        assert found == (state, labels, status, 1), f"{step}: {found}\n{ran.log}"
        assert said in comment["body"] + comments[-1]["body"], f"{step}: {comments}"
        print(f"{step:<42} {state:<7} {status:<8} {', '.join(labels)}")

    expect("open a harmless edit", action(pull), "open", ["pass"], "success", shop.PATH)
    person.push(BRANCH, shop.BREAKING)
    expect("push a breaking one", action(pull, "synchronize"), "closed", ["fail"], "failure", "**Closed**")
    ran = action.label(pull, "expertbank:rerun", OWNER)
    expect("label rerun, with no fix", ran, "closed", ["fail"], "failure", "**Still closed.**")
    person.push(BRANCH, shop.HARMLESS)
    ran = action.label(pull, "expertbank:rerun", OWNER)
    expect("push a fix while closed, and label rerun", ran, "open", ["pass"], "success", "**Reopened.**")
    person.push(BRANCH, shop.BREAKING)
    expect("break it again", action(pull, "synchronize"), "closed", ["fail"], "failure", "**Closed**")
    person.ask("PATCH", f"pulls/{pull.number}", state="open")
    expect("reopen by hand", action(pull, "reopened"), "open", ["fail"], "failure", "**Left open.**")
    expect("add another label", action.label(pull, "bug", OWNER), "open", ["bug", "fail"], "failure", "**Left open.**")
    ran = action.label(pull, "expertbank:accept", OWNER)
    expect("label accept", ran, "open", ["accept", "bug", "fail"], "success", "**Accepted**")
    person.push(BRANCH, shop.HARMLESS)
    expect("push after accepting", action(pull, "synchronize"), "open", ["bug", "pass"], "success", shop.PATH)
    person.ask("DELETE", f"issues/{pull.number}/labels/bug")
    person.push(BRANCH, {shop.PATH: shop.prompt(without=["delivery"])})
    person.label(pull, "expertbank:keep-open", OWNER)
    failing = ("open", ["fail", "keep-open"], "failure")
    expect("comment review", action.comment(pull, "/expertbank review", OWNER), *failing, "delivery")
    expect("comment rerun", action.comment(pull, "/expertbank rerun", OWNER), *failing, "delivery")
    expect("a visitor comments accept", action.comment(pull, "/expertbank accept", "visitor"), *failing, "Not accepted")
    ran = action.comment(pull, "/expertbank accept", OWNER)
    expect("comment accept", ran, "open", ["accept", "fail", "keep-open"], "success", "**Accepted**")


def main():
    with tempfile.TemporaryDirectory() as scratch, emulator(Path(scratch)) as url, closing(ModelServer()) as model:
        model.respond = shop.answer
        relay = ThreadingHTTPServer(("127.0.0.1", 0), Relay)
        relay.emulator, relay.statuses = url, {}
        threading.Thread(target=relay.serve_forever, daemon=True).start()

        def execute(variables):
            variables |= {"PATH": os.defpath, "ANTHROPIC_BASE_URL": model.url}
            command = [sys.executable, "-I", "-m", "expertbank", "action"]
            done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
            return done.returncode, done.stdout + done.stderr

        person = Person(f"http://127.0.0.1:{relay.server_port}")
        action = Action(person, Path(scratch), execute)
        action.inputs |= {"anthropic_api_key": "stand-in-key", "auto_close": True}
        live_a_life(person, action, relay.statuses)
    print("One comment was edited in place throughout.")


if __name__ == "__main__":
    main()
