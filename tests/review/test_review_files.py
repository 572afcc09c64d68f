"""Which files `expertbank review` looks at, and the git states that it meets."""

import json
import os
import shutil

import pytest

from tests.support import shop

BROKEN = shop.prompt(without=["returns"])


@pytest.fixture(autouse=True)
def _shop(model):
    model.respond = shop.answer_or_judge


def verdicts(run):
    return {file["path"]: file["verdict"] for file in run.json["files"]}


def test_no_change_says_so_and_needs_no_key(repo, cli, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    repo.commit({shop.PATH: shop.prompt()})
    repo.write({"README.md": "Hello", "prompts/README.md": "Hello", "src/app.py": "pass"})
    run = cli("review", "--json")
    assert (run.code, run.json["verdict"], run.json["files"]) == (0, "skipped", [])
    assert "--base" in run.json["reason"]


def test_a_branch_is_compared_with_its_merge_base(repo, model, cli):
    repo.commit(shop.files())
    repo.git("checkout", "-qb", "feature")
    repo.commit({shop.PATH: BROKEN})
    repo.git("checkout", "-q", "main")
    repo.commit({shop.PATH: "Main has moved on."})
    assert cli("review", "--base", "main", "--head", "feature").code == 1
    repo.git("checkout", "-q", "feature")
    assert cli("review").code == 1
    assert not any("moved on" in call.system for call in model.calls)


@pytest.mark.slow
def test_the_working_tree_is_judged_by_its_own_scenarios_and_a_commit_by_the_base(repo, cli):
    repo.commit(shop.files())
    repo.git("checkout", "-qb", "feature")
    repo.commit(
        {
            shop.PATH: BROKEN,
            shop.SUITE: shop.suite(shop.scenario("delivery")),
            shop.SETTINGS: "ignore: nothing.md",
        }
    )
    assert cli("review").code == 0
    repo.commit({"expert-definitions/general-expert.py": "raise SystemExit('ran')", shop.SETTINGS: "ignore: prompts"})
    run = cli("review", "--head", "feature", "--json")
    assert run.code == 1
    assert "removes 3 scenarios" in run.json["rule_edits"][2]["summary"]


@pytest.mark.parametrize("staged", [True, False])
def test_a_renamed_prompt_keeps_its_base_and_its_scenarios(repo, cli, staged):
    repo.commit({**shop.files(), shop.SUITE: {**shop.suite(), "prompts": shop.PATH}})
    repo.write({shop.PATH: None, "prompts/störe one.md": BROKEN})
    if staged:
        repo.git("add", "--all")
    [file] = cli("review", "--json").json["files"]
    assert (file["path"], file["old_path"], file["verdict"]) == ("prompts/störe one.md", shop.PATH, "fail")


def test_one_bad_file_does_not_sink_the_others(repo, cli):
    repo.commit({**shop.files(), "prompts/old.md": "Old.", "prompts/wrecked.md": "Fine."})
    repo.write(
        {
            shop.PATH: BROKEN,
            "prompts/old.md": None,
            "prompts/picture.md": b"\x89PNG\0\0\0\rIHDR\xff\xfe\0\0\x01",
            "prompts/wrecked.md": b"\x89PNG\0\0\0\rIHDR\xff\xfe\0\0\x01",
            "prompts/huge.md": "x" * 1_100_000,
        }
    )
    assert verdicts(cli("review", "--json")) == {
        shop.PATH: "fail",
        "prompts/huge.md": "inconclusive",
        "prompts/wrecked.md": "inconclusive",
        "prompts/old.md": "skipped",
        "prompts/picture.md": "skipped",
    }


def test_a_link_out_of_the_repository_is_never_read(repo, model, cli, tmp_path):
    (tmp_path / "private.txt").write_text("private words")
    repo.commit(shop.files())
    repo.git("checkout", "-qb", "feature")
    (repo.root / "prompts/link.md").symlink_to(tmp_path / "private.txt")
    repo.commit({})
    assert cli("review").code == cli("review", "--head", "feature").code == 3
    assert not model.calls


def test_settings_choose_the_prompts(repo, cli):
    settings = "prompts: ['bots/**']\nignore: draft-*"
    repo.commit({shop.SETTINGS: settings, "bots/A.TXT": "a", "bots/draft-b.txt": "b", "prompts/c.md": "c"})
    repo.write({"bots/A.TXT": "aa", "bots/draft-b.txt": "bb", "prompts/c.md": "cc"})
    assert list(verdicts(cli("review", "--dry-run", "--json"))) == ["bots/A.TXT"]


def test_a_scenario_file_makes_a_prompt_of_the_path_it_names(repo, cli):
    repo.commit({"odd/place.cfg": shop.prompt(), shop.SUITE: {**shop.suite(), "prompts": ["./odd/*.cfg"]}})
    repo.write({"odd/place.cfg": BROKEN})
    assert cli("review").code == 1


def test_paths_narrow_the_review_from_any_folder(repo, cli, monkeypatch):
    repo.commit({**shop.files(), "prompts/other.md": shop.prompt()})
    repo.write({shop.PATH: shop.TIDIED, "prompts/other.md": BROKEN})
    monkeypatch.chdir("prompts")
    assert verdicts(cli("review", "shop.md", "--json")) == {shop.PATH: "pass"}
    assert len(verdicts(cli("review", ".", "--json"))) == 2
    missing = cli("review", "shpo.md")
    assert (missing.code, "no such file" in missing.err) == (2, True)


def test_a_named_prompt_that_git_ignores_is_reviewed_as_new(repo, cli):
    repo.commit({shop.SUITE: shop.suite(), ".gitignore": "prompts/"})
    repo.write({shop.PATH: shop.prompt()})
    assert verdicts(cli("review", shop.PATH, "--json")) == {shop.PATH: "pass"}


def test_a_change_to_scenarios_alone_says_how_to_force_a_run(repo, model, cli):
    repo.commit(shop.files(shop.scenario("returns")))
    repo.write({shop.SUITE: shop.suite()})
    run = cli("review")
    assert "adds 3 scenarios" in run.out
    assert "--force" in run.out
    assert "--force" in cli("review", shop.PATH).out
    assert not model.calls
    assert verdicts(cli("review", shop.PATH, "--force", "--json")) == {shop.PATH: "pass"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_saving_a_prompt_another_way_changes_nothing(repo, model, cli, encoding):
    text = shop.prompt(opening="Café “Spoke”")
    repo.commit({**shop.files(), shop.PATH: text})
    repo.write({shop.PATH: text.replace("\n", "\r\n").encode(encoding)})
    assert verdicts(cli("review", "--json")) == {shop.PATH: "skipped"}
    assert not model.calls


def test_prompts_past_the_cap_keep_the_run_from_passing(repo, cli):
    repo.commit({shop.SUITE: shop.suite(), shop.SETTINGS: "max-prompts: 2"})
    repo.write({f"prompts/{name}.md": shop.prompt() for name in "abc"})
    run = cli("review", "--json")
    assert (run.code, len(run.json["files"])) == (3, 2)
    assert "1 more changed prompt went unreviewed" in run.json["reason"]


@pytest.mark.parametrize(
    ("first", "settings", "verdict"), [(b"\0\xff\0\0\x01", "", "inconclusive"), (BROKEN, "max-prompts: 1", "fail")]
)
def test_a_file_that_went_unseen_outweighs_a_pass_but_not_a_fail(repo, cli, first, settings, verdict):
    repo.commit({**shop.files(), "prompts/a.md": shop.prompt(), shop.SETTINGS: settings})
    repo.write({"prompts/a.md": first, shop.PATH: shop.TIDIED})
    assert cli("review", "--json").json["verdict"] == verdict


def test_outside_a_repository_the_fix_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = cli("review")
    assert (run.code, "not in a git repository" in run.err) == (2, True)


def test_a_git_from_before_cat_file_had_z_will_do(repo, cli, tmp_path, monkeypatch):
    repo.commit(shop.files())
    repo.write({shop.PATH: shop.TIDIED})
    older = tmp_path / "git"
    older.write_text(f'#!/bin/sh\ncase "$*" in cat-file*" -z"*) exit 129;; esac\nexec "{shutil.which("git")}" "$@"\n')
    older.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert verdicts(cli("review", "--json")) == {shop.PATH: "pass"}


def test_a_name_with_a_line_break_keeps_its_base(repo, cli):
    repo.commit({"prompts/a\nb.md": shop.prompt(), shop.SUITE: shop.suite()})
    repo.write({"prompts/a\nb.md": BROKEN})
    [file] = cli("review", "--json").json["files"]
    assert shop.outcomes(file)["returns"] == "regressed"


def test_a_missing_base_commit_is_named(repo, cli):
    assert "no commit yet" in cli("review").err
    repo.commit(shop.files())
    run = cli("review", "--base", "relese")
    assert (run.code, "no commit 'relese'" in run.err) == (2, True)


@pytest.mark.parametrize("flags", [[], ["--base", "main"], ["--base", "HEAD~1"]])
def test_a_shallow_clone_is_never_taken_for_no_change(repo, cli, tmp_path, monkeypatch, flags):
    repo.commit(shop.files())
    repo.git("checkout", "-qb", "feature")
    repo.commit({shop.PATH: BROKEN})
    repo.git("clone", "-q", "--depth=1", repo.root.as_uri(), str(tmp_path / "shallow"))
    monkeypatch.chdir(tmp_path / "shallow")
    run = cli("review", *flags)
    assert (run.code, "fetch-depth: 0" in run.err) == (2, True)


def test_a_pull_request_is_reviewed_without_a_checkout_or_a_post(github, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    github.commit({shop.PATH: shop.prompt(), shop.SUITE: json.dumps(shop.suite())})
    pull = github.open_pull({shop.PATH: BROKEN})
    assert cli("review", "--pr", pull.name).code == 1
    assert not github.writes
