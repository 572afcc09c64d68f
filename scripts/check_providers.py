"""Reviews the demo's edit through each HTTP provider, against llama.cpp's server: an API that we did not write."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from expertbank.cli.demo import build_repository
from expertbank.llm.models import SMALL_LOCAL_MODEL, Model
from expertbank.llm.providers.weights import gguf_file
from scripts.tools import program

SMALL_MODEL = Model.parse(SMALL_LOCAL_MODEL).name
KEY = "check-providers-key"
BROKEN = {"free delivery", "return window"}
JUDGED = {
    "prompts": ["prompts/support.md"],
    "scenarios": [{"name": "judged", "input": "In which city is the workshop?", "expected": "It names a city."}],
}


@contextlib.contextmanager
def llama_server(model=SMALL_MODEL, *more_options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    weights = gguf_file(model, print)
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} --temp 0.3 --parallel 1 --n-predict 200 --offline"
    command = [program("llama-server", "llama.cpp=*=cpu*"), "--model", weights, *options.split(), *more_options]
    environment = os.environ | {"OMP_WAIT_POLICY": "passive"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until_ready(server, url := f"http://127.0.0.1:{port}")
            yield url
        finally:
            server.terminate()


def wait_until_ready(server, url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while server.poll() is None:
        with contextlib.suppress(OSError), direct.open(f"{url}/health", timeout=5):
            return
        time.sleep(0.5)
    sys.exit("llama-server stopped before it was ready.")


def review(folder, url, provider, key=KEY):
    variables = {f"{provider.upper()}_API_KEY": key, "ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": f"{url}/v1"}
    flags = ["--model", f"{provider}:smollm2", "--concurrency", "1", "--no-cache", "--json"]
    command = [sys.executable, "-m", "expertbank", "review", *flags]
    return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=False)


def check(folder, url, provider):
    done = review(folder, url, provider)
    if done.returncode != 1:
        sys.exit(f"{provider}: the harmful edit should fail, but the exit code was {done.returncode}.\n{done.stderr}")
    result = json.loads(done.stdout)
    regressed = {each["name"] for each in result["files"][0]["scenarios"] if each["outcome"] == "regressed"}
    if not regressed & BROKEN or not result["usage"]["output_tokens"]:
        sys.exit(f"{provider}: expected {BROKEN} to regress and tokens to be counted.\n{done.stdout}")
    print(f"{provider}: {result['reason']} {result['usage']['requests']} requests.", flush=True)
    if review(folder, url, provider, key="a-wrong-key").returncode != 2:
        sys.exit(f"{provider}: a rejected key should exit 2.")


def check_judge(folder, url, provider):
    """So small a judge seldom gives a real quote. What is checked is that its replies never fail a sound answer."""
    done = review(folder, url, provider)
    if done.returncode not in (0, 3):
        sys.exit(f"{provider}: a judged scenario ended with exit code {done.returncode}.\n{done.stdout}{done.stderr}")
    print(f"{provider}, judged: {json.loads(done.stdout)['reason']}", flush=True)


def main():
    with llama_server() as url, tempfile.TemporaryDirectory() as folder:
        build_repository(Path(folder))
        for provider in ("anthropic", "openai"):
            check(folder, url, provider)
        Path(folder, "test-scenarios/support-tests.json").write_text(json.dumps(JUDGED))
        for provider in ("anthropic", "openai"):
            check_judge(folder, url, provider)


if __name__ == "__main__":
    main()
