import os

import pytest

MOST_USD = 2.0
"""For all of these tests together."""


class Purse:
    def __init__(self):
        self.left = MOST_USD

    def pay(self, usage):
        assert not usage["unpriced_models"], "The cap cannot hold a model that has no known price."
        self.left -= usage["cost_usd"]


@pytest.fixture(scope="session")
def purse():
    if not os.environ.get("ANTHROPIC_API_KEY", "").strip():
        pytest.fail("Set ANTHROPIC_API_KEY first. These tests call the real API.", pytrace=False)
    return Purse()


@pytest.fixture
def paid(cli, purse):
    """Runs a command on what is left of the cap, and gives its result."""

    def run(*arguments):
        result = cli(*arguments, "--json", "--max-cost", max(0, purse.left)).json
        purse.pay(result["usage"])
        return result

    return run
