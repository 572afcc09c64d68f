"""The recipes in docs/other-ci.md, run as they are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.public.surface import ROOT
from tests.support import shop

RECIPES = dict(re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / "docs/other-ci.md").read_text(), re.M | re.S))


@pytest.fixture
def harmed(repo, model):
    model.respond = shop.answer
    base = repo.commit(shop.files() | {"test_prompts.py": RECIPES["python"]})
    repo.git("switch", "--quiet", "--create", "tidy")
    return base


def test_the_gitlab_job_fails_by_the_bases_scenarios_and_leaves_its_report(repo, harmed):
    repo.commit({shop.PATH: shop.prompt(without=["returns"]), shop.SUITE: None})
    repo.git("switch", "--quiet", "--detach")
    repo.git("branch", "--delete", "--force", "main", "tidy")
    job = yaml.safe_load(RECIPES["yaml"])["prompt-review"]
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": harmed,
        "CI_MERGE_REQUEST_TITLE": '--dry-run "$(touch made)"',
    }
    ran = subprocess.run(["sh", "-ec", "\n".join(job["script"])], env=os.environ | variables, check=False)
    assert ran.returncode == 1
    assert "<failure" in (repo.root / job["artifacts"]["reports"]["junit"]).read_text()
    assert any((repo.root / job["cache"]["paths"][0]).iterdir())
    assert not (repo.root / "made").exists()


def test_the_pytest_recipe_passes_until_a_prompt_is_harmed(repo, harmed):
    names = {"__file__": str(repo.root / "test_prompts.py")}
    exec(RECIPES["python"], names)
    names["test_no_prompt_got_worse"]()
    repo.write({shop.PATH: shop.prompt(without=["returns"])})
    with pytest.raises(AssertionError, match="Regressed: returns"):
        names["test_no_prompt_got_worse"]()
