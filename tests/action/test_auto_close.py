"""Closing a pull request, every reason not to, and the way back."""

import pytest

from tests.support import shop
from tests.support.github_server import BOT
from tests.support.model_server import HttpError


@pytest.fixture(autouse=True)
def _closing(bot):
    bot.inputs["auto_close"] = True


@pytest.fixture
def closed(github, bot):
    pull = github.open_pull(shop.BREAKING, fork=True)
    bot(pull, event="pull_request_target")
    assert pull.state == "closed"
    return pull


def test_it_comments_then_checks_the_head_then_closes(github, closed):
    steps = [(request.verb, request.path.split("/", 4)[-1]) for request in github.requests]
    assert steps[-2:] == [("GET", "pulls/1"), ("PATCH", "pulls/1")]
    assert ("POST", "issues/1/comments") in steps
    assert closed.comment.index("refund window") < closed.comment.index("**Closed**")
    for way_back in ("expertbank:rerun", "gh workflow run expertbank.yml -f pr-number=1", "Open a new pull request"):
        assert way_back in closed.comment


@pytest.mark.parametrize(
    ("details", "why"), [({"draft": True}, "draft"), ({"labels": {"Expertbank:keep-open"}}, "expertbank:keep-open")]
)
def test_a_draft_or_a_kept_pull_request_stays_open_and_failed(github, bot, details, why):
    pull = github.open_pull(shop.BREAKING, **details)
    assert (bot(pull).code, pull.state, github.status_of(pull.head)["state"]) == (1, "open", "failure")
    assert why in pull.comment.split("**Left open.**")[1].splitlines()[0]


def test_an_outage_closes_nothing_and_passes_nothing(github, bot, model):
    model.respond = lambda call: HttpError(400, "Your credit balance is too low")
    pull = github.open_pull(shop.BREAKING)
    assert (bot(pull).code, pull.state, pull.labels) == (3, "open", {"expertbank:inconclusive"})
    assert github.status_of(pull.head)["state"] == "error"


@pytest.mark.parametrize("happens", ["push", "expertbank:keep-open", "expertbank:accept", "draft"])
def test_what_happens_after_the_comment_still_stops_the_close(github, bot, happens):
    pull = github.open_pull(shop.BREAKING)
    acts = {"push": lambda: github.push(pull, shop.HARMLESS), "draft": lambda: setattr(pull, "draft", True)}
    github.when("POST", "/comments", acts.get(happens, lambda: github.label(pull, happens)), after=True)
    bot(pull)
    assert (pull.state, "**Left open.**" in pull.comment, "**Closed**" in pull.comment) == ("open", True, False)


@pytest.mark.parametrize(("verb", "path"), [("POST", "/comments"), ("GET", "/events"), ("PATCH", "/pulls")])
def test_when_github_fails_it_stays_open_and_nothing_says_otherwise(github, bot, verb, path):
    github.fail(verb, path, 502, times=99)
    pull = github.open_pull(shop.BREAKING)
    ran = bot(pull)
    assert (ran.code, pull.state, github.status_of(pull.head)["state"]) == (1, "open", "failure")
    assert "**Left open.**" in ran.summary
    assert not [comment for comment in pull.comments if "**Closed**" in comment["body"]]


@pytest.mark.slow
def test_a_close_that_answers_with_an_error_is_still_known_as_ours(github, bot):
    github.fail("PATCH", "/pulls", 502, times=4, carried_out=True)
    pull = github.open_pull(shop.BREAKING)
    bot(pull)
    github.push(pull, shop.HARMLESS)
    bot.label(pull, "expertbank:rerun")
    assert pull.state == "open"


@pytest.mark.parametrize("run_for_the_reopening", [True, False])
@pytest.mark.parametrize("comment_is_kept", [True, False])
@pytest.mark.slow
def test_a_commit_that_a_person_reopened_is_spared_but_the_next_is_not(
    github, bot, closed, run_for_the_reopening, comment_is_kept
):
    github.set_state(closed, "open")
    if not comment_is_kept:
        closed.comments.clear()
    if run_for_the_reopening:
        bot(closed, "reopened")
    for _ in range(2):
        bot.dispatch(closed)
        assert (closed.state, "A person reopened" in closed.comment) == ("open", True)
    github.push(closed, {"note.txt": "Still broken."})
    bot(closed, "synchronize")
    assert closed.state == "closed"


