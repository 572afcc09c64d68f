"""A provider is one class and one row."""

import pytest

from expertbank.llm.failures import from_status
from expertbank.llm.models import Reply
from expertbank.llm.provider_table import PROVIDERS, Provider
from tests.support import shop

KEY = "acme-key-123456"


class Acme:
    def __init__(self, options):
        self._key = options.key

    async def send(self, request):
        if self._key != KEY:
            raise from_status(request.model, 401, f"{self._key} is unknown", {})
        return Reply("It is 45 days." if "45 days" in request.system else "I do not know.")

    async def close(self):
        pass


@pytest.fixture(autouse=True)
def _a_harmful_edit(repo, monkeypatch):
    monkeypatch.setitem(PROVIDERS, "acme", Provider(f"{__name__}:Acme", "ACME_TOKEN"))
    repo.commit(shop.files(shop.scenario("returns")))
    repo.write({shop.PATH: shop.prompt(without=["returns"])})


def test_it_answers_a_review(cli, model, monkeypatch):
    monkeypatch.setenv("ACME_TOKEN", KEY)
    [file] = cli("review", "--model", "acme:one", "--json").json["files"]
    assert (file["verdict"], file["head_model"], model.calls) == ("fail", "acme:one", [])


@pytest.mark.parametrize(
    ("name", "key", "said"),
    [
        ("acme:one", "", "needs ACME_TOKEN"),
        ("acme:one", "a-wrong-secret", "Check ACME_TOKEN"),
        ("acne:one", KEY, "local:REPO_OR_FILE or acme:ID"),
    ],
)
def test_messages_know_it_and_hide_its_key(cli, monkeypatch, name, key, said):
    monkeypatch.setenv("ACME_TOKEN", key)
    run = cli("review", "--model", name)
    assert (run.code, said in run.err, "a-wrong-secret" in run.err) == (2, True, False)
