"""Did an edit make a prompt worse? Screen head, then sample the suspects for as long as a loss looks likely.

If nothing changed, a base and head pair that disagrees is a fair coin. Each pair is a bet on that coin, so the
winnings can be looked at after every round, and sampling can stop for any reason, without loosening the error bound.
Only pairs that are drawn together are bet on: a model can change between an old sample and a new one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from expertbank.results import Verdict
from expertbank.settings import Depth
from expertbank.trials.depths import EFFORTS, Effort
from expertbank.trials.odds import hopeless_share, odds_of_decline, odds_of_loss
from expertbank.trials.protocol import (
    CRITICAL_SAMPLES,
    EVIDENCE_TO_FAIL,
    MOST_HARMLESS_GAPS,
    Conclusion,
    Decision,
    Outcome,
    Side,
)
from expertbank.trials.record import Kind, Record, Watching, draw

# A bold bet finds one broken scenario; a careful one over all pairs finds a decline that is spread thin.
SUSPECT_STAKE = 0.9
POOL_STAKE = 0.6
MOST_REFUSED = 0.5

# These only decide what is worth paying for and what to name. None of them affects the error bound.
EVIDENCE_TO_NAME = 20.0
PROMISING = 5.0
ODDS_FOR_PAIRS = 1.0
PAIRS_TO_NAME = 12


@dataclass
class _Bets:
    """Evidence that one side does better than the other, on scenarios that were chosen before the first pair."""

    on: Side
    records: list[Record]
    pool: float = 1.0
    own: dict[int, float] = field(default_factory=dict)
    pairs: dict[int, int] = field(default_factory=dict)

    def of(self, record: Record) -> float:
        return self.own.get(record.scenario, 1.0)

    @property
    def combined(self) -> float:
        return (self.pool + fmean([*map(self.of, self.records)] or [1.0])) / 2

    def round(self, paired: list[Record], single: Sequence[tuple[Record, Side, Kind]] = ()) -> Watching[None]:
        sides: tuple[Side, ...] = ("base", "head")
        passed = yield from draw([*((each, side, "paired") for each in paired for side in sides), *single])
        for record, base, head in zip(paired, passed[::2], passed[1::2], strict=False):
            lead = 0 if base is None or head is None else base - head if self.on == "base" else head - base
            self.pool = min(self.pool * (1 + POOL_STAKE * lead), 1e100)
            self.own[record.scenario] = self.of(record) * (1 + SUSPECT_STAKE * lead)
            self.pairs[record.scenario] = self.pairs.get(record.scenario, 0) + 1


def head_samples(critical: bool, depth: Depth) -> int:
    return EFFORTS[depth].head_samples + (CRITICAL_SAMPLES - 1) * critical


def paired_trial(
    critical: Sequence[bool], evidence_to_fail: float, depth: Depth = "normal", base: Kind | None = None
) -> Watching[Decision]:
    """`critical` has an entry for each scenario. With `base`, that side is screened so at any depth."""
    effort, records = EFFORTS[depth], [Record(scenario, flag) for scenario, flag in enumerate(critical)]
    screen: list[tuple[Record, Side, Kind]] = []
    for each in records:
        screen += [(each, "base", base or "shared")] if base or effort.screens_base else []
        screen += [(each, "head", "shared")] * head_samples(each.critical, depth)
    yield from draw(screen)
    # An old base sample must not be what clears a scenario, or one unlucky answer would do so on every push.
    doubtful = [each for each in records if each.head_fell_short]
    yield from draw([(each, "base", "own") for each in doubtful])
    for each in doubtful:
        each.watch_for_a_fall()
    losses = _Bets("base", [each for each in doubtful if each.counts.head_failed])
    evidence, failed = 1.0, False
    while wanted := _worth_sampling(losses, records, effort, failed):
        yield from losses.round(*wanted)
        evidence = max(evidence, losses.combined) if failed else losses.combined
        failed = evidence >= evidence_to_fail
    outcomes = [_outcome(each) for each in records]
    verdict, ground, at_fault = _decide(records, losses, evidence, failed)
    refused = [each.scenario for each in records if each.is_refused]
    gains = yield from _confirm_gains(records)
    for each in gains.records:
        is_named = gains.of(each) >= EVIDENCE_TO_NAME
        outcomes[each.scenario] = Outcome.IMPROVED if is_named else Outcome.FLAKY
    for scenario in at_fault:
        outcomes[scenario] = Outcome.REGRESSED
    cutoffs = {at: cutoff for at in at_fault if (cutoff := records[at].cutoff)}
    improved = verdict == Verdict.PASS and gains.combined >= EVIDENCE_TO_FAIL
    return Decision(verdict, ground, outcomes, at_fault, evidence, losses.pool, improved, refused, cutoffs)


def _worth_sampling(
    losses: _Bets, records: list[Record], effort: Effort, failed: bool
) -> tuple[list[Record], list[tuple[Record, Side, Kind]]] | None:
    """The next round's pairs, and its single samples, which dismiss a weak suspect at half the price."""
    paired: list[Record] = []
    single: list[tuple[Record, Side, Kind]] = []
    hopeless = hopeless_share(suite := [each.counts for each in records])
    declining = not failed and odds_of_decline(suite, hopeless) >= effort.least_decline_odds
    for each in losses.records:
        its, counts = EFFORTS["thorough"] if each.critical else effort, each.counts
        most = PAIRS_TO_NAME if failed else its.most_pairs
        if each.has_gap or losses.pairs.get(each.scenario, 0) >= most:
            continue
        if failed and losses.of(each) >= EVIDENCE_TO_NAME:
            continue
        odds = odds_of_loss(counts, hopeless)
        if odds >= ODDS_FOR_PAIRS or (declining and counts.base_passed > 3 * counts.base_failed):
            # Rounds wait on one another, so a likely regression gets several pairs at once.
            paired += [each] * (3 if losses.of(each) >= PROMISING and not failed else 1)
        elif odds >= its.least_odds and len(each.base) + len(each.head) < 3 * most:
            base_is_steady = counts.base_passed > 3 * counts.base_failed and len(each.base) >= len(each.head)
            single.append((each, "head", "shared") if base_is_steady else (each, "base", "own"))
    return (paired, single) if paired or single else None


