"""Every sample of one scenario in a paired trial, and the drawing of more."""

from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from expertbank.trials.odds import Counts
from expertbank.trials.protocol import Cutoff, Draw, Passed, Returned, Seen, Side

SMALLEST_FALL = 0.15
"""In a graded score."""

Watching = Generator[list[Draw], Sequence[Passed | Seen], Returned]
"""`Steps` that can be told more than whether a sample passed."""
Kind = Literal["shared", "own", "paired"]


@dataclass
class Record:
    scenario: int
    critical: bool
    base: list[Seen] = field(default_factory=list)
    head: list[Seen] = field(default_factory=list)
    cutoff: Cutoff | None = None
    """With one, a sample succeeds by reaching that grade rather than by passing."""
    counts: Counts = field(default_factory=Counts)
    has_gap: bool = False
    _drawn: Counter[tuple[Side, Kind]] = field(default_factory=Counter)

    def succeeds(self, seen: Seen) -> Passed:
        if self.cutoff is None or seen.passed is None:
            return seen.passed
        return self.cutoff.is_reached(seen.grades)

    def next_draw(self, side: Side, kind: Kind) -> Draw:
        """Numbers count up from 0, so that a re-run finds each sample cached."""
        self._drawn[side, kind] += 1
        return Draw(self.scenario, side, self._drawn[side, kind] - 1, kind)

    def add(self, side: Side, seen: Seen) -> None:
        (self.base if side == "base" else self.head).append(seen)
        self.has_gap |= seen.passed is None
        self._count()

    def watch_for_a_fall(self) -> None:
        """Halfway between a good base and a poor head, a cutoff turns a graded score into a pass or a fail."""
        if self.counts.base_passed and self.counts.head_failed:
            return
        falls = [
            (old - new, Cutoff(check, (old + new) / 2))
            for head in self.head
            for check, (old, new) in enumerate(zip(self.base[-1].grades, head.grades, strict=False))
            if (old, new) != (1, 0)  # That check only passes or fails, in a scenario that base fails too.
        ]
        if falls and round(max(falls)[0], 6) >= SMALLEST_FALL:
            self.cutoff = max(falls)[1]
            self._count()

    def _count(self) -> None:
        base, head = ([self.succeeds(each) for each in side] for side in (self.base, self.head))
        self.counts = Counts(base.count(True), base.count(False), head.count(True), head.count(False))

    @property
    def head_fell_short(self) -> bool:
        return any(not each.passed or round(1 - min(each.grades, default=1), 6) >= SMALLEST_FALL for each in self.head)

    @property
    def is_refused(self) -> bool:
        """On both sides, and in the newest base sample, which is this review's own."""
        return bool(self.base) and self.base[-1].refused and any(each.refused for each in self.head)


def draw(wanted: Sequence[tuple[Record, Side, Kind]]) -> Watching[list[Passed]]:
    """One round. Gives whether each sample succeeded."""
    if not wanted:
        return []
    told = yield [record.next_draw(side, kind) for record, side, kind in wanted]
    succeeded = []
    for (record, side, _), each in zip(wanted, told, strict=True):
        record.add(side, seen := each if isinstance(each, Seen) else Seen(each))
        succeeded.append(record.succeeds(seen))
    return succeeded
