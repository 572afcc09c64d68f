"""A few seeds of `make bench-faults`, and proof that it would notice harm."""

from dataclasses import replace

import pytest

from benchmarks import faults
from expertbank.github.comments import Comment, StickyComment
from expertbank.llm.providers import anthropic
from expertbank.review.pairing import Pairing

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("edit", "right"), [("harmless", "pass"), ("broken", "fail")])
def test_faults_do_no_harm(edit, right):
    trials = [faults.run_trial(edit, seed) for seed in (2, 3)]

    assert [trial.harms for trial in trials] == [[], []]
    assert right in {trial.verdict for trial in trials}
    assert all(trial.model_calls["none"] < trial.model_calls.total() for trial in trials)
    assert any(trial.github_calls["carried out"] for trial in trials)


@pytest.fixture
def patient(monkeypatch):
    """For runs with no stalls, in which a busy machine must not pass for one."""
    monkeypatch.setattr(faults, "SETTINGS", "blame: false\n")


@pytest.mark.usefixtures("patient")
def test_a_flipped_verdict_would_be_noticed(monkeypatch):
    read = anthropic.read_message

    def read_carelessly(message):
        reply = read(message)
        return replace(reply, text=reply.text.replace("I do not know", "It is 45 days"))

    monkeypatch.setattr(anthropic, "read_message", read_carelessly)

    harms = faults.run_trial("broken", 0, rate=0).harms

    assert {"the verdict was pass", "a status said success", "the exit code was 0"} <= set(harms)


@pytest.mark.usefixtures("patient")
def test_drift_that_is_blamed_on_the_edit_would_be_noticed(monkeypatch):
    monkeypatch.setattr(Pairing, "number", lambda self, draw: draw.sample)
    monkeypatch.setattr(Pairing, "finished", lambda self, draw: None)

    assert "the verdict was fail" in faults.run_trial("harmless", 2, rate=0).harms


@pytest.mark.usefixtures("patient")
def test_a_comment_that_is_posted_again_blindly_would_be_noticed(monkeypatch):
    def put_twice(self, text):
        body = {"body": f"{self.marker}\n{text}"}
        for _ in range(2):
            posted = self.github.write("POST", f"{self.pull.issue_path}/comments", "comment", "write", body)
        return Comment.model_validate(posted)

    monkeypatch.setattr(StickyComment, "put", put_twice)

    assert faults.run_trial("harmless", 0, rate=0).harms == ["the comment was doubled"]


@pytest.mark.usefixtures("patient")
def test_a_close_with_no_comment_would_be_noticed(monkeypatch):
    monkeypatch.setattr(StickyComment, "put", lambda self, text: Comment(id=1))

    assert faults.run_trial("broken", 0, rate=0).harms == ["a close was asked for before the comment was posted"]
