import pytest

from tests.public import everyone
from tests.support import writer
from tests.support.action_runner import action  # noqa: F401


@pytest.fixture
def anyone(model):
    """A stand-in model with an answer for every job."""
    model.respond = everyone.respond
    model.write_scenarios = writer.respond
    return model
