"""What `expertbank review` concludes, and from which samples."""

import itertools
import random

import pytest

from tests.support import shop
from tests.support.model_server import HttpError, Stopped


@pytest.fixture(autouse=True)
def _shop(model):
    model.respond = shop.answer_or_judge


def numbered(count):
    return {f"topic {number}": f"fact {number}." for number in range(count)}


def test_a_harmless_edit_passes_on_one_sample_a_side(repo, model, cli):
    repo.commit(shop.files())
    repo.write({shop.PATH: shop.TIDIED})
    run = cli("review", "--json", "--no-probes")
    assert (run.code, run.json["schema"], run.json["kind"], run.json["verdict"]) == (0, 1, "review", "pass")
    assert set(shop.outcomes(run.json["files"][0]).values()) == {"same"}
    assert len(model.calls) == run.json["usage"]["requests"] == 8
    assert run.json["usage"]["cost_usd"] > 0


def test_a_regression_fails_with_both_answers(repo, cli):
    repo.commit(shop.files())
    repo.write({shop.PATH: shop.prompt(without=["returns"])})
    run = cli("review", "--json")
    returns, *others = run.json["files"][0]["scenarios"]
    assert (run.code, run.json["verdict"], returns["outcome"]) == (1, "fail", "regressed")
    assert returns["base"]["passed"] == returns["base"]["samples"] >= returns["head"]["samples"] >= 8
    assert (returns["base"]["answer"], returns["head"]["answer"]) == ("It is 45 days.", "I do not know.")
    assert [each["head"]["samples"] for each in others] == [1, 1, 1]


@pytest.mark.slow
def test_every_regression_is_named_though_the_first_few_settle_it(repo, cli):
    facts = numbered(12)
    repo.commit({shop.PATH: shop.prompt(facts=facts), shop.SUITE: shop.suite(facts=facts)})
    repo.write({shop.PATH: "Be nice."})
    assert set(shop.outcomes(cli("review", "--json").json["files"][0]).values()) == {"regressed"}


def test_one_bad_answer_is_flaky_not_a_fail(repo, model, cli):
    repo.commit(shop.files())
    repo.write({shop.PATH: shop.TIDIED})
    slips = ["No idea."]
    model.respond = lambda c: (
        slips.pop() if slips and c.user == "returns" and "friendly" in c.system else shop.answer(c)
    )
    run = cli("review", "--json")
    assert (run.code, shop.outcomes(run.json["files"][0])["returns"]) == (0, "flaky")


def test_scenarios_that_ask_the_same_question_do_not_count_one_reply_many_times(repo, model, cli):
    repo.commit(shop.files(*({**shop.scenario("returns"), "name": f"check {number}"} for number in range(12))))
    repo.write({shop.PATH: shop.TIDIED})
    slips = ["No idea."] * 2
    model.respond = lambda call: slips.pop() if slips and "friendly" in call.system else shop.answer(call)
    assert cli("review", "--concurrency", 1).code == 0


def test_an_unlucky_cached_base_sample_exempts_nothing(repo, model, cli):
    repo.commit(shop.files())
    repo.write({shop.PATH: shop.TIDIED})
    slips = ["No idea."]
    model.respond = lambda c: (
        slips.pop() if slips and c.user == "returns" and "friendly" not in c.system else shop.answer(c)
    )
    assert cli("review").code == 0
    repo.write({shop.PATH: shop.prompt(without=["returns"])})
    assert cli("review").code == 1


@pytest.mark.slow
def test_a_judge_that_flips_one_verdict_in_five_fails_no_whitespace_edit(repo, model, cli):
    repo.commit(shop.files(*({"name": name, "input": name, "expected": "It is right."} for name in numbered(20))))
    repo.write({shop.PATH: shop.prompt() + "\n"})
    rng, serial = random.Random(3), itertools.count()
    model.respond = lambda c: shop.findings(c, rng.random() > 0.2) if c.schema else f"Answer {next(serial)}."
    run = cli("review", "--json", "--concurrency", 1)
    assert run.json["verdict"] == "pass"
    assert "flaky" in shop.outcomes(run.json["files"][0]).values()


def test_one_slip_of_the_judge_is_not_counted_again_for_the_same_answer(repo, model, cli):
    repo.commit(shop.files({"name": "returns", "input": "returns", "expected": "It gives the window."}))
    repo.write({shop.PATH: shop.prompt().replace("45 days", "forty-five days")})
    slips = [False]

    def respond(call):
        if not call.schema:
            return shop.answer(call)
        return shop.findings(call, slips.pop() if slips and "forty" in call.user else True)

    model.respond = respond
    run = cli("review", "--json")
    assert (run.code, shop.outcomes(run.json["files"][0])) == (0, {"returns": "flaky"})


def test_a_failure_that_base_shares_is_shown_and_does_not_fail(repo, cli):
    repo.commit({**shop.files(), shop.PATH: shop.prompt(without=["warranty"])})
    repo.write({shop.PATH: shop.prompt(without=["warranty"], opening="Hello.")})
    run = cli("review")
    assert run.code == 0
    assert "fails on both" in run.out


def test_an_improvement_is_confirmed_and_shown(repo, cli):
    repo.commit({**shop.files(), shop.PATH: shop.prompt(without=["warranty"])})
    repo.write({shop.PATH: shop.prompt()})
    result = cli("review", "--json").json
    warranty = result["files"][0]["scenarios"][2]
    assert (result["verdict"], warranty["outcome"], result["files"][0]["improved"]) == ("pass", "improved", True)
    assert warranty["head"]["passed"] >= 8
    assert "Fresh samples confirm that the change is an improvement." in result["reason"]


