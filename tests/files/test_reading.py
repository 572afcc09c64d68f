import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from expertbank.errors import UserError
from expertbank.files import front_matter
from expertbank.files.authored import parse
from expertbank.files.tree import NotText, decode

TEXT = st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff") | st.just("\n"))
DATA = st.recursive(
    st.none() | st.integers() | TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=8
)


@given(TEXT, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]), st.sampled_from(["\n", "\r\n"]))
def test_text_survives_any_encoding_and_line_end(text, encoding, line_end):
    assert decode(text.replace("\n", line_end).encode(encoding), "file") == text


@pytest.mark.parametrize(
    "text",
    [
        "",
        "BMW owners write to you.",
        "\x1b[1mbold\x1b[0m",
        "\x1b$B$3$s\x1b(B ~{<:Ky2;S{#,~} +ZeVnLIqe-",
        '<meta charset="shift_jis"> a\\b ~',
        '<meta charset="iso-8859-1"> é',
        pytest.param("Be brief.\n" * 50_000 + "é", id="a late accent"),
    ],
)
def test_utf_8_is_never_taken_for_something_else(text, caplog):
    assert (decode(text.encode(), "file"), caplog.messages) == (text, [])


def test_binary_data_is_refused():
    with pytest.raises(NotText):
        decode(bytes(range(256)), "file")


@given(DATA)
def test_json_reads_back(data):
    assert parse(json.dumps(data), "file.JSON") == data


@given(st.text(alphabet="ab:-[]{}&*!|>'\"#, \n\t<1"), st.sampled_from(["file.yml", "file.json"]))
def test_any_text_parses_or_gets_a_message_that_names_the_file(text, name):
    try:
        parse(text, name)
    except UserError as error:
        message = str(error)
    else:
        message = name
    assert message.startswith(name)


@given(TEXT)
def test_the_body_after_front_matter_is_untouched(body):
    document = front_matter.split(f"\n---\nname: x\n---\n{body}")
    assert (document.body, document.body_line) == (body, 5)


@pytest.mark.parametrize(
    "text", ["---\nJust a rule, then prose.\n---\nMore", "---\nname: never closed\n", "a\n---\nb: c\n---"]
)
def test_horizontal_rules_are_not_front_matter(text):
    assert front_matter.split(text).body == text


def test_a_header_that_is_not_yaml_is_read_by_lines():
    assert front_matter.loose_fields("globs: **/*\nModel: 'x'") == {"globs": "**/*", "model": "x"}
