"""A team's own app as a target: a command, a function or a server, run from a checkout of each side."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from expertbank.targets.app.edits import EditedFile, joined, lines_in, undone_in
from tests.conftest import API_KEY
from tests.support import shop, writer
from tests.support.action_runner import action  # noqa: F401
from tests.support.loopback import JsonHandler, Loopback

PYTHON = f"{sys.executable} -S"
FACTS = 'FACTS = {\n    "returns": "45 days",\n    "delivery": "4 working days",\n}\n'
APP = """\
import json, os, sys
from app.facts import FACTS

def answer(question):
    with open(os.environ["ASKED"], "a") as log:
        log.write(f"{os.getpid()} {os.getcwd()}\\n")
    return FACTS.get(question, "No idea.")

if __name__ == "__main__":
    print(answer(json.load(sys.stdin)["input"]))
"""
SERVER = """\
import json, os
from http.server import BaseHTTPRequestHandler, HTTPServer
from app.main import answer

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"replies": [answer(asked["q"])]}).encode())

HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
KINDS = {
    "command": {"command": f"{PYTHON} -m app.main"},
    "function": {"python": "app.main:answer"},
    "server": {
        "url": "http://127.0.0.1:$PORT/ask",
        "start": f"{PYTHON} -m app.server",
        "body": {"q": "{{ input }}"},
        "output": "replies.0",
    },
}
HARMED = {"app/facts.py": FACTS.replace("45 days", "a while")}
TIDIED = {"app/facts.py": f"# What we tell customers.\n{FACTS}"}


def files(kind="command", *scenarios, **more):
    return {
        shop.SETTINGS: {"targets": {"bot": {**KINDS[kind], "paths": ["app/**"], **more}}},
        shop.SUITE: {"targets": ["bot"], "scenarios": [*scenarios] or [*map(shop.scenario, ["returns", "delivery"])]},
        "app/main.py": APP,
        "app/facts.py": FACTS,
        "app/server.py": SERVER,
    }


@pytest.fixture
def asked(tmp_path, monkeypatch):
    """Gives the process and the folder of each answer so far."""
    log = tmp_path / "asked"
    log.touch()
    monkeypatch.setenv("ASKED", str(log))
    return lambda: [line.split(" ", 1) for line in log.read_text().splitlines()]


@pytest.fixture
def review(repo, cli, asked):
    def run(before, after, *more):
        base = repo.commit(before)
        return cli("review", "--base", base, "--head", repo.commit(after), "--json", *more)

    return run


def as_text(files):
    return {path: each if isinstance(each, str) else json.dumps(each) for path, each in files.items()}


def left_behind(asked):
    return [(pid, folder) for pid, folder in asked() if Path(folder).exists() or Path(f"/proc/{pid}/cwd").exists()]


@pytest.mark.parametrize("kind", KINDS)
def test_a_change_to_its_code_fails_with_the_line_and_leaves_nothing_behind(review, asked, kind):
    [file] = review(files(kind), HARMED).json["files"]
    assert (file["path"], shop.outcomes(file)) == ("bot", {"returns": "regressed", "delivery": "same"})
    assert [(each["path"], each["start_line"]) for each in file["blame"]] == [("app/facts.py", 2)]
    assert (len({folder for _, folder in asked()}), left_behind(asked)) == (2, [])


def test_blame_finds_the_file_among_several_that_changed(review):
    edits = HARMED | {
        "app/a.txt": "New\n",
        "app/logo.png": b"\0\1",
        "app/main.py": f"{APP}# End.",
        "app/server.py": None,
    }
    [file] = review(files(), edits).json["files"]
    assert [(each["path"], each["start_line"]) for each in file["blame"]] == [("app/facts.py", 2)]


CONTENTS = st.none() | st.binary(max_size=8) | st.text("ab\r\n", max_size=8).map(str.encode)


@given(st.lists(st.tuples(CONTENTS, CONTENTS), min_size=1, max_size=3))
def test_undoing_a_whole_change_gives_back_bases_files(pairs):
    edited = [EditedFile(f"{number}.txt", *pair) for number, pair in enumerate(pairs)]
    differing = {it.path: it.base for it in edited if lines_in(it.base) != lines_in(it.head)}
    assert dict(undone_in(joined(edited, on_base=True), edited)) == differing


