import time

import pytest

from expertbank.errors import UserError
from expertbank.github.api import GitHub
from expertbank.github.comments import StickyComment
from expertbank.github.commits import CommitTree
from expertbank.github.failures import Forbidden, NotFound, RateLimited, Unavailable
from expertbank.github.pulls import PullName, get_pull
from expertbank.github.statuses import set_status
from tests.support.github_server import BOT, REPOSITORY

MARKER = "<!-- ours -->"
FIRST = PullName(REPOSITORY, 1)


@pytest.fixture
def pull(github):
    return github.open_pull({"a.md": "A"})


@pytest.mark.parametrize("status", [502, 0])
@pytest.mark.parametrize("carried_out", [True, False])
def test_a_failed_post_does_not_double_the_comment(github, api, pull, status, carried_out):
    github.fail("POST", "/comments", status, carried_out=carried_out)
    StickyComment(api, FIRST, MARKER).put("Text")
    assert pull.comment == f"{MARKER}\nText"


@pytest.mark.parametrize("login", [BOT, "our-app[bot]", "machine-user"])
def test_our_comment_is_found_on_any_page_and_no_one_elses_is_touched(github, api, pull, login):
    github.login = login
    for author in ["author", "other-app[bot]"] * 60:
        github.say(pull, f"{MARKER}\nNot ours", by=author)
    github.say(pull, f"> {MARKER}\n> Quoted", by=login)
    for text in ("First", "Second"):
        StickyComment(api, FIRST, MARKER).put(text)
    assert [comment["body"].split()[-1] for comment in pull.comments] == ["ours"] * 120 + ["Quoted", "Second"]


def test_doubles_left_by_a_race_are_removed(github, api, pull):
    for _ in range(2):
        github.say(pull, f"{MARKER}\nOld", by=BOT)
    StickyComment(api, FIRST, MARKER).put("New")
    assert pull.comment.endswith("New")


def test_a_comment_deleted_while_it_is_edited_is_posted_again(github, api, pull):
    github.say(pull, f"{MARKER}\nOld", by=BOT)
    github.when("PATCH", "/comments", pull.comments.clear)
    StickyComment(api, FIRST, MARKER).put("New")
    assert pull.comment.endswith("New")


@pytest.mark.parametrize(
    ("status", "message", "headers", "pause"),
    [(429, "Slow down", {"retry-after": 7}, 7), (429, "", {}, 60), (403, "a secondary rate limit", {}, 60)],
)
def test_a_short_rate_limit_is_waited_out(github, api, pull, status, message, headers, pause):
    github.fail("GET", "/pulls", status, message, headers)
    assert get_pull(api, FIRST).head.sha == pull.head
    assert github.pauses == [pause]


def test_a_long_rate_limit_says_when_to_come_back(github, api, pull):
    headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3000}
    github.fail("GET", "/pulls", 403, "API rate limit exceeded for installation", headers)
    with pytest.raises(RateLimited, match=r"again after \d\d:\d\d UTC"):
        get_pull(api, FIRST)
    assert github.pauses == []


def test_a_steady_outage_ends(github, api, pull):
    github.fail("GET", "/pulls", 503, times=99)
    with pytest.raises(Unavailable, match="Could not read acme/bot#1: GitHub is failing"):
        get_pull(api, FIRST)
    assert github.pauses == [1, 3, 9]


def test_a_bad_or_missing_token_is_named(github):
    with pytest.raises(Forbidden, match="did not accept the token"):
        get_pull(GitHub("wrong", github.url), FIRST)
    with pytest.raises(NotFound, match="No token is set"):
        get_pull(GitHub("", github.url), FIRST)


@pytest.mark.parametrize(("token", "url"), [("a\nb", "http://127.0.0.1"), ("", "127.0.0.1"), ("", "http://[")])
def test_a_broken_token_or_address_is_refused_before_any_request(token, url):
    with pytest.raises(UserError, match=r"Copy it again|GITHUB_API_URL"):
        GitHub(token, url)


def test_any_text_fits_a_status(github, api, pull):
    set_status(api, REPOSITORY, pull.head, "check", "failure", "Broke 🎉\n" * 50)
    assert github.status_of(pull.head)["description"].startswith("Broke")


def test_a_redirect_is_followed_and_an_empty_reply_is_not_a_missing_file(github, api, pull):
    moved = {"location": f"{github.url}/repos/{REPOSITORY}/contents/a.md?ref={pull.head}"}
    github.fail("GET", "/old.md", 302, "Found", moved)
    assert CommitTree(api, REPOSITORY, pull.head).read("old.md", 9) == b"A"
    github.fail("GET", "/a.md", 204, None, times=99)
    with pytest.raises(Unavailable, match="cannot be read"):
        CommitTree(api, REPOSITORY, pull.head).read("a.md", 9)
