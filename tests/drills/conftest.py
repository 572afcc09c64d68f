import pytest

from tests.drills.samples import coach
from tests.drills.serving import Server
from tests.support.model_server import ModelServer


@pytest.fixture(scope="session")
def _shared_server(tmp_path_factory):
    model = ModelServer()
    with Server(tmp_path_factory.mktemp("practice"), model) as server:
        # A model that fails before it has ever answered is left alone for a while, and any test may come first.
        model.respond = coach
        assert server.submit(*server.begin()).status_code == 200
        yield server
    model.close()


@pytest.fixture
def server(_shared_server):
    """One process for all tests, since starting it takes seconds. Each test has sessions of its own."""
    _shared_server.model.respond = coach
    _shared_server.model.calls.clear()
    yield _shared_server
    assert not _shared_server.model.crashes
    assert "Traceback" not in _shared_server.log
