import json
import threading

import pytest

from tests.support import shop
from tests.support.model_server import RawBody

DOLLARS_IN, DOLLARS_OUT = 2e-6, 10e-6
"""For a token of the default model."""
AT_ONCE = 10


class Biller:
    """Keeps the provider's own account, and answers nothing until many calls are in flight."""

    def __init__(self, share_of_limit, loses=lambda number: False):
        self.share, self.loses, self.charges = share_of_limit, loses, []
        self.crowded, self._lock = threading.Event(), threading.Lock()

    def __call__(self, call):
        reply = shop.answer_or_judge(call)
        read, written = (len(call.system) + len(call.user)) // 3, min(call.body["max_tokens"], int(8192 * self.share))
        with self._lock:
            self.charges.append(read * DOLLARS_IN + written * DOLLARS_OUT)
            number = len(self.charges)
        if number >= AT_ONCE:
            self.crowded.set()
        assert self.crowded.wait(120)
        content = [{"type": "text", "text": reply if isinstance(reply, str) else json.dumps(reply)}]
        usage = {"input_tokens": read, "output_tokens": written}
        body = json.dumps({"content": content, "stop_reason": "end_turn", "usage": usage})
        return RawBody(body[:-20] if self.loses(number) else body)


@pytest.mark.parametrize("share_of_limit", [1, 0.3], ids=["replies as long as allowed", "shorter replies"])
def test_the_limit_holds_with_many_calls_in_flight(edited, model, cli, share_of_limit):
    model.respond = biller = Biller(share_of_limit)

    ran = cli("review", "--json", "--max-cost", 1.1, "--concurrency", 100)

    assert 0.95 < sum(biller.charges) <= 1.1
    assert ran.json["usage"]["cost_usd"] == pytest.approx(sum(biller.charges))
    assert (ran.code, ran.json["verdict"]) == (3, "inconclusive")
    assert "max-cost" in ran.out


def test_the_limit_holds_when_replies_are_billed_but_lost(edited, model, cli):
    edited.write({shop.SETTINGS: "patience: 5\n"})
    model.respond = biller = Biller(1, loses=lambda number: number % 3 == 0)

    ran = cli("review", "--json", "--max-cost", 1.1, "--concurrency", 100)

    assert ran.json["verdict"] == "inconclusive"
    assert sum(biller.charges) <= 1.1
