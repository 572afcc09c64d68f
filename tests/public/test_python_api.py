import asyncio
import inspect
import re

import pytest

from expertbank.api import UserError, Verdict, load_review, review, to_markdown
from tests.support import shop
from tests.support.model_server import HttpError
from tests.support.repository import Repository


@pytest.fixture
def project(tmp_path, model):
    """A broken edit, in a repository that is not the working folder."""
    repository = Repository(tmp_path / "project")
    repository.commit(shop.files() | {"prompts/other.md": shop.prompt()})
    repository.write({shop.PATH: shop.prompt(without=["returns"]), "prompts/other.md": shop.TIDIED})
    model.respond = shop.answer
    return repository


def test_a_review_gives_what_the_command_saves_and_prints_nothing(project, cli, capsys, monkeypatch, tmp_path):
    result = review(project.root)
    assert capsys.readouterr() == ("", "")
    assert [(file.path, file.verdict) for file in result.files] == [(shop.PATH, "fail"), ("prompts/other.md", "pass")]
    monkeypatch.chdir(project.root)
    assert cli("review", "--out", tmp_path / "out").code == result.verdict.exit_code == 1
    saved = load_review(tmp_path / "out/result.json")
    assert (saved.files, saved.usage.requests) == (result.files, 0)
    assert to_markdown(saved) == (tmp_path / "out/report.md").read_text()


@pytest.mark.parametrize("paths", ["other.md", ["other.md"]])
def test_paths_start_from_the_folder_that_is_given(project, paths):
    result = review(project.root / "prompts", paths=paths)
    assert (result.verdict, [file.path for file in result.files]) == (Verdict.PASS, ["prompts/other.md"])


def test_the_options_reach_the_review(project, model):
    assert review(project.root, dry_run=True).estimate.requests > 0 == len(model.calls)
    assert review(project.root, max_cost=0).verdict is Verdict.INCONCLUSIVE
    assert review(project.root, base="HEAD", head="HEAD").verdict is Verdict.SKIPPED
    result = review(project.root, model="openai:small", judge_model="openai:large", expert="financial")
    assert (result.judge_model, result.files[0].domain) == ("openai:large", "financial")
    assert {call.model for call in model.calls} == {"small"}
    assert review(project.root, model="openai:small", cache=False).usage.requests == result.usage.requests


def test_an_outage_is_a_verdict_and_not_an_exception(project, model):
    project.write({shop.SETTINGS: "patience: 0.01"})
    model.queue(HttpError(529))
    assert review(project.root).verdict is Verdict.INCONCLUSIVE


def test_it_can_run_beside_an_event_loop(project):
    assert asyncio.run(asyncio.to_thread(review, project.root)).verdict is Verdict.FAIL


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"repository": "nowhere"}, "nowhere: there is no such folder"),
        ({"paths": "missing.md"}, "missing.md: there is no such file"),
        ({"paths": "../outside.md"}, "is outside the repository"),
        ({"model": "nobody:small"}, "does not name a model"),
        ({"max_cost": -1}, "greater than or equal to 0"),
    ],
)
def test_bad_usage_is_raised_before_any_call(project, model, options, complaint):
    with pytest.raises(UserError, match=complaint):
        review(**{"repository": project.root} | options)
    assert model.calls == []


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"schema": 2, "kind": "review"}', "saved by a later release"),
        ('{"schema": 1, "kind": "grade"}', "at kind"),
        ("{", "not a result"),
    ],
)
def test_a_file_that_is_no_review_is_refused_by_name(tmp_path, text, complaint):
    (tmp_path / "result.json").write_text(text)
    with pytest.raises(UserError, match=f"result.json: .*{complaint}"):
        load_review(tmp_path / "result.json")


def test_every_flag_of_the_command_is_an_argument(cli):
    flags = set(re.findall(r"^  --(?:no-)?([a-z-]+)", cli("review", "--help").out, re.MULTILINE)) - {"json"}
    assert len(flags) > 15
    assert {flag.replace("-", "_") for flag in flags} <= set(inspect.signature(review).parameters)


def test_it_saves_the_reports_and_skips_blame_when_asked(project, tmp_path):
    result = review(project.root, blame=False, out=tmp_path / "out", cache_dir=tmp_path / "replies")
    assert (result.verdict, result.files[0].blame) == (Verdict.FAIL, [])
    assert {"result.json", "report.md", "report.html", "junit.xml"} <= {it.name for it in (tmp_path / "out").iterdir()}
    assert review(project.root, blame=False, cache_dir=str(tmp_path / "replies")).usage.requests == 0
    assert review(project.root).files[0].blame
