import pytest
from hypothesis import given
from hypothesis import strategies as st

from expertbank.errors import UserError
from expertbank.files.paths import resolve
from expertbank.prompts.prompt import load_prompt

VALUES = {"a": "<A>", "n": 20, "no": False, "list": [{"k": 1}, {"k": 2}], "map": {"x": "y"}}
PIECES = [
    *("{{", "}}", "{%", "%}", "~", "#", "/", "^", ">", "!", '"', "\\", "\n", " ", ":", "[", "]", ".", "---", "@"),
    *("if ", "each ", "else", "role ", "json ", "a", "list", "1", "user", "- role: ", "content: ", "messages:"),
]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("{{a}} {{{a}}} \\{{a}} {{map.x}} {{list.[1].k}} {{list.length}}", "<A> <A> {{a}} y 2 2"),
        ("x {{~a~}} \n y{{!-- {{a}} --}}", "x<A>y"),
        ("{{#if no}}1{{else if n}}2{{else}}3{{/if}}{{#unless no}}4{{/unless}}{{#if n >= 18}}5{{/if}}", "245"),
        ("{{#each list as |it i|}}{{i}}={{it.k}}{{#unless @last}},{{/unless}}{{/each}}", "0=1,1=2"),
        ("{{#each map}}{{@key}}{{this}}{{@root.n}}{{/each}}{{#each no}}1{{else}}!{{/each}}", "xy20!"),
        ("1\n  {{#with map}}\n{{x}}\n  {{/with}}\n2", "1\ny\n2"),
        ('{{#ifEquals n 20}}{{json map}}{{/ifEquals}}{{#unlessEquals a "<A>"}}no{{/unlessEquals}}', '{"x":"y"}'),
    ],
)
def test_handlebars(source, text):
    rendered = load_prompt("a.prompt", source).render(VALUES)
    assert (rendered.messages[0].content, rendered.unfilled) == (text, frozenset())


@given(
    st.lists(st.sampled_from(PIECES), max_size=14).map("".join),
    st.sampled_from(["a.prompt", "a.prompty", "a.j2", "a.json", "a.yml", "a.prompt.yml", "CLAUDE.md"]),
    st.booleans(),
)
def test_any_text_renders_or_gets_a_message_that_names_the_file(text, path, nunjucks):
    message = path
    try:
        load_prompt(path, text).render(VALUES, nunjucks)
    except UserError as error:
        message = str(error)
    assert message.startswith(path)


@given(st.text())
def test_a_value_arrives_as_it_is(value):
    for path, source in [("a.j2", "<{{ v }}>"), ("a.j2", "<{{ v | string }}>"), ("a.md", "<{{v}}>")]:
        assert load_prompt(path, source).render({"v": value}).system == f"<{value}>"


@given(st.lists(st.sampled_from(["..", ".", "a", "", "~", "C:", ".git", "\\"]), max_size=6).map("/".join))
def test_a_reference_never_leaves_the_repository(target):
    assert not {"..", "", ".git"} & set((resolve("a/b.md", target) or "refused").split("/"))
