"""Reading strings out of source: their text, their variables and their lines."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from expertbank.prompts.parts import parts_of
from expertbank.prompts.prompt import load_prompt
from expertbank.prompts.reading import BadPrompt
from expertbank.targets.prompt import PromptTarget

OPENING = "You are a helpful assistant. "
LITERALS = st.lists(st.text(st.sampled_from("ab é😀{}$`\\\"'\n\t%#"), max_size=12), min_size=2, max_size=4)


def sent(path, source, **variables):
    return load_prompt(path, source).render(variables).system


def in_python(text):
    return repr(text + "'\"")[1:-4].replace("{", "{{").replace("}", "}}")


def in_javascript(text):
    return text.replace("\\", "\\\\").replace("`", "\\`").replace("$", "\\$")


@given(LITERALS)
@settings(max_examples=60)
def test_what_is_sent_is_what_the_code_would_make(literals):
    made = OPENING + "<V>".join(literals)
    python = "SYSTEM = f'" + OPENING + "{v}".join(map(in_python, literals)) + "'"
    template = "const SYSTEM = `" + OPENING + "${v}".join(map(in_javascript, literals)) + "`"
    for path, source in (("a.py", python), ("a.ts", template), ("a.js", template)):
        assert sent(path, source, v="<V>", a="no", b="no") == made
        assert PromptTarget.of(load_prompt(path, source)).variables() == ["v"]


@given(st.text(st.characters(codec="utf-8", exclude_characters="{"), max_size=30))
@settings(max_examples=40)
def test_escapes_are_decoded(text):
    assert sent("a.js", f"const SYSTEM = {json.dumps(OPENING + text)}") == OPENING + text


TOKENS = ["x", " = ", "`", '"a b"', "f'{x}'", "${", "}", "{", "(", ")", "[", "]", ",", ":", "+", "+=", "\n", "=>", "?"]
TOKENS += ["return ", ".join", ".map", ".format", ".trim()", "class ", "function ", "system", "...", "&&", "%", "new "]


@given(st.lists(st.sampled_from(TOKENS), max_size=14), st.sampled_from(["py", "ts", "jsx", "toml", "yml", "go"]))
@settings(max_examples=300)
def test_any_source_is_read_or_refused(tokens, suffix):
    with contextlib.suppress(BadPrompt):
        for part in parts_of(f"a.{suffix}", "".join(tokens)).values():
            assert not part.lines or len(part.lines) == part.text.count("\n") + 1


@pytest.mark.parametrize(
    ("path", "source", "text"),
    [
        (
            "a.py",
            "f\"{user.name} {json.dumps(rows)} {d['key']} {self.get_rules()}\"",
            "{{user_name}} {{rows}} {{key}} {{rules}}",
        ),
        ("a.py", 'f"{a.city} {b.city} {a.city}"', "{{city}} {{city_2}} {{city}}"),
        ("a.py", """'{{"to": "{who}"}}'""", '{"to": "{{who}}"}'),
        ("a.py", """'{"a": {"b": 1}} {who}'""", '{"a": {"b": 1}} {{who}}'),
        ("a.py", '"%s owes 5%% of %d" % (who, total)', "{{who}} owes 5% of {{total}}"),
        ("a.py", '"{} and {}".format(who, RULE)', "{{who}} and Be kind."),
        ("a.py", '"{rule} {who}".format(rule=RULE, who=x)', "Be kind. {{who}}"),
        ("a.py", 'f"{DAYS} days"', "21 days"),
        ("a.py", '"\\n".join(f"- {each}" for each in [RULE, "Be brief."])', "- Be kind.\n- Be brief."),
        ("a.py", 'dedent("""\\\n    a\n      b\n    """)', "a\n  b\n"),
        ("a.py", '"{% if late %}Fine.{% else %}Thank {{ who|e }}.{% endif %}"', "Fine.Thank {{who}}."),
        ("a.ts", '`${late ? "Fine." : `Thank ${who}.`}`', "Fine. / Thank {{who}}."),
        ("a.ts", '`${late && RULE} ${who || ""}`', "Be kind. {{who}}"),
        ("a.ts", "`${rows.map((row) => `- ${row.title}`).join('\\n')}`", "- {{row_title}}"),
        ("a.ts", '"import {foo} {context}"', "import {foo} {{context}}"),
    ],
)
def test_how_a_string_is_written_out(path, source, text):
    whole = f'RULE = "Be kind."\nDAYS = 21\nSYSTEM = "{OPENING}" + ({source})\n'
    assert parts_of(path, whole)["SYSTEM"].text == OPENING + text


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", 'R = """at1\nat2"""\nSYSTEM_PROMPT = (\n  "at4 be kind now\\nat4\\n"  # at6\n\n  f"at6 {x}\\n{R}"\n)'),
        ("a.py", 'SYSTEM_PROMPT = f"""\\\nat2 be kind now \\\nmore\nat4 {x}\nat5"""'),
        ("a.ts", "const R = `at1\nat2`\nconst SYSTEM_PROMPT = `at3 be kind now ${f(\n)}\nat5\\nat5\n${R}`"),
        ("a.yml", "a: at3\nsystem_prompt: >\n  at3 be kind\n  now\n\n  at6\n"),
        ("a.toml", "a = 'at3'\nsystem_prompt = '''\nat3 be kind now\n\nat5'''"),
    ],
)
def test_each_line_knows_its_place(path, source):
    [part] = [each for each in parts_of(path, source).values() if each.rank == "prompt"]
    places = [(line.split()[0], f"at{at}") for line, at in zip(part.text.split("\n"), part.lines, strict=True) if line]
    assert [written for written, _ in places] == [found for _, found in places]


def test_text_that_doubles_is_stopped():
    with pytest.raises(BadPrompt, match="loops or expands"):
        parts_of("a.py", 'A = "text"\n' + "A = A + A\n" * 60)


@pytest.mark.parametrize("path", ["a.py", "a.js"])
def test_a_long_chain_is_read(path):
    assert sent(path, f'SYSTEM = "{OPENING}"' + ' + "a"' * 600) == OPENING + "a" * 600
