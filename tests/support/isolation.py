import os
import tempfile

import pytest

_PROVIDERS = ("ANTHROPIC_", "OPENAI_", "AWS_", "GOOGLE_", "CLOUD_ML_", "AZURE_", "GEMINI_", "OPENROUTER_", "OLLAMA_")
# Left alone, each cloud's SDK looks for credentials in the home folder and at a metadata address.
_NO_LOOKING_AROUND = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "CLOUDSDK_CONFIG": os.devnull,
    "NO_GCE_CHECK": "true",
    "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
}


@pytest.fixture(autouse=True)
def isolated(request, monkeypatch, tmp_path_factory):
    """No test sees the developer's cache or git settings, and only a live one sees a key."""
    live = request.node.get_closest_marker("live")
    hidden = ("GITHUB_", "GH_", "INPUT_", "RUNNER_", "EXPERTBANK_", *([] if live else [*_PROVIDERS, "ACTIONS_ID_"]))
    for name in list(os.environ):
        if name.startswith(hidden):
            monkeypatch.delenv(name)
    # mktemp would list every earlier test's folder to number this one.
    (caches := tmp_path_factory.getbasetemp() / "caches").mkdir(exist_ok=True)
    monkeypatch.setenv("XDG_CACHE_HOME", tempfile.mkdtemp(dir=caches))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name, value in () if live else _NO_LOOKING_AROUND.items():
        monkeypatch.setenv(name, value)
    if not live:  # Nothing else speaks TLS, and each client would load every certificate.
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", os.environ["XDG_CACHE_HOME"])
    monkeypatch.setenv("COLUMNS", "110")
