"""Did an edit make a prompt worse? Screen every scenario once, then re-sample only the suspects.

If nothing changed, a base and head pair that disagrees is a fair coin. Each pair is a bet on that coin, so the
winnings can be looked at after every round, and sampling can stop for any reason, without loosening the error bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from expertbank.results import Verdict
from expertbank.trials.protocol import (
    CRITICAL_SAMPLES,
    MOST_HARMLESS_GAPS,
    Decision,
    Draw,
    Outcome,
    Passed,
    Side,
    Steps,
)

# A bold bet finds one broken scenario; a careful one over all pairs finds a decline that is spread thin.
SUSPECT_STAKE = 0.9
POOL_STAKE = 0.6

# These only decide what is worth paying for and what to name. None of them affects the error bound.
PROMISING = 5.0
EVIDENCE_TO_NAME = 20.0
MOST_PAIRS = 40
MOST_AGREEING = 10
PAIRS_TO_IMPROVE = 5


@dataclass
class _Record:
    """Every sample of one scenario. The next sample's number is a list's length, so a re-run finds it cached."""

    scenario: int
    critical: bool
    base: list[Passed] = field(default_factory=list)
    head: list[Passed] = field(default_factory=list)
    evidence: float = 1.0
    fresh_pairs: int = 0
    agreeing_in_a_row: int = 0

    @property
    def has_gap(self) -> bool:
        return None in self.base or None in self.head

    @property
    def may_have_regressed(self) -> bool:
        return not all(self.head) and any(passed is not False for passed in self.base)

    @property
    def looks_improved(self) -> bool:
        return all(self.head) and all(passed is False for passed in self.base)


def paired_trial(critical: Sequence[bool], evidence_to_fail: float) -> Steps[Decision]:
    """`critical` has an entry for each scenario."""
    records = [_Record(scenario, flag) for scenario, flag in enumerate(critical)]
    pool = 1.0
    for _, lead in (yield from _pairs([(each, CRITICAL_SAMPLES if each.critical else 1) for each in records])):
        pool *= 1 + POOL_STAKE * lead
    # One unlucky base sample must not hide a regression. This second one only helps to choose the suspects.
    yield from _samples([(each, "base") for each in records if each.base == [False]])
    suspects = [each for each in records if True in each.base and False in each.head]

    def combined() -> float:
        return (pool + fmean([each.evidence for each in suspects] or [1.0])) / 2

    evidence, active, failed = 1.0, suspects, False
    # Screening alone never fails a change: the loss has to come back in fresh samples.
    while active := _worth_sampling(active, len(records), pool, failed):
        for each, lead in (yield from _pairs([(each, _pairs_in_round(each, failed)) for each in active])):
            pool *= 1 + POOL_STAKE * lead
            each.evidence *= 1 + SUSPECT_STAKE * lead
            each.fresh_pairs += 1
            each.agreeing_in_a_row = 0 if lead else each.agreeing_in_a_row + 1
        evidence = max(evidence, combined()) if failed else combined()
        failed = evidence >= evidence_to_fail and any(each.evidence > 1 for each in suspects)
    yield from _confirm_improvements(records)
    return replace(_decide(records, evidence, failed), pooled_evidence=pool)


def _pairs_in_round(record: _Record, failed: bool) -> int:
    # Rounds wait on one another, so a likely regression gets several pairs at once.
    return 3 if record.evidence >= PROMISING and not failed else 1


def _worth_sampling(active: list[_Record], suite_size: int, pool: float, failed: bool) -> list[_Record]:
    # Flaky scenarios slip on both sides. Many that slip on head alone hint at a decline before the pool does.
    many_slipped = sum(all(each.base) for each in active) >= max(3, suite_size / 8)

    def worth_it(record: _Record) -> bool:
        if record.has_gap or record.fresh_pairs >= MOST_PAIRS or record.agreeing_in_a_row >= MOST_AGREEING:
            return False
        if failed and record.evidence >= EVIDENCE_TO_NAME:
            return False
        if not record.fresh_pairs or record.evidence >= PROMISING:
            return True
        if not failed and (pool >= PROMISING or (many_slipped and all(record.base))):
            return True
        surprises = record.base.count(False) + record.head.count(True)
        allowed = (len(record.base) + len(record.head)) / (2.5 if record.critical else 5)
        return record.evidence >= 0.5 and surprises <= max(1, allowed)

    return list(filter(worth_it, active))


def _confirm_improvements(records: list[_Record]) -> Steps[None]:
    """One sample at a time, from each side in turn, since the first that breaks the pattern settles it."""
    while hopeful := [each for each in records if each.looks_improved and len(each.head) < PAIRS_TO_IMPROVE]:
        yield from _samples([(each, "head" if len(each.head) < len(each.base) else "base") for each in hopeful])


def _pairs(wanted: list[tuple[_Record, int]]) -> Steps[list[tuple[_Record, int]]]:
    """For each pair its lead: 1 if only base passed, -1 if only head did, else 0."""
    owners = [record for record, count in wanted for _ in range(count)]
    passed = yield from _samples([(record, side) for record in owners for side in ("base", "head")])
    return [
        (record, 0 if base is None or head is None else base - head)
        for record, base, head in zip(owners, passed[::2], passed[1::2], strict=True)
    ]


def _samples(wanted: list[tuple[_Record, Side]]) -> Steps[list[Passed]]:
    if not wanted:
        return []
    draws, slots = [], []
    for record, side in wanted:
        samples = record.base if side == "base" else record.head
        draws.append(Draw(record.scenario, side, len(samples)))
        slots.append(samples)
        samples.append(None)
    results = yield draws
    for draw, samples, passed in zip(draws, slots, results, strict=True):
        samples[draw.sample] = passed
    return results


def _decide(records: list[_Record], evidence: float, failed: bool) -> Decision:
    outcomes = [_outcome(each) for each in records]
    if failed:
        named = [each.scenario for each in records if each.evidence >= EVIDENCE_TO_NAME]
        at_fault = named or [each.scenario for each in records if each.evidence > 1]
        for scenario in at_fault:
            outcomes[scenario] = Outcome.REGRESSED
        return Decision(Verdict.FAIL, "regression" if named else "decline", outcomes, at_fault, evidence)
    gaps = [each for each in records if each.has_gap]
    unscored = outcomes.count(Outcome.UNSCORED)
    if any(each.may_have_regressed for each in gaps) or unscored > MOST_HARMLESS_GAPS * len(records):
        return Decision(Verdict.INCONCLUSIVE, "unscored", outcomes, evidence=evidence)
    if evidence >= EVIDENCE_TO_NAME or any(each.evidence >= 5 * EVIDENCE_TO_NAME for each in records):
        return Decision(Verdict.INCONCLUSIVE, "too-close", outcomes, evidence=evidence)
    if not any(True in each.base or True in each.head for each in records):
        return Decision(Verdict.SKIPPED, "nothing-passes", outcomes, evidence=evidence)
    return Decision(Verdict.PASS, "no-regression", outcomes, evidence=evidence)


def _outcome(record: _Record) -> Outcome:
    if record.has_gap:
        return Outcome.UNSCORED
    if record.looks_improved:
        return Outcome.IMPROVED
    return Outcome.SAME if len({*record.base, *record.head}) == 1 else Outcome.FLAKY
