"""A pull request's address never sends the token to another host."""

import pytest

from expertbank.errors import UserError
from expertbank.github.api import GitHub
from expertbank.github.pulls import PullName


def client(address, api):
    return GitHub.from_environment({"GITHUB_API_URL": api}, PullName.parse(f"https://{address}/acme/bot/pull/1").host)


@pytest.mark.parametrize(
    ("address", "api", "advice"),
    [
        ("git.corp.example", "", "https://git.corp.example/api/v3"),
        ("acme.ghe.com", "https://api.github.com/", "https://api.acme.ghe.com"),
        ("github.com", "https://git.corp.example/api/v3", "https://api.github.com"),
        ("git.other.example", "https://git.corp.example/api/v3", "https://git.other.example/api/v3"),
    ],
)
def test_an_address_on_another_host_is_refused(address, api, advice):
    with pytest.raises(UserError, match=f"is on {address}. Set GITHUB_API_URL={advice},"):
        client(address, api)


@pytest.mark.parametrize(
    ("address", "api"),
    [
        ("www.GitHub.com", ""),
        ("acme.ghe.com", "https://api.acme.ghe.com"),
        ("git.corp.example", "https://Git.Corp.example/api/v3/"),
        ("git.corp.example", "https://proxy.corp.example/github"),
    ],
)
def test_an_address_on_the_host_of_the_api_is_taken(address, api):
    assert isinstance(client(address, api), GitHub)
