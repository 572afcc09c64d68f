"""Which scenario notices when an instruction is changed. Like a trial, it asks for samples and calls no model itself.

Each instruction is first tried on the scenario that is most like it. Then each scenario is tried with all the other
instructions changed at once: one that still passes protects none of them, and one that fails is narrowed down by
halves. Both steps only propose. `compare` confirms, with that instruction alone changed.
"""

import itertools
import math
from collections import Counter, defaultdict, deque
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal, NamedTuple, TypeVar

EVIDENCE_TO_NOTICE = 30
"""An e-value: where a change makes no difference to a scenario, the chance of ever reaching it is at most 1 in 30."""
MOST_SAMPLES = 12

_RATES_AS_WRITTEN = (0.97, 0.85, 0.65)
_RATES_ONCE_BROKEN = (0.03, 0.15, 0.4)
_LUCKY_PASS = 0.1
_SURE_OF_NONE = 0.98
_WORTH_CONFIRMING = 0.5
_MOST_STEPS = 25
_MOST_WRONG_TURNS = 4
_FIRST_AT_ONCE = 8
_MOST_GAPS_IN_A_VERSION, _MOST_GAPS = 2, 10

Changed = frozenset[int]
"""The instructions that one version of the prompt has removed or inverted."""
AS_WRITTEN: Changed = frozenset()


class Try(NamedTuple):
    scenario: int
    changed: Changed
    sample: int


Found = TypeVar("Found")
Tries = Generator[list[Try], list[bool | None], Found]
Difference = Literal["noticed", "same", "fails-anyway", "unsteady", "unscored"]


@dataclass
class Record:
    """Every sample of one scenario. The next sample's number is a list's length, so a re-run finds it cached."""

    scenario: int
    samples: dict[Changed, list[bool]] = field(default_factory=lambda: defaultdict(list))
    gaps: Counter[Changed] = field(default_factory=Counter)
    """The samples of each version that could not be scored."""
    is_unsteady: bool = False
    """Its search was given up, so it may protect more than was found."""

    @property
    def has_gap(self) -> bool:
        return self.gaps[AS_WRITTEN] >= _MOST_GAPS_IN_A_VERSION or self.gaps.total() >= _MOST_GAPS

    def cannot_tell(self, instruction: int) -> bool:
        return self.has_gap or self.gaps[frozenset([instruction])] >= _MOST_GAPS_IN_A_VERSION

    @property
    def fails_anyway(self) -> bool:
        return _lead(self.samples[AS_WRITTEN]) <= -3

    @property
    def is_usable(self) -> bool:
        return not self.has_gap and not self.fails_anyway

    def draw(self, *versions: Changed) -> Tries[list[bool | None]]:
        tries = [Try(self.scenario, each, len(self.samples[each]) + self.gaps[each]) for each in versions]
        drawn = yield tries
        for each, passed in zip(versions, drawn, strict=True):
            if passed is None:
                self.gaps[each] += 1
            else:
                self.samples[each].append(passed)
        return drawn

    def qualify(self) -> Tries[None]:
        """Until it has shown whether it passes on the prompt as written."""
        while self.is_usable and _lead(kept := self.samples[AS_WRITTEN]) < 1 and len(kept) < MOST_SAMPLES:
            yield from self.draw(AS_WRITTEN)


def evidence(kept: Sequence[bool], changed: Sequence[bool]) -> float:
    """The likelihood of two rates over that of the one rate which fits best, so it holds wherever sampling stops."""

    def likelihood(samples: Sequence[bool], rate: float) -> float:
        return math.prod(rate if passed else 1 - rate for passed in samples)

    if not kept or not changed or fmean(kept) <= fmean(changed):
        return 0
    sides = (kept, _RATES_AS_WRITTEN), (changed, _RATES_ONCE_BROKEN)
    apart = math.prod(fmean(likelihood(samples, rate) for rate in rates) for samples, rates in sides)
    return apart / likelihood(both := [*kept, *changed], fmean(both))


def compare(record: Record, instruction: int, lead: int = 3) -> Tries[Difference]:
    """`lead` is how many passes without the instruction show that it is not needed. A failure takes back two."""
    version = frozenset([instruction])
    kept, changed = record.samples[AS_WRITTEN], record.samples[version]
    while True:
        yield from record.qualify()
        if record.cannot_tell(instruction) or record.fails_anyway:
            return "fails-anyway" if record.fails_anyway else "unscored"
        if evidence(kept, changed) >= EVIDENCE_TO_NOTICE:
            return "noticed"
        if sum(changed) - 2 * changed.count(False) >= lead:
            return "same"
        if len(changed) >= MOST_SAMPLES * (2 if evidence(kept, changed) > 1 else 1):
            return "same" if fmean(changed) >= max(fmean(kept) - 0.2, 0.5) else "unsteady"
        is_suspect = _lead(changed) < 0
        if is_suspect and len(kept) < len(changed):
            yield from record.draw(AS_WRITTEN, *[version] * (len(changed) < 3))
        else:
            yield from record.draw(version)


