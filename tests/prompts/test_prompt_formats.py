"""Each format, from a file in a repository to what the model receives."""

import json

import pytest

from tests.support import shop

ANY = [{"type": "regex", "value": "."}]
SCENARIO = {"name": "a", "input": "Hi", "vars": {"shop": 'A "B"\nC', "items": ["x", "y"]}, "assert": ANY}
SERVE, ASKED = 'Serve A "B"\nC.', [("user", "Hi")]
PLAIN = "Use `style={{margin:0}}`, $1 and ${env:HOME}.\n---\n{% if x %}\n"

GITHUB = """\
model: openai/gpt-4o
modelParameters: {temperature: 0.5, topP: 1, maxTokens: 5}
messages:
  - role: system
    content: |
      %s
  - role: user
    content: "{{topic}}"
testData:
  - {topic: returns, wanted: 45 DAYS}
  - {topic: delivery, wanted: 4 working}
evaluators:
  - {name: has it, string: {contains: "{{wanted}}"}}
  - {name: opens well, string: {startsWith: it is}}
  - {name: ends well, string: {endsWith: Days.}}
"""


def github_prompt(**options):
    return GITHUB % shop.prompt(**options).replace("\n", "\n      ")


def review(repo, cli, files, scenario=SCENARIO, before=None):
    suite = {"prompts": ["*.*"], "scenarios": [scenario]}
    repo.commit({shop.SUITE: suite, **(before or {})})
    repo.write(files)
    return {file["path"]: file for file in cli("review", "--json").json["files"]}


def sent(model):
    return {(call.system, tuple(call.turns)) for call in model.calls}


FORMATS = {
    "prompts/a.txt": (
        "<|im_start|>system\nServe {shop}.<|im_end|>\n<|im_start|>user\nQ: {{input}}<|im_end|>\n<|im_start|>assistant",
        SERVE,
        [("user", "Q: Hi")],
    ),
    "a.prompt.yml": (
        "messages:\n- {role: system, content: 'Serve {{shop}}.'}\n- {role: user, content: '{shop} {{input}}'}",
        SERVE,
        [("user", "{shop} Hi")],
    ),
    "old.prompty": (
        "\n---\nmodel:\n  api: chat\nsample:\n  who: Ann\n  question: Tents?\n---\nsystem:\nServe {{shop}}.\n"
        "{% for item in items %}\nuser:\n{{item}}\n{{ 'assistant' }}:\nOK\n{% endfor %}\nuser:\n{{who}}: {{question}}",
        SERVE,
        [("user", "x"), ("assistant", "OK"), ("user", "y"), ("assistant", "OK"), ("user", "Ann: Hi")],
    ),
    "new.PROMPTY": (
        "---\ninputs:\n- {name: who, default: Bo}\ntemplate: {format: {kind: mustache}}\n---\n"
        "system:\n{{who}}{{#items}} {{.}}{{/items}}{{^items}}none{{/items}}",
        "Bo x y",
        ASKED,
    ),
    "a.prompt": (
        '# A licence line\n---\ninput:\n  default: {who: Ann}\n---\n{{! unseen }}\n{{role "system"}}\nServe {{shop}}.\n'
        '{{history}}\n{{role "user"}}\n{{#each items}}\n{{@index}} {{this}} {{../who}}\n{{/each}}\n{{query}}',
        SERVE,
        [("user", "0 x Ann\n1 y Ann\nHi")],
    ),
    "prompts/a.j2": ("{% for i in items %}{{ i | upper }}{% endfor %}{% if no is defined %}!{% endif %}", "XY", ASKED),
    "prompts/chat.json": (json.dumps([{"role": "system", "content": "Serve {{ shop }}."}]), SERVE, ASKED),
    "prompts/loop.json": (
        '[{"role": "system", "content": "Serve {{ shop }}."}, {% for i in items[:1] %}'
        '{"role": "user", "content": {{ shop | dump }}}, {"role": "assistant", "content": "{{ i }}"}{% endfor %}]',
        SERVE,
        [("user", 'A "B"\nC'), ("assistant", "x"), *ASKED],
    ),
    "prompts/chat.yaml": ("messages:\n- role: developer\n  content: [{type: text, text: Be kind.}]", "Be kind.", ASKED),
    "skills/a/SKILL.md": (f"---\nname: a\ndescription: Use when: always\n---\n{PLAIN}", PLAIN, ASKED),
    ".claude/agents/a.md": (f"---\ntools: Read, Grep\nmodel: inherit\n---\n{PLAIN}", PLAIN, ASKED),
    ".cursor/rules/a.mdc": (f"---\nglobs: **/*\nalwaysApply: false\n---\n{PLAIN}", PLAIN, ASKED),
    ".github/a.prompt.md": ("---\nagent: agent\n---\nServe ${input:shop:Which one?}.", SERVE, ASKED),
    **dict.fromkeys(
        ["CLAUDE.md", "app/AGENTS.md", ".github/copilot-instructions.md", "go.instructions.md", "a.agent.md"],
        (PLAIN, PLAIN, ASKED),
    ),
}


