"""Rate limits, the prompt cache and batches."""

import threading
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from expertbank.errors import UserError
from expertbank.llm.failures import BudgetSpent, Outage, OutOfTime, Rejected, UnknownModel
from expertbank.llm.models import Model, Tokens
from expertbank.llm.pacing import rate_limit_of
from tests.llm.test_model_client import ASK, complete
from tests.support.model_server import HttpError, Stopped


def samples(count, request=ASK):
    return [replace(request, sample=number) for number in range(count)]


class Bucket:
    """A rate limit that refills evenly, as Anthropic's does."""

    def __init__(self, size, per_second):
        self.size, self.rate, self.left, self.at, self.refused = size, per_second, size, time.monotonic(), 0
        self.lock = threading.Lock()

    def respond(self, call):
        with self.lock:
            now = time.monotonic()
            self.left, self.at = min(self.size, self.left + (now - self.at) * self.rate), now
            if self.left < 1:
                self.refused += 1
                return HttpError(429, headers={"retry-after": "0.1"})
            self.left -= 1
            return "Hello."

    def headers(self, call):
        whole = datetime.now(UTC) + timedelta(seconds=(self.size - int(self.left)) / self.rate)
        values = {"limit": self.size, "remaining": int(self.left), "reset": whole.isoformat()}
        return {f"anthropic-ratelimit-requests-{name}": value for name, value in values.items()}


@pytest.mark.slow
def test_a_low_rate_limit_is_lived_with(model):
    bucket = Bucket(size=5, per_second=40)
    model.respond = bucket.respond
    assert complete(*samples(40), patience=10)[0] == ["Hello."] * 40


def test_the_headers_are_heeded_before_any_call_is_refused(model):
    bucket = Bucket(size=6, per_second=10)
    model.respond, model.headers = bucket.respond, bucket.headers
    assert complete(*samples(20), concurrency=2)[0] == ["Hello."] * 20
    assert bucket.refused <= 1


def test_the_tightest_limit_counts():
    headers = {
        f"x-ratelimit-{name}-{unit}": value
        for unit, values in {"requests": ("500", "499", "120ms"), "tokens": ("6000", "3000", "0m30s")}.items()
        for name, value in zip(("limit", "remaining", "reset"), values, strict=True)
    }
    rate_limit = rate_limit_of(headers, Tokens(input=900, output=100))
    assert (rate_limit.calls, rate_limit.seconds_per_call) == (3, pytest.approx(10))
    assert rate_limit_of(dict.fromkeys(headers, "soon"), Tokens(1, 1)) is None


def test_a_long_shared_prompt_is_cached_by_one_call_that_goes_ahead(model, monkeypatch):
    monkeypatch.setattr("expertbank.llm.pacing.LONGEST_WARM_UP", 60)
    seen_while_first_ran = []

    def respond(call):
        if not seen_while_first_ran:
            time.sleep(0.1)
            seen_while_first_ran.append(len(model.calls))
        return "Hello."

    model.respond = respond
    complete(*samples(6, replace(ASK, system="A rule. " * 400)))
    assert seen_while_first_ran == [1]
    assert [call.body["system"][0]["cache_control"] for call in model.calls] == [{"type": "ephemeral"}] * 6


def test_a_short_or_unshared_prompt_does_not_pay_to_be_cached(model):
    complete(*samples(3), *(replace(ASK, system=f"Rule {number}. " * 400) for number in range(3)))
    assert [type(call.body["system"]) for call in model.calls] == [str] * 6


@pytest.fixture
def batches(model, monkeypatch):
    monkeypatch.setattr("expertbank.llm.providers.batches.GATHER_SECONDS", 0.02)
    monkeypatch.setattr("expertbank.llm.providers.batches.FIRST_POLL_SECONDS", 0.01)
    return model.batches


def test_calls_go_out_as_one_batch_at_half_price(model, batches):
    model.respond = lambda call: call.system
    polls = []
    model.batch_is_done = lambda name: polls.append(name) or len(polls) > 2
    requests = [replace(ASK, system=f"Say {number}.") for number in range(30)]
    replies, usage = complete(*requests, batch=True)
    assert (replies, len(batches)) == ([request.system for request in requests], 1)
    assert usage.cost_usd == pytest.approx(complete(*requests, cache_dir=None)[1].cost_usd / 2)


