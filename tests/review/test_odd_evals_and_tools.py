"""Whatever a file of evals or tools holds, it is read or refused with a message."""

import contextlib
import json
from dataclasses import dataclass

from hypothesis import given, settings
from hypothesis import strategies as st

from expertbank.files.tree import Listing
from expertbank.prompts.formats.tools import tools_in
from expertbank.prompts.parts import parts_of
from expertbank.scenarios.skill_evals.source import SkillEvals
from expertbank.scenarios.tools import Toolbox
from expertbank.settings import Settings

KEYS = [
    *("prompt", "query", "files", "assertions", "expected_output", "should_trigger", "type", "value", "path"),
    *("name", "inputs", "expected", "graders", "config", "behavior", "output_contains", "tool", "input_match", "min"),
    *("content", "max", "before", "after", "pattern", "result", "results", "error", "arguments", "times", "parameters"),
]
WORDS = ["", "a", "..", "(", "regex", "llm", "tool_used", "tool_order", "text", "Read", "Skill", "object", "file://"]
VALUES = st.recursive(
    st.sampled_from([*WORDS, None, True, 0, -1, 1.5]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=8,
)
ENTRIES = st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=4)


@dataclass
class Files:
    texts: dict

    def all_files(self):
        return Listing(frozenset(self.texts))

    def read(self, path, limit):
        return self.texts[path].encode() if path in self.texts else None


@settings(max_examples=100)
@given(ENTRIES, st.sampled_from(WORDS))
def test_every_eval_runs_or_is_accounted_for(entry, kind):
    case = {"prompt": "a"} | entry
    written = {
        "a/evals/evals.json": [case],
        "a/eval.yaml": {"tasks": [case], "graders": [{"type": kind, "config": entry}]},
        "a/evals/one/case.yaml": {"prompt": "a", "graders": [entry | {"type": kind}]},
    }
    for path, data in written.items():
        tree = Files({"a/SKILL.md": "Help.", path: json.dumps(data)})
        source = SkillEvals(tree, Settings(), lambda path: False)
        suites = source.suites_for("a/SKILL.md")
        assert suites or source.notes_for("a/SKILL.md", tree)
        assert all(each.turns and each.assertions for suite in suites for each in suite.scenarios)


@settings(max_examples=100)
@given(ENTRIES, VALUES)
def test_a_tool_is_read_or_refused(entry, schema):
    with contextlib.suppress(ValueError):
        assert all(rule.content for rule in Toolbox.read([entry | {"name": "a"}]).rules)
    tool = {"name": "a b", "description": "Does it.", "input_schema": schema}
    for path, source in {"a.py": f"TOOLS = [{tool!r}]", "a.ts": f"const tools = [{json.dumps(tool)}];"}.items():
        part = parts_of(path, source).get("(tools)")
        assert isinstance(schema, list) or [each.name for each in tools_in("a::(tools)", part.text)] == ["a_b"]
