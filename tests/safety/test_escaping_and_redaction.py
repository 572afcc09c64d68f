import html
import json
import re
from urllib.parse import quote

import cmarkgfm
from cmarkgfm.cmark import Options
from hypothesis import given
from hypothesis import strategies as st

from expertbank.safety.escaping import log_text, markdown_block, markdown_code, markdown_text
from expertbank.safety.fencing import fence, is_quote_of
from expertbank.safety.redaction import redact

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


@given(MARKUP)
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
    assert not any(is_quote_of(words, text) for words in ("", "...", "disk ... never", "always run it"))


def test_several_secrets_on_a_line_all_go():
    first, second = "sk-ant-" + "api03-Zq81kfLw02PxVb7Tn4", "AKIA" + "Q7W2E9R4T6Y1U3I5"
    assert redact(f"a {first} b {second} c {first}") == "a [redacted] b [redacted] c [redacted]"
    assert redact("key = 'sk-ant-your-key-goes-here'") == "key = 'sk-ant-your-key-goes-here'"


def test_a_known_secret_goes_in_every_spelling():
    secret = 'p&ss "w0rd"'
    spelled = " ".join([secret, quote(secret, safe=""), json.dumps(secret)[1:-1], html.escape(secret)])
    assert redact(spelled, [secret]) == " ".join(["[redacted]"] * 4)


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