@pytest.mark.parametrize("by_label", [True, False])
@pytest.mark.slow
def test_a_fix_on_the_branch_reopens_it_and_a_later_break_closes_it_again(github, bot, closed, by_label):
    frozen, tip = closed.head, github.push(closed, shop.HARMLESS)
    ran = bot.label(closed, "expertbank:rerun") if by_label else bot.dispatch(closed)
    assert (ran.code, ran.result["head"], closed.state, closed.labels) == (0, tip, "open", {"expertbank:pass"})
    assert [github.status_of(sha)["state"] for sha in (frozen, tip)] == ["failure", "success"]
    assert ("**Reopened.**" in closed.comment, "**Closed**" in closed.comment) == (True, False)
    github.push(closed, shop.BREAKING)
    bot(closed, "synchronize")
    assert closed.state == "closed"


@pytest.mark.slow
def test_without_a_fix_or_in_an_outage_it_stays_closed_and_can_still_come_back(github, bot, closed, model):
    assert bot.label(closed, "expertbank:rerun").code == 1
    github.push(closed, shop.HARMLESS)
    model.respond = lambda call: HttpError(400, "Your credit balance is too low")
    assert bot.label(closed, "expertbank:rerun").code == 3
    assert (closed.state, "**Still closed.**" in closed.comment) == ("closed", True)
    model.respond = shop.answer
    bot.label(closed, "expertbank:rerun")
    assert closed.state == "open"


def test_after_a_force_push_the_author_is_told_to_open_a_new_one(github, bot, closed):
    github.push(closed, shop.HARMLESS, force=True)
    bot.label(closed, "expertbank:rerun")
    assert closed.state == "closed"
    assert all(part in closed.comment for part in ("**Not reopened.**", "force-pushed", "Open a new pull request"))


def test_a_deleted_branch_is_named(github, bot, closed):
    del github.branches[closed.repository, closed.branch]
    ran = bot.label(closed, "expertbank:rerun")
    assert (ran.code, "was deleted" in ran.summary, closed.labels) == (2, True, {"expertbank:fail"})


@pytest.mark.slow
def test_what_a_person_closed_is_never_reopened(github, bot, closed):
    github.push(closed, shop.HARMLESS)
    github.set_state(closed, "open")
    github.set_state(closed, "closed")
    assert bot(closed, "reopened").outputs["verdict"] == "skipped"
    assert (bot.label(closed, "expertbank:rerun").outputs["verdict"], closed.state) == ("pass", "closed")


def test_a_reopening_is_noticed_on_a_server_that_keeps_no_history(github, bot, closed):
    github.fail("GET", "/events", 404, "Not Found", times=99)
    github.set_state(closed, "open")
    assert (bot.dispatch(closed).code, closed.state) == (1, "open")
    assert "A person reopened" in closed.comment


def test_what_another_workflow_closed_is_neither_claimed_nor_reopened(github, bot):
    pull = github.open_pull(shop.BREAKING)
    github.set_state(pull, "closed", by=BOT)
    assert (bot.dispatch(pull).code, "**Closed**" in pull.comment) == (1, False)
    github.push(pull, shop.HARMLESS)
    assert (bot.dispatch(pull).result["head"], pull.state) == (pull.head, "closed")


def test_a_close_that_was_called_off_is_not_taken_for_a_reopening(github, bot):
    pull = github.open_pull(shop.BREAKING)
    github.when("POST", "/comments", lambda: setattr(pull, "draft", True), after=True)
    bot(pull)
    pull.draft = False
    bot(pull, "ready_for_review")
    assert pull.state == "closed"


def test_calling_off_a_close_leaves_a_newer_report_alone(github, bot):
    pull = github.open_pull(shop.BREAKING)

    def overtake():
        failed, fixed = pull.head, github.push(pull, shop.HARMLESS)
        pull.comments[0]["body"] = pull.comment.replace(failed, fixed) + "\nThe newer report."

    github.when("POST", "/statuses/", overtake, after=True)
    bot(pull)
    assert (pull.state, pull.comment.endswith("The newer report.")) == ("open", True)


def test_a_change_shown_to_be_intended_reopens_it_with_the_check_still_red(github, bot, closed):
    tip = github.push(closed, {shop.SCENARIOS_PATH: shop.scenarios(refund="30 days")})
    bot.dispatch(closed)
    assert (closed.state, github.status_of(tip)["state"]) == ("open", "failure")


def test_a_fix_that_is_pushed_over_while_it_is_evaluated_does_not_reopen_it(github, bot, closed):
    github.push(closed, shop.HARMLESS)
    github.when("GET", "/compare/", lambda: github.push(closed, shop.BREAKING))
    assert (bot.dispatch(closed).outputs["verdict"], closed.state) == ("pass", "closed")


def test_an_accept_label_whose_own_run_is_still_to_come_is_kept_and_stops_the_close(github, bot):
    pull = github.open_pull(shop.BREAKING)
    opened = bot.payload(pull, "opened")
    github.label(pull, "expertbank:accept")
    bot.run("pull_request", opened)
    assert (pull.state, "expertbank:accept" in pull.labels) == ("open", True)
