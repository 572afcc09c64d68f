"""Which lines of an edit are behind its regressions, found by running head with parts of the edit undone."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from expertbank.errors import Explained, UserError
from expertbank.llm.failures import NoAnswer
from expertbank.review.edits import Edit, Span, unified_diff
from expertbank.review.plan import TargetPlan
from expertbank.review.result import Blame, ScenarioReview, Tally, mean_rate
from expertbank.review.run import Sample, Sampler, all_of, held_to, require_scored
from expertbank.review.verdict import TargetVerdict
from expertbank.safety.escaping import counted, listed, shorten
from expertbank.scenarios.github_models import without_tests
from expertbank.scenarios.scenario import Scenario
from expertbank.targets.app.target import AppTarget
from expertbank.targets.target import Target
from expertbank.trials.blame import Culprit, Parts, Search

MOST_SEARCHES = 6
MOST_PARTS = 1000

_FIRST_SAMPLE = 1000  # Past every number that a verdict uses, so that these are fresh.
_CLEAR_DROP = 0.5
_MOST_PARTS_TO_SIFT = 100
_SHOWN_CHARACTERS = 2000


@dataclass(frozen=True)
class Reviewed:
    """A target whose verdict is in, on which blame and fixes try other texts."""

    plan: TargetPlan
    found: TargetVerdict
    sampler: Sampler
    blame: Sequence[Blame] = ()

    @property
    def head_text(self) -> str:
        return self.plan.head.text

    @property
    def base_text(self) -> str:
        """Empty for a new prompt."""
        return self.plan.base.text if self.plan.base else ""

    @functools.cached_property
    def edit(self) -> Edit:
        return Edit(self.base_text, self.head_text)

    @property
    def diff(self) -> str:
        """For a model to read."""
        return unified_diff(without_tests(self.base_text), without_tests(self.head_text), "prompt", context=1)

    @functools.cached_property
    def seen(self) -> dict[str, ScenarioReview]:
        return {each.name: each for each in self.found.scenarios}

    @property
    def scenarios(self) -> list[Scenario]:
        return self.found.deciding

    def version(self, text: str) -> Target:
        """Head with other text. Raises `UserError` if that cannot be loaded or rendered."""
        head, base = self.plan.head, self.plan.base
        edited = head.with_text(text)
        edited.preflight(self.scenarios)
        if base and base.named_model == edited.named_model != head.named_model:
            return replace(edited, model=base.model, chose_model=base.chose_model)
        return edited

    async def sample(self, target: Target, scenario: Scenario, number: int) -> Sample:
        sample = await self.sampler.sample(target, scenario, number, self.plan.expert)
        return held_to(self.found.cutoffs.get(scenario.name), sample)


async def find_blame(reviewed: Reviewed) -> tuple[list[Blame], str]:
    """The lines, and what blame could not say."""
    if len(reviewed.edit.parts) > MOST_PARTS:
        return [], f"No part can be singled out in an edit of more than {MOST_PARTS:,} lines."
    tracer, groups = _Tracer(reviewed), _groups(reviewed)
    limit = len(groups) if tracer.has_one_suspect else MOST_SEARCHES
    unexplained, notes = [], []
    try:
        for group in groups[:limit]:
            if not await tracer.trace(group):
                unexplained += [each.name for each in group]
    except (NoAnswer, Explained) as error:
        notes.append(f"Blame stopped early: {str(error).rstrip('.')}.")
    if unexplained:
        notes.append(f"No part of the edit can be singled out for: {listed(unexplained)}.")
    if unexplained and not tracer.is_all_here:
        notes.append("A file that the prompt includes has changed, and blame does not look into it.")
    if untraced := sum(map(len, groups[limit:])):
        notes.append(f"To keep the cost down, blame left out {counted(untraced, 'more scenario')}.")
    return sorted(tracer.found.values(), key=lambda blame: (blame.path, blame.start_line)), " ".join(notes)


def _groups(reviewed: Reviewed) -> list[list[Scenario]]:
    """Each clear regression by itself. Slight ones show only as a group, so they are sampled in turn."""

    def drop(scenario: Scenario) -> float:
        seen = reviewed.seen[scenario.name]
        return mean_rate([seen.base]) - mean_rate([seen.head])

    at_fault = [each for each in reviewed.scenarios if reviewed.seen[each.name].at_fault]
    at_fault.sort(key=lambda each: (not each.critical, -drop(each)))
    slight = [each for each in at_fault if drop(each) < _CLEAR_DROP]
    return [[each] for each in at_fault if drop(each) >= _CLEAR_DROP] + [slight] * bool(slight)


class _Tracer:
    def __init__(self, reviewed: Reviewed) -> None:
        self.reviewed = reviewed
        self.found: dict[Parts, Blame] = {}
        self._hints: list[Culprit] = []
        self._version = functools.lru_cache(maxsize=16)(self._load)
        every = range(len(reviewed.edit.parts))
        self.parts = frozenset(every if len(every) > _MOST_PARTS_TO_SIFT else filter(self._reaches_the_model, every))
        self.is_all_here = self._sends_the_same(frozenset(every), reviewed.plan.base)
        """False when a file that the prompt includes has changed too."""

    async def trace(self, group: list[Scenario]) -> bool:
        culprits = await self._search(group)
        for culprit in culprits:
            if culprit.parts not in self.found:
                self.found[culprit.parts] = self._blame(culprit)
                self._hints.append(culprit)
            self.found[culprit.parts].scenarios += [each.name for each in group]
        return bool(culprits)

    @property
    def has_one_suspect(self) -> bool:
        return len(self.parts) == 1 and self.is_all_here

    async def _search(self, group: list[Scenario]) -> list[Culprit]:
        if self.has_one_suspect:  # The verdict has compared these very two versions.
            return [Culprit(self.parts)]
        seen = [self.reviewed.seen[each.name] for each in group]
        base_rate, head_rate = (fmean(mean_rate([getattr(each, side)]) for each in seen) for side in ("base", "head"))
        search = Search(self.parts, base_rate, head_rate, lambda undone: self._version(undone) is not None)
        steps = search.culprits(self._hints)
        try:
            tries = next(steps)
            while True:
                wanted = [
                    self.reviewed.sample(version, group[turn % len(group)], _FIRST_SAMPLE + turn)
                    for undone, turn in tries
                    if (version := self._version(undone))
                ]
                tries = steps.send(require_scored(await all_of(wanted)))
        except StopIteration as finished:
            culprits: list[Culprit] = finished.value
            return culprits

    def _load(self, undone: Parts) -> Target | None:
        try:
            return self.reviewed.version(self.reviewed.edit.without(undone))
        except UserError:
            return None

    def _reaches_the_model(self, part: int) -> bool:
        """A comment or a description in the front matter cannot be at fault."""
        return not self._sends_the_same(frozenset({part}), self.reviewed.plan.head)

    def _sends_the_same(self, undone: Parts, other: Target | None) -> bool:
        version = self._version(undone)
        if not version or not other or version.model != other.model:
            return False
        return (
            version.preflight(self.reviewed.scenarios).fingerprint
            == other.preflight(self.reviewed.scenarios).fingerprint
        )

    def _span(self, parts: Parts) -> Span:
        return self.reviewed.edit.parts[min(parts)].through(self.reviewed.edit.parts[max(parts)])

    def _line(self, parts: Parts, offset: int = 0) -> int:
        """A deletion at the very end is shown on the last line."""
        index = min(self._span(parts).new.start + offset, max(len(self.reviewed.edit.new) - 1, 0))
        return self.reviewed.plan.head.place_of(index)[1]

    def _blame(self, culprit: Culprit) -> Blame:
        edit, span = self.reviewed.edit, self._span(culprit.parts)
        before, after = edit.old_lines(span), edit.new_lines(span)
        # Blank lines ride along with a part, but are not what the reader should look at.
        filled = [at for at, line in enumerate(after) if line.strip()] or [0]
        before_text, after_text = ("\n".join(lines).strip("\n") for lines in (before, after))
        # The pieces of an assembled string can stand in any order in their file.
        start, end = sorted(self._line(culprit.parts, at) for at in (filled[0], filled[-1]))
        head = self.reviewed.plan.head
        return Blame(
            path=head.place_of(min(span.new.start, len(edit.new) - 1))[0] if isinstance(head, AppTarget) else "",
            start_line=start,
            end_line=end,
            change="deleted" if before and not after_text else "changed" if before_text else "added",
            before=shorten(before_text, _SHOWN_CHARACTERS),
            after=shorten(after_text, _SHOWN_CHARACTERS),
            together_with=sorted(map(self._line, culprit.accomplices)),
            undone=_tally(culprit.undone),
            kept=_tally(culprit.kept),
        )


def _tally(passed: Sequence[bool]) -> Tally:
    return Tally(passed=sum(passed), samples=len(passed))
