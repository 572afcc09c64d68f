"""Laying an edit over a prompt's sentences, and the check for a fact."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from expertbank.llm.models import Answer
from expertbank.prompts.prompt import load_prompt
from expertbank.review.derived.instructions import unlisted
from expertbank.review.derived.sentences import SentenceEdit, find, sentences_of
from expertbank.scorers.assertions import Assertion
from expertbank.scorers.judge import Finding, criteria_inquiry
from expertbank.targets.prompt import PromptTarget
from expertbank.transcript import Transcript

TEXTS = st.lists(
    st.sampled_from(["Be kind. ", "No", " 3.5", "\n", "\n\n", "- ", "はい。", "x" * 600, "?", "\t", "*a*"])
)
TEXTS = TEXTS.map(lambda parts: "Hi " + "".join(parts))


def target(text):
    return PromptTarget.of(load_prompt("a.md", text))


@given(TEXTS)
def test_sentences_join_up_to_the_text_and_know_their_lines(text):
    sentences = sentences_of(target(text))
    assert "".join(each.written for each in sentences) == text
    assert all(each.written.strip() in text.split("\n")[each.line - 1] for each in sentences)
    assert all(len(each.written.strip()) <= 1001 for each in sentences)


@given(TEXTS, TEXTS)
def test_no_word_leaves_a_prompt_without_being_touched(old, new):
    edit = SentenceEdit(target(old), target(new))
    noticed = {at for each in unlisted(edit, []) for at in each.span}
    kept = {each.words for each in edit.new}
    assert all(
        at in noticed for at, it in enumerate(edit.old) if it.words not in kept and any(map(str.isalnum, it.words))
    )


def test_only_the_changed_sentence_of_a_line_is_touched_and_renumbering_touches_nothing():
    edit = SentenceEdit(
        target("1. Be kind. Be brief.\n2. Be **true**.\n"), target("1. Wait.\n2. Be kind. Be long.\n3. Be **true**.\n")
    )
    assert [edit.touches(find(quote, edit.old)) for quote in ("be kind", "Be brief.", "Be true")] == [
        False,
        True,
        False,
    ]
    assert (edit.successor(find("Be brief", edit.old)), find("Be rude", edit.old)) == ("Be long.", None)


class Judge:
    def __init__(self, met):
        self.met, self.asked = met, 0

    async def observe(self, inquiry, transcript):
        self.asked += 1
        return criteria_inquiry(["a"]).shape(criterion_1=Finding(quote="", explanation="Seen.", met=self.met))


@pytest.mark.parametrize(
    ("answer", "met", "passes", "asked"),
    [
        ("Just **1 Day**.", False, 1, 0),
        ("In 21 days.", False, 0, 1),
        ("In 24 hours.", True, 1, 1),
        ("期間は1 dayです", False, 1, 0),
    ],
)
def test_a_fact_goes_to_the_judge_only_when_its_usual_words_are_missing(answer, met, passes, asked):
    judge, scorer = Judge(met), Assertion(type="mentions", value={"any": ["1 day"], "or": "Says one day."}).scorer
    assert (asyncio.run(scorer.score(Transcript("?", Answer(answer)), judge)).value, judge.asked) == (passes, asked)


def test_a_long_paragraph_is_split_at_its_sentences():
    assert len(sentences_of(target("Answer each question with care. " * 200))) == 200


def test_a_sentence_in_json_is_placed_on_its_line():
    text = '[\n{"role": "system", "content": "Be kind."},\n{"role": "user", "content": "Say \\"hi\\" to all."}\n]'
    assert [each.line for each in sentences_of(PromptTarget.of(load_prompt("a.json", text)))] == [2, 3]
