"""`review --shard`, `merge` and `--batch`, on the command line and in the action."""

import json

import pytest

from tests.support import shop
from tests.support.model_server import HttpError

FACTS = {f"topic {number}": f"fact {number}." for number in range(10)}
BASE = {shop.PATH: shop.prompt(facts=FACTS), shop.SUITE: json.dumps(shop.suite(facts=FACTS))}
HARMLESS = {shop.PATH: shop.prompt(facts=FACTS, opening="Hi.")}
HARMFUL = {shop.PATH: shop.prompt(facts=FACTS, without=["topic 4", "topic 5"])}


@pytest.fixture(autouse=True)
def _shop(model):
    model.respond = shop.answer


@pytest.fixture
def shards(repo, cli, tmp_path):
    repo.commit(BASE)

    def run(edit, *indices, count=3):
        repo.write(edit)
        folders = [tmp_path / "shards" / f"{index}-of-{count}" for index in indices or range(1, count + 1)]
        for folder in folders:
            cli("review", "--shard", folder.name.replace("-of-", "/"), "--no-cache", "--out", folder)
        return [folder / "result.json" for folder in folders]

    return run


def test_shards_divide_the_scenarios_and_merge_into_one_pass(shards, model, cli):
    files = shards(HARMLESS)
    assert [len(json.loads(file.read_text())["files"][0]["scenarios"]) for file in files] == [4, 3, 3]
    merged = cli("merge", *files, "--json").json
    assert (merged["verdict"], merged["shard"]) == ("pass", None)
    assert merged["reason"] == "prompts/shop.md: No regression in 10 scenarios."
    assert merged["usage"]["requests"] - len(model.writer_calls) == len(model.calls) == 20


def test_regressions_in_different_shards_are_reported_together_under_one_bound(shards, cli, tmp_path):
    files = shards(HARMFUL)
    run = cli("merge", tmp_path / "shards", "--json", "--out", tmp_path / "merged")
    [file] = run.json["files"]
    assert (run.code, file["metrics"][0]["head"]) == (1, "80%")
    assert file["reason"].startswith("2 of 10 scenarios regressed")
    assert (tmp_path / "merged/report.html").exists()
    assert json.loads(files[1].read_text())["files"][0]["evidence"] >= 300


@pytest.mark.slow
def test_a_new_prompt_is_not_divided_and_idle_shards_do_no_harm(shards, cli):
    files = shards({"prompts/new.md": shop.prompt(facts=FACTS, without=["topic 0", "topic 3"])}, count=12)
    assert cli("merge", *files, "--json").json["reason"].startswith("prompts/new.md: It passes 80% of 10")


@pytest.mark.slow
def test_a_shard_whose_scenarios_always_fail_does_not_block_what_one_run_would_pass(shards, repo, cli):
    known = shop.prompt(facts=FACTS, without=["topic 1", "topic 4", "topic 7"])
    repo.commit({shop.PATH: known, shop.SETTINGS: "not-covered: block"})
    files = shards({shop.PATH: known + "Be brief."})
    assert json.loads(files[1].read_text())["verdict"] == "inconclusive"
    assert cli("merge", *files).code == cli("review").code == 0


@pytest.mark.slow
def test_a_missing_repeated_damaged_or_mismatched_shard_is_inconclusive(shards, cli):
    first, second, third = shards(HARMFUL)

    def reason(*files):
        run = cli("merge", *files, "--json")
        assert (run.code, run.json["verdict"]) == (3, "inconclusive")
        return run.json["reason"]

    assert "Missing: 1/3" in reason(second, third)
    assert "more than once: 2/3" in reason(first, second, second, third)
    assert "They differ" in reason(*shards(HARMFUL, 1, count=2), second, third)
    assert "They differ" in reason(*shards(HARMLESS, 1), second, third)
    first.write_text(first.read_text()[:200])
    assert str(first) in reason(first, second, third)


@pytest.mark.slow
def test_an_outage_in_one_shard_is_inconclusive(shards, model, cli):
    files = shards(HARMLESS, 1, 2)
    model.respond = lambda call: HttpError(402)
    assert cli("merge", *files, *shards(HARMLESS, 3)).code == 3


@pytest.mark.slow
def test_a_decline_that_no_shard_can_confirm_alone_is_not_a_pass(shards, model, cli):
    asked = []

    def slips_twice(call):
        slips = "Hi." in call.system and asked.count(call.user) < 2
        asked.extend([call.user] * slips)
        return "Hm." if slips else shop.answer(call)

    model.respond = slips_twice
    files = shards(HARMLESS, count=5)
    assert {json.loads(file.read_text())["verdict"] for file in files} == {"pass"}
    assert cli("merge", *files).code == 3


def test_prompts_that_no_shard_saw_keep_the_merged_result_from_passing(shards, cli):
    more = {"prompts/z.md": shop.prompt(facts=FACTS), shop.SETTINGS: "max-prompts: 1"}
    run = cli("merge", *shards(HARMLESS | more, count=2), "--json")
    assert (run.code, "1 more changed prompt went unreviewed" in run.json["reason"]) == (3, True)


