import pytest

from tests.conftest import API_KEY
from tests.support import shop as storefront
from tests.support.action_runner import action  # noqa: F401
from tests.support.github_fixture import github  # noqa: F401


@pytest.fixture
def bot(action, github, model, monkeypatch):  # noqa: F811
    """The action in a repository that has the shop's prompt, with the key given as a workflow gives it."""
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    # Nothing here speaks TLS, and loading a bundle of certificates slows every run.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(action.folder))
    action.inputs["anthropic_api_key"] = API_KEY
    model.respond = storefront.answer
    github.commit(storefront.FILES)
    return action
