import pytest
from hypothesis import given
from hypothesis import strategies as st

from expertbank.scorers.assertions import Assertion
from expertbank.scorers.score import CannotCheck

NEEDS_ID = {"type": "object", "required": ["id"], "properties": {"id": {"type": "string", "pattern": "^a"}}}


@pytest.mark.parametrize(
    ("kind", "value", "good", "bad"),
    [
        ("equals", "yes", "yes", "yes."),
        ("equals", 45, "45", "45.5"),
        ("equals", {"a": 1}, '{ "a" : 1 }', '{"a": 2}'),
        ("contains", "Day", "A Day", "a day"),
        ("contains", 80, "$80", "$8"),
        ("icontains", "ÉTÉ", "en été", "en hiver"),
        ("contains-any", ["a", "b"], "b", "B"),
        ("contains-any", "x, y", "y", "z"),
        ("contains-all", ["a", "b"], "ba", "a"),
        ("icontains-any", ["a", "b"], "B", "c"),
        ("icontains-all", ["a", "b"], "BA", "A"),
        ("starts-with", "Dear", "Dear you", " Dear you"),
        ("regex", r"\b\d{2} days", "in 45 days", "in 5 days"),
        ("is-json", None, " null ", "NaN"),
        ("is-json", NEEDS_ID, '{"id": "ab"}', '{"id": "b"}'),
        ("contains-json", None, 'Here: ```{"a": "}"}```', "Here: {a: 1}"),
        ("contains-json", NEEDS_ID, '{"x": 1} then {"id": "a"}', '{"x": 1}'),
        ("word-count", 2, "one\ntwo", "one"),
        ("word-count", {"min": 2, "max": 3}, "a b c", "a b c d"),
        ("word-count", {"max": 1}, "", "a b"),
    ],
)
def test_each_assertion_and_its_negation(kind, value, good, bad):
    plain, negated = Assertion(type=kind, value=value), Assertion(type=f"not-{kind}", value=value)
    assert plain.problem_with(good) is negated.problem_with(bad) is None
    assert plain.problem_with(bad).startswith("should ")
    assert negated.problem_with(good).startswith("should not ")


@given(st.text(), st.text(min_size=1), st.text())
def test_text_contains_its_parts(before, part, after):
    assert Assertion(type="contains", value=part).problem_with(before + part + after) is None


@given(st.text(alphabet='{}[]":,1a \\'))
def test_whatever_is_a_json_object_contains_json(text):
    if Assertion(type="is-json", value={"type": "object"}).problem_with(text) is None:
        assert Assertion(type="contains-json").problem_with(text) is None


@pytest.mark.parametrize("schema", [{"$ref": "http://127.0.0.1:9/schema"}, {"$ref": "#"}, {"pattern": "^(a|aa|a)+$"}])
@pytest.mark.slow
def test_a_schema_cannot_fetch_or_hang(schema):
    with pytest.raises(CannotCheck):
        Assertion(type="is-json", value=schema).problem_with(f'"{"a" * 80}!"')
