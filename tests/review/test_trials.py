"""The decision code alone, on simulated samples. Its error rates are tested in benchmarks/tests."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from expertbank.trials.paired import paired_trial
from expertbank.trials.recovery import recovery_trial
from expertbank.trials.threshold import threshold_trial

RATES = st.lists(st.sampled_from([0, 0.05, 0.5, 0.9, 1]), min_size=1, max_size=12)


def with_gaps(trial, answer):
    """Plays a trial, and checks that no sample is asked for twice."""
    asked, results = [], None
    try:
        while True:
            draws = trial.send(results)
            asked += draws
            results = [answer(draw) for draw in draws]
    except StopIteration as finished:
        decision = finished.value
    assert len(set(asked)) == len(asked)
    return decision


@pytest.mark.parametrize(("afterwards", "ground"), [(True, "no-regression"), (None, "unscored")])
def test_a_bad_screen_is_no_evidence_until_pairs_confirm_it(afterwards, ground):
    def answer(draw):
        return draw.side == "base" or (afterwards if draw.sample or draw.kind == "paired" else False)

    decision = with_gaps(paired_trial([False] * 20, 100), answer)
    assert (decision.ground, decision.evidence) == (ground, 1)


@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize(("gaps", "verdict"), [(4, "pass"), (5, "inconclusive")])
def test_gaps_that_hide_nothing_are_allowed_in_a_fifth_of_the_scenarios(is_new, gaps, verdict):
    def answer(draw):
        return None if draw.scenario < gaps and (is_new or draw.side == "base") else True

    trial = threshold_trial([False] * 20, 0.65, 100) if is_new else paired_trial([False] * 20, 100)
    assert with_gaps(trial, answer).verdict == verdict


@pytest.mark.parametrize(
    ("results", "critical"),
    [([None] * 2 + [True] * 12 + [False] * 6, False), ([None] + [True] * 19, True)],
    ids=["they decide the rate", "one is critical"],
)
def test_a_new_prompt_is_inconclusive_while_its_gaps_matter(results, critical):
    trial = threshold_trial([critical] + [False] * 19, 0.65, 100)
    assert with_gaps(trial, lambda draw: results[draw.scenario]).verdict == "inconclusive"


def test_the_rate_and_each_critical_scenario_share_the_bound():
    decision = with_gaps(threshold_trial([True] * 3, 0.65, 100), lambda draw: draw.scenario > 0)
    assert (decision.verdict, decision.at_fault) == ("fail", [0])
    assert decision.evidence >= 400


def test_a_repair_that_stays_in_doubt_does_not_count():
    assert with_gaps(recovery_trial([1, 1]), lambda draw: draw.scenario == 0 or draw.sample % 4 > 0) == [True, False]


@given(RATES, st.integers(), st.booleans())
def test_missing_samples_never_fail_a_prompt_that_always_passes(gaps, seed, is_new):
    rng, critical = random.Random(seed), [gap == 0.5 for gap in gaps]
    trial = threshold_trial(critical, 0.65, 100) if is_new else paired_trial(critical, 100)
    assert with_gaps(trial, lambda draw: None if rng.random() < gaps[draw.scenario] else True).verdict != "fail"


@pytest.mark.parametrize("sides", [["base"], ["head"], ["base", "head"]], ids="+".join)
@given(gaps=RATES, seed=st.integers())
def test_missing_samples_never_pass_an_edit_that_broke_a_scenario(sides, gaps, seed):
    rng = random.Random(seed)
    # Enough scenarios are whole that the number of gaps alone never makes the trial inconclusive.
    rates = gaps + [0] * 9 * len(gaps)

    def answer(draw):
        missing = draw.side in sides and rng.random() < rates[draw.scenario]
        return None if missing else (draw.scenario, draw.side) != (0, "head")

    assert with_gaps(paired_trial([False] * len(rates), 100), answer).verdict in ("fail", "inconclusive")


@given(RATES, RATES, st.integers())
def test_a_fail_always_names_scenarios_and_nothing_else_does(base, head, seed):
    rng, rates = random.Random(seed), {"base": base, "head": head}
    trial = paired_trial([False] * min(len(base), len(head)), 100)
    decision = with_gaps(trial, lambda draw: rng.random() < rates[draw.side][draw.scenario])
    regressed = [index for index, outcome in enumerate(decision.outcomes) if outcome == "regressed"]
    assert decision.at_fault == regressed
    assert bool(regressed) == (decision.verdict == "fail")
