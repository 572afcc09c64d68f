"""`expertbank drill serve` as a real process."""

import contextlib
import json
import os
import subprocess
import sys
import threading

import httpx

from tests.conftest import API_KEY
from tests.drills.samples import SOLUTION, coach


@contextlib.contextmanager
def held(model):
    """The model says nothing until the block ends. Gives a function that waits until it has been asked."""
    asked, released = threading.Event(), threading.Event()

    def respond(call):
        asked.set()
        released.wait(300)
        return coach(call)

    def wait_until_asked():
        assert asked.wait(120)

    model.respond = respond
    try:
        yield wait_until_asked
    finally:
        released.set()


class Server:
    def __init__(self, root, model, *flags, settings=""):
        self.root, self.model = root, model
        (root / ".github").mkdir(exist_ok=True)
        (root / ".github/expertbank.yml").write_text(f"patience: 1\nmax-cost: 100\n{settings}")
        environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": os.environ.get("PYTHONPATH", ""),  # The same copy of the code as the tests import.
            "XDG_CACHE_HOME": str(root / "cache"),
            "ANTHROPIC_API_KEY": API_KEY,
            "ANTHROPIC_BASE_URL": model.url,
            "SSL_CERT_DIR": str(root),  # Nothing here speaks TLS, and a bundle of certificates is slow to load.
            "TZ": "Pacific/Kiritimati",  # Folder names must be in UTC all the same.
        }
        command = [sys.executable, "-m", "expertbank", "drill", "serve", "--port", "0", "--json", *flags]
        with (root / "log").open("a") as log:
            self.process = subprocess.Popen(command, cwd=root, env=environment, stdout=subprocess.PIPE, stderr=log)
        announced = self.process.stdout.readline()
        assert announced, self.log
        self.url = json.loads(announced)["url"]
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        self.http.close()
        assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return (self.root / "log").read_text()

    def data(self, path, body=None):
        reply = self.http.get(path) if body is None else self.http.post(path, json=body)
        assert reply.status_code == 200, reply.text
        return reply.json()["data"]

    def begin(self, company="Google", role="Senior Backend Engineer"):
        """The ids of a new session and of its rate limiter drill."""
        session = self.data("/api/sessions", {"company_name": company, "role": role})["session_id"]
        return session, self.data(f"/api/generate-drill/{session}", {"written": "rate-limiter"})["id"]

    def submit(self, session, drill, solution=SOLUTION, **more):
        body = {"drill_id": drill, "solution": solution, **more}
        return self.http.post(f"/api/evaluate-solution/{session}", json=body)

    def submissions(self, session):
        return self.data(f"/api/sessions/{session}")["submissions"]