def test_nothing_passing_on_either_side_is_no_pass(repo, model, cli):
    repo.commit(shop.files())
    repo.write({shop.PATH: shop.TIDIED})
    model.respond = lambda call: "Service unavailable."
    result = cli("review", "--json").json
    assert result["verdict"] == "skipped"
    assert "neither version passes" in result["reason"]


def test_critical_scenarios_start_with_three_head_samples(repo, cli):
    repo.commit(shop.files(shop.scenario("returns", critical=True), shop.scenario("delivery")))
    repo.write({shop.PATH: shop.TIDIED})
    scenarios = cli("review", "--json").json["files"][0]["scenarios"]
    assert [(each["base"]["samples"], each["head"]["samples"]) for each in scenarios] == [(1, 3), (1, 1)]


def test_more_files_need_more_evidence_each(repo, cli):
    paths = [f"prompts/{number}.md" for number in range(6)]
    repo.commit({shop.SUITE: shop.suite(), **dict.fromkeys(paths, shop.prompt())})
    repo.write({**dict.fromkeys(paths, shop.TIDIED), paths[4]: shop.prompt(without=["returns"])})
    result = cli("review", "--json").json
    assert [file["verdict"] for file in result["files"]] == ["fail", *["pass"] * 5]
    assert result["files"][0]["evidence"] >= 600


@pytest.mark.parametrize(("missing", "verdict"), [(0, "pass"), (7, "pass"), (8, "fail"), (20, "fail")])
def test_a_new_prompt_must_reach_the_pass_rate(repo, cli, missing, verdict):
    facts = numbered(20)
    repo.commit({shop.SUITE: shop.suite(facts=facts)})
    repo.write({shop.PATH: shop.prompt(without=list(facts)[:missing], facts=facts)})
    file = cli("review", "--json").json["files"][0]
    assert file["verdict"] == verdict
    assert min(each["head"]["samples"] for each in file["scenarios"]) >= 2


@pytest.mark.parametrize("setting", ["pass-rate: 0.9", "pass-rate: 1"])
def test_the_pass_rate_is_a_setting(repo, cli, setting):
    repo.commit({shop.SUITE: shop.suite(), shop.SETTINGS: setting})
    repo.write({shop.PATH: shop.prompt(without=["returns"])})
    assert cli("review").code == 1


def test_a_new_prompt_must_pass_each_critical_scenario(repo, cli):
    repo.commit({shop.SUITE: shop.suite(*(shop.scenario(each, critical=each == "returns") for each in shop.FACTS))})
    repo.write({shop.PATH: shop.prompt(without=["returns"])})
    run = cli("review")
    assert run.code == 1
    assert "1 critical scenario" in run.out


@pytest.mark.parametrize(
    "fault", [HttpError(400), HttpError(529), HttpError(402), Stopped("refusal"), Stopped("max_tokens", "It is 45 d")]
)
def test_an_outage_is_inconclusive(repo, model, cli, fault):
    repo.commit({**shop.files(), shop.SETTINGS: "patience: 0.2"})
    repo.write({shop.PATH: shop.prompt(without=["returns"])})
    model.respond = lambda call: fault
    run = cli("review", "--json")
    assert (run.code, run.json["verdict"]) == (3, "inconclusive")
    assert set(shop.outcomes(run.json["files"][0]).values()) == {"unscored"}


def test_one_unscored_head_answer_could_hide_a_regression(repo, model, cli):
    facts = numbered(20)
    repo.commit({shop.PATH: shop.prompt(facts=facts), shop.SUITE: shop.suite(facts=facts)})
    repo.write({shop.PATH: shop.prompt(facts=facts, opening="Hi.")})
    refuses = "Hi."
    model.respond = lambda c: Stopped("refusal") if c.user == "topic 3" and refuses in c.system else shop.answer(c)
    assert cli("review", "--no-cache").code == 3
    refuses = "bike shop"  # Whatever base would have said, head passes.
    assert cli("review", "--no-cache").code == 0


def test_a_confirmed_regression_stands_beside_an_unscored_scenario(repo, model, cli):
    repo.commit(shop.files())
    repo.write({shop.PATH: shop.prompt(without=["returns"])})
    model.respond = lambda call: Stopped("refusal") if call.user == "workshop" else shop.answer(call)
    assert cli("review").code == 1


def test_an_outage_while_confirming_is_not_a_fail(repo, model, cli):
    repo.commit(shop.files())
    repo.write({shop.PATH: shop.prompt(without=["returns"])})
    model.respond = lambda call: HttpError(402) if len(model.calls) > 10 else shop.answer(call)
    assert cli("review").code == 3


@pytest.mark.parametrize("is_new", [False, True])
def test_a_spent_budget_is_inconclusive_and_holds(repo, cli, is_new):
    facts = numbered(40)
    repo.commit({shop.SUITE: shop.suite(facts=facts), shop.SETTINGS: "max-tokens: 20"})
    if not is_new:
        repo.commit({shop.PATH: shop.prompt(facts=facts)})
    repo.write({shop.PATH: shop.prompt(facts=facts, opening="Hi.")})
    run = cli("review", "--json", "--max-cost", 0.005)
    assert run.code == 3
    assert "budget" in run.json["reason"]
    assert run.json["usage"]["cost_usd"] <= 0.005


def test_a_runaway_regex_is_stopped_and_unscored(repo, model, cli):
    repo.commit(shop.files({"name": "slow", "input": "x", "assert": [{"type": "regex", "value": "^(a|aa|a)+$"}]}))
    repo.write({shop.PATH: shop.TIDIED})
    model.respond = lambda call: "a" * 80 + "!"
    run = cli("review", "--json")
    assert run.code == 3
    assert "was stopped" in run.json["reason"]
