"""The targets of `make bench-verdicts`, on fewer runs."""

import pytest

from benchmarks import verdicts
from expertbank.trials.paired import paired_trial
from expertbank.trials.threshold import threshold_trial


def test_harmless_edits_pass_cheaply():
    shares, calls = verdicts.measure_edit("harmless", 20, runs=1000)
    assert shares["fail"] <= 0.01
    assert shares["pass"] >= 0.97
    assert calls <= 1.35


@pytest.mark.parametrize("name", ["one broken", "two broken", "rates x0.7"])
def test_harmful_edits_are_caught(name):
    shares, _ = verdicts.measure_edit(name, 20, runs=300)
    assert shares["fail"] >= verdicts.EDITS[name][1]


@pytest.mark.parametrize("critical", [False, True])
def test_the_bound_holds_on_coin_flips(critical):
    rates = dict.fromkeys(("base", "head"), [0.5] * 10)
    shares, _ = verdicts.measure(500, 1, lambda rng: (paired_trial([critical] * 10, 100), rates))
    assert shares["fail"] <= 0.01


def test_a_new_prompt_right_at_the_pass_rate_is_almost_never_failed():
    assert verdicts.measure_new(0.65, 20, runs=500)[0]["fail"] <= 0.01


def test_a_critical_scenario_that_passes_nine_times_in_ten_is_almost_never_failed():
    shares, _ = verdicts.measure(1000, 2, lambda rng: (threshold_trial([True] * 3, 0.65, 100), {"head": [0.9] * 3}))
    assert shares["fail"] <= 0.01
