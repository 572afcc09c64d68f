"""How often the shipped decision code is right, on simulated suites whose true pass rates are known."""

import argparse
import random
import sys
from collections import Counter

from expertbank.trials.paired import paired_trial
from expertbank.trials.protocol import EVIDENCE_TO_FAIL
from expertbank.trials.threshold import threshold_trial

STEADY, HOPELESS = 0.98, 0.05


def suite(size, rng):
    """70% of the scenarios nearly always pass, 20% are flaky and 10% nearly always fail."""
    steady, flaky = round(size * 0.7), round(size * 0.2)
    return [STEADY] * steady + [rng.uniform(0.4, 0.8) for _ in range(flaky)] + [HOPELESS] * (size - steady - flaky)


# The edit, and the least share of runs that must fail (None: only reported).
EDITS = {
    "harmless": (lambda rates: rates, None),
    "one broken": (lambda rates: [HOPELESS, *rates[1:]], 0.90),
    "two broken": (lambda rates: [HOPELESS, HOPELESS, *rates[2:]], 0.98),
    "rates x0.7": (lambda rates: [rate * 0.7 for rate in rates], 0.80),
    "one halved": (lambda rates: [0.5, *rates[1:]], None),
}


def play(trial, rates, rng):
    """The trial's decision and the number of samples that it drew. `rates` maps a side to its true pass rates."""
    drawn, results = 0, None
    try:
        while True:
            draws = trial.send(results)
            drawn += len(draws)
            results = [rng.random() < rates[draw.side][draw.scenario] for draw in draws]
    except StopIteration as finished:
        return finished.value, drawn


def measure(runs, seed, start):
    """Each verdict's share of the runs, and the mean number of samples. `start(rng)` gives a trial and its rates."""
    rng, verdicts, samples = random.Random(seed), Counter(), 0
    for _ in range(runs):
        decision, drawn = play(*start(rng), rng)
        verdicts[decision.verdict] += 1
        samples += drawn
    return Counter({verdict: count / runs for verdict, count in verdicts.items()}), samples / runs


def measure_edit(name, size, runs):
    def start(rng):
        base = suite(size, rng)
        return paired_trial([False] * size, EVIDENCE_TO_FAIL), {"base": base, "head": EDITS[name][0](base)}

    shares, samples = measure(runs, f"{name} {size}", start)
    return shares, samples / (2 * size)


def measure_new(true_rate, size, runs):
    """Every scenario passes at the same rate, which is the noisiest suite with that mean."""

    def start(rng):
        return threshold_trial([False] * size, 0.65, EVIDENCE_TO_FAIL), {"head": [true_rate] * size}

    shares, samples = measure(runs, f"new {true_rate} {size}", start)
    return shares, samples / size


def row(name, size, shares, calls):
    verdicts = " | ".join(f"{shares[verdict]:.2%}" for verdict in ("fail", "inconclusive", "pass"))
    print(f"| {name} | {size} | {verdicts} | {calls:.2f}x |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5000, help="for each row")
    runs = parser.parse_args().runs
    missed = []
    print("| Change | Scenarios | Fail | Inconclusive | Pass | Calls |\n|---|---|---|---|---|---|")
    for name, (_, least_caught) in EDITS.items():
        for size in (20, 100):
            shares, calls = measure_edit(name, size, runs)
            row(name, size, shares, calls)
            harm = name == "harmless" and (shares["fail"] > 0.01 or shares["pass"] < 0.97 or calls > 1.35)
            if harm or shares["fail"] < (least_caught or 0):
                missed.append(f"{name} at {size}")
    for true_rate in (0.8, 0.65, 0.5):
        row(f"new prompt at {true_rate:.0%}", 20, *measure_new(true_rate, 20, runs))
    if missed:
        sys.exit(f"Targets missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
