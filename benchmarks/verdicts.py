"""How often the shipped decision code is right, on simulated suites whose true pass rates are known."""

import argparse
import random
import sys
from collections import Counter
from statistics import fmean

from expertbank.trials.depths import EFFORTS
from expertbank.trials.growth import Pair, growth_trial, stops_trial
from expertbank.trials.paired import paired_trial
from expertbank.trials.protocol import EVIDENCE_TO_FAIL
from expertbank.trials.threshold import threshold_trial
from expertbank.trials.tries import Try

STEADY, HOPELESS = 0.98, 0.05
MOST_FALSE_FAILS = 0.005

# How many tasks a model passed 0, 1, 2, 3 and 4 times in four recorded trials. Counted from the results that
# sierra-research/tau-bench and eval-sys/mcpmark-experiments publish.
RECORDED = {
    "Claude Opus 4.5 on MCPMark": (59, 14, 4, 7, 43),
    "Claude Sonnet 4.5 on MCPMark": (68, 11, 13, 14, 21),
    "GPT-5.2 on MCPMark": (42, 6, 8, 14, 57),
    "GPT-4o on tau-bench": (14, 12, 10, 4, 10),
}


def suite(size, rng):
    """70% of the scenarios nearly always pass, 20% are flaky and 10% nearly always fail."""
    steady, flaky = round(size * 0.7), round(size * 0.2)
    return [STEADY] * steady + [rng.uniform(0.4, 0.8) for _ in range(flaky)] + [HOPELESS] * (size - steady - flaky)


def recorded(tasks):
    """Suites with that model's noise, whose first scenario is a task that it passed every time.

    Four trials only hint at a task's rate, so it is drawn from a beta distribution that is fitted to all the tasks.
    """
    passes = [passed for passed, count in enumerate(tasks) for _ in range(count)]
    mean = fmean(passes) / 4
    alike = (fmean(each * (each - 1) / 12 for each in passes) - mean**2) / (mean * (1 - mean))
    weight = 1 / alike - 1

    def make(size, rng):
        drawn = [4, *rng.choices(passes, k=size - 1)]
        return [rng.betavariate(weight * mean + each, weight * (1 - mean) + 4 - each) for each in drawn]

    return make


def _with_first(rate, rates):
    return [rate, *rates[1:]]


def _flipped(rates):
    return [0.9 * rate + 0.1 * (1 - rate) for rate in rates]


# Each gives base's rates and head's, and the least share of runs that must fail at each depth, with 20 scenarios.
EDITS = {
    "harmless": (lambda rates: (rates, rates), (0, 0, 0)),
    "one broken": (lambda rates: (rates, _with_first(HOPELESS, rates)), (0.92, 0.95, 0.995)),
    "one halved": (lambda rates: (rates, _with_first(0.5, rates)), (0.35, 0.45, 0.8)),
    "one falls from 80% to 0": (lambda rates: (_with_first(0.8, rates), _with_first(0, rates)), (0.78, 0.93, 0.95)),
    "every rate x0.7": (lambda rates: (rates, [rate * 0.7 for rate in rates]), (0.88, 0.94, 0.99)),
    "one broken, and the judge flips 10%": (
        lambda rates: (_flipped(rates), _flipped(_with_first(HOPELESS, rates))),
        (0.7, 0.8, 0.95),
    ),
}
MOST_CALLS = (0.9, 1.6, 4)


def play(trial, rates, rng):
    """The trial's decision and the number of samples that it drew. `rates(draw)` gives the true pass rates."""
    drawn, results = 0, None
    try:
        while True:
            draws = trial.send(results)
            drawn += len(draws)
            results = [rng.random() < rates(draw)[draw.scenario] for draw in draws]
    except StopIteration as finished:
        return finished.value, drawn


def measure(runs, seed, start):
    """Each verdict's share of the runs, and the mean number of samples. `start(rng)` gives a trial and its rates."""
    rng, verdicts, samples = random.Random(seed), Counter(), 0
    for _ in range(runs):
        decision, drawn = play(*start(rng), rng)
        verdicts[decision.verdict] += 1
        verdicts["improved"] += decision.improved
        samples += drawn
    return Counter({verdict: count / runs for verdict, count in verdicts.items()}), samples / runs


def measure_edit(name, depth, runs, size=20, make=suite):
    def start(rng):
        sides = dict(zip(("base", "head"), EDITS[name][0](make(size, rng)), strict=True))
        return paired_trial([False] * size, EVIDENCE_TO_FAIL, depth), lambda draw: sides[draw.side]

    shares, samples = measure(runs, f"{name} {size}", start)
    return shares, samples / (2 * size)


def measure_drift(depth, runs, size=20):
    """A harmless edit, after the model has lost three scenarios and a fifth of every rate since base was cached."""

    def start(rng):
        old = suite(size, rng)
        new = [HOPELESS] * 3 + [rate * 0.8 for rate in old[3:]]
        trial = paired_trial([False] * size, EVIDENCE_TO_FAIL, depth)
        return trial, lambda draw: old if (draw.side, draw.kind) == ("base", "shared") else new

    return measure(runs, "drift", start)[0]


