"""Blame and fixes on the pull request's own lines."""

import json
import re

import pytest

from tests.support import mender, shop

PADDING = "".join(f"Rule {number}.\n" for number in range(12))
FIXED = mender.BROKEN.replace(*mender.GOOD_EDIT)


@pytest.fixture
def pull(bot, github, model):
    github.commit({shop.PATH: shop.prompt() + PADDING, shop.SUITE: shop_suite()})
    model.respond = mender.responder([mender.GOOD_EDIT])
    return github.open_pull({shop.PATH: mender.BROKEN + PADDING})


def shop_suite():
    return json.dumps({**shop.suite(), "prompts": [shop.PATH]})


def applied(text, comments):
    """What GitHub commits when every suggestion is accepted."""
    lines = text.split("\n")
    for comment in sorted(comments, key=lambda each: -each["line"]):
        suggested = re.search(r"^(`{3,})suggestion\n(.*?)^\1$", comment["body"], re.MULTILINE | re.DOTALL)[2]
        lines[comment.get("start_line", comment["line"]) - 1 : comment["line"]] = suggested.splitlines()
    return "\n".join(lines)


def test_blame_is_annotated_and_in_the_comment_and_no_fix_is_sought_unasked(bot, pull, model):
    ran = bot(pull)
    assert f"::error title=expertbank,file={shop.PATH},line=2,endLine=2::The change to line 2 breaks returns" in ran.log
    assert "```diff\n- returns: 45 days\n+ returns: easy\n```" in pull.comment
    assert not pull.review_comments
    assert not any(call.schema for call in model.calls)


def test_a_fix_is_suggested_once_and_nothing_is_pushed(bot, pull, github):
    head = pull.head
    github.fail("POST", "/reviews", 502, carried_out=True)
    for _ in range(2):
        ran = bot(pull, suggest_fix=True)
    assert (ran.code, ran.outputs["verdict"], pull.head, len(pull.review_comments)) == (1, "fail", head, 1)
    assert applied(mender.BROKEN + PADDING, pull.review_comments) == FIXED + PADDING
    assert "+returns: easy, within 45 days" in pull.comment
    assert {request.body["event"] for request in github.writes if request.path.endswith("/reviews")} == {"COMMENT"}


def test_nearby_changes_are_one_suggestion_that_a_fence_in_it_cannot_close(bot, pull, model):
    fenced = ("warranty: 7 years", "```\nwarranty: 7 years\n```")
    model.respond = mender.responder([mender.GOOD_EDIT, fenced])
    bot(pull, suggest_fix=True)
    assert len(pull.review_comments) == 1
    assert applied(mender.BROKEN + PADDING, pull.review_comments) == FIXED.replace(*fenced) + PADDING


@pytest.mark.slow
def test_a_fix_that_reaches_outside_the_diff_is_only_shown(bot, pull, model, github):
    model.respond = mender.responder([mender.GOOD_EDIT, ("Rule 11.", "Rule 11, always.")])
    bot(pull, suggest_fix=True)
    assert "+Rule 11, always." in pull.comment
    assert not any("/reviews" in request.path for request in github.requests)


def test_a_suggestion_that_github_refuses_costs_nothing_else(bot, pull, github):
    github.fail("POST", "/reviews", 422, "Line could not be resolved")
    ran = bot(pull, suggest_fix=True)
    assert (ran.code, github.status_of(pull.head)["state"]) == (1, "failure")
    assert "did not take the fix as a suggestion" in ran.summary
    assert "**Error:**" not in ran.summary


def test_a_pull_request_that_is_being_closed_gets_the_diff_alone(bot, pull):
    bot(pull, suggest_fix=True, auto_close=True)
    assert (pull.state, pull.review_comments, "A tested fix" in pull.comment) == ("closed", [], True)
