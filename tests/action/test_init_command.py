import json

import pytest
import yaml

from expertbank.experts.library import Library
from expertbank.files.tree import Folder
from tests.support.repository import Repository
from tests.support.workflows import ROOT

WORKFLOW = ".github/workflows/expertbank.yml"


@pytest.fixture
def installed(tmp_path_factory, monkeypatch):
    """Records an installation as pip does. At first it is one from an index."""
    folder = tmp_path_factory.mktemp("site") / "expertbank-1.1.0.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text("Name: expertbank\nVersion: 1.1.0\n")
    monkeypatch.syspath_prepend(folder.parent)
    return lambda **record: (folder / "direct_url.json").write_text(json.dumps(record))


@pytest.fixture
def repository(tmp_path, monkeypatch, installed):
    (tmp_path / ".git").mkdir()
    (tmp_path / "prompts").mkdir()
    monkeypatch.chdir(tmp_path / "prompts")
    return tmp_path


def job_of(repository):
    return yaml.safe_load((repository / WORKFLOW).read_text())["jobs"]["expertbank"]


def test_it_writes_the_documented_workflow_at_the_top_of_the_repository(cli, repository):
    ran = cli("init")
    assert (repository / WORKFLOW).read_text() == (ROOT / "examples/workflows/review.yml").read_text()
    written = dict.fromkeys(("issues", "pull-requests", "statuses"), "write")
    assert job_of(repository)["permissions"] == {"contents": "read", **written}
    assert (ran.code, "replace OWNER/expertbank@v1" in ran.out) == (0, True)
    assert len(Library(Folder(repository)).files.suites["starter"].scenarios) == 3


@pytest.mark.parametrize("name", ["prompts/support.md", "prompts/[é] a*.md", "top.md", "#1.md"])
def test_the_starter_scenarios_are_for_the_named_prompt_alone(cli, repository, name):
    (repository / name).write_text("Be kind.")
    cli("init", repository / name)
    library = Library(Folder(repository))
    assert library.suites_naming(name)
    assert not library.suites_naming(f"other/{name}", "prompts/é ab.md")


def test_options_reach_the_workflow(cli, repository):
    ran = cli("init", "--action", "docker://ghcr.io/acme/expertbank:1.0.0", "--forks", "--auto-close")
    step = job_of(repository)["steps"][1]
    assert step["uses"] == "docker://ghcr.io/acme/expertbank:1.0.0"
    assert (step["with"]["github-token"], step["with"]["auto-close"]) == ("${{ github.token }}", True)
    assert "pull_request_target:" in (repository / WORKFLOW).read_text()
    assert "replace OWNER" not in ran.out


def test_nothing_is_overwritten_unasked_and_scenarios_never_are(cli, repository):
    cli("init")
    files = [repository / WORKFLOW, repository / "test-scenarios/starter-tests.json"]
    for file in files:
        file.write_text("mine")
    assert "Kept" in cli("init").out
    assert [file.read_text() for file in files] == ["mine", "mine"]
    cli("init", "--force", "--action", "acme/expertbank@v2")
    assert (job_of(repository)["steps"][1]["uses"], files[1].read_text()) == ("acme/expertbank@v2", "mine")


@pytest.mark.parametrize("arguments", [["--action", "expertbank"], ["--action", "a/b@v1\nrun: x"], ["missing.md"]])
def test_bad_arguments_write_nothing(cli, repository, arguments):
    assert cli("init", *arguments).code == 2
    assert not (repository / ".github").exists()


@pytest.mark.parametrize(
    ("url", "revision", "uses"),
    [
        ("https://github.com/acme/expertbank.git", "v1", "acme/expertbank@v1"),
        ("ssh://git@github.com/acme/prompt.checks", "v1.1.0", "acme/prompt.checks@v1.1.0"),
        ("https://github.com/acme/expertbank", "main", "acme/expertbank@" + "c" * 40),
        ("https://github.com/acme/expertbank/releases/download/v1.1.0/a.whl", None, "acme/expertbank@v1.1.0"),
        ("https://notgithub.com/acme/expertbank", "v1", "OWNER/expertbank@v1"),
        ("file:///nowhere/expertbank.whl", None, "OWNER/expertbank@v1"),
    ],
)
def test_the_action_is_the_one_that_was_installed(cli, repository, installed, url, revision, uses):
    installed(url=url, **{"vcs_info": {"requested_revision": revision, "commit_id": "c" * 40}} if revision else {})
    ran = cli("init")
    assert uses in [step.get("uses") for step in job_of(repository)["steps"]]
    assert ("replace OWNER" in ran.out) == uses.startswith("OWNER")


def test_a_clone_stands_for_the_repository_that_it_came_from(cli, repository, installed, tmp_path_factory):
    clone = Repository(tmp_path_factory.mktemp("clone") / "expert bank")
    clone.git("remote", "add", "origin", "git@github.com:acme/expertbank.git")
    installed(url=clone.root.as_uri(), dir_info={})
    assert "which uses acme/expertbank@v1" in cli("init").out
