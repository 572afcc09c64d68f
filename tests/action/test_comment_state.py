"""The line of JSON in the comment is a stored format: pull requests outlive releases."""

import json
import re

import pytest

from tests.support import shop

# As release 1.0.0 writes them. Later releases must still find the one and read the other.
MARKER = "<!-- expertbank:review:793a574d0610 -->"
VERSION_1 = (
    '{"version":1,"commit":"HEAD","verdict":"fail","started":"2026-01-05T10:00:00.5Z","closed":false,"reopenings":2,'
    '"reopened_commit":"HEAD","accepted_commit":"HEAD","accepted_by":"maintainer"}'
)


def plant(github, pull, state):
    body = f"{MARKER}\n<!-- expertbank-state {state.replace('HEAD', pull.head)} -->\n## Fail\n\nAn earlier report."
    github.say(pull, body, by=github.login)


def state_of(pull):
    return json.loads(re.search("<!-- expertbank-state (.*) -->", pull.comment)[1])


@pytest.mark.parametrize("state", [VERSION_1, VERSION_1.replace("{", '{"added_later":true,')], ids=["1", "1 and more"])
def test_version_1_is_still_read(github, bot, state):
    pull = github.open_pull(shop.BREAKING)
    plant(github, pull, state)
    assert (bot.dispatch(pull, auto_close=True).code, github.status_of(pull.head)["state"]) == (0, "success")
    kept = json.loads(VERSION_1.replace("HEAD", pull.head))
    assert {key: state_of(pull)[key] for key in kept} | {"started": kept["started"]} == kept


@pytest.mark.parametrize(
    "state",
    [VERSION_1.replace('"version":1', '"version":2'), f"edited\n<!-- expertbank-state {VERSION_1}"],
    ids=["version 2", "edited, with another further down"],
)
def test_an_unreadable_state_is_replaced_and_neither_accepts_nor_closes(github, bot, state):
    pull = github.open_pull(shop.BREAKING, labels={"expertbank:accept"})
    plant(github, pull, state)
    ran = bot.dispatch(pull, auto_close=True)
    assert (ran.code, github.status_of(pull.head)["state"], pull.state) == (1, "failure", "open")
    assert (state_of(pull)["version"], "newer expertbank" in pull.comment) == (1, True)


def test_the_state_survives_the_line_endings_of_an_edit_in_the_browser(github, bot):
    pull = github.open_pull(shop.BREAKING)
    plant(github, pull, VERSION_1)
    pull.comments[0]["body"] = pull.comment.replace("\n", "\r\n")
    assert (bot.dispatch(pull).code, state_of(pull)["accepted_by"]) == (0, "maintainer")
