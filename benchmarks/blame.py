"""How often the shipped blame names the right lines, with a stand-in model whose true pass rates are known."""

import argparse
import random
import sys
from collections import Counter

from expertbank.trials.blame import Search
from expertbank.trials.paired import paired_trial
from expertbank.trials.protocol import EVIDENCE_TO_FAIL

# The number of edits, of culprits, whether it takes all or any of them, and the pass rates when sound and when broken.
CASES = {
    "one culprit": (8, 1, all, 0.98, 0.05),
    "one culprit, noisy": (8, 1, all, 0.9, 0.1),
    "one culprit, very noisy": (8, 1, all, 0.8, 0.2),
    "one culprit among 64, noisy": (64, 1, all, 0.9, 0.1),
    "two that fail only together": (8, 2, all, 0.98, 0.05),
    "two that each fail it": (8, 2, any, 0.98, 0.05),
    "no edit is at fault": (8, 0, any, 0.5, 0.5),
}
HELD_TO_TARGETS = ("one culprit", "one culprit, noisy")
LEAST_RIGHT, MOST_SAMPLES = 0.95, 40


def play(steps, passes):
    """What the generator returns, and each sample that it drew with its result."""
    drawn, results = [], None
    try:
        while True:
            wanted = steps.send(results)
            results = [passes(each) for each in wanted]
            drawn += zip(wanted, results, strict=True)
    except StopIteration as finished:
        return finished.value, drawn


def rates_at_a_fail(sound, broken, rng):
    """Blame knows only what the verdict saw, so the verdict is played first, until one fails."""
    if sound == broken:  # As if the verdict had been very unlucky.
        return 1.0, 0.0
    while True:
        rates = {"base": sound, "head": broken}
        decision, drawn = play(paired_trial([False], EVIDENCE_TO_FAIL), lambda draw: rng.random() < rates[draw.side])  # noqa: B023
        if decision.verdict == "fail":
            seen = [[passed for draw, passed in drawn if draw.side == side] for side in rates]
            return [sum(each) / len(each) for each in seen]


def blame_once(case, rng):
    edits, count, needs, sound, broken = CASES[case]
    guilty = set(rng.sample(range(edits), count))
    search = Search(frozenset(range(edits)), *rates_at_a_fail(sound, broken, rng), loads=lambda undone: True)
    culprits, drawn = play(
        search.culprits(),
        lambda each: rng.random() < (broken if needs(g not in each.undone for g in guilty) else sound),
    )
    named = {part for culprit in culprits for part in culprit.parts}
    return "right" if named == guilty else "wrong" if named - guilty else "short", len(drawn)


def measure(case, runs):
    """The share of runs that name exactly the culprits, an innocent line, or too few; and the mean samples."""
    rng = random.Random(case)
    outcomes, samples = zip(*(blame_once(case, rng) for _ in range(runs)), strict=True)
    return Counter({name: count / runs for name, count in Counter(outcomes).items()}), sum(samples) / runs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000, help="for each row")
    runs = parser.parse_args().runs
    missed = []
    print("| Case | Passes, sound / broken | Right | Names too few | Names an innocent line | Samples |")
    print("|---|---|---|---|---|---|")
    for case, (*_, sound, broken) in CASES.items():
        shares, samples = measure(case, runs)
        figures = " | ".join(f"{shares[name]:.1%}" for name in ("right", "short", "wrong"))
        print(f"| {case} | {sound:.0%} / {broken:.0%} | {figures} | {samples:.1f} |")
        if case in HELD_TO_TARGETS and (shares["right"] < LEAST_RIGHT or samples > MOST_SAMPLES):
            missed.append(case)
    if missed:
        sys.exit(f"Targets missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
