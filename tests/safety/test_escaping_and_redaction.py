import html
import json
import re
from urllib.parse import quote, quote_plus

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import BaseModel

from expertbank.safety.escaping import log_text, markdown_block, markdown_code, markdown_text, printable
from expertbank.safety.fencing import fence, is_quote_of
from expertbank.safety.redaction import redact, redact_result

PIECES = [
    *"`|<>[]()!*_~#@&\\-+=:. \n\r\ta1",
    "```",
    "<!--",
    "</details>",
    "http://x.example",
    "www.x.example",
    "::",
    "##[",
]
MARKUP = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


def tags(markdown):
    rendered = cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE)
    return re.findall(r"<([!\w]+)", rendered)


@given(MARKUP)
def test_text_adds_no_element_to_a_paragraph_or_a_cell(text):
    assert tags(markdown_text(text)) in (["p"], [])
    row = "| a | b |\n|---|---|\n| %s | **end** |"
    assert tags(row % markdown_text(text)) == tags(row % "x")
    assert [tag for tag in tags(row % markdown_code(text)) if tag != "code"] == tags(row % "x")


def test_text_notifies_nobody_and_reads_as_it_was_written():
    written = "@ada #12 GH-3 :tada: &#64;ada &lt;"
    shown = html.unescape(cmarkgfm.github_flavored_markdown_to_html(markdown_text(written)))
    assert not re.search(r"@\w|#12|GH-\d|:tada:", shown)
    assert shown.replace("\u200b", "") == f"<p>{written}</p>\n"


@pytest.mark.parametrize("control", "\x1b\r\x9b\u2028\u202e\u2066\ud800", ids=ascii)
def test_nothing_can_move_the_cursor_or_turn_text_around(control):
    assert printable(f"a{control}b\tc\r\n") == "a\ufffdb\tc\n"


@given(MARKUP)
@example("```\n<b>")
@example("`" * 300 + "\n<b>")
def test_text_cannot_leave_its_block(text):
    assert tags(markdown_block(text) + "\n\n# After") == ["pre", "code", "h1"]


@given(MARKUP)
def test_text_cannot_issue_a_workflow_command(text):
    assert not re.search(r"(?m)^\s*::|##\[", log_text(text))


@given(MARKUP)
def test_text_cannot_close_its_fence(text):
    closing = fence("answer", text).rpartition("\n")[2]
    assert fence("answer", text + closing).rpartition("\n")[2] != closing


def test_quotes_must_stand_in_the_text_in_order():
    text = "**Never** run it:\n it wipes the “whole” disk."
    assert is_quote_of('never run it ... the "whole" disk', text)
    wrong = ("", "...", "disk ... never", "disk ... disk", "always run it", "***")
    assert [words for words in wrong if is_quote_of(words, text)] == []
    assert is_quote_of("***", "***")


def test_several_secrets_on_a_line_all_go():
    first, second = "sk-ant-" + "api03-Zq81kfLw02PxVb7Tn4", "AKIA" + "Q7W2E9R4T6Y1U3I5"
    assert redact(f"a {first} b {second} c {first}") == "a [redacted] b [redacted] c [redacted]"
    assert redact("key = 'sk-ant-your-key-goes-here'") == "key = 'sk-ant-your-key-goes-here'"


def test_a_known_secret_goes_in_every_spelling():
    secret = 'p&ss "w0rd"'
    spellings = [secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1], html.escape(secret)]
    assert redact(" ".join(spellings * 2), [secret]) == " ".join(["[redacted]"] * 10)


def test_a_secret_inside_another_leaves_no_tail():
    assert redact("a open-sesame-42 b", ["open-sesame-42", "sesame"]) == "a [redacted] b"


@pytest.mark.parametrize(
    "prefix", ["sk-", "sk-proj-", "ghs_", "github_pat_", "glpat-", "AIza", "xoxb-", "sk_live_", "hf_", "npm_"]
)
def test_each_providers_key_goes(prefix):
    assert redact(f"key={prefix}{'a1B2c3D' * 5};") == "key=[redacted];"


def test_a_result_is_redacted_at_every_depth():
    class Node(BaseModel):
        notes: dict[str, tuple[str, ...]] = {}
        children: list["Node"] = []

    def tree(word):
        return Node(children=[Node(notes={f"key {word}": (f"value {word}",)})])

    assert redact_result(tree("hunter2"), ["hunter2"]) == tree("[redacted]")


def test_a_private_key_goes_whole_even_with_headers():
    body = "TWFkZSB1cCBmb3IgYSB0ZXN0LCBub3QgYSBrZXku" * 2
    for headers in ("", "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B\n\n"):
        key = "-----BEGIN RSA " + f"PRIVATE KEY-----\n{headers}{body}\n-----END RSA PRIVATE KEY-----"
        assert redact(f"before {key} after") == "before [redacted] after"


def test_a_password_in_an_address_goes_but_a_placeholder_stays():
    for password in ("tr0ub4dor", "%40tr0ub4dor"):
        assert redact(f"postgres://ada:{password}@db/shop") == "postgres://ada:[redacted]@db/shop"
    for placeholder in ("password", "${PASSWORD}", "%s", "%(secret)s", "%DB_SECRET%"):
        assert placeholder in redact(f"postgres://ada:{placeholder}@db/shop")
