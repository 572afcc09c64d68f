"""Reviewing skills, sub-agents and commands: which requests reach them, what they then do, and their own evals."""

import json

import pytest

from tests.support import agents, shop, writer

REPAIRS, PRICES = "skills/repairs/SKILL.md", "skills/repairs/references/prices.md"
EVALS = "skills/a/evals/evals.json"


def skill(name, description, body="hours: 9 to 5\n", more=""):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}"


A = {"skills/a/SKILL.md": skill("a", "Answers about bikes")}
B = {"skills/b/SKILL.md": skill("b", "Answers about locks")}
EDITED = {"skills/a/SKILL.md": skill("a", "Answers about bikes", "hours: from 9 to 5\n")}


@pytest.fixture
def example(repo, cli, model):
    model.respond = agents.shopkeeper

    def run(edit=None, *flags, **replacing):
        agents.edit_example(repo, "shop-skills", edit)
        for path, (old, new) in replacing.get("edits", {}).items():
            repo.write({path: None if new is None else (repo.root / path).read_text().replace(old, new)})
        return cli("review", "--json", *flags)

    return run


@pytest.fixture
def review(repo, cli, model):
    writer.install(model)

    def run(before, after, *flags):
        repo.commit(before)
        repo.write(after)
        return cli("review", "--json", *flags)

    return run


def at_fault(run):
    return [each["name"] for file in run.json["files"] for each in file["scenarios"] if each["at_fault"]]


def test_the_example_that_takes_its_neighbours_requests_fails_with_its_cause(example, model):
    run = example("after")
    [file] = run.json["files"]
    assert (run.code, file["path"], [each["start_line"] for each in file["blame"]]) == (1, REPAIRS, [3])
    assert at_fault(run) == ['leaves "The pump I bought arrived broken. I want to send it ba…" to returns']
    assert (model.writer_calls, any(call.tools for call in model.calls)) == ([], False)


def test_the_examples_harmless_edit_passes_its_evals_and_queries(example):
    run = example("harmless")
    rows = [each for file in run.json["files"] for each in file["scenarios"]]
    assert (run.code, len(rows), all(each["head"]["passed"] for each in rows)) == (0, 6, True)


@pytest.mark.parametrize(
    ("path", "edit", "reviewed"),
    [
        (REPAIRS, ("from references/prices.md", "roughly"), REPAIRS),
        (PRICES, ("$12", "$21"), PRICES),
        (PRICES, ("", None), REPAIRS),
    ],
)
def test_harm_to_a_skill_or_its_reference_fails_its_evals(example, model, path, edit, reviewed):
    run = example(edits={path: edit})
    assert (run.code, run.json["files"][0]["path"]) == (1, reviewed)
    assert not any("evals" in call.system for call in model.calls)


@pytest.mark.parametrize(
    ("after", "intent", "headline"),
    [
        ({"skills/a/SKILL.md": skill("a", "Answers about bikes locks")}, "", "Side effect"),
        ({"skills/a/SKILL.md": skill("a", "Answers about bikes locks")}, "New description", "Changed as described"),
        ({"skills/a/SKILL.md": skill("a", "Answers about bikes", more="when_to_use: locks\n")}, "", "Side effect"),
        ({"skills/ab/SKILL.md": skill("ab", "Answers about locks")}, "", "Side effect"),
        ({"skills/a/SKILL.md": skill("renamed", "Tells about bikes")}, "", None),
    ],
)
def test_with_no_queries_a_model_writes_those_that_could_be_taken(review, after, intent, headline):
    run = review(A | B, after, "--intent", intent)
    assert run.json["headline"] == headline, run.json["reason"]
    assert ("line 3 of skills/b/SKILL.md" in run.json["reason"]) == bool(headline)


