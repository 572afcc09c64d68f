"""Which scenarios a fix is for, and which are kept from the loop to test it afterwards."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass

from expertbank.review.blame import Reviewed
from expertbank.scenarios.scenario import Scenario

MOST_SHOWN_TARGETS = 12
MOST_WATCHED = 20


@dataclass(frozen=True)
class Split:
    targets: list[Scenario]
    others: list[Scenario]
    shown: list[Scenario]
    """The targets whose answers the critic sees."""
    watched: list[Scenario]
    """Others that each draft is tried on, so that the loop learns of what it breaks."""

    def is_held_back(self, scenario: Scenario) -> bool:
        return scenario not in self.shown and scenario not in self.watched


def split(reviewed: Reviewed) -> Split:
    def is_target(scenario: Scenario) -> bool:
        seen = reviewed.seen[scenario.name]
        return seen.at_fault or (not reviewed.plan.base and seen.head.samples > 0 and not seen.head.passed)

    # By hash: the same on every run, whatever the order in the file.
    scenarios = sorted(reviewed.scenarios, key=lambda each: hashlib.sha256(each.name.encode(errors="replace")).digest())
    targets = [each for each in scenarios if is_target(each)]
    others = [each for each in scenarios if not is_target(each)]
    # A failure is held back only if another with the same cause is shown. Nobody could repair it otherwise.
    by_cause: dict[object, list[Scenario]] = defaultdict(list)
    for each in targets:
        lines = tuple(blame.start_line for blame in reviewed.blame if each.name in blame.scenarios)
        by_cause[lines or each.name].append(each)
    shown = [each for group in by_cause.values() for each in _two_thirds(group) or group]
    steady = [
        each for each in others if 0 < reviewed.seen[each.name].head.samples == reviewed.seen[each.name].head.passed
    ]
    return Split(targets, others, shown[:MOST_SHOWN_TARGETS], _two_thirds(steady)[:MOST_WATCHED])


def _two_thirds(scenarios: list[Scenario]) -> list[Scenario]:
    return scenarios[: 2 * len(scenarios) // 3]
