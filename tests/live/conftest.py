import os

import pytest

from expertbank.errors import UserError
from expertbank.llm.models import DEFAULT_MODEL, Endpoints, Model

MOST_USD = 2.0
"""For all of these tests together. It cannot hold a model that has no known price."""


class Purse:
    def __init__(self):
        self.left = MOST_USD

    def pay(self, usage):
        self.left -= usage["cost_usd"]


@pytest.fixture(scope="session")
def live_model():
    try:
        model = Model.parse(os.environ.get("LIVE_MODEL") or DEFAULT_MODEL)
        Endpoints.from_environment(os.environ).require(model)
    except UserError as error:
        pytest.exit(str(error).partition("\n")[0], returncode=2)
    return model


@pytest.fixture(scope="session")
def purse():
    return Purse()


@pytest.fixture
def paid(cli, purse, live_model):
    """Runs a command on what is left of the cap, and gives its result."""

    def run(*arguments):
        result = cli(*arguments, "--json", "--model", live_model, "--max-cost", max(0, purse.left)).json
        purse.pay(result["usage"])
        return result

    return run
