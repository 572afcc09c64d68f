import pytest

from tests.conftest import API_KEY
from tests.support import shop
from tests.support.action_runner import action  # noqa: F401


@pytest.fixture
def bot(action, github, model, monkeypatch):  # noqa: F811
    """The action in a repository that has the shop's prompt, with the key given as a workflow gives it."""
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    action.inputs["anthropic_api_key"] = API_KEY
    model.respond = shop.answer
    github.commit(shop.FILES)
    return action
