"""Scenarios that a pull request brings along. They run as data, and tell an intended change from an accident."""

from dataclasses import dataclass, field

from expertbank.github.failures import GitHubError
from expertbank.results import Verdict
from expertbank.review.plan import ReviewPlan, TargetPlan
from expertbank.review.planning import scenarios_of
from expertbank.review.result import Proposal
from expertbank.review.run import Sampler, all_of
from expertbank.review.verdict import TargetVerdict, tally
from expertbank.scenarios.scenario import Scenario

MOST_PROPOSALS = 50
SAMPLES = 3


@dataclass(frozen=True)
class Proposals:
    runs: list[Proposal] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    intended: str = ""
    """Why a fail may be intended."""


async def run_proposals(plan: TargetPlan, found: TargetVerdict, review: ReviewPlan, sampler: Sampler) -> Proposals:
    current = {scenario.name: scenario for scenario in scenarios_of(plan.suites)}
    by_question = {scenario.question: name for name, scenario in current.items()}
    at_fault = {scenario.name for scenario in found.scenarios if scenario.at_fault}
    brought, outages, comparison = list[Scenario](), [], review.comparison
    for source in review.library.sources:
        try:
            brought += source.proposed(plan.head, plan.route.domain, plan.suites, comparison.changes, comparison.head)
        except GitHubError as error:
            outages.append(f"The scenarios that it brings could not all be read. {error}")
    offered = [
        (scenario, scenario.name if scenario.name in current else by_question.get(scenario.question))
        for scenario in brought
        if current.get(scenario.name) != scenario
    ]
    offered.sort(key=lambda pair: pair[1] not in at_fault)
    capped = f"Only {MOST_PROPOSALS} of the {len(offered):,} scenarios that it brings were run."

    async def run(scenario: Scenario, replaces: str | None) -> Proposal:
        head = tally(
            await all_of(sampler.sample(plan.head, scenario, number, plan.expert) for number in range(SAMPLES))
        )
        passed = True if head.passed > SAMPLES / 2 else None if head.unscored else False
        return Proposal(name=scenario.name, replaces=replaces, passed=passed, head=head)

    runs = await all_of(run(*pair) for pair in offered[:MOST_PROPOSALS])
    rewritten, intended = {each.replaces: each.passed for each in runs if each.replaces in at_fault}, ""
    if found.verdict == Verdict.FAIL and at_fault and False not in rewritten.values():
        # An outage while reading or checking the new versions must not be what gets a pull request closed.
        if rewritten.keys() == at_fault:
            outcome = (
                "passes the new versions" if all(rewritten.values()) else "the new versions could not all be scored"
            )
            intended = f"This looks intended: the change rewrites each of them, and {outcome}."
        elif outages:
            intended = "This may be intended: GitHub failed while the change's own scenarios were being read."
    return Proposals(runs, [capped] * (len(offered) > MOST_PROPOSALS) + outages[:1], intended)
