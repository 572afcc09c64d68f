"""Retries, the cache and the budget, against a loopback server."""

import asyncio
import os
import subprocess
import sys
import threading
from dataclasses import replace

import pytest
from pydantic import BaseModel

from expertbank.errors import UserError
from expertbank.llm.cache import FILE_NAME, ReplyCache
from expertbank.llm.client import ClientOptions, ModelClient
from expertbank.llm.failures import BudgetSpent, Outage
from expertbank.llm.models import DEFAULT_MODEL, Endpoints, Message, Model, Request
from tests.support.model_server import HttpError, RawBody, Reset

ASK = Request(Model.parse(DEFAULT_MODEL), "Be brief.", (Message("user", "Hi"),), max_tokens=100)


def complete(*requests, **options):
    async def run():
        async with ModelClient(Endpoints.from_environment(os.environ), ClientOptions(**options)) as client:
            replies = await asyncio.gather(*map(client.complete, requests), return_exceptions=True)
            return replies, client.usage

    return asyncio.run(run())


@pytest.mark.parametrize("name", [DEFAULT_MODEL, "openai:some-model"])
@pytest.mark.parametrize(
    "fault", [HttpError(429, headers={"retry-after": "0"}), HttpError(529), Reset(), RawBody("<html>"), RawBody("{}")]
)
def test_a_passing_fault_is_retried(model, name, fault):
    model.queue(fault, "Hello.")
    replies, usage = complete(replace(ASK, model=Model.parse(name)), patience=2)
    assert (replies, usage.requests) == (["Hello."], 2)


def test_a_stalled_reply_is_asked_for_again(model):
    released = threading.Event()
    model.respond = lambda call: "Hello." if len(model.calls) > 1 or released.wait(30) else ""
    replies, usage = complete(ASK, timeout=1, patience=20)
    released.set()
    assert replies == ["Hello."]
    assert usage.requests > 1


def test_nothing_but_errors_ends_in_an_outage_whatever_the_server_asks(model):
    model.respond = lambda call: HttpError(429, headers={"retry-after": "86400"})
    replies, _ = complete(*(replace(ASK, sample=number) for number in range(50)), patience=0.2, concurrency=4)
    assert {type(reply) for reply in replies} == {Outage}
    assert len(model.calls) < 50
    assert ClientOptions.patience == 60


def test_faults_with_a_success_between_them_are_no_outage(model):
    model.queue(HttpError(529), "One.", HttpError(529), "Two.")

    async def run():
        async with ModelClient(Endpoints.from_environment(os.environ), ClientOptions(patience=0.01)) as client:
            first = await client.complete(ASK)
            await asyncio.sleep(0.02)
            return first, await client.complete(replace(ASK, sample=1))

    assert asyncio.run(run()) == ("One.", "Two.")


def test_a_cached_reply_that_no_longer_passes_its_check_is_drawn_again(model):
    class Count(BaseModel):
        value: int

    def even(count):
        if count.value % 2:
            raise ValueError("it is odd")

    async def run():
        async with ModelClient(Endpoints.from_environment(os.environ), ClientOptions()) as client:
            return [(await client.structured(ASK, Count, check)).value for check in (None, even)]

    model.queue({"value": 1}, {"value": 2})
    assert asyncio.run(run()) == [1, 2]


def test_the_cache_is_keyed_on_everything_that_affects_a_reply(model, monkeypatch):
    changes = [
        {"sample": 1},
        {"system": "Be long."},
        {"messages": (Message("user", "Ho"),)},
        {"max_tokens": 101},
        {"effort": "low"},
        {"model": Model.parse("claude-opus-5-6")},
    ]
    requests = [ASK, ASK, *(replace(ASK, **change) for change in changes)]
    assert complete(*requests)[1].requests == 7
    assert complete(*requests)[1].requests == 0
    assert complete(ASK, ASK, fresh=True)[1].requests == 1
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url + "/other")
    assert complete(ASK)[1].requests == 1


def test_the_budget_holds_with_many_calls_in_flight(model):
    model.respond = lambda call: "word" * 99
    replies, usage = complete(*(replace(ASK, sample=number) for number in range(60)), max_cost=0.02)
    assert 0.018 < usage.cost_usd <= 0.02
    assert {type(reply) for reply in replies} == {str, BudgetSpent}


WRITER = """
import itertools, pathlib, sys
from expertbank.llm.cache import ReplyCache
cache = ReplyCache(pathlib.Path(sys.argv[1]))
for number in itertools.count():
    cache.put(f"{sys.argv[2]}{number}", str(number) * 2000)
    print(number, flush=True)
"""


@pytest.mark.slow
def test_two_processes_and_a_kill_lose_nothing_that_was_kept(tmp_path):
    writers = {
        name: subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, name], stdout=subprocess.PIPE) for name in "ab"
    }
    try:
        kept = {name: [int(writer.stdout.readline()) for _ in range(200)] for name, writer in writers.items()}
    finally:
        for writer in writers.values():
            writer.kill()
            writer.communicate()
    cache = ReplyCache(tmp_path)
    assert all(cache.get(f"{name}{number}") == str(number) * 2000 for name in kept for number in kept[name])


def test_a_damaged_cache_is_set_aside(model, tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"not a database" * 100)
    assert complete(ASK, cache_dir=tmp_path)[0] == ["An answer."]
    assert (tmp_path / f"damaged-{FILE_NAME}").exists()


def test_an_unusable_cache_folder_names_the_fix(model, tmp_path):
    (tmp_path / "file").touch()
    [error], _ = complete(ASK, cache_dir=tmp_path / "file")
    assert isinstance(error, UserError)
    assert "--no-cache" in str(error)


@pytest.mark.parametrize(("name", "said"), [("./missing.gguf", "is not a file here"), ("junk.gguf", "could not load")])
def test_a_bad_local_model_is_a_clear_error(tmp_path, monkeypatch, name, said):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "junk.gguf").write_text("junk")
    [error], _ = complete(replace(ASK, model=Model("local", name)))
    assert isinstance(error, UserError)
    assert said in str(error)