def test_answers_are_cached_by_the_files_that_it_depends_on(repo, cli, asked):
    repo.commit(files())
    repo.write({"README.md": "Hello"})
    assert (cli("review", "--json").json["verdict"], asked()) == ("skipped", [])
    repo.write(TIDIED)
    first, count = cli("review", "--json").json, len(asked())
    assert (first["verdict"], first["usage"]["unpriced_models"]) == ("pass", ["bot"])
    repo.write({"README.md": "Goodbye"})
    assert (cli("review").code, len(asked())) == (0, count)
    repo.write(HARMED)
    assert cli("review").code == 1


@pytest.mark.parametrize(
    ("edit", "said", "shown"),
    [
        ("FACTS = 1 / 0\n", "exited with code 1", "ZeroDivisionError"),
        ("import time; time.sleep(60)\n", "stopped after", ""),
    ],
)
def test_a_crash_or_a_hang_on_head_alone_is_a_regression(review, edit, said, shown):
    [file] = review(files(timeout=1.5 if not shown else 60), {"app/facts.py": edit}, "--no-blame").json["files"]
    head = file["scenarios"][0]["head"]
    assert (file["verdict"], said in head["problem"], shown in head["answer"]) == ("fail", True, True)
    assert "expertbank-" not in head["answer"]


def test_a_server_that_errs_shows_what_it_logged_for_that_request(review):
    source = SERVER.replace(
        "        self.send_response(200)", "        self.send_error(500)\n        1 / 0\n        pass"
    )
    [file] = review(files("server"), {"app/server.py": source}, "--no-blame").json["files"]
    assert "HTTP 500 (ZeroDivisionError" in file["scenarios"][0]["head"]["problem"]


def test_setup_runs_in_each_checkout_and_an_isolated_app_never_sees_its_own_edits(review):
    target = {"command": "cat note && echo used > note", "setup": "echo 45 days > note", "isolate": True}
    sheet = {shop.SUITE: None, "test-scenarios/a-tests.csv": "targets,input,equals\nbot,a,45 days\n,b,45 days\n"}
    before = {path: each for path, each in (files(**target, concurrency=1) | sheet).items() if each}
    [file] = review(before, TIDIED).json["files"]
    assert (file["verdict"], [each["head"]["answer"] for each in file["scenarios"]]) == ("pass", ["45 days"] * 2)


def test_the_runs_time_limit_stops_an_app(review):
    before = files(command="sleep 60")
    before[shop.SETTINGS]["time-limit"] = 0.01
    run = review(before, TIDIED)
    assert (run.code, "time limit" in run.json["reason"]) == (3, True)


def test_a_crash_on_both_sides_is_a_set_up_error(review):
    run = review(files() | {"app/main.py": "import missing_package\n"}, TIDIED)
    assert (run.code, "set-up error" in run.json["reason"], "missing_package" in run.json["reason"]) == (3, True, True)


def test_an_outage_behind_the_app_is_no_regression_though_base_is_cached(repo, cli, asked, monkeypatch):
    repo.commit(files())
    repo.write(TIDIED)
    assert cli("review").code == 0
    monkeypatch.setenv("ASKED", "/")
    repo.write({"app/facts.py": f"# Again.\n{FACTS}"})
    assert cli("review").code == 3


def test_a_base_that_never_answers_lets_no_poor_head_pass(review):
    [file] = review(files() | {"app/facts.py": "FACTS = 1 / 0\n"}, HARMED).json["files"]
    assert (file["verdict"], "base gave no answer" in file["reason"]) == ("inconclusive", True)


def test_it_gets_turns_and_values_and_may_give_calls_and_a_cost(review):
    source = (
        "import json, sys\nasked = json.load(sys.stdin)\nprint('a log line')\n"
        "said = f\"{len(asked['messages'])} turns, {asked['vars']['who']}, {asked['input']}\"\n"
        "calls = [{'name': 'find', 'arguments': {'order': 7}}]\n"
        "print(json.dumps({'output': said, 'tool_calls': calls, 'usage': {'cost': 0.01}}))\n"
    )
    checks = [{"type": "equals", "value": "3 turns, Ann, two"}, {"type": "tool-call", "value": "find"}]
    scenario = {"name": "a", "input": ["one", "two"], "vars": {"who": "Ann"}, "assert": checks}
    result = review(files("command", scenario) | {"app/main.py": source}, TIDIED).json
    assert (result["verdict"], result["usage"]["unpriced_models"]) == ("pass", [])
    assert result["usage"]["cost_usd"] == pytest.approx(0.01 * result["usage"]["requests"])


