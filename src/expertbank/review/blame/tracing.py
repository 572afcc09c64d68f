"""Running the search for each regressed scenario, and saying what it found in the head file's lines."""

import functools
from collections.abc import Sequence
from statistics import fmean

from expertbank.errors import Explained, UserError
from expertbank.experts.scenarios import Scenario
from expertbank.llm.failures import NoAnswer
from expertbank.review.blame.search import Culprit, Parts, Search
from expertbank.review.case import Case, require_scored
from expertbank.review.edits import Part
from expertbank.review.result import Blame, Tally
from expertbank.review.sampling import Version, all_of
from expertbank.review.wording import counted, listed, mean_rate
from expertbank.safety.escaping import shorten

MOST_SEARCHES = 6
MOST_PARTS = 1000

_FIRST_SAMPLE = 1000  # Past every number that a verdict uses, so that these are fresh.
_CLEAR_DROP = 0.5
_MOST_PARTS_TO_SIFT = 100
_SHOWN_CHARACTERS = 2000


async def add_blame(case: Case) -> None:
    if len(case.edit.parts) > MOST_PARTS:
        case.review.blame_note = f"No part can be singled out in an edit of more than {MOST_PARTS:,} lines."
        return
    tracer, targets = _Tracer(case), _targets(case)
    limit = len(targets) if tracer.has_one_suspect else MOST_SEARCHES
    unexplained, notes = [], []
    try:
        for target in targets[:limit]:
            if not await tracer.trace(target):
                unexplained += [each.name for each in target]
    except (NoAnswer, Explained) as error:
        notes.append(f"Blame stopped early: {str(error).rstrip('.')}.")
    if unexplained:
        notes.append(f"No part of the edit can be singled out for: {listed(unexplained)}.")
    if unexplained and not tracer.is_all_here:
        notes.append("A file that the prompt includes has changed, and blame does not look into it.")
    if untraced := sum(map(len, targets[limit:])):
        notes.append(f"To keep the cost down, blame left out {counted(untraced, 'more scenario')}.")
    case.review.blame = sorted(tracer.found.values(), key=lambda blame: blame.start_line)
    case.review.blame_note = " ".join(notes)


def _targets(case: Case) -> list[list[Scenario]]:
    """Each clear regression by itself. Slight ones show only as a group, so they are sampled in turn."""

    def drop(scenario: Scenario) -> float:
        seen = case.seen[scenario.name]
        return mean_rate([seen.base]) - mean_rate([seen.head])

    at_fault = [each for each in case.scenarios if case.seen[each.name].at_fault]
    at_fault.sort(key=lambda each: (not each.critical, -drop(each)))
    slight = [each for each in at_fault if drop(each) < _CLEAR_DROP]
    return [[each] for each in at_fault if drop(each) >= _CLEAR_DROP] + [slight] * bool(slight)


class _Tracer:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.found: dict[Parts, Blame] = {}
        self._hints: list[Culprit] = []
        self._version = functools.lru_cache(maxsize=16)(self._load)
        every = range(len(case.edit.parts))
        self.parts = frozenset(every if len(every) > _MOST_PARTS_TO_SIFT else filter(self._reaches_the_model, every))
        self.is_all_here = self._sends_the_same(frozenset(every), case.plan.base)
        """False when a file that the prompt includes has changed too."""

    async def trace(self, target: list[Scenario]) -> bool:
        culprits = await self._search(target)
        for culprit in culprits:
            if culprit.parts not in self.found:
                self.found[culprit.parts] = self._blame(culprit)
                self._hints.append(culprit)
            self.found[culprit.parts].scenarios += [each.name for each in target]
        return bool(culprits)

    @property
    def has_one_suspect(self) -> bool:
        return len(self.parts) == 1 and self.is_all_here

    async def _search(self, target: list[Scenario]) -> list[Culprit]:
        if self.has_one_suspect:  # The verdict has compared these very two versions.
            return [Culprit(self.parts)]
        seen = [self.case.seen[each.name] for each in target]
        base_rate, head_rate = (fmean(mean_rate([getattr(each, side)]) for each in seen) for side in ("base", "head"))
        search = Search(self.parts, base_rate, head_rate, lambda undone: self._version(undone) is not None)
        steps = search.culprits(self._hints)
        try:
            tries = next(steps)
            while True:
                wanted = [
                    self.case.sample(version, target[turn % len(target)], _FIRST_SAMPLE + turn)
                    for undone, turn in tries
                    if (version := self._version(undone))
                ]
                tries = steps.send(require_scored(await all_of(wanted)))
        except StopIteration as finished:
            culprits: list[Culprit] = finished.value
            return culprits

    def _load(self, undone: Parts) -> Version | None:
        try:
            return self.case.version(self.case.edit.without(undone))
        except UserError:
            return None

    def _reaches_the_model(self, part: int) -> bool:
        """A comment or a description in the front matter cannot be at fault."""
        return not self._sends_the_same(frozenset({part}), self.case.plan.head)

    def _sends_the_same(self, undone: Parts, other: Version | None) -> bool:
        version = self._version(undone)
        return bool(version and other and self.case.requests_of(version) == self.case.requests_of(other))

    def _span(self, parts: Parts) -> Part:
        return self.case.edit.parts[min(parts)].through(self.case.edit.parts[max(parts)])

    def _start_line(self, parts: Parts) -> int:
        return self.case.line(min(self._span(parts).new.start, max(len(self.case.edit.new) - 1, 0)))

    def _blame(self, culprit: Culprit) -> Blame:
        edit, span, start = self.case.edit, self._span(culprit.parts), self._start_line(culprit.parts)
        before, after = edit.old_lines(span), edit.new_lines(span)
        # Blank lines ride along with a part, but are not what the reader should look at.
        filled = [at for at, line in enumerate(after) if line.strip()] or [0]
        before_text, after_text = ("\n".join(lines).strip("\n") for lines in (before, after))
        return Blame(
            start_line=start + filled[0],
            end_line=start + filled[-1],
            change="deleted" if before and not after_text else "changed" if before_text else "added",
            before=shorten(before_text, _SHOWN_CHARACTERS),
            after=shorten(after_text, _SHOWN_CHARACTERS),
            together_with=sorted(map(self._start_line, culprit.accomplices)),
            undone=_tally(culprit.undone),
            kept=_tally(culprit.kept),
        )


def _tally(passed: Sequence[bool]) -> Tally:
    return Tally(passed=sum(passed), samples=len(passed))
