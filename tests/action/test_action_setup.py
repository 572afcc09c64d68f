"""A step that is set up wrongly says what to fix, in the summary too, and touches nothing."""

import pytest


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"mode": "reveiw"}, "mode"),
        ({"auto_close": "maybe"}, "auto-close"),
        ({"max_cost": "-1"}, "max-cost"),
        ({"max_cost": "nan"}, "max-cost"),
        ({"pr_number": "twelve"}, "pr-number"),
        ({"model": "acme:pro"}, "does not name a model"),
    ],
)
def test_a_bad_input_is_named(github, action, inputs, said):
    ran = action(github.open_pull({"a.txt": "A"}), **inputs)
    assert (ran.code, ran.outputs["verdict"], github.requests) == (2, "inconclusive", [])
    assert said in ran.summary
    assert "::error " in ran.log


def test_outside_a_workflow_it_points_to_the_command_line(cli):
    ran = cli("action")
    assert ran.code == 2
    assert "expertbank review --pr" in ran.err


@pytest.mark.parametrize(
    ("event", "payload", "said"),
    [
        ("push", {}, "input `pr-number`"),
        ("pull_request", [], "not the payload"),
        ("pull_request", {}, "not the payload"),
    ],
)
def test_an_event_without_a_pull_request_is_refused(action, event, payload, said):
    ran = action.run(event, payload)
    assert ran.code == 2
    assert said in ran.summary


@pytest.mark.parametrize("activity", ["edited", "unlabeled", "closed", "assigned"])
def test_other_activity_does_nothing(github, action, activity):
    ran = action(github.open_pull({"a.txt": "A"}), activity)
    assert (ran.code, ran.outputs["verdict"], github.requests) == (0, "skipped", [])
    assert "nothing to do" in ran.summary
