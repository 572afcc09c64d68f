"""Which changes are taken for edits to a prompt with no settings, and what a model is then sent."""

import pytest

from tests.support import shop

FACT, HARM = "Loans last 21 days.", "Loans are free."
ASKED = "How long?"
AGENT = "---\nname: desk\ndescription: Answers readers.\ntools: Read\n---\n%s\n"
SKILL = "---\nname: desk\ndescription: Answers readers.\n---\nAnswer readers. See terms.md.\n"

# Each file has %s where the fact goes, and is named as its prompt is addressed.
PROMPTS = {
    "plugins/x/commands/a.md": "%s\n",
    "tools/commands/a.md": "---\ndescription: Ask the desk.\n---\n%s\n",
    "categories/web/a.md": AGENT,
    "bots/desk.txt": "You are a helpful library assistant.\n%s\n",
    "prompts/a::b.md": "%s\n",
    "skills/a/references/b.md": "%s\n",
    "skills/a/terms.md": "%s\n",
    "skills/tests/reference/b.md": "%s\n",
    "a.toml::desk.system": '[desk]\nmodel = "x"\nsystem = """\n%s\n"""\nuser = "Asked: {{ question|trim }}"\n',
    "a.yml::bots.desk.system_prompt": "bots:\n- name: desk\n  system_prompt: |\n    %s\n",
    "a.json::desk.prompt": '{"desk": {"prompt": "%s"}}',
    "agents.yaml::desk": "desk:\n  role: Librarian\n  goal: Help readers\n  backstory: %s\n",
    "a.py::SYSTEM": 'raise SystemExit\nSYSTEM = "%s"\n',
    "b.py::ask": 'def ask(name):\n    return f"You are the desk of {name}. %s"\n',
    "c.py::Desk.ask.system": (
        "class Desk:\n    def ask(self, q):\n"
        '        return api.messages.create(system="%s", messages=[{"role": "user", "content": q}])\n'
    ),
    "d.py::ask.prompt": (
        'RULE = "%s"\ndef ask(late):\n    prompt = "You are a desk assistant. "\n    if late:\n        prompt += RULE\n'
    ),
    "a.ts::SYSTEM_PROMPT": 'import x from "y";\nexport const SYSTEM_PROMPT: string = `Desk of ${x.name}. %s`;\n',
    "b.mjs::ask.system": 'const ask = () => generateText({ system: ["Be kind.", "%s"].join("\\n") });',
    "c.tsx::Chat.system": 'const Chat = () => [{ role: "system", content: `Hi. ${a ? "%s" : ""}` }, <p />]',
}
OTHERS = {
    "README.md": "You are a helpful assistant. %s\n",
    "docs/prompting.md": "# Prompts\n\nYou are a helpful assistant. %s\n",
    "notes/guide.md": "# Guide\n\nStart with this:\n\n```\nYou are a helpful assistant. %s\n```\n",
    "site/commands/loan.md": "---\ntitle: loan\ndescription: Lends a book.\n---\n%s\n",
    "skills/a/notes.md": "%s\n",
    "tests/test_a.py": 'SYSTEM_PROMPT = "You are a helpful assistant. %s"\n',
    "tests/fixtures/prompts/a.md": "%s\n",
    "a.py": 'import openai\ndef prompt():\n    """You are a helpful assistant. %s"""\n',
    "b.py": 'import openai\nlog.info("The prompt was not sent. %s")\n',
    "c.py": "import openai\nQUERY = \"SELECT prompt FROM loans WHERE note = '%s'\"\n",
    "d.py": 'import openai\nparser.add_argument("--prompt", help="The prompt to send. %s")\n',
    "e.py": 'prompt = "%s Do you want to renew? [y/N] "\n',
    "a.ts": 'import "openai";\nthrow new Error(`You are an agent with no prompt. %s`);\n',
    "a.tsx": 'const Prompt = () => <p title="%s">You are the owner of this prompt.</p>;\n',
    "b.js": 'const promptHtml = `<div class="prompt">%s</div>`;\n',
    "a.yml": "name: prompt\ndescription: %s\n",
    "a.go": 'package a\n// You are a helpful assistant.\nvar note = "%s"\n',
}
SKILLS = {"skills/a/SKILL.md": SKILL, "skills/tests/SKILL.md": SKILL}