def _confirm_gains(records: list[Record]) -> Watching[_Bets]:
    """The same bets the other way round. A scenario is dropped at the first sample that breaks the pattern."""

    def looks_improved(record: Record) -> bool:
        counts = record.counts
        return bool(counts.base_failed) and not (counts.base_passed or counts.head_failed or record.has_gap)

    gains = _Bets("head", [each for each in records if looks_improved(each)])
    yield from draw([(each, "base", "own") for each in gains.records])
    while hopeful := [
        each
        for each in gains.records
        if looks_improved(each) and (gains.of(each) < EVIDENCE_TO_NAME or gains.combined < EVIDENCE_TO_FAIL)
    ]:
        yield from gains.round([each for each in hopeful for _ in range(3 if gains.of(each) > 3 else 1)])
    return gains


def _decide(
    records: list[Record], losses: _Bets, evidence: float, failed: bool
) -> tuple[Verdict, Conclusion, list[int]]:
    if failed:
        named = [each.scenario for each in records if losses.of(each) >= EVIDENCE_TO_NAME]
        thinly = [each.scenario for each in records if losses.of(each) > 1]
        worst = max(losses.records, key=losses.of).scenario
        return Verdict.FAIL, "regression" if named else "decline", named or thinly or [worst]
    gaps = [each for each in records if each.has_gap and not each.is_refused]
    refused = sum(each.is_refused for each in records)
    too_many = len(gaps) > MOST_HARMLESS_GAPS * len(records) or refused + len(gaps) > MOST_REFUSED * len(records)
    if too_many or any(map(_may_hide_a_loss, gaps)):
        return Verdict.INCONCLUSIVE, "unscored", []
    if evidence >= EVIDENCE_TO_NAME or max(losses.own.values(), default=1) >= 5 * EVIDENCE_TO_NAME:
        return Verdict.INCONCLUSIVE, "too-close", []
    if not any(seen.passed for each in records for seen in (*each.base, *each.head)):
        return Verdict.SKIPPED, "nothing-passes", []
    return Verdict.PASS, "no-regression", []


def _may_hide_a_loss(record: Record) -> bool:
    return record.head_fell_short and record.counts.base_failed < len(record.base)


def _outcome(record: Record) -> Outcome:
    if record.has_gap:
        return Outcome.UNSCORED
    return Outcome.SAME if len({each.passed for each in (*record.base, *record.head)}) == 1 else Outcome.FLAKY