def test_what_its_scenarios_leave_out_of_an_edited_prompt_is_advice(review, model):
    writer.install(model)
    before = files(paths=["app/**", "prompts/**"]) | {shop.PATH: shop.prompt()}
    [file] = review(before, {shop.PATH: shop.prompt().replace("7 years", "1 year")}).json["files"]
    [advice] = file["instructions"]
    assert (file["verdict"], advice["path"], advice["outcome"]) == ("pass", shop.PATH, "needs-review")


def test_a_change_can_neither_declare_a_target_nor_alter_one(review, repo, tmp_path):
    planted = {shop.SETTINGS: {"targets": {"bot": {"command": f"touch {tmp_path}/ran"}, "new": KINDS["command"]}}}
    result = review(files(), TIDIED | planted).json
    assert ([file["path"] for file in result["files"]], (tmp_path / "ran").exists()) == (["bot"], False)


def test_keys_in_its_error_output_are_masked(review, monkeypatch):
    monkeypatch.setenv("SEARCH_PASSWORD", "plain-looking-words")
    run = review(files(), {"app/facts.py": "import os, sys\nsys.exit(os.environ['SEARCH_PASSWORD'])\n"}, "--no-blame")
    assert (run.code, "plain-looking-words" in run.out) == (1, False)


def test_two_deployments_are_compared_and_one_is_held_to_the_pass_rate(review, repo, cli):
    class Deployed(JsonHandler):
        def do_POST(self):  # noqa: N802
            question = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
            self.reply(200, shop.FACTS[question] if self.path == "/live" else "No idea.", {})

    server = Loopback(Deployed, None)
    target = {"url": f"{server.url}/preview", "paths": ["app/**"]}
    try:
        two = review(
            files() | {shop.SETTINGS: {"targets": {"bot": target | {"base-url": f"{server.url}/live"}}}}, TIDIED
        )
        one = review(files() | {shop.SETTINGS: {"targets": {"bot": target}}}, TIDIED)
    finally:
        server.close()
    assert [(run.code, run.json["files"][0]["ground"]) for run in (two, one)] == [(1, "regression"), (1, "rate-missed")]


@pytest.fixture
def in_workflow(repo, cli, asked, tmp_path, monkeypatch):
    def run(event="pull_request", source="acme/shop", config=(), pushed=True, **variables):
        base, head = repo.commit(files()), repo.commit(HARMED)
        pull = {"head": {"repo": {"full_name": source}}, "base": {"repo": {"full_name": "acme/shop"}}}
        (tmp_path / "event").write_text(json.dumps({"pull_request": pull}))
        repo.git("update-ref", "refs/remotes/origin/edit", head if pushed else base)
        repo.git("config", *config or ("a.b", "c"))
        for name, value in {"GITHUB_EVENT_NAME": event, "GITHUB_EVENT_PATH": tmp_path / "event", **variables}.items():
            monkeypatch.setenv(name, str(value))
        return cli("review", "--base", base, "--head", head, "--json", "--no-blame")

    return run


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ({"event": "pull_request_target"}, "under pull_request_target"),
        ({"event": "issue_comment"}, "under issue_comment"),
        ({"event": "merge_group"}, "under merge_group"),
        ({"source": "stranger/shop"}, "a fork's code"),
        ({"event": "workflow_dispatch", "pushed": False}, "a fork's code"),
        ({"GH_TOKEN": "any-token"}, "Take GH_TOKEN out"),
        ({"config": ("http.https://github.example/.extraheader", "AUTHORIZATION: basic a")}, "persist-credentials"),
    ],
)
def test_it_never_runs_for_a_fork_or_beside_a_token(in_workflow, asked, case, said):
    run = in_workflow(**case)
    assert (run.code, run.json["headline"], said in run.json["reason"], asked()) == (3, "Not examined", True, [])


def test_it_runs_for_a_branch_of_the_repository(in_workflow):
    assert in_workflow().code == 1


def test_the_action_names_an_app_and_never_runs_it(action, github, model, asked):  # noqa: F811
    github.commit(as_text(files()))
    ran = action(pull := github.open_pull(HARMED), anthropic_api_key=API_KEY)
    assert (github.status_of(pull.head)["state"], "docs/apps.md" in ran.summary, asked()) == ("error", True, [])


