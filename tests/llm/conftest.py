import json
import socket

import pytest

from tests.support.action_runner import action  # noqa: F401
from tests.support.vendors import Vendor


@pytest.fixture
def vendor(model, monkeypatch, tmp_path):
    """Gives a function that starts the named provider's stand-in, and sets its variables."""
    started, look_up = [], socket.getaddrinfo

    def only_loopback(host, *more, **named):
        assert host in ("127.0.0.1", b"127.0.0.1"), f"An SDK asked for {host}."
        return look_up(host, *more, **named)

    def start(name):
        started.append(server := Vendor(name, model))
        for variable, value in server.variables.items():
            monkeypatch.setenv(variable, value)
        if name == "vertex":
            (file := tmp_path / "credentials.json").write_text(json.dumps(server.google_credentials()))
            monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(file))
        return server

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("expertbank.llm.first_call.HEAD_START_SECONDS", 30)  # So that a busy machine counts the same.
    yield start
    for server in started:
        server.close()
