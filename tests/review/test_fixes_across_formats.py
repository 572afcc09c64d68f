"""Blame and fixes for prompts that are not plain text."""

import pytest

from tests.support import mender, shop


def blame_of(run):
    return [(each["start_line"], each["end_line"]) for each in run.json["files"][0]["blame"]]


def suite_for(path):
    return {shop.SUITE: {**shop.suite(), "prompts": [path]}}


def test_lines_that_cannot_be_undone_apart_are_blamed_as_a_range(repo, model, cli):
    path = "prompts/shop.j2"
    repo.commit({path: shop.prompt(), **suite_for(path)})
    repo.write({path: shop.TIDIED.replace("warranty: 7 years\n", "{% if false %}\nwarranty: 7 years\n{% endif %}\n")})
    model.respond = shop.answer
    assert blame_of(cli("review", "--json")) == [(4, 6)]


def test_the_one_edited_line_is_not_blamed_for_what_an_included_file_did(repo, model, cli):
    path, facts = "prompts/shop.j2", "prompts/facts.inc.txt"
    repo.commit({path: 'Hello.\n{% include "facts.inc.txt" %}', facts: shop.prompt(), **suite_for(path)})
    repo.write({path: 'Hi.\n{% include "facts.inc.txt" %}', facts: shop.prompt(without=["returns"])})
    model.respond = shop.answer
    run = cli("review", path, "--json")
    assert (run.code, blame_of(run)) == (1, [])
    assert "includes has changed" in run.json["files"][0]["blame_note"]


@pytest.mark.slow
def test_a_python_constant_is_blamed_in_the_files_lines_and_never_written(repo, model, cli):
    def source(prompt):
        return f'import os\n\nPROMPT = """{prompt}"""\n'

    repo.commit(
        {"bot.py": source(shop.prompt()), shop.SETTINGS: "python-prompts: {bot.py: [PROMPT]}", **suite_for("bot.py")}
    )
    repo.write({"bot.py": source(mender.BROKEN)})
    model.respond = mender.responder([mender.GOOD_EDIT])
    assert blame_of(cli("review", "--json")) == [(4, 4)]
    run = cli("improve", "bot.py::PROMPT", "--write")
    assert (run.code, "+returns: easy, within 45 days" in run.out, "by hand" in run.err) == (2, True, True)
    assert (repo.root / "bot.py").read_text() == source(mender.BROKEN)


def test_a_files_own_tests_are_hidden_from_the_writer_and_cannot_be_edited(repo, model, cli):
    def source(prompt):
        lines = "".join(f"      {line}\n" for line in prompt.splitlines())
        rows = "".join(f"  - {{topic: {topic}, expected: {fact}}}\n" for topic, fact in shop.FACTS.items())
        return (
            f"messages:\n  - role: system\n    content: |\n{lines}  - role: user\n    content: '{{{{topic}}}}'\n"
            f"testData:\n{rows}evaluators:\n  - name: fact\n    string: {{contains: '{{{{expected}}}}'}}\n"
        )

    path = "shop.prompt.yml"
    repo.commit({path: source(shop.prompt())})
    repo.write({path: source(mender.BROKEN)})
    model.respond = mender.responder([("expected: 45 days", "expected: easy")], [mender.GOOD_EDIT])
    fix = cli("improve", path, "--json", "--write").json["review"]["files"][0]["fix"]
    assert "settings or tests" in fix["reflections"][1]["gaps"][0]
    assert (repo.root / path).read_text() == source(mender.BROKEN.replace(*mender.GOOD_EDIT))
    assert not any("testData" in call.user for call in model.calls)