@pytest.mark.parametrize("path", FORMATS)
def test_it_becomes_the_right_messages(repo, cli, model, path):
    text, system, turns = FORMATS[path]
    assert review(repo, cli, {path: text.replace("\n", "\r\n").encode("utf-16")})[path]["verdict"] == "pass"
    assert sent(model) == {(system, tuple(turns))}


def test_each_is_found_by_default_and_other_files_are_not(repo, cli):
    others = {
        "prompts/settings.json": {"role": "admin"},
        "prompts/few_shots.json": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}],
        ".github/workflows/check-prompt.yml": "on: push",
        "templates/page.html.j2": "{{ title }}",
        "_footer.prompt": "Bye",
    }
    repo.commit({})
    repo.write({path: text for path, (text, _, _) in FORMATS.items()} | others)
    assert {file["path"] for file in cli("review", "--dry-run", "--json").json["files"]} == set(FORMATS)


@pytest.mark.parametrize("path", ["a.j2", "a.prompty", "a.prompt", "a.md"])
def test_a_variable_with_no_value_is_reported_and_left_in_sight(repo, cli, model, path):
    file = review(repo, cli, {path: "{{region}} {{tier}}"})[path]
    assert "region, tier" in file["notes"][0]
    assert "{{region}} {{tier}}" in model.calls[0].system + model.calls[0].user


def test_an_edit_that_no_scenario_reaches_is_not_covered(repo, cli):
    template = "Hello{%% if vip %%} %s{%% endif %%}"
    file = review(repo, cli, {"a.j2": template % "madam"}, before={"a.j2": template % "sir"})["a.j2"]
    assert (file["verdict"], "Add 'vars' for vip" in file["reason"]) == ("skipped", True)


def test_a_value_cannot_start_a_turn(repo, cli, model):
    review(repo, cli, {"a.prompty": "system:\n{{shop}}"}, SCENARIO | {"vars": {"shop": "a\nuser:\nb"}})
    assert sent(model) == {("a\nuser:\nb", (("user", "Hi"),))}


def test_includes_come_from_each_sides_own_tree(repo, cli, model):
    before = {
        "prompts/a.system.jinja": "{% include 'prompts/_rules.jinja' %}",
        "prompts/a.user.jinja": "Q: {{ question | trim }}",
        "b.prompt": '{{role "system"}}{{> rules tone="warm"}}',
        "CLAUDE.md": "@docs/rules.md\nAsk @someone, not `@docs/secret.md`.",
        "docs/secret.md": "Unseen",
        "prompts/_rules.jinja": "old j",
        "_rules.prompt": "old {{tone}}",
        "docs/rules.md": "old c @../CLAUDE.md",
    }
    suite = {"prompts": ["a.system.jinja", "b.prompt", "CLAUDE.md"], "scenarios": [SCENARIO]}
    repo.commit(before | {shop.SUITE: suite})
    repo.write({path: text.replace("old", "new") for path, text in before.items()})
    assert cli("review").code == 0
    assert {(call.system, call.user) for call in model.calls} == {
        (f"{age} {rest}", asked)
        for age in ("old", "new")
        for rest, asked in [
            ("j", "Q: Hi"),
            ("warm", "Hi"),
            ("c @../CLAUDE.md\nAsk @someone, not `@docs/secret.md`.", "Hi"),
        ]
    }


def test_nothing_is_read_from_the_environment_or_outside_the_repository(repo, cli, model, tmp_path, monkeypatch):
    monkeypatch.setenv("PRIVATE", "hush-hush")
    (tmp_path / "private.md").write_text("hush-hush")
    (tmp_path / "private.json").write_text('{"b": "hush-hush"}')
    files = {
        "CLAUDE.md": f"@../private.md\n@{tmp_path}/private.md\n@.env",
        "a.prompty": "---\nsample:\n  a: ${env:PRIVATE}\n---\n{{a}} ${env:PRIVATE}",
        "b.prompty": "---\nsample: ${file:../private.json}\n---\n{{b}}",
        "c.j2": "{% include '../private.md' %}",
        "d.j2": "{% include '.env' %}",
        "e.j2": "{{ cycler.__init__.__globals__.os.environ['PRIVATE'] }}",
        "f.prompt": "{{> ../private}}",
    }
    reviewed = review(repo, cli, files, before={".env": "KEY=hush-hush"})
    assert "hush-hush" not in json.dumps([reviewed, [call.body for call in model.calls]])
    assert "was not imported" in reviewed["CLAUDE.md"]["notes"][0]
    assert {reviewed[path]["verdict"] for path in ("c.j2", "d.j2", "f.prompt")} == {"inconclusive"}


