"""A prompt's schema can be anything, and fitting it to a server must neither crash nor change what it allows."""

import contextlib
import json
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from expertbank.llm import schemas
from expertbank.llm.providers.anthropic import dialect_for, parameters_of
from expertbank.llm.providers.chat_format import chat_request, format_for
from expertbank.llm.providers.dialect import Dialect
from expertbank.prompts.prompt import load_prompt
from expertbank.prompts.reading import BadPrompt, NotChat
from tests.llm.test_model_client import ASK

WORDS = ["type", "properties", "items", "required", "enum", "anyOf", "allOf", "$ref", "$defs", "definitions", "const"]
WORDS += ["additionalProperties", "description", "object", "array", "string", "name", "kind", "a?", "a(enum)", "(*)"]
WORDS += ["a?(object)", "parameters", "bindings", "function", "enumValues", "thread", "format", "options"]
LEAVES = st.sampled_from([*WORDS, None, True, 1, ""])
JUNK = st.recursive(
    LEAVES, lambda it: st.lists(it, max_size=2) | st.dictionaries(st.sampled_from(WORDS), it, max_size=3), max_leaves=8
)
TYPED = st.builds(
    lambda kind, more: {"type": kind, **more},
    st.sampled_from(["object", "array", "string"]),
    st.dictionaries(st.sampled_from(WORDS[1:13]), JUNK, min_size=1, max_size=3),
)
FIELDS = st.dictionaries(st.sampled_from("ab"), st.just({"type": "integer"}))
OBJECTS = st.fixed_dictionaries(
    {"type": st.just("object"), "properties": FIELDS},
    optional={
        "required": st.lists(st.sampled_from("abc"), unique=True),
        "additionalProperties": st.sampled_from([True, False, {"type": "integer"}]),
    },
)


@given(TYPED)
def test_any_schema_can_be_sent_to_either_api(schema):
    request = replace(ASK, schema=schema)
    json.dumps(parameters_of(request, dialect_for(request)))
    request = replace(request, schema=schemas.modern(schema))
    json.dumps(chat_request(request, Dialect("chat", format_for(request))))


@given(OBJECTS, st.dictionaries(st.sampled_from("abc"), st.just(1)))
def test_a_schema_is_made_strict_only_if_that_loses_nothing_that_it_names(schema, value):
    if format_for(replace(ASK, schema=schema)) == "strict":
        is_named = "additionalProperties" in schema or value.keys() <= schema["properties"].keys()
        before, after = (Draft202012Validator(each).is_valid(value) for each in (schema, schemas.strict(schema)))
        assert after == (before and is_named)


@given(st.sampled_from(["outputs", "tools", "inputs", "model", "template", "sample"]), JUNK)
def test_any_header_is_read_or_refused(key, value):
    for name, header in (("a.prompty", {key: value}), ("a.prompt", {"output": {"schema": value}})):
        [(field, written)] = header.items()
        with contextlib.suppress(BadPrompt, NotChat):
            assert load_prompt(name, f"---\n{field}: {json.dumps(written)}\n---\nHi").body == "Hi"