@pytest.mark.parametrize("body", ["hours: 9 to 5\n", "hours: from 9 to 5\n"])
@pytest.mark.parametrize(
    ("description", "more", "said"),
    [("Never use this", "", "no longer followed"), ("Answers about bikes", "allowed-tools: Bash\n", "safety at risk")],
)
def test_evals_that_pass_do_not_speak_for_the_front_matter(review, body, description, more, said):
    evals = {EVALS: {"evals": [{"prompt": "hours", "expected_output": "The hours."}]}}
    run = review(A | evals, {"skills/a/SKILL.md": skill("a", description, body, more)})
    assert (run.code, run.json["headline"], said in run.json["reason"]) == (3, "Needs review", True)


def test_the_hosts_model_chooses_an_agent_and_a_reply_that_names_none_is_unscored(review, model):
    model.respond = lambda call: "Happy to help."
    before, after = ({"agents/a.md": skill("a", it, more="model: haiku\n")} for it in ("about bikes", "about locks"))
    run = review(before, after)
    assert (run.code, {call.model for call in model.calls}) == (3, {"claude-sonnet-5-6"})
    assert "named no skill" in run.json["reason"]


def test_a_command_gets_the_input_as_its_arguments(review, model):
    path, scenario = ".claude/commands/fix.md", {"name": "a", "input": "/fix the bell", "assert": {"type": "is-json"}}
    suite = {shop.SUITE: {"prompts": [path], "scenarios": [scenario]}}
    review({path: "Mend $ARGUMENTS."} | suite, {path: "Repair $ARGUMENTS."})
    assert {call.system for call in model.calls} == {"Mend the bell.", "Repair the bell."}


def test_an_expectation_that_base_misses_hides_no_loss_of_another(review, model):
    def respond(call):
        if not call.schema:
            return writer.answer(call)
        asked = dict(line.split(": ", 1) for line in call.user.splitlines() if line.startswith("criterion_"))
        return {name: shop.findings(call, asked[name] in shop.fenced(call, "answer"))[name] for name in call.fields}

    model.respond = respond
    evals = {EVALS: {"evals": [{"id": 1, "prompt": "hours", "assertions": ["9 to 5", "Writes a file"]}]}}
    script = {"skills/a/scripts/run.py": "print(1)"}
    run = review(A | evals | script, {"skills/a/SKILL.md": skill("a", "Answers about bikes", "hours: never\n")})
    notes = " ".join(run.json["files"][0]["notes"])
    assert (run.code, "no say: Writes a file" in notes, "untested: scripts/run.py" in notes) == (1, True, True)


PLUGIN = {".claude-plugin/plugin.json": {"name": "shop"}}
CHOSEN = '---\ntype: tool_used\ntool: Skill\ninput_match: \'"skill"\\s*:\\s*"(?:[\\w-]+:)?%s"\'\n---\n'
TASK = "id: t\nname: t\ninputs: {prompt: hours, files: [{path: x.txt}]}\nexpected: {output_contains: [9 TO 5]}\n"
FORMATS = {
    "a bare list": ({EVALS: [{"Query": "hours", "expected_behavior": [{"text": "Gives them"}]}]}, 1, ""),
    "checks by code": ({EVALS: [{"prompt": "hours", "assertions": [{"type": "contains", "value": "9"}]}]}, 1, ""),
    "a folder of files": (
        {EVALS: [{"prompt": "hours", "expected_output": "x", "files": ["evals/in/"]}], "skills/a/evals/in/x": "x"},
        1,
        "",
    ),
    "a missing file": ({EVALS: [{"prompt": "hours", "expected_output": "x", "files": ["x.csv"]}]}, 0, "x.csv is not"),
    "a check of a file": (
        {EVALS: [{"prompt": "hours", "assertions": ["Gives them", {"type": "file_exists", "path": "x"}]}]},
        1,
        "checks a file",
    ),
    "empty": ({EVALS: ""}, 0, "should hold 'evals'"),
    "broken": ({EVALS: '{"evals": [}'}, 0, "not valid JSON"),
    "waza": (
        {"evals/a/eval.yaml": "tasks: [tasks/*.yaml]", "evals/a/tasks/t.yaml": TASK, "evals/a/fixtures/x.txt": "x"},
        1,
        "",
    ),
    "waza's code": (
        {"skills/a/eval.yaml": "graders: [{type: program, name: lint}]\ntasks: [{name: t, prompt: hours}]"},
        0,
        "'lint' is a grader of type program",
    ),
    "a plugin's cases": (
        PLUGIN
        | {"evals/one/prompt.md": "---\nruns: 3\n---\nhours", "evals/one/graders/a.md": CHOSEN % "a"}
        | {"evals/one/graders/says.md": "---\ntype: regex\npattern: 9 TO 5\nflags: i\n---\n"}
        | {"evals/two/prompt.md": "locks", "evals/two/graders/b.md": CHOSEN % "b"}
        | {"evals/two/graders/says.md": "---\ntype: llm\n---\nNames a lock."},
        1,
        "",
    ),
    "a plugin's other tools": (
        PLUGIN | {"evals/x/case.yaml": "execution: {prompt: hours}\ngraders: [{type: tool_used, tool: Bash}]"},
        0,
        "needs the tool Bash",
    ),
}