def find_protectors(
    records: Sequence[Record], instructions: Iterable[int], likeness: Sequence[Mapping[int, float]]
) -> Tries[dict[int, int]]:
    """A scenario for each instruction that has one. `likeness` is by scenario, then by instruction."""
    wanted, protectors = list(instructions), dict[int, int]()

    def try_likeliest(record: Record) -> Tries[None]:
        for each in sorted(likeliest[record.scenario], key=lambda at: -likeness[record.scenario][at]):
            if (yield from compare(record, each, lead=1)) == "noticed":
                protectors[each] = record.scenario

    def try_the_rest(record: Record) -> Tries[None]:
        order = sorted(wanted, key=lambda at: -likeness[record.scenario][at])
        belief, wrong_turns = _Belief([each for each in order if each not in protectors]), 0
        while record.is_usable and (suspect := (yield from belief.narrow(record))) is not None:
            if suspect not in protectors and (yield from compare(record, suspect, lead=1)) == "noticed":
                protectors.setdefault(suspect, record.scenario)
            if suspect in protectors:
                belief = _Belief([each for each in belief.instructions if each not in protectors])
            elif (wrong_turns := wrong_turns + 1) < _MOST_WRONG_TURNS:
                belief.rule_out(suspect)
            else:
                record.is_unsteady = True
                return

    likeliest = defaultdict[int, list[int]](list)
    for each in wanted if (usable := [record for record in records if record.is_usable]) else ():
        best, first = max((likeness[record.scenario][each], -record.scenario) for record in usable)
        likeliest[-first] += [each] if best else []
    yield from together(map(try_likeliest, usable), len(usable))
    # A few at first, since many scenarios tend to need the same few instructions, which one search is enough to find.
    yield from together(map(try_the_rest, usable), _FIRST_AT_ONCE)
    return protectors


class _Belief:
    """Change the instructions in order, and at some point the scenario may start to fail.

    Each place keeps a probability, so one misleading answer is outweighed instead of followed.
    """

    def __init__(self, instructions: list[int]) -> None:
        self.instructions = instructions
        self._chances = [1 / len(instructions) for _ in instructions] + [1.0]  # The last is for none of them.

    def narrow(self, record: Record) -> Tries[int | None]:
        """The first one that the scenario seems to need."""
        for _ in range(_MOST_STEPS):
            total = sum(self._chances)
            *places, none = self._chances = [each / total for each in self._chances]
            if none >= _SURE_OF_NONE or max(places) >= _WORTH_CONFIRMING:
                break
            below = list(itertools.accumulate(places))
            count = min(range(len(places), 0, -1), key=lambda count: abs(below[count - 1] - 0.5))
            # With much of its prompt gone, a model may refuse or ramble. That is worth narrowing down, as a failure is.
            [passed] = yield from record.draw(frozenset(self.instructions[:count]))
            if record.has_gap:
                return None
            kept = record.samples[AS_WRITTEN]
            usual = min((sum(kept) + 3.4) / (len(kept) + 4), 0.9)
            rates = [_LUCKY_PASS] * count + [usual] * (len(self._chances) - count)
            self._chances = [was * (it if passed else 1 - it) for was, it in zip(self._chances, rates, strict=True)]
        return [*self.instructions, None][self._chances.index(max(self._chances))]

    def rule_out(self, instruction: int) -> None:
        """It stays in the prompt from now on. If it only stood in for another, the scenario needs none of the rest."""
        at = self.instructions.index(instruction)
        del self.instructions[at], self._chances[at]
        self._chances[-1] += 0.1 * sum(self._chances)


def together(searches: Iterable[Tries[None]], at_once: int) -> Tries[None]:
    """Runs them in rounds, and not as replies arrive, so that the same replies always lead to the same next samples.

    Each one that ends makes room for two.
    """
    waiting, running = deque(searches), list[tuple[Tries[None], list[Try]]]()
    while waiting or running:
        while waiting and len(running) < at_once:
            if (tries := next(search := waiting.popleft(), None)) is not None:
                running.append((search, tries))
        if not running:
            return
        answers, asking, running = iter((yield [each for _, tries in running for each in tries])), running, []
        for search, tries in asking:
            try:
                running.append((search, search.send(list(itertools.islice(answers, len(tries))))))
            except StopIteration:
                at_once += 1


def _lead(samples: Sequence[bool]) -> int:
    return 2 * sum(samples) - len(samples)