@pytest.mark.slow
def test_a_merged_fail_is_intended_only_if_every_shards_is(shards, cli):
    files = shards(HARMFUL, count=2)

    def merged_after_marking(file):
        result = json.loads(file.read_text())
        result["files"][0]["intended"] = True
        file.write_text(json.dumps(result))
        return cli("merge", *files, "--json").json["files"][0]["intended"]

    assert list(map(merged_after_marking, files)) == [False, True]


def test_a_merged_pass_does_not_count_a_check_that_was_not_run(shards, repo, cli):
    config = {"prompts": [shop.PATH], "tests": [{"assert": [{"type": "latency"}]}]}
    repo.commit({"promptfooconfig.json": config, shop.SETTINGS: "unsupported: skip"})
    reason = cli("merge", *shards(HARMLESS, count=2), "--json").json["reason"]
    assert reason == "prompts/shop.md: No regression in 10 scenarios. 1 unsupported check could not be run."


@pytest.mark.parametrize("flags", [["0/3"], ["4/3"], ["two"], ["1/2", "--suggest-fix"]])
def test_a_bad_shard_is_a_usage_error(repo, cli, flags):
    repo.commit(BASE)
    assert cli("review", "--shard", *flags).code == 2


def test_nothing_to_merge_is_a_usage_error(cli, tmp_path):
    run = cli("merge", tmp_path / "absent.json")
    assert (run.code, "absent.json" in run.err) == (2, True)


@pytest.mark.slow
def test_a_matrix_ends_in_one_comment(action, github):
    github.commit(BASE)
    pull = github.open_pull(HARMFUL)
    action(pull, shard="1/2", out_dir="shards/1", auto_close=True)
    assert action(pull, merge="shards", auto_close=True).outputs["verdict"] == "inconclusive"
    written = len(github.writes)
    action(pull, shard="2/2", out_dir="shards/2", auto_close=True)
    assert (len(github.writes), pull.state) == (written, "open")
    assert action(pull, merge="shards", auto_close=True).code == 1
    assert ("2 of 10 scenarios regressed" in pull.comment, pull.state) == (True, "closed")


def test_shards_of_an_earlier_commit_are_no_verdict_on_a_later_one(action, github):
    github.commit(BASE)
    pull = github.open_pull(HARMLESS)
    action(pull, shard="1/1", out_dir="shards/1")
    github.push(pull, HARMFUL)
    assert action(pull, "synchronize", merge="shards").code == 3


def test_a_review_in_batches_reaches_the_same_verdict(repo, model, cli, monkeypatch):
    monkeypatch.setattr("expertbank.llm.providers.batches.GATHER_SECONDS", 0.02)
    repo.commit(BASE)
    repo.write(HARMFUL)
    assert cli("review", "--batch", "--no-blame").code == 1
    assert len(model.batches["msgbatch_0"]) == 20
    assert all("/batches" in call.path for call in model.calls)


def scorecard(folder, number, verdict, score, title="Plants"):
    submission = {"runtime_url": None, "demo": None, "credentials": "public"}
    card = {"kind": "grade", "verdict": verdict, "reason": "@why | not", "score": score, "title": title, "gates": []}
    (folder / str(number)).mkdir(parents=True)
    text = json.dumps({**card, "pull_request": f"acme/plants#{number}", "submission": submission})
    (folder / str(number) / "result.json").write_text(text)


@pytest.mark.slow
def test_scorecards_are_ranked_and_an_inconclusive_one_is_placed_by_its_range(cli, tmp_path):
    cards = tmp_path / "cards"
    for number, (verdict, score) in enumerate([("fail", 0), ("pass", 80), ("pass", 80), ("partial-pass", 60)], 1):
        scorecard(cards, number, verdict, score)
    assert cli("merge", cards).code == 0
    scorecard(cards, 5, "inconclusive", 70)
    run = cli("merge", cards, "--json", "--out", tmp_path / "out")
    ranks = [(each["candidate"][-1], each["rank"]) for each in run.json["candidates"]]
    assert (run.code, ranks) == (3, [("2", 1), ("3", 1), ("5", None), ("4", 3), ("1", 4)])
    assert (
        "| 3 | `acme/plants#4` | 60 | 0 | Partial Pass | @\u200bwhy \\| not |"
        in (tmp_path / "out/report.md").read_text()
    )
    scorecard(cards, 6, "pass", 90, title="Another")
    assert "different assignments" in cli("merge", cards).err


def test_merged_shards_give_the_metrics_of_a_whole_review(shards, repo, cli):
    tagged = [shop.scenario(topic, FACTS, tags=["late"] * (number > 3)) for number, topic in enumerate(FACTS)]
    code = """from expertbank.experts import BaseExpert
class Mine(BaseExpert):
    def calculate_metrics(self, results):
        return super().calculate_metrics(results) | {"seen": len(results)}
"""
    definition = "---\nname: Shop\ndomain: general\nmetrics: {late: Late topics}\n---\nJudge the answer."
    expert = {"expert-definitions/general-expert.md": definition, "expert-definitions/general-expert.py": code}
    repo.commit({shop.SUITE: shop.suite(*tagged), **expert})
    [file] = cli("merge", *shards(HARMFUL), "--json").json["files"]
    rows = {each["label"]: each["head"] for each in file["metrics"]}
    assert rows == {"Pass rate": "80%", "Late topics": "67%", "Seen": "By shard: 4; 3; 3"}