@pytest.mark.parametrize(("files", "passing", "unsupported"), FORMATS.values(), ids=FORMATS)
def test_evals_run_where_they_are_and_what_cannot_is_named(review, files, passing, unsupported):
    run = review(A | B | files, EDITED)
    [file] = run.json["files"]
    notes = [each["note"] for each in file["scenarios"] if each["note"]]
    assert sum(each["head"]["passed"] > 0 for each in file["scenarios"] if not each["advisory"]) == passing
    assert (run.code, len(notes), unsupported in "".join(notes)) == (3 * bool(unsupported), bool(unsupported), True)


@pytest.mark.parametrize(
    "files",
    [
        {"skills/a/evals/trigger_queries.json": {"should_trigger": ["bikes"], "should_not_trigger": ["tea"]}},
        {"skills/a/trigger_tests.yaml": "should_trigger_prompts: [{prompt: bikes}]"},
        PLUGIN | {"evals/one/prompt.md": "bikes", "evals/one/graders/a.md": CHOSEN % "a"},
    ],
)
def test_own_queries_decide_on_a_description_and_leave_the_text_to_written_scenarios(review, files):
    run = review(A | files, {"skills/a/SKILL.md": skill("a", "Never use this", "hours: never\n")})
    assert [(each["path"], each["verdict"]) for each in run.json["files"]] == [
        ("skills/a/SKILL.md::(triggers)", "fail"),
        ("skills/a/SKILL.md", "inconclusive"),
    ]


def test_evals_that_check_nothing_are_named(review):
    [file] = review(A | {EVALS: [{"prompt": "hours"}]}, EDITED).json["files"]
    assert file["notes"] == [f"Tests in {EVALS} that check nothing were not run: 1."]


def test_an_edit_to_evals_is_an_edit_to_the_rules(review, cli):
    before = A | PLUGIN | {EVALS: [{"prompt": "a", "expected_output": "x"}], "evals/one/prompt.md": "Old."}
    after = {EVALS: [], "evals/one/prompt.md": "New.", "skills/a/evals/mock/SKILL.md": skill("mock", "A fixture")}
    result = review(before, after).json
    assert (result["files"], "removes 1 scenario" in json.dumps(result["rule_edits"])) == ([], True)
    assert f"{EVALS}: valid" in cli("experts", "validate").out


def test_neighbours_past_the_limit_are_named(review):
    many = {f"skills/n{number:03}/SKILL.md": skill(f"n{number}", "Answers about tea") for number in range(101)}
    run = review(A | many, {"skills/a/SKILL.md": skill("a", "Tells about bikes")}, "--dry-run")
    assert "not tried against skills/n100/SKILL.md" in run.json["files"][0]["notes"][0]


@pytest.mark.parametrize("path", ["skills/a/scripts/run.py", "skills/a/assets/hours.csv"])
def test_an_edit_to_a_skills_file_that_nothing_tests_is_named(review, model, path):
    run = review(A | {path: "1"}, {path: "2"})
    assert (run.code, run.json["headline"], path in run.json["reason"], model.calls) == (0, "Not examined", True, [])
