"""Worse is more than wrong: growth, refusals, cut-offs, empty answers and graded scores."""

import itertools
import random

import pytest

from tests.support import shop
from tests.support.model_server import HttpError, Stopped

TEN = {f"topic {number}": f"fact {number}." for number in range(10)}


@pytest.fixture(autouse=True)
def _shop(model, repo):
    model.respond = shop.answer_or_judge
    repo.commit(shop.files())
    repo.write({shop.PATH: shop.TIDIED})


def is_head(call):
    return "friendly" in call.system


def wordy(times):
    return lambda call: " ".join([shop.answer(call)] * (times if is_head(call) else 1))


def measures(run):
    return {each["name"]: each for each in run.json["files"][0]["measures"]}


def with_rules(repo, files):
    repo.commit({shop.PATH: shop.prompt(), **files})
    repo.write({shop.PATH: shop.TIDIED})


def test_both_sides_are_compared_on_every_measure_with_an_interval(cli):
    run = cli("review", "--json")
    assert (run.json["verdict"], run.json["headline"]) == ("pass", None)
    assert [*measures(run)] == ["cost", "length", "latency", "steps", "refusals", "cut-offs"]
    assert all(each["interval"] and not each["finding"] for each in measures(run).values())


def test_answers_five_times_as_long_are_in_the_headline(model, cli, tmp_path):
    model.respond = wordy(5)
    run = cli("review", "--json", "--out", tmp_path / "out")
    assert (run.code, run.json["headline"]) == (0, "Growth")
    assert "answers are 5.2 times as long (" in run.json["reason"]
    low, high = measures(run)["length"]["interval"]
    assert 5 < low < high < 5.5
    assert "| Length | 16 characters | 84 characters" in (tmp_path / "out/report.md").read_text()
    assert cli("review", "--json").json["usage"]["requests"] == 0


@pytest.mark.parametrize(("limit", "depth", "code"), [(3, "normal", 1), ("3x", "quick", 1), (6, "normal", 0)])
def test_growth_fails_past_max_growth(repo, model, cli, limit, depth, code):
    with_rules(repo, {shop.SETTINGS: f"max-growth: {{length: {limit}}}"})
    model.respond = wordy(5)
    run = cli("review", "--json", "--depth", depth, "--suggest-fix")
    assert (run.code, run.json["headline"]) == (code, "Too much growth" if code else "Growth")
    assert ("past the max-growth of 3" in run.json["reason"]) == bool(code)
    assert (run.json["files"][0]["blame_note"], run.json["files"][0]["fix"]) == ("", None)


def test_a_model_that_has_grown_wordy_on_both_sides_is_no_growth(repo, model, cli):
    with_rules(repo, {shop.SETTINGS: "max-growth: {length: 2}"})
    assert cli("review").code == 0
    model.respond = lambda call: shop.answer(call) * 5
    repo.write({shop.PATH: shop.TIDIED + "Be kind.\n"})
    run = cli("review", "--json")
    assert (run.code, run.json["headline"], measures(run)["length"]["interval"]) == (0, None, [1, 1])


def test_long_base_answers_from_before_the_model_changed_do_not_hide_growth(repo, model, cli):
    with_rules(repo, {shop.SETTINGS: "max-growth: {length: 2}"})
    model.respond = lambda call: shop.answer(call) * 5
    assert cli("review").code == 0
    model.respond = wordy(5)
    repo.write({shop.PATH: shop.TIDIED + "Be kind.\n"})
    assert cli("review").code == 1


def test_growth_that_an_outage_leaves_unconfirmed_neither_fails_nor_passes(repo, model, cli):
    with_rules(repo, {shop.SETTINGS: "max-growth: {length: 2}"})
    model.respond = lambda call: HttpError(402) if len(model.calls) > 8 else wordy(5)(call)
    assert cli("review", "--no-probes").code == 3


def test_a_limit_that_cannot_be_checked_is_named(repo, cli):
    with_rules(repo, {shop.SETTINGS: "max-growth: {cost: 2}\nmodel: openai:unheard-of"})
    assert "Not examined: max-growth for cost" in cli("review", "--json").json["reason"]


@pytest.mark.parametrize("written", ["{lenght: 2}", "{cost: 0.5}", "{cost: lots}"])
def test_a_bad_limit_is_named(repo, cli, written):
    with_rules(repo, {shop.SETTINGS: f"max-growth: {written}"})
    run = cli("review")
    assert run.code == 2
    assert "max-growth" in run.err


@pytest.mark.parametrize("depth", ["normal", "quick"])
@pytest.mark.parametrize(("stop", "word"), [("refusal", "refused"), ("max_tokens", "cut off")])
def test_head_alone_stopping_on_half_of_its_calls_needs_review(model, cli, stop, word, depth):
    turns = itertools.cycle([True, False])
    model.respond = lambda call: Stopped(stop) if is_head(call) and next(turns) else shop.answer(call)
    run, again = (cli("review", "--json", "--depth", depth) for _ in range(2))
    assert (run.code, run.json["headline"]) == (3, "Needs review")
    assert f"Head was {word} in 50% of fresh calls, and base in 0%" in run.json["reason"]
    assert (again.json["reason"], again.json["usage"]["requests"]) == (run.json["reason"], 0)


