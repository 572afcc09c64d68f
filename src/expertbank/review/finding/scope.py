"""What one review takes on: the targets, what it can only name, and why it may have missed something."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.files.tree import Change
from expertbank.prompts.locations import Patterns
from expertbank.review.comparison import Comparison
from expertbank.review.finding.changes import changed_targets
from expertbank.review.finding.companions import with_companions
from expertbank.review.finding.includes import is_in, with_includers
from expertbank.review.finding.repairs import Repaired
from expertbank.review.finding.rule_edits import rule_gaps
from expertbank.review.result import RuleEdit
from expertbank.safety.escaping import listed
from expertbank.settings import load_settings


@dataclass(frozen=True)
class Scope:
    changes: list[Change]
    gaps: list[str]
    unexamined: dict[Change, str] = field(default_factory=dict)
    """Changed files that make a prompt in a way that no review can follow, each with the reason."""


def scope_of(comparison: Comparison, library: Library, edits: list[RuleEdit], named: Sequence[str]) -> Scope:
    """Raises `UserError` for bad rules."""
    gaps = [*filter(None, [comparison.shortfall]), *rule_gaps(comparison, library, edits)]
    try:
        changes = changed_targets(comparison, library.settings, library, named)
        changes, missed = with_includers(changes, comparison, library, named)
        changes = with_companions(changes, comparison, library, named)
        changes = [
            it
            for it in changes
            if it.path in named
            or not any(each.is_test_material(it.path) for each in library.sources)
            or library.promptfoo.names(it.path)
        ]
    except UserError:
        # One of several broken files on the base branch can be repaired on its own.
        if not edits or changed_targets(comparison, library.settings, None, named):
            raise
        return Scope([], gaps)
    if isinstance(rules := comparison.rules, Repaired):
        changes = [each for each in changes if not rules.leaves_alone(each.path)]
        at_stake = (changes or _by_heads_rules(comparison, named)) if rules.set_aside else []
        if prompts := [each.path for each in at_stake if not rules.leaves_alone(each.path)]:
            waiting = (
                f"Not examined: {listed(prompts)}, since {listed(sorted(rules.set_aside))} is broken on the base "
                "branch, and a change cannot rewrite the rules that judge it. Merge the repair first."
            )
            return Scope([], [*gaps, waiting])
    unexamined = _unexamined(comparison, library, named)
    paths = {change.path for change in unexamined}
    return Scope([change for change in changes if change.path not in paths], gaps + missed, unexamined)


def _by_heads_rules(comparison: Comparison, named: Sequence[str]) -> list[Change]:
    """The file that was set aside may be all that makes a changed file a prompt."""
    with contextlib.suppress(UserError):  # Reported with the edits to the rules.
        library = Library(comparison.head, load_settings(comparison.head))
        changes = changed_targets(comparison, library.settings, library, named)
        return with_includers(changes, comparison, library, named)[0]
    return []


def _unexamined(comparison: Comparison, library: Library, named: Sequence[str]) -> dict[Change, str]:
    ignored = Patterns(library.settings.ignore)
    return {
        change: f"Not examined: {reason} Run its tests there."
        for change in comparison.changes
        if change.status != "deleted" and not ignored.match(change.path)
        if not named or change.path in named or is_in(change.path, named)
        for source in library.sources
        if (reason := source.cannot_examine(change.old_path or change.path))
    }
