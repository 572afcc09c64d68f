"""Tracing a regression to its lines."""

import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from expertbank.review.edits import Edit, lines_of
from tests.support import shop
from tests.support.model_server import HttpError

HEADER = "---\ndescription: A shop.\n---\n"
RULES = "".join(f"Rule {number} stands.\n" for number in range(6))
REWORDED = RULES.replace("stands", "holds")


def blamed(run):
    return [(each["start_line"], each["change"], each["scenarios"]) for each in run.json["files"][0]["blame"]]


@pytest.fixture
def edit(repo, model):
    def make(head, base=shop.prompt() + RULES, respond=shop.answer):  # noqa: B008
        repo.commit({shop.PATH: base, shop.SUITE: shop.suite()})
        repo.write({shop.PATH: head})
        model.respond = respond

    return make


def test_each_regression_gets_its_line_counted_with_the_front_matter(edit, cli):
    head = shop.prompt(without=["warranty"]).replace("45 days", "easy") + REWORDED
    edit(HEADER + head, HEADER + shop.prompt() + RULES)
    run = cli("review", "--json")
    assert blamed(run) == [(5, "changed", ["returns"]), (7, "deleted", ["warranty"])]
    assert run.json["files"][0]["blame"][1]["before"] == "warranty: 7 years"
    again = cli("review")
    assert "The change to line 5 breaks returns. Fresh samples passed 5/5 with it undone, and 0/5" in again.out
    assert ": 0 requests" in again.out


def test_a_noisy_model_costs_few_calls_beyond_the_verdict(edit, cli):
    rng = random.Random(1)
    slips = itertools.cycle([rng.random() < 0.05 for _ in range(500)])
    edit(
        shop.TIDIED.replace("Portland", "nearby") + REWORDED, respond=lambda call: shop.answer(call) * (not next(slips))
    )
    assert blamed(cli("review", "--json", "--no-blame", "--concurrency", 1)) == []
    run = cli("review", "--json", "--concurrency", 1)
    assert blamed(run) == [(5, "changed", ["workshop"])]
    assert 0 < run.json["usage"]["requests"] <= 40


@pytest.mark.parametrize(("needs", "together"), [(all, [[10], [7]]), (any, [[], []])])
def test_two_edits_that_fail_together_or_each_alone(edit, cli, needs, together):
    def respond(call):
        broken = call.user == "returns" and needs(f"Rule {number} holds" in call.system for number in (1, 4))
        return "No." if broken else shop.answer(call)

    edit(shop.prompt() + REWORDED, respond=respond)
    found = cli("review", "--json").json["files"][0]["blame"]
    assert [(each["start_line"], each["together_with"]) for each in found] == list(zip((7, 10), together, strict=True))


def test_it_says_so_when_no_part_can_be_singled_out(edit, cli):
    edit(
        shop.prompt() + REWORDED,
        respond=lambda call: "No." if call.user == "returns" and "holds" in call.system else shop.answer(call),
    )
    run = cli("review")
    assert run.code == 1
    assert "No part of the edit can be singled out for: returns." in run.out


def test_the_only_part_that_reaches_the_model_costs_nothing_to_blame(edit, cli):
    edit(HEADER.replace("A shop", "Shop") + shop.prompt(without=["workshop"]), HEADER + shop.prompt())
    cli("review", "--no-blame")
    run = cli("review", "--json")
    assert (blamed(run), run.json["usage"]["requests"]) == ([(7, "deleted", ["workshop"])], 0)


def test_a_change_of_model_is_blamed(edit, cli):
    edit(
        f"---\nmodel: claude-haiku-5-5\n---\n{shop.TIDIED}",
        f"---\nmodel: claude-sonnet-5-5\n---\n{shop.prompt()}",
        lambda call: "No." if "haiku" in call.model and call.user == "returns" else shop.answer(call),
    )
    assert blamed(cli("review", "--json")) == [(2, "changed", ["returns"])]


@pytest.mark.parametrize("status", [402, 401])
def test_a_fault_during_blame_leaves_the_verdict(edit, cli, model, status):
    edit(shop.TIDIED.replace("45 days", "easy") + REWORDED)
    verdict = cli("review", "--json", "--no-blame").json
    model.queue(HttpError(status))
    run = cli("review", "--json")
    assert (run.code, run.json["reason"], blamed(run)) == (1, verdict["reason"], [])
    assert run.json["files"][0]["scenarios"] == verdict["files"][0]["scenarios"]
    assert "Blame stopped early" in run.json["files"][0]["blame_note"]


_TEXTS = st.lists(st.sampled_from(["a b", "a b c", "d", "e\f", ""]), max_size=8).map("\n".join)


@given(_TEXTS, _TEXTS)
def test_undoing_every_part_gives_the_old_lines_and_none_the_new(old, new):
    edit = Edit(old, new)
    assert lines_of(edit.without(range(len(edit.parts)))) == lines_of(old)
    assert lines_of(edit.without([])) == lines_of(new)