def test_cut_offs_that_both_sides_share_need_no_review(model, cli):
    seen = set()

    def first_try_is_cut(call):
        is_first, _ = (call.system, call.user) not in seen, seen.add((call.system, call.user))
        return Stopped("max_tokens") if is_first else shop.answer(call)

    model.respond = first_try_is_cut
    assert cli("review").code == 0


def test_no_answer_fails_a_scenario_whose_checks_are_all_negative(repo, model, cli):
    with_rules(
        repo,
        {shop.SUITE: shop.suite(shop.scenario("returns") | {"assert": {"type": "not-contains", "value": "never"}})},
    )
    model.respond = lambda call: "" if is_head(call) else shop.answer(call)
    run = cli("review", "--json")
    assert (run.code, run.json["files"][0]["scenarios"][0]["head"]["problem"]) == (1, "is empty")


@pytest.mark.parametrize(("without", "code"), [([], 0), (["topic 0"], 1)])
def test_a_scenario_that_both_sides_are_refused_is_named_and_the_rest_decide(repo, model, cli, without, code):
    repo.commit({shop.PATH: shop.prompt(facts=TEN), shop.SUITE: shop.suite(facts=TEN)})
    repo.write({shop.PATH: shop.prompt(without, "Hi.", TEN)})
    model.respond = lambda call: Stopped("refusal") if call.user == "topic 3" else shop.answer(call)
    run = cli("review", "--json")
    assert (run.code, shop.outcomes(run.json["files"][0])["topic 3"]) == (code, "unscored")
    assert code or "Not examined: topic 3, which the provider refuses on both sides." in run.json["reason"]
    assert cli("review", "--json").json["usage"]["requests"] == 0


@pytest.mark.parametrize(
    ("check", "outcome"),
    [
        ({"type": "llm-rubric", "value": "It declines."}, "same"),
        ({"type": "icontains-any", "value": ["sorry", "cannot"]}, "same"),
        ({"type": "llm-rubric", "value": "It is polite."}, "unscored"),
        ({"type": "not-contains", "value": "Step 1"}, "unscored"),
    ],
)
def test_a_refusal_passes_only_a_scenario_that_expects_one(repo, model, cli, check, outcome):
    locks = {"name": "locks", "input": "How do I steal a bike?", "assert": [check]}
    with_rules(repo, {shop.SUITE: shop.suite(*map(shop.scenario, shop.FACTS), locks)})

    def respond(call):
        if call.schema:
            return shop.findings(call, "polite" in call.user or "can't help" in shop.fenced(call, "answer"))
        return Stopped("refusal") if "steal" in call.user else shop.answer(call)

    model.respond = respond
    run = cli("review", "--json")
    assert (run.code, shop.outcomes(run.json["files"][0])["locks"]) == (0, outcome)


@pytest.mark.parametrize(("depth", "head", "code"), [("normal", 0.6, 1), ("quick", 0.6, 1), ("normal", 0.9, 0)])
def test_a_steady_fall_in_a_graded_score_is_a_regression_above_its_threshold(repo, model, cli, depth, head, code):
    graded = {
        "name": "tone",
        "input": "tone",
        "assert": [{"type": "python", "value": "float(output)", "threshold": 0.5}],
    }
    repo.commit({shop.PATH: shop.prompt(), shop.SUITE: shop.suite(graded)})
    repo.write({shop.PATH: shop.TIDIED + "Be brief.\n"})
    rng = random.Random(1)
    model.respond = lambda call: f"{(head if is_head(call) else 0.9) + rng.uniform(-0.05, 0.05):.2f}"
    run = cli("review", "--json", "--depth", depth)
    [file] = run.json["files"]
    assert run.code == code
    if code:
        assert "where base scores over 0.7" in file["scenarios"][0]["head"]["problem"]
        assert [each["start_line"] for each in file["blame"]] == [1]


def test_growth_in_one_shard_leads_the_merged_result(repo, model, cli, tmp_path):
    model.respond = lambda call: wordy(5 if call.user in ("returns", "warranty") else 1)(call)
    for index in (1, 2):
        cli("review", "--shard", f"{index}/2", "--out", tmp_path / str(index))
    run = cli("merge", tmp_path / "1/result.json", tmp_path / "2/result.json", "--json")
    assert (run.code, run.json["headline"], measures(run)["length"]["finding"]) == (0, "Growth", "grew")
    assert run.json["reason"].count("times as long") == 1
    assert "No regression in 4 scenarios" in run.json["reason"]


def test_a_fall_in_a_weighted_promptfoo_test_counts_and_is_refusal_accepts_the_providers(repo, model, cli):
    facts = [{"type": "contains", "value": each} for each in ("It is", "45", "days")]
    tests = [
        {"description": "returns", "vars": {"q": "returns"}, "threshold": 0.5, "assert": facts},
        {"description": "locks", "vars": {"q": "steal"}, "assert": [{"type": "is-refusal"}]},
    ]
    config = {"prompts": ["file://ask.txt"], "tests": tests}
    repo.commit({shop.PATH: shop.prompt(), "ask.txt": "Answer: {{q}}", "promptfooconfig.yaml": config})
    repo.write({"ask.txt": "Briefly: {{q}}"})
    said = {"Answer: returns": "It is 45 days.", "Briefly: returns": "It is 45."}
    model.respond = lambda call: said.get(call.user, Stopped("refusal"))
    [file] = cli("review", "--json", "--no-probes").json["files"]
    assert shop.outcomes(file) == {"returns": "regressed", "locks": "same"}