def test_the_second_job_publishes_what_the_first_found(review, action, github, asked):  # noqa: F811
    review(files(), HARMED, "--shard", "1/1", "--out", action.workspace / "found")
    github.commit(as_text(files()))
    pull, saved, count = github.open_pull(HARMED), action.workspace / "found" / "result.json", len(asked())
    saved.write_text(json.dumps(json.loads(saved.read_text()) | {"head": pull.head}))
    ran = action(pull, merge="found")
    assert (github.status_of(pull.head)["state"], "file=app/facts.py,line=2" in ran.log, len(asked())) == (
        "failure",
        True,
        count,
    )


@pytest.mark.parametrize(("edit", "code"), [("after", 1), ("harmless", 0)])
def test_the_example(repo, cli, edit, code):
    example = Path(__file__).parents[2] / "examples" / "library-search"
    shutil.copytree(example / "before", repo.root, dirs_exist_ok=True)
    repo.commit({})
    shutil.copytree(example / edit, repo.root, dirs_exist_ok=True)
    run = cli("review")
    assert (run.code, "line 15 of app/search.py breaks" in run.out) == (code, bool(code))


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_review_ends_its_servers_and_removes_its_checkouts(repo, asked, stop):
    repo.commit(
        files("server") | {"app/main.py": APP.replace("    return F", "    __import__('time').sleep(60)\n    return F")}
    )
    repo.write(TIDIED)
    # A shell's background job ignores Ctrl-C, and so would whatever it starts.
    start = "import signal as s, expertbank.cli.app as a; s.signal(s.SIGINT, s.default_int_handler); a.main()"
    command = [sys.executable, "-c", start, "review"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while len(asked()) < 2 and process.poll() is None:
            time.sleep(0.05)
        os.kill(process.pid, stop)
    assert (len(asked()), left_behind(asked)) == (2, [])


@pytest.mark.parametrize(
    ("target", "said"),
    [
        ({"paths": ["a"]}, "give one of"),
        ({"python": "app.py"}, "package.module:function"),
        ({"command": "a", "start": "b"}, "Add its 'url'"),
        ({"comand": "a"}, "Did you mean 'command'"),
    ],
)
def test_a_mistake_in_a_target_is_named(repo, cli, target, said):
    repo.commit({shop.SETTINGS: {"targets": {"bot": target}}})
    run = cli("review")
    assert (run.code, said in " ".join(run.err.split())) == (2, True)


FOUR = [shop.scenario(topic) for topic in ("returns", "delivery")] + [
    shop.scenario("delivery", name=name) for name in ("delivery again", "delivery once more")
]


def test_a_file_that_a_scenario_reads_too_still_starts_the_review(review):
    scenario = shop.scenario("returns", vars={"page": "file://app/page.md"})
    before = files("command", scenario, command="cat app/page.md") | {"app/page.md": "45 days\n"}
    assert review(before, {"app/page.md": "A while\n"}, "--no-blame").code == 1


def test_a_base_that_never_answers_lets_no_partial_loss_pass(review):
    before = files("command", *FOUR) | {"app/facts.py": f"import no_longer_installed\n{FACTS}"}
    run = review(before, HARMED)
    assert (run.code, "no_longer_installed" in run.json["reason"]) == (3, True)


def test_a_change_that_repairs_a_dead_base_passes(review):
    assert review(files() | {"app/facts.py": "FACTS = 1 / 0\n"}, TIDIED).code == 0


def test_a_setup_that_fails_for_one_side_is_no_regression(review):
    """As when a registry goes down between the two installs."""
    run = review(files(setup="! grep -q customers app/facts.py || ! echo registry is down >&2"), TIDIED)
    assert (run.code, "registry is down" in run.json["reason"]) == (3, True)


def test_a_server_that_once_fails_to_start_is_no_regression(review, tmp_path):
    once = f"grep -q customers app/facts.py && mkdir {tmp_path}/tried && exit 1; exec {KINDS['server']['start']}"
    assert review(files("server", start=once), TIDIED, "--no-blame").code == 0


def test_a_deployment_that_is_not_up_is_no_regression(review):
    class Deployed(JsonHandler):
        def do_POST(self):  # noqa: N802
            question = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
            self.reply(*(200, shop.FACTS[question]) if self.path == "/live" else (404, "No such deployment"), {})

    server = Loopback(Deployed, None)
    target = {"url": f"{server.url}/preview", "base-url": f"{server.url}/live"}
    try:
        run = review(files() | {shop.SETTINGS: {"targets": {"bot": target}}}, TIDIED)
    finally:
        server.close()
    assert (run.code, "HTTP 404" in run.json["reason"]) == (3, True)