def measure_new(true_rate, size, runs):
    """Every scenario passes at the same rate, which is the noisiest suite with that mean."""

    def start(rng):
        return threshold_trial([False] * size, 0.65, EVIDENCE_TO_FAIL), lambda draw: [true_rate] * size

    shares, samples = measure(runs, f"new {true_rate} {size}", start)
    return shares, samples / size


def measure_growth(times, runs, limit=2, size=20):
    """Each finding's share. Lengths vary about threefold between scenarios, and by 40% between samples."""
    rng, findings = random.Random(f"growth {times}"), Counter()
    for _ in range(runs):
        usual = [rng.lognormvariate(6, 1) for _ in range(size)]

        def pair(at, usual=usual):
            return Pair(*(Try({"length": usual[at] * each * rng.lognormvariate(0, 0.35)}) for each in (1, times)))

        trial = growth_trial({at: pair(at) for at in range(size)}, {"length": limit})
        findings[_play_pairs(trial, pair)["length"].finding] += 1
    return Counter({finding: count / runs for finding, count in findings.items()})


def measure_refusals(base, head, runs, size=20):
    """The share of runs that need review, when each side's calls are refused at these rates."""
    rng, held = random.Random(f"refusals {base} {head}"), 0

    def pair(_):
        return Pair(*(Try(stop="refusals") if rng.random() < rate else Try({"length": 1}) for rate in (base, head)))

    for _ in range(runs):
        held += bool(_play_pairs(stops_trial({"refusals": [at for at in range(size) if pair(at).head.stop]}), pair))
    return held / runs


def _play_pairs(trial, pair):
    try:
        wanted = next(trial)
        while True:
            wanted = trial.send([*map(pair, wanted)])
    except StopIteration as finished:
        return finished.value


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def edits_table(runs):
    """Gives the targets that are missed by more than the simulation's own error."""
    heading("20 scenarios", *EFFORTS)
    found = {name: [measure_edit(name, depth, runs) for depth in EFFORTS] for name in EDITS}
    harmless, drifted = found.pop("harmless"), [measure_drift(depth, runs) for depth in EFFORTS]
    row("Calls on a harmless edit", *(f"{calls:.2f}x" for _, calls in harmless))
    for label, verdict in (("fails", "fail"), ("is inconclusive", "inconclusive"), ("is called better", "improved")):
        row(f"A harmless edit {label}", *(f"{shares[verdict]:.2%}" for shares, _ in harmless))
    row("A harmless edit fails after drift", *(f"{shares['fail']:.2%}" for shares in drifted))
    missed = [f"calls at {at}" for at, (_, it), most in zip(EFFORTS, harmless, MOST_CALLS, strict=True) if it > most]
    missed += ["harmless"] * any(it["fail"] > MOST_FALSE_FAILS for it in (*drifted, *(each for each, _ in harmless)))
    for name, results in found.items():
        row(f"Caught: {name}", *(f"{shares['fail']:.1%}" for shares, _ in results))
        for depth, (shares, _), least in zip(EFFORTS, results, EDITS[name][1], strict=True):
            missed += [f"{name} at {depth}"] * (shares["fail"] < least - 2 * (least * (1 - least) / runs) ** 0.5)
    row("Calls with one broken", *(f"{calls:.2f}x" for _, calls in found["one broken"]))
    return missed


def other_suites_table(runs):
    heading("Suite", "Depth", "Calls", "Harmless fails", "One broken", "One halved", "Every rate x0.7")
    suites = [("100 scenarios, as above", 100, suite), *((name, 20, recorded(it)) for name, it in RECORDED.items())]
    missed = []
    for name, size, make in suites:
        for depth in EFFORTS:
            harmless, calls = measure_edit("harmless", depth, runs, size, make)
            edits = ("one broken", "one halved", "every rate x0.7")
            caught = [measure_edit(edit, depth, runs // 5, size, make)[0]["fail"] for edit in edits]
            row(name, depth, f"{calls:.2f}x", f"{harmless['fail']:.2%}", *(f"{each:.0%}" for each in caught))
            missed += [f"harmless with {name} at {depth}"] * (harmless["fail"] > MOST_FALSE_FAILS)
    return missed


def measures_table(runs):
    heading("Head's length, with a max-growth of 2", "Nothing said", "Growth", "Undecided", "Fail")
    for times in (1, 1.7, 2, 3):
        shares = measure_growth(times, runs)
        row(f"{times}x", *(f"{shares[it]:.1%}" for it in (None, "grew", "undecided", "past-limit")))
    heading("Refused on base", "Refused on head", "Needs review")
    for base, head in ((0.05, 0.05), (0.3, 0.3), (0, 0.2), (0, 0.5)):
        row(f"{base:.0%}", f"{head:.0%}", f"{measure_refusals(base, head, runs):.1%}")


def new_prompts_table(runs):
    heading("A new prompt's true rate", "Fail", "Inconclusive", "Pass", "Calls")
    for true_rate in (0.8, 0.65, 0.5):
        shares, calls = measure_new(true_rate, 20, runs)
        row(f"{true_rate:.0%}", *(f"{shares[it]:.2%}" for it in ("fail", "inconclusive", "pass")), f"{calls:.2f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5000, help="for each figure")
    runs = parser.parse_args().runs
    missed = edits_table(runs) + other_suites_table(runs)
    measures_table(runs // 5)
    new_prompts_table(runs)
    if missed:
        sys.exit(f"Targets missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