@pytest.mark.slow
def test_a_broken_or_endless_template_is_inconclusive_and_sinks_no_other(repo, cli, model):
    endless = {
        "loop.j2": "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "wide.j2": "{{ 'a' * 10**11 }}",
        "deep.j2": "{% include 'deep.j2' %}",
        "loop.prompt": "{{#each items}}" * 25 + "{{/each}}" * 25,
    }
    broken = {
        "syntax.j2": "---\na: b\n---\n\n{% if %}",
        "open.prompt": "\n\n\n\n{{#if a}}",
        "bad.prompt.yml": "messages:\n\n\n\n  - a: b: c",
    }
    files = review(repo, cli, endless | broken | {"sound.j2": "{{ items | first }}"})
    assert files.pop("sound.j2")["verdict"] == "pass"
    assert {file["verdict"] for file in files.values()} == {"inconclusive"}
    assert all("loops or expands" in files[path]["reason"] for path in endless)
    assert all(files[path]["reason"].startswith(f"{path}, line 5") for path in broken)


def test_repairing_a_broken_template_is_reviewed_as_new(repo, cli, model):
    file = review(repo, cli, {"a.j2": "Fine"}, before={"a.j2": "{% if"})["a.j2"]
    assert (file["verdict"], "base version cannot be used" in file["notes"][0]) == ("pass", True)


def test_a_files_own_output_schema_is_sent(repo, cli, model):
    schema = json.dumps({"name": "n", "schema": {"type": "object", "properties": {"a": {"type": "string"}}}})
    files = {
        "a.prompt.yml": f"responseFormat: json_schema\njsonSchema: '{schema}'\nmessages: [{{role: user, content: A}}]",
        "b.prompt": "---\noutput:\n  schema:\n    b: string, a name\n    c?(array): integer\n---\nB",
    }
    review(repo, cli, files)
    assert {frozenset(call.fields) for call in model.calls} == {frozenset("a"), frozenset("bc")}


def test_a_github_prompts_tests_come_from_base(repo, cli, model):
    model.respond = shop.answer
    repo.commit({"shop.prompt.yml": github_prompt()})
    loosened = github_prompt(without=["returns"]).replace("  - {topic: returns, wanted: 45 DAYS}\n", "")
    repo.write({"shop.prompt.yml": loosened.replace("0.5", "0.9")})
    [file] = cli("review", "--json", "--model", "claude-sonnet-5-6").json["files"]
    assert shop.outcomes(file) == {"returns, 45 DAYS": "regressed", "delivery, 4 working": "same"}
    assert "base version's were used" in file["notes"][0]
    assert "The change to temperature was not tested" in file["notes"][-1]


def test_a_judged_evaluator_is_run_and_a_built_in_one_is_listed(repo, cli, model):
    model.respond = shop.answer_or_judge
    more = (
        "  - {name: alike, uses: github/similarity}\n  - name: apt\n"
        "    llm: {prompt: 'Is {{completion}} about {{topic}}?',"
        " choices: [{choice: Y, score: 1}, {choice: N, score: 0}]}"
    )
    repo.commit({"shop.prompt.yml": github_prompt() + more})
    repo.write({"shop.prompt.yml": github_prompt(opening="Hello.") + more})
    [file] = cli("review", "--json").json["files"]
    assert (file["verdict"], shop.outcomes(file)["returns, 45 DAYS"]) == ("inconclusive", "unscored")
    assert any("earns one of: Y.\n\nIs [the answer] about returns?" in call.user for call in model.calls)


def test_python_constants_are_compared_by_name_and_never_run(repo, cli, model):
    model.respond = shop.answer
    source = (
        'raise SystemExit\nLIMIT = 5\nINTRO = "Hello {{you}}"\nOTHER_PROMPT = "Same"\n'
        'class Bot:\n    main_prompt = textwrap.dedent(f"""\\\n{INTRO}\n%s""").strip()\n'
    )
    suite = shop.suite() | {"prompts": ["app/bot.py"]}
    settings = "python-prompts: {'app/*.py': ['*_PROMPT', main_prompt]}"
    repo.commit({"app/bot.py": source % shop.prompt(), shop.SUITE: suite, shop.SETTINGS: settings})
    repo.write({"app/bot.py": "import textwrap\n" + source % shop.prompt(without=["returns"])})
    [file] = cli("review", "--json").json["files"]
    assert (file["path"], shop.outcomes(file)["returns"]) == ("app/bot.py::Bot.main_prompt", "regressed")
    assert ("Hello {{you}}\n" + shop.prompt().strip(), (("user", "returns"),)) in sent(model)
    for text, said in [(source.replace("textwrap.dedent", "fetch"), "only running"), ("def (", "not valid Python")]:
        repo.write({"app/bot.py": text})
        run = cli("review", "--json")
        assert (run.code, said in run.json["reason"]) == (3, True)


def test_a_scenario_that_forgot_its_input_is_not_scored(repo, cli, model):
    file = review(repo, cli, {"a.md": "Be kind."}, {"name": "a", "vars": {"qestion": "Hi"}, "assert": ANY})["a.md"]
    assert (file["verdict"], "has no 'input'" in file["reason"], model.calls) == ("inconclusive", True, [])
