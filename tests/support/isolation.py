import os

import pytest


@pytest.fixture(autouse=True)
def isolated(request, monkeypatch, tmp_path_factory):
    """No test sees the developer's cache or git settings, and only a live one sees a key."""
    live = request.node.get_closest_marker("live")
    hidden = ("OPENAI_", "GITHUB_", "GH_", "INPUT_", "RUNNER_", "EXPERTBANK_", *([] if live else ["ANTHROPIC_"]))
    for name in list(os.environ):
        if name.startswith(hidden):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    if not live:  # Nothing else speaks TLS, and each client would load every certificate.
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", os.environ["XDG_CACHE_HOME"])
    monkeypatch.setenv("COLUMNS", "110")
