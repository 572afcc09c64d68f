import itertools
import signal
import subprocess
import sys
import threading

import pytest

from tests.support import shop
from tests.support.model_server import Reset

IN_FLIGHT = 4
# A shell starts its background jobs with Ctrl-C ignored, and they hand that on.
AS_IN_A_TERMINAL = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
from expertbank.__main__ import run
run()
"""


def asked(calls):
    return sorted((call.system, call.user) for call in calls)


def interrupt(model, how):
    """Signals a review once every call that it may have in flight is stuck. Gives its end, and the answered calls."""
    answered, numbers = [], itertools.count()
    stuck, released = threading.Semaphore(0), threading.Event()

    def respond(call):
        if next(numbers) < 30:
            answered.append(call)
            return shop.answer_or_judge(call)
        stuck.release()
        released.wait()
        return Reset()

    model.respond = respond
    command = [sys.executable, "-c", AS_IN_A_TERMINAL, "review", "--concurrency", str(IN_FLIGHT)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert all(stuck.acquire(timeout=120) for _ in range(IN_FLIGHT))
            process.send_signal(how)
            out, err = process.communicate(timeout=120)
        finally:
            process.kill()
            released.set()
    return subprocess.CompletedProcess(command, process.returncode, out, err), answered


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
@pytest.mark.slow
def test_the_next_run_repeats_only_the_calls_that_were_in_flight(edited, model, cli, how):
    ended, answered = interrupt(model, how)
    first, model.calls, model.respond = model.calls, [], shop.answer_or_judge

    again = cli("review", "--json")

    assert again.json["verdict"] == "pass"
    repeated = set(asked(first)) & set(asked(model.calls))
    assert repeated == set(asked(first)) - set(asked(answered))
    assert len(repeated) == IN_FLIGHT
    assert ended.stdout == ""
    if how == signal.SIGINT:
        assert ended.returncode == 130
        assert "Traceback" not in ended.stderr
        assert "Interrupted" in ended.stderr
