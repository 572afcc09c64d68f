"""What a trial is worth when one side of an app never answered."""

from collections.abc import Iterable
from dataclasses import replace

from expertbank.results import Verdict
from expertbank.review.growth.measures import IMPROVED
from expertbank.review.result import Tally
from expertbank.review.verdict import TargetVerdict
from expertbank.safety.escaping import listed
from expertbank.targets.app.target import CRASHED, AppTarget


def with_dead_sides(found: TargetVerdict, head: AppTarget) -> TargetVerdict:
    if head.is_remote and (why := _why_dead(each.head for each in found.scenarios)):
        return _unscored(found, f"The deployment never answered, and may not be up: it {why}.")
    if not (why := _why_dead(each.base for each in found.scenarios)):
        return found
    # Beside such a base any head looks better, so only one that fails nothing is known to have lost nothing.
    if failing := [each.name for each in found.scenarios if each.head.passed < each.head.samples]:
        return _unscored(found, f"Head fails {listed(failing)}, and base gave no answer to compare with: it {why}.")
    reason = found.reason.removesuffix(f" {IMPROVED}")
    return replace(found, reason=f"{reason} The base version never answered: it {why}.", improved=False)


def _why_dead(tallies: Iterable[Tally]) -> str | None:
    asked = [each for each in tallies if each.samples]
    is_dead = asked and all(not each.passed and each.problem.startswith(CRASHED) for each in asked)
    return asked[0].problem.removeprefix(CRASHED) if is_dead else None


def _unscored(found: TargetVerdict, why: str) -> TargetVerdict:
    rows = [each.model_copy(update={"at_fault": False}) for each in found.scenarios]
    reason = f"Not examined: {why}"
    return TargetVerdict(Verdict.INCONCLUSIVE, reason, rows, found.notes, ground="unscored", headline="Not examined")