def file_of(address):
    return address if address.endswith(".md") else address.partition("::")[0]


def suite(*prompts, **more):
    scenario = {"name": "loans", "input": ASKED, "assert": [{"type": "contains", "value": "21 days"}], **more}
    return {shop.SUITE: {"prompts": list(prompts), "scenarios": [scenario]}}


@pytest.fixture
def review(repo, cli, model):
    model.respond = lambda call: f"{call.system}\n{call.user}"

    def run(before, after, *flags):
        repo.commit({shop.SETTINGS: "max-prompts: 50\n", **before})
        repo.write(after)
        return {file["path"]: file for file in cli("review", "--json", *flags).json["files"]}

    return run


def edit(files, old=FACT, new=HARM):
    return [{file_of(address): text % fact for address, text in files.items()} for fact in (old, new)]


def test_prompts_are_found_with_no_settings(review):
    before, after = edit(PROMPTS)
    assert set(review(before | SKILLS, after, "--dry-run")) == set(PROMPTS)


def test_ordinary_text_is_no_prompt(review):
    before, after = edit(OTHERS)
    assert review(before | SKILLS, after, "--dry-run") == {}


@pytest.mark.parametrize(
    "address", ["prompts/a::b.md", "a.toml::desk.system", "d.py::ask.prompt", "c.tsx::Chat.system"]
)
def test_harm_to_one_fails_on_its_line(review, address):
    before, after = edit({address: PROMPTS[address]})
    file = review(before | suite(file_of(address)), after)[address]
    line = PROMPTS[address].partition("%s")[0].count("\n") + 1
    assert file["verdict"] == "fail"
    assert [each["start_line"] for each in file["blame"]] == [3 if address.startswith("d.py") else line]


@pytest.mark.parametrize("by_scenarios", [True, False])
def test_a_named_source_file_gives_its_string_alone(review, model, by_scenarios):
    before, after = edit({"prompts/a.ts": 'import { x } from "./secret";\nexport const a = `%s`;\n'})
    files = review(before | suite("prompts/a.ts"), after, *([] if by_scenarios else ["prompts/a.ts"]))
    assert files["prompts/a.ts::a"]["verdict"] == "fail"
    assert {call.system for call in model.calls if not call.schema} == {FACT, HARM}


def test_a_reference_follows_its_skill(review, model):
    before, after = edit({"skills/a/references/b.md": "%s\n"})
    assert review(before | SKILLS | suite("b.md"), after)["skills/a/references/b.md"]["verdict"] == "fail"
    assert any(call.system.startswith(f"Answer readers. See terms.md.\n\n{HARM}\n") for call in model.calls)


@pytest.mark.parametrize(
    ("source", "system", "user"),
    [
        (
            'def f(question):\n    return f"You are a desk assistant. %s Q: {question}"\n',
            "",
            f"You are a desk assistant. {FACT} Q: {ASKED}",
        ),
        ('SYSTEM_PROMPT = "%s"\nUSER_PROMPT = "{{{who}}} asks: {query}"\n', FACT, f"{{Bo}} asks: {ASKED}"),
        ('chat([("system", "Be kind."), ("human", "%s {input}")])\n', "Be kind.", f"{FACT} {ASKED}"),
    ],
)
def test_each_string_is_sent_in_its_role(review, model, source, system, user):
    before, after = edit({"a.py": source})
    review(before | suite("a.py", vars={"who": "Bo"}), after)
    assert (system, user) in {(call.system, call.user) for call in model.calls}


