"""The targets of `make bench-blame`, on fewer runs."""

import pytest

from benchmarks import blame


@pytest.mark.parametrize("case", blame.HELD_TO_TARGETS)
def test_the_benchmark_meets_its_targets(case):
    shares, samples = blame.measure(case, 200)
    assert shares["right"] >= blame.LEAST_RIGHT
    assert samples <= blame.MOST_SAMPLES
