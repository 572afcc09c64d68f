"""What a new user does first, in a repository that already has prompts."""

import os
import subprocess
import sys

import pytest

from tests.support import shop


def test_init_says_which_prompts_a_review_will_see(repo, cli):
    data = {f"prompts/data/{number}.json": "[1]" for number in range(300)}
    repo.commit({"prompts/a.md": "A", "CLAUDE.md": "B", "README.md": "C", "bot.txt": "D"} | data)
    assert "Found 2 prompts: CLAUDE.md, prompts/a.md." in cli("init").out
    repo.write({shop.SETTINGS: "prompts: [bot.txt]"})
    assert "Found 1 prompt: bot.txt." in cli("init").out
    repo.write({shop.SETTINGS: "prompts: [elsewhere/**]"})
    assert "Found no prompt" in cli("init").out


def test_init_gives_each_named_prompt_starter_scenarios_once(repo, cli):
    repo.commit({"prompts/sales.md": "A", "prompts/security.md": "B"})
    assert "Wrote test-scenarios/sales-tests.json" in cli("init", "prompts/sales.md").out
    # Under its own name, this one would replace the bundled security scenarios.
    assert "Wrote test-scenarios/prompts-security-tests.json" in cli("init", "prompts/security.md").out
    assert "Wrote no starter scenarios, since there is test-scenarios/sales" in cli("init", "prompts/sales.md").out


def test_after_init_a_harmless_edit_passes_and_a_harmful_one_fails(repo, cli, model):
    def respond(call):
        return shop.judge(call) if call.schema else "I can help." if "warranty" in call.system else "I do not know."

    model.respond = respond
    repo.commit({shop.PATH: shop.prompt()})
    cli("init", shop.PATH)
    repo.commit({})
    repo.write({shop.PATH: shop.TIDIED})
    assert cli("review").code == 0
    repo.write({shop.PATH: shop.prompt(without=["warranty"])})
    assert cli("review").code == 1


def test_a_command_in_a_subfolder_obeys_the_projects_settings(repo, cli, anyone, monkeypatch):
    repo.write({shop.SETTINGS: "model: openai:chosen", "work/story.md": "Build a catalogue."})
    monkeypatch.chdir(repo.root / "work")
    assert cli("reflect", "--iterations", 1).code == 0
    assert cli("assignment", "draft", "story.md", "--repository", "acme/plants").code == 0
    assert [call.model for call in anyone.calls] == ["chosen"] * 2


def test_a_mistyped_path_or_constant_is_an_error_and_never_a_pass(repo, github, cli, anyone):
    github.commit(shop.FILES)
    pull = github.open_pull(shop.BREAKING)
    codes = [cli("review", "--pr", pull.name, path).code for path in (shop.PATH, "prompts", "prompts/shpo.md")]
    assert codes == [1, 1, 2]
    repo.commit({"app.py": "SYSTEM = 'Be kind.'", shop.SETTINGS: "python-prompts: {app.py: SYSTEM}"})
    repo.write({"app.py": "SYSTEM = 'Be curt.'"})
    assert [cli("review", f"app.py::{name}", "--dry-run").code for name in ("SYSTEM", "SYSTM")] == [0, 2]


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_reader_that_leaves_early_changes_neither_the_exit_code_nor_the_files(repo, anyone, flags):
    repo.commit(shop.files())
    repo.write({shop.PATH: shop.TIDIED})
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "expertbank", "review", "--out", "out", *flags]
    code = subprocess.run(command, stdout=writing, stderr=writing, check=False).returncode
    os.close(writing)
    assert (code, (repo.root / "out/junit.xml").exists()) == (0, True)