def test_a_batch_that_was_left_running_is_collected_and_not_sent_again(model, batches):
    def interrupt(message):
        raise UserError("Stopped.")

    assert {type(reply) for reply in complete(*samples(5), batch=True, announce=interrupt)[0]} == {UserError}
    assert complete(*samples(6), batch=True)[0] == ["An answer."] * 6
    assert [len(lines) for lines in batches.values()] == [5, 1]


def test_what_a_batch_loses_is_sent_again_and_what_it_rejects_is_not(model, batches):
    model.queue(HttpError(400), HttpError(529), "Hello.")
    replies, _ = complete(*samples(3), batch=True, patience=10)
    assert ([type(reply) for reply in replies], len(model.calls)) == ([Rejected, str, str], 4)


@pytest.mark.parametrize(("status", "ending"), [(402, Outage), (404, UnknownModel)])
def test_an_empty_account_or_an_unknown_model_costs_one_batch(model, batches, status, ending):
    model.queue(HttpError(status))
    [error], _ = complete(ASK, batch=True, patience=1)
    assert (type(error), len(batches)) == (ending, 1)


def test_a_long_request_is_charged_and_reserved_at_its_higher_price(model):
    long = replace(ASK, model=Model.parse("claude-haiku-5-5"), system="word" * 150_000)
    assert isinstance(complete(long, max_cost=0.07)[0][0], BudgetSpent)
    assert complete(long)[1].cost_usd == pytest.approx(0.075, abs=1e-4)


def test_only_anthropic_has_batches(model):
    [error], _ = complete(replace(ASK, model=Model.parse("openai:any")), batch=True)
    assert "--batch works with Anthropic" in str(error)


def test_a_limit_on_tokens_that_is_charged_afterwards_is_worked_off(model):
    """The first burst leaves a debt that outlasts the patience several times over."""
    lock, clear_at, burst = threading.Lock(), [0.0], threading.Barrier(10, timeout=60)

    def respond(call):
        if len(model.calls) <= 10:
            burst.wait()
        elif (debt := clear_at[0] - time.monotonic()) > 0:
            return HttpError(429, headers={"retry-after": f"{min(debt, 0.2):.3f}"})
        with lock:
            clear_at[0] = max(clear_at[0], time.monotonic()) + 0.1
        return "Hello."

    model.respond = respond
    assert complete(*samples(14), patience=0.2, concurrency=10)[0] == ["Hello."] * 14


def test_a_wait_as_long_as_the_patience_and_then_a_few_at_a_time_is_no_outage(model):
    opens, room = [], threading.Semaphore(5)

    def respond(call):
        opens.append(time.monotonic() + 0.3)
        if time.monotonic() < opens[0] or not room.acquire(blocking=False):
            return HttpError(429, headers={"retry-after": "0.3"})
        time.sleep(0.1)
        room.release()
        return "Hello."

    model.respond = respond
    assert complete(*samples(20), patience=0.3)[0] == ["Hello."] * 20


def test_a_rate_limit_that_never_lifts_is_an_outage(model):
    model.respond = lambda call: HttpError(429, headers={"retry-after": "0.02"}) if model.calls[1:] else "Hello."
    assert {type(reply) for reply in complete(*samples(8), patience=0.02, concurrency=1)[0]} == {str, Outage}


def test_the_default_budget_lets_a_hundred_calls_run_at_once(model):
    together = threading.Barrier(100, timeout=60)
    model.respond = lambda call: "Hello." if len(model.calls) == 1 or together.wait() >= 0 else None
    assert complete(*samples(101, replace(ASK, max_tokens=8192)))[0] == ["Hello."] * 101
    assert sum(call.body["max_tokens"] for call in model.calls[1:]) * 10e-6 <= 5


def test_a_reply_that_the_budget_cut_short_is_asked_for_again_in_full(model):
    model.respond = lambda call: "Long." if call.body["max_tokens"] == 8192 else Stopped("max_tokens", "word " * 2000)
    assert complete(*samples(12, replace(ASK, max_tokens=8192)), max_cost=0.5)[0] == ["Long."] * 12
    assert len(model.calls) > 12


def test_at_the_time_limit_waiting_calls_give_up_and_cached_ones_still_answer(model):
    model.respond = lambda call: HttpError(429, headers={"retry-after": "600"}) if model.calls[1:] else "Hello."
    complete(ASK)
    replies, _ = complete(*samples(3), minutes=0.005)
    assert [type(reply) for reply in replies] == [str, OutOfTime, OutOfTime]
