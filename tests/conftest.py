import json
import os
import tempfile
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from expertbank.cli.app import main
from tests.support.github_fixture import github  # noqa: F401
from tests.support.isolation import isolated  # noqa: F401
from tests.support.model_server import ModelServer
from tests.support.repository import Repository
from tests.support.tiers import pytest_collection_modifyitems  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

API_KEY = "stand-in-key-4f9c2b71"


def pytest_configure():
    """Thousands of small repositories are quicker in memory. A container's is often too small, or runs no script."""
    memory = "/dev/shm"
    if "TMPDIR" not in os.environ and os.access(memory, os.W_OK):
        mount = os.statvfs(memory)
        if mount.f_bavail * mount.f_frsize > 4 * 2**30 and not mount.f_flag & os.ST_NOEXEC:
            os.environ["TMPDIR"] = tempfile.tempdir = memory


def pytest_xdist_auto_num_workers():
    """More than there are cores, since a test that drives a browser spends half its time waiting for the page."""
    return (os.cpu_count() or 1) + 4


@pytest.fixture
def model(monkeypatch):
    """A stand-in model, which both providers' variables point at."""
    server = ModelServer()
    monkeypatch.setenv("ANTHROPIC_API_KEY", API_KEY)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    yield server
    server.close()
    if server.crashes:
        raise server.crashes[0]


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """An empty git repository on main, which is also the working directory."""
    repository = Repository(tmp_path / "repo")
    monkeypatch.chdir(repository.root)
    return repository


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs the real entry point in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert "Traceback" not in err, err
        return Run(stopped.value.code or 0, out, err)

    return run
