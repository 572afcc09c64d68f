"""A model's Markdown, on the page and as GitHub's own parser reads the saved file."""

import html
import re
from datetime import UTC, datetime

import cmarkgfm
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from expertbank.drills.drill import Drill, Position
from expertbank.drills.feedback import DrillEvaluation
from expertbank.drills.prose import to_html, to_markdown, to_plain
from expertbank.drills.reports.markdown import render
from expertbank.drills.result import scored
from tests.drills.samples import DRILL, HOSTILE, MARKDOWN, feedback

HARMLESS = {"p", "br", "ul", "ol", "li", "strong", "em", "code", "pre"}
PIECES = [
    *"`\\\n\r\t *_#|>-1.x@~&:[]()$",
    *("```", "```\n", "```py\n", "~~~", "\n\n", "    ", "===", "**", "__", "\n- ", "\n  - ", "\n7. ", "\n# ", "\n:-:"),
    *("<b>", "<!--", "www", ".e.example", "admin", "&lt;", "[a]: /x", "[a]", "[ ] ", "![a](/x)", "<https://e.example>"),
    HOSTILE,
]
MARKUP = st.lists(st.sampled_from(PIECES), max_size=16).map("".join)


def as_github(markdown):
    return cmarkgfm.github_flavored_markdown_to_html(markdown, options=cmarkgfm.Options.CMARK_OPT_UNSAFE)


def tags_in(page):
    return re.findall(r"<([^/][^ >]*)", page)


def letters_in(page):
    return re.findall("[a-z]", html.unescape(re.sub("<[^>]*>", "", page)))


def report(text):
    point = {"title": f"{text}t", "description": f"{text}d", "quote": text, "suggestion": f"{text}s"}
    said = feedback(strengths=[], improvements=[point], summary_for_next_drill=text[:500])
    drill, position = Drill(**DRILL | {"title": f"{text}t"}), Position(company_name=text, role=text)
    return render(scored(DrillEvaluation(feedback=said, model="anthropic:any"), drill, position, datetime.now(UTC)))


def test_emphasis_and_lists_are_kept_on_the_page_and_inside_the_files_bullet():
    expected = (
        "Two things are <strong>wrong</strong> in __init__:<ul><li>no check of <code>limit</code></li>"
        "<li>none of <em>window</em><ol><li>zero</li><li>less</li></ol></li></ul>"
        "See ![x](https://e.example/x.png) and &lt;b&gt;this&lt;/b&gt;."
    )
    in_file = as_github(report(MARKDOWN)).partition("<h2>Improvements</h2>")[2].partition("Suggestion")[0]
    for page in (to_html(MARKDOWN), in_file):
        assert expected in re.sub("</?p>|[\n\u200b]", "", page)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("2**n or 3**m, a*b*c", "<p>2**n or 3**m, a*b*c</p>"),
        ("## Why\none\ntwo", "<p><strong>Why</strong></p><p>one<br>two</p>"),
        (">>> f(1)\n---", "<p>&gt;&gt;&gt; f(1)<br>---</p>"),
        ("`a | b < c`", "<p><code>a | b &lt; c</code></p>"),
    ],
)
def test_what_programmers_type_is_shown_as_they_meant_it(text, shown):
    assert to_html(text).replace("\n", "") == shown
    assert as_github(to_markdown(text)).replace("\n", "").replace("<br />", "<br>") == shown


def test_a_title_loses_its_marks_and_nothing_else():
    assert to_plain("**Check** `__init__` and __len__\n[1]") == "Check __init__ and __len__ [1]"


@given(MARKUP)
@settings(max_examples=300)
def test_the_page_gets_only_harmless_tags_and_the_file_the_same_words(text):
    page = str(to_html(text))
    assert set(tags_in(page)) <= HARMLESS
    assert all(re.fullmatch(r'start="\d+"|class="language-\w+"', each) for each in re.findall(r"<\w+ ([^>]*)", page))
    assert letters_in(as_github(to_markdown(text))) == letters_in(page)


@given(MARKUP)
@settings(max_examples=300)
@example("`a``[x](https://e.example)`")
@example("```\n```\n<b>")
@example("a\n:-:")
@example("a\n\n7. - ```\n     <b>\n\n     <b>\n     ```\n")
@example("- [ ] a")
def test_the_file_links_loads_and_notifies_nothing_and_keeps_its_outline(text):
    page = as_github(report(text))
    tags = tags_in(page)
    assert set(tags) <= {"h1", "h2", *HARMLESS}
    assert [tags.count("h1"), tags.count("h2"), page.count("<em>Suggestion:</em>")] == [1, 3, 1]
    assert not re.search(r"@\w|#\d", re.sub(r"(?s)<code.*?</code>", "", page))


@pytest.mark.parametrize("text", ["*" * 2000 + "a" + "*" * 2000, "- " * 40 + "a", "*a " * 1500])
def test_deep_nesting_loses_no_words(text):
    assert letters_in(to_html(text)) == letters_in(as_github(to_markdown(text))) == re.findall("a", text)
