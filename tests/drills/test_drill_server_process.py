import asyncio
import contextlib
import signal
import socket
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from expertbank.cli.drill import DATABASE
from expertbank.drills.drill import Position
from expertbank.drills.feedback import DrillEvaluation
from expertbank.drills.practice.loop import Practice
from expertbank.drills.practice.store import Store
from expertbank.drills.web.access import Access
from expertbank.drills.web.server import create_app
from expertbank.errors import UserError
from expertbank.llm.client import ClientOptions, ModelClient
from expertbank.llm.models import SMALL_LOCAL_MODEL, Endpoints, Model
from tests.drills.samples import SOLUTION, coach, feedback
from tests.drills.serving import Server, held
from tests.support.model_server import HttpError

TOKEN = "correct-horse-battery"


@pytest.mark.slow
def test_a_kill_an_unwritable_folder_an_outage_and_ctrl_c_lose_nothing(model, tmp_path):
    asked, released = threading.Event(), threading.Event()
    model.respond = coach
    with Server(tmp_path, model) as server, ThreadPoolExecutor() as pool:
        session, drill = server.begin()
        acknowledged = server.submit(session, drill).json()["data"]
        model.respond = lambda call: (asked.set(), released.wait(120), feedback())[-1]
        cut_short = pool.submit(server.submit, session, drill, "unfinished = True")
        assert asked.wait(120)
        server.process.kill()
        assert isinstance(cut_short.exception(), httpx.TransportError)
    released.set()

    with ThreadPoolExecutor() as pool, Server(tmp_path, model) as server:
        done, interrupted = server.submissions(session)
        assert done["evaluation"]["feedback"] | {"feedback_file_path": done["feedback_file_path"]} == acknowledged
        assert "6/10" in (tmp_path / acknowledged["feedback_file_path"]).read_text()
        assert (interrupted["status"], interrupted["solution"]) == ("unscored", "unfinished = True")
        assert "unfinished = True</textarea>" in server.http.get(f"/practice/{session}/drills/{drill}").text

        (tmp_path / "docs").rename(tmp_path / "moved")
        (tmp_path / "docs").write_text("in the way")
        unsaved, calls = server.submit(session, drill), len(model.calls)
        assert (unsaved.status_code, unsaved.json()["error"]["code"]) == (500, "storage_failed")
        (tmp_path / "docs").unlink()
        assert (server.submit(session, drill).status_code, len(model.calls)) == (200, calls)

        asked.clear()
        released.clear()
        still_waiting = pool.submit(server.submit, session, drill, "slow = True")
        assert asked.wait(120)

        model.queue(HttpError(529, "Overloaded"))
        reply = server.submit(session, drill, f"{SOLUTION}# again")
        assert (reply.status_code, reply.json()["error"]["code"]) == (503, "model_unavailable")
        assert server.submissions(session)[-1]["solution"] == f"{SOLUTION}# again"

        server.process.send_signal(signal.SIGINT)
        assert (server.process.wait(120), still_waiting.result().json()["error"]["code"]) == (0, "stopping")
    released.set()


@pytest.mark.slow
def test_calls_that_are_hung_up_on_count_against_the_budget(model, tmp_path):
    with Server(tmp_path, model, "--max-cost", "0.3", settings="timeout: 0.3") as server, held(model):
        session, drill = server.begin()
        codes = (server.submit(session, drill).json()["error"]["code"] for _ in range(30))
        assert next(codes) == "model_unavailable"
        assert "budget_spent" in codes


@pytest.mark.parametrize(
    "options",
    [{"host": "0.0.0.0"}, {"host": "::"}, {"host": ""}, {"host": "a.example"}, {"other_names": ("b.example",)}],
)
def test_any_address_but_loopback_needs_a_token(options):
    with pytest.raises(UserError, match="EXPERTBANK_ACCESS_TOKEN"):
        Access(**options)
    assert Access(token=TOKEN, **options).knows_host("192.0.2.1:8000")
    assert not Access().knows_host("192.0.2.1:8000")


def test_what_keeps_the_server_from_starting_is_explained(cli, model, tmp_path, monkeypatch):
    def complaint(*flags, port=0):
        ran = cli("drill", "serve", "--port", port, "--out", tmp_path, *flags)
        assert ran.code == 2
        return ran.err

    assert "EXPERTBANK_ACCESS_TOKEN" in complaint("--allow-host", "drills.example")
    assert "at least 16" in complaint("--token", "short")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in complaint(port=taken.getsockname()[1])

    Store(tmp_path / DATABASE).close()
    for pragma, expected in (("user_version = 2", "has version 2"), ("application_id = 0", "another program")):
        with contextlib.closing(sqlite3.connect(tmp_path / DATABASE)) as database:
            database.execute(f"PRAGMA {pragma}")
        assert expected in complaint()
    (tmp_path / DATABASE).write_text("not a database " * 100)
    assert "practice.sqlite: cannot be used" in complaint()
    assert (tmp_path / DATABASE).read_text().startswith("not a database")

    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert f"--model {SMALL_LOCAL_MODEL}" in complaint()


@pytest.mark.parametrize(("name", "warned"), [(SMALL_LOCAL_MODEL, True), ("anthropic:any", False)])
def test_the_page_says_that_a_small_models_scores_are_rough(tmp_path, name, warned):
    with contextlib.closing(Store(tmp_path / "practice.sqlite")) as store:
        unused = ModelClient(Endpoints.from_environment({}), ClientOptions(cache_dir=None))
        app = create_app(Practice(store, unused, Model.parse(name), tmp_path, {}), Access())
        client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
        shown = asyncio.run(client.get(f"/practice/{store.add_session(Position()).session_id}")).text
    assert ("scores are rough" in shown) is warned
    assert bool(DrillEvaluation(feedback=feedback(), model=name).caveats) is warned
