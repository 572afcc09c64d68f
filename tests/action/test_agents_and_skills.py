"""The example agent and skills as pull requests, whose tests come from the base branch."""

import pytest

from tests.support import agents

EVALS = "skills/repairs/evals/evals.json"


@pytest.mark.parametrize(
    ("example", "respond", "cause"),
    [
        ("refund-agent", agents.refunder, "the first to differ"),
        ("shop-skills", agents.shopkeeper, "should not choose repairs"),
    ],
)
def test_the_comment_shows_the_cause(github, action, model, example, respond, cause):
    model.respond = respond
    github.commit(agents.files_of(example, "before"))
    pull = github.open_pull(agents.files_of(example, "after"))
    assert (action(pull).code, cause in pull.comment) == (1, True)


def test_a_pull_request_cannot_soften_a_skills_evals(github, action, model):
    model.respond = agents.shopkeeper
    github.commit(before := agents.files_of("shop-skills", "before"))
    prices = "skills/repairs/references/prices.md"
    pull = github.open_pull({prices: before[prices].replace("$12", "$21"), EVALS: '{"evals": []}'})
    assert (action(pull).code, "removes 1 scenario" in pull.comment) == (1, True)


def test_accepting_a_skill_covers_no_later_edit_to_the_data_that_it_reads(github, action, model):
    skill, data = "skills/repairs/SKILL.md", "skills/repairs/references/extras.csv"
    model.respond = agents.shopkeeper
    github.commit((before := agents.files_of("shop-skills", "before")) | {data: "bell,5"})
    action(pull := github.open_pull({skill: before[skill].replace("references/prices.md", "your notes")}))
    action.label(pull, "expertbank:accept")
    for edit, state in [({"notes.txt": "More."}, "success"), ({data: "bell,500"}, "failure")]:
        github.push(pull, edit)
        action(pull, "synchronize")
        assert github.status_of(pull.head)["state"] == state
