"""`/expertbank` in a comment."""

import pytest

from tests.support import shop

ACCEPT = "expertbank:accept"
WORSE = {shop.PATH: shop.prompt(without=["delivery", "warranty"])}


def state(github, pull):
    return (github.status_of(pull.head) or {}).get("state")


def reply(pull):
    return pull.comments[-1]["body"]


def test_review_evaluates_a_fork_and_rerun_draws_fresh_samples(github, bot, model):
    pull = github.open_pull(shop.BREAKING, fork=True)
    assert bot.comment(pull, " /ExpertBank Review please\r\nThanks.", "triager").code == 1
    assert (state(github, pull), pull.labels) == ("failure", {"expertbank:fail"})
    assert [each.body for each in github.writes if each.path.endswith("/reactions")] == [{"content": "eyes"}]
    paid = len(model.calls)
    bot.comment(pull, "/expertbank review")
    assert len(model.calls) == paid
    bot.comment(pull, "/expertbank rerun")
    assert len(model.calls) == 2 * paid


@pytest.mark.parametrize(
    ("text", "by", "why"),
    [
        ("/expertbank review", "author", "takes triage or write access, which `author` does not have"),
        ("/expertbank rerun", "author", "takes triage or write access"),
        ("/expertbank accept", "triager", "takes write access, which `triager` does not have"),
        ("/expertbank approve @all", "maintainer", "That is not a command. `/expertbank review`"),
        ("/expertbank", "maintainer", "That is not a command."),
        ("/expertbank accept", "maintainer", "has no report yet"),
        ("/expertbank accept 0000000", "maintainer", "not that one"),
    ],
)
def test_a_refused_command_gets_a_reply_and_nothing_else(github, bot, model, text, by, why):
    pull = github.open_pull(shop.BREAKING)
    assert bot.comment(pull, text, by).code == 0
    assert why in reply(pull)
    assert (len(github.writes), model.calls) == (1, [])


@pytest.mark.parametrize(
    ("text", "by"),
    [
        ("> /expertbank accept", "maintainer"),
        ("Do not write /expertbank accept", "maintainer"),
        ("/expertbanks review", "maintainer"),
        ("/expertbank review", "other[bot]"),
    ],
)
def test_other_comments_start_nothing(github, bot, text, by):
    assert bot.comment(github.open_pull(shop.BREAKING), text, by).code == 0
    assert github.requests == []


def test_a_workflow_with_its_own_words_for_a_run_keeps_them(github, bot):
    pull = github.open_pull(shop.BREAKING)
    assert bot.comment(pull, "/check-prompts", pr_number=pull.number).code == 1


def test_accept_lasts_while_the_accepted_prompt_does(github, bot):
    pull = github.open_pull(shop.BREAKING)
    bot(pull)
    assert bot.comment(pull, "/expertbank accept").code == 0
    bot(pull, "labeled", sender="our-app[bot]", more={"label": {"name": ACCEPT}})
    assert (state(github, pull), ACCEPT in pull.labels) == ("success", True)
    github.push(pull, {"notes.txt": "More."})
    assert (bot(pull, "synchronize").code, state(github, pull)) == (0, "success")
    github.push(pull, WORSE)
    assert (bot(pull, "synchronize").code, state(github, pull), ACCEPT in pull.labels) == (1, "failure", False)


@pytest.mark.parametrize("reported", [False, True])
def test_accept_does_not_cover_a_push_that_got_in_before_its_job(github, bot, reported):
    pull = github.open_pull(shop.BREAKING)
    bot(pull)

    def push():
        github.push(pull, WORSE)
        if reported:
            bot(pull, "synchronize")

    bot.comment(pull, "/expertbank accept", then=push)
    assert (state(github, pull), ACCEPT in pull.labels) == ("failure" if reported else None, False)
    assert f"`/expertbank accept {pull.head[:12]}`" in reply(pull)
    bot.comment(pull, f"/expertbank accept {pull.head[:12]}")
    assert state(github, pull) == "success"


def test_an_acceptance_does_not_cover_what_another_base_branch_brings_in(github, bot):
    other, older = "prompts/other.md", github.commit({"prompts/other.md": shop.PROMPT})
    github.commit({other: shop.BREAKING[shop.PATH]})
    pull = github.open_pull(shop.BREAKING)
    bot(pull)
    bot.label(pull, ACCEPT)
    assert state(github, pull) == "success"
    pull.base, pull.base_ref = older, "release"
    assert bot(pull, "edited", more={"changes": {"base": {}}}).code == 1
    assert (state(github, pull), ACCEPT in pull.labels) == ("failure", False)


def test_of_several_jobs_only_the_one_that_publishes_replies(github, bot, model):
    pull = github.open_pull(shop.BREAKING)
    bot.comment(pull, "/expertbank rerun", "author", shard="1/2")
    assert (github.writes, model.calls) == ([], [])
    bot.comment(pull, "/expertbank rerun", "author", merge="shards")
    assert "Nothing was done" in reply(pull)
