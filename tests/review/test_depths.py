"""What each depth draws, and what it says that it could have missed."""

import pytest

from tests.support import shop


@pytest.fixture(autouse=True)
def _shop(model, repo):
    model.respond = shop.answer_or_judge
    repo.commit(shop.files())
    repo.write({shop.PATH: shop.TIDIED})


@pytest.mark.parametrize(("depth", "samples"), [("quick", (0, 1)), ("normal", (1, 1)), ("thorough", (1, 3))])
def test_each_depth_screens_with_its_own_samples_and_says_what_it_could_miss(cli, tmp_path, depth, samples):
    run = cli("review", "--depth", depth, "--no-probes", "--json", "--out", tmp_path / "out")
    [file] = run.json["files"]
    assert {(each["base"]["samples"], each["head"]["samples"]) for each in file["scenarios"]} == {samples}
    assert file["could_miss"].startswith(f"At {depth} depth")
    assert ("base did not run where head passed" in file["could_miss"]) == (depth == "quick")
    for report in ("report.md", "report.html"):
        assert file["could_miss"] in (tmp_path / "out" / report).read_text()
    assert f"At {depth} depth" in cli("review", "--depth", depth, "--no-probes").out


def test_quick_still_confirms_a_regression_against_base(repo, cli):
    repo.write({shop.PATH: shop.prompt(without=["returns"])})
    run = cli("review", "--depth", "quick", "--json")
    [file] = run.json["files"]
    assert (run.code, shop.outcomes(file)["returns"], file["could_miss"]) == (1, "regressed", "")
    assert [(each["label"], each["base"]) for each in file["metrics"]] == [("Pass rate", None)]


def test_the_estimate_follows_the_depth(cli):
    estimates = [
        cli("review", "--dry-run", "--no-probes", "--json", "--depth", depth).json["estimate"]
        for depth in ("quick", "normal", "thorough")
    ]
    assert [each["requests"] for each in estimates] == [7, 12, 24]
    assert estimates[0]["cost_usd"] < estimates[1]["cost_usd"] < estimates[2]["cost_usd"]
