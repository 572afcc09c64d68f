"""The targets of `make bench-verdicts`, on fewer runs."""

import pytest

from benchmarks import verdicts
from expertbank.trials.depths import EFFORTS
from expertbank.trials.paired import paired_trial
from expertbank.trials.threshold import threshold_trial


@pytest.mark.parametrize(("depth", "most_calls"), [*zip(EFFORTS, verdicts.MOST_CALLS, strict=True)])
def test_harmless_edits_pass_cheaply_and_at_the_cost_that_the_estimate_assumes(depth, most_calls):
    shares, calls = verdicts.measure_edit("harmless", depth, runs=400)
    effort = EFFORTS[depth]
    assert shares["pass"] >= 0.99
    assert calls <= most_calls * 1.03
    assert 2 * calls == pytest.approx(effort.head_samples + effort.screens_base + effort.resampling, rel=0.05)


@pytest.mark.parametrize("name", [*verdicts.EDITS][1:])
def test_harmful_edits_are_caught(name):
    shares, _ = verdicts.measure_edit(name, "normal", runs=150)
    assert shares["fail"] >= verdicts.EDITS[name][1][1] - 0.08


def test_the_bound_holds_after_drift():
    assert verdicts.measure_drift("normal", runs=300)["fail"] <= 0.01


@pytest.mark.parametrize("critical", [False, True])
def test_the_bound_holds_on_coin_flips(critical):
    shares, _ = verdicts.measure(300, 1, lambda rng: (paired_trial([critical] * 10, 100), lambda draw: [0.5] * 10))
    assert shares["fail"] <= 0.01


def test_noise_in_length_is_no_growth_and_thrice_the_length_is():
    assert verdicts.measure_growth(1, runs=100)[None] >= 0.99
    assert verdicts.measure_growth(3, runs=100)["past-limit"] >= 0.9


def test_refusals_need_review_only_when_head_has_more():
    assert verdicts.measure_refusals(0.3, 0.3, runs=300) <= 0.02
    assert verdicts.measure_refusals(0, 0.5, runs=100) >= 0.97


def test_a_new_prompt_right_at_the_pass_rate_is_almost_never_failed():
    assert verdicts.measure_new(0.65, 20, runs=500)[0]["fail"] <= 0.01


def test_a_critical_scenario_that_passes_nine_times_in_ten_is_almost_never_failed():
    shares, _ = verdicts.measure(1000, 2, lambda rng: (threshold_trial([True] * 3, 0.65, 100), lambda _: [0.9] * 3))
    assert shares["fail"] <= 0.01
