"""An edit's parts, and its diff."""

import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from expertbank.review.edits import Edit, unified_diff

texts = st.builds(
    lambda lines, ending: "\n".join(lines) + ending,
    st.lists(st.sampled_from(["", "Be kind.", "Be brief.", "Loans last 21 days.", "- a", "+ b"]), max_size=25),
    st.sampled_from(["", "\n"]),
)


def test_one_line_is_found_among_many_that_repeat():
    lines = [f"Rule {number % 50} of the library holds at every desk." for number in range(8000)]
    edited = ["Welcome.", *lines[:4000], *lines[4001:], "Goodbye."]
    edit = Edit("\n".join(lines), "\n".join(edited))
    assert [(len(part.old), len(part.new)) for part in edit.parts] == [(0, 1), (1, 0), (0, 1)]
    assert unified_diff("\n".join(lines) + "\n", "\n".join(edited) + "\n", "prompt").count("\n") < 25


@settings(max_examples=40)
@given(texts, texts, st.sampled_from([1, 3]))
def test_git_applies_the_diff(tmp_path_factory, old, new, context):
    file = tmp_path_factory.mktemp("diff") / "prompt"
    file.write_text(old)
    if diff := unified_diff(old, new, "prompt", context):
        subprocess.run(["git", "apply", "--whitespace=nowarn"], input=diff, text=True, cwd=file.parent, check=True)
    assert file.read_text() == new
