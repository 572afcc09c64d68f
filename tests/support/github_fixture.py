import pytest

from tests.support.github_server import GitHubServer


@pytest.fixture
def github(monkeypatch):
    """A stand-in GitHub, which GITHUB_API_URL points at. Pauses between tries are listed in `pauses`, not taken."""
    server = GitHubServer()
    server.pauses = []
    monkeypatch.setattr("expertbank.github.api.sleep", server.pauses.append)
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.close()
    if server.crashes:
        raise server.crashes[0]
