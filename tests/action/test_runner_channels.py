"""Whatever the text, it cannot add a command, an output or a state."""

import contextlib
import io
import os
import re
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from expertbank.action.comment import BotComment, State
from expertbank.action.runner import Runner
from expertbank.github.api import GitHub
from expertbank.github.pulls import PullName
from expertbank.safety.escaping import markdown_block, markdown_text
from tests.support.github_server import TOKEN

PIECES = ["\n", "\r", " ", "::", "##[", "]", ",", "%0A", "=", "<<", "verdict", "```", "\u2028", "\x85", "-->"]
PIECES += [
    "<!-- expertbank-notice -->\n",
    "<!-- /expertbank-notice -->\n\n",
    '<!-- expertbank-state {"closed":true} -->\n',
]
foreign = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@given(foreign, foreign)
def test_an_annotation_is_one_command(message, file):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        Runner({}).annotate("error", message, file=file)
    [line] = out.getvalue().splitlines()
    assert re.match("::error title=expertbank,file=[^:,]*::", line)
    assert "##[" not in line


@given(foreign)
@settings(max_examples=50)
def test_a_value_stays_one_output(tmp_path_factory, value):
    file = tmp_path_factory.mktemp("outputs") / "file"
    Runner({"GITHUB_OUTPUT": str(file)}).set_outputs({"reason": value})
    first, *rest = file.read_bytes().decode().splitlines()
    assert (first.startswith("reason=") and not rest) or rest.index(first.removeprefix("reason<<")) == len(rest) - 1


@given(foreign, foreign)
def test_a_report_and_its_state_come_back_from_the_comment_as_they_went_in(reason, answer):
    kept = SimpleNamespace(updated_at=None, body="", url="")
    comment = BotComment(None, PullName("a/b", 1), "review", "w.yml", "check")
    comment._sticky = SimpleNamespace(
        marker="", find=lambda: kept, put=lambda text: vars(kept).update(body=text) or kept
    )
    report = f"## Fail\n\nBecause {markdown_text(reason)}.\n\n{markdown_block(answer)}"
    comment.write(State(commit="abc"), report, "A notice.\n\nAnd more.")
    assert (comment.read().state, comment.read().report) == (State(commit="abc"), report)


def test_a_summary_stays_under_the_size_at_which_the_runner_drops_it(tmp_path):
    Runner({"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}).summarize("# Fail\n" + "é" * 600_000)
    assert (tmp_path / "summary").stat().st_size < 1024 * 1024
    assert (tmp_path / "summary").read_text().startswith("# Fail")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_what_root_wrote_is_handed_to_the_runners_user(github, action):
    os.chown(action.workspace, 1001, 1001)
    ran = action(github.open_pull({"app.py": ""}))
    assert (ran.workspace / ran.outputs["result-path"]).stat().st_uid == 1001


def test_each_mode_of_one_workflow_keeps_its_own_comment(github):
    pull, modes = github.open_pull({"a.txt": "A"}), ["review", "grade", "drill"]
    for mode in modes * 2:
        BotComment(GitHub(TOKEN, github.url), PullName.parse(pull.name), mode, "w.yml", "check").write(State(), mode)
    assert [comment["body"].splitlines()[2] for comment in pull.comments] == modes