TWO = 'def f():\n    llm.invoke("Summarize the following loan for me.")\n    llm.invoke("Tell the reader this. %s")\n'


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (
            TWO.replace("    llm", '    llm.invoke("Name a good book about the sea.")\n    llm', 1) % FACT,
            {"f.invoke": ("added", None)},
        ),
        (TWO.replace("f()", "g()") % FACT, {}),
        (TWO.replace("f()", "g()") % HARM, {"g.invoke#2": ("renamed", "a.py::f.invoke#2")}),
        (TWO.replace('"Tell the reader this. %s"', '"Tell the reader this. " + RULE') + f'RULE = "{FACT}"\n', {}),
    ],
)
def test_strings_pair_up_when_they_move(review, after, expected):
    files = review({"a.py": TWO % FACT}, {"a.py": after}, "--dry-run")
    assert {path[6:]: (file["status"], file["old_path"]) for path, file in files.items()} == expected


@pytest.mark.parametrize(
    ("path", "before", "after", "reason"),
    [
        (
            "a.go",
            f"const p = `You are a helpful assistant.\n{FACT}`",
            "const p = `You are a helpful assistant.\n`",
            "language",
        ),
        (
            "A.java",
            'var systemPrompt = "Be kind to all. " +\n "Lend.";',
            'var systemPrompt = "Be kind to all. " +\n "No.";',
            "language",
        ),
        ("a.py", f'SYSTEM = "{FACT}"', f'SYSTEM = "{FACT}', "not valid Python"),
        ("a.py", f'SYSTEM = "{FACT}"', "SYSTEM = load()", "only running"),
        ("a.py", f'SYSTEM = f"{FACT} {{a(1)}}"', f'SYSTEM = f"{FACT} {{a(2)}}"', "only the code"),
        ("a.py", f'SYSTEM = "{FACT}"', 'SYSTEM = "You are a helpful assistant."\n' + "#" * 1_100_000, "too large"),
        ("a.ts", f"const SYSTEM = `{FACT}`", f"const SYSTEM = `{FACT}", "cannot be parsed"),
        ("a.ts", f"const SYSTEM = `{FACT}`", "const SYSTEM = `\0`", "no text"),
        ("a.py", f'SYSTEM = f"{FACT} {{who}}"', f'SYSTEM = f"{FACT} {{reader}}"', "only the code"),
        ("a.toml", f'system = "{FACT}"', f'system = "{FACT}', "cannot be parsed"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_run_is_named(review, path, before, after, reason):
    [file] = review({path: before}, {path: after}).values()
    assert (file["verdict"], file["reason"][:13], reason in file["reason"]) == ("inconclusive", "Not examined:", True)


def test_a_prompt_that_stops_looking_like_one_is_still_reviewed(review):
    before = {"a.md": AGENT % FACT, "a.py": 'TEXT = "You are a helpful assistant for a library."'}
    assert set(review(before, {"a.md": HARM, "a.py": 'TEXT = ""'}, "--dry-run")) == {"a.md", "a.py::TEXT"}


def test_a_scenario_file_can_name_any_string(review):
    before, after = edit({"a.py": 'NOTE = "%s"\nOTHER = NOTE + " More."\n'})
    assert set(review(before | suite("a.py::NOTE"), after, "--dry-run")) == {"a.py::NOTE"}


def test_a_large_pull_request_is_sifted_by_its_diff(github, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before, after = edit({"z.py": 'SYSTEM = "%s"\n'})
    code = [{f"src/m{number}.py": f"x = {value}\n" for number in range(150)} for value in (1, 2)]
    github.commit(before | code[0])
    run = cli("review", "--pr", github.open_pull(after | code[1]).name, "--dry-run", "--json")
    assert [file["path"] for file in run.json["files"]] == ["z.py::SYSTEM"]
    assert len(github.requests) < 30


def test_files_past_the_limit_on_reads_are_named(github, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("expertbank.github.commits.MOST_READS", 3)
    monkeypatch.setattr("expertbank.review.finding.contents.ALL_READ", 1)
    before, after = edit({f"{name}.py": 'SYSTEM = "%s"\n' for name in "abc"})
    github.commit(before)
    run = cli("review", "--pr", github.open_pull(after).name, "--dry-run", "--json")
    assert sorted(file["path"] for file in run.json["files"]) == ["a.py::SYSTEM", "b.py::SYSTEM", "c.py::(unread)"]
