"""Scenarios that a pull request brings along. They run as data, and tell an intended change from an accident."""

import contextlib
from collections.abc import Iterator

from expertbank.errors import UserError
from expertbank.experts.imported.discovery import read_config
from expertbank.experts.imported.github_models import suite_in
from expertbank.experts.judge import Judge
from expertbank.experts.library import read_suite, suite_name
from expertbank.experts.scenarios import Scenario
from expertbank.github.failures import GitHubError
from expertbank.prompts.locations import Patterns
from expertbank.prompts.promptfoo_entries import CONFIG_NAME
from expertbank.results import Verdict
from expertbank.review.comparison import Comparison
from expertbank.review.plan import Plan
from expertbank.review.result import FileReview, Proposal
from expertbank.review.sampling import Sampler, all_of
from expertbank.review.summaries import tally

MOST_PROPOSALS = 50
SAMPLES = 3


async def add_proposals(review: FileReview, plan: Plan, comparison: Comparison, sampler: Sampler, judge: Judge) -> None:
    current = {scenario.name: scenario for scenario in plan.scenarios}
    by_question = {scenario.question: scenario.name for scenario in plan.scenarios}
    at_fault = {scenario.name for scenario in review.scenarios if scenario.at_fault}
    brought, outages = _offered(plan, comparison)
    offered = [
        (scenario, scenario.name if scenario.name in current else by_question.get(scenario.question))
        for scenario in brought
        if current.get(scenario.name) != scenario
    ]
    offered.sort(key=lambda pair: pair[1] not in at_fault)
    if len(offered) > MOST_PROPOSALS:
        review.notes.append(f"Only {MOST_PROPOSALS} of the {len(offered):,} scenarios that it brings were run.")

    async def run(scenario: Scenario, replaces: str | None) -> Proposal:
        head = tally(await all_of(sampler.sample(plan.head, scenario, number, judge) for number in range(SAMPLES)))
        passed = True if head.passed > SAMPLES / 2 else None if head.unscored else False
        return Proposal(name=scenario.name, replaces=replaces, passed=passed, head=head)

    review.proposed = await all_of(run(*pair) for pair in offered[:MOST_PROPOSALS])
    rewritten = {each.replaces: each.passed for each in review.proposed if each.replaces in at_fault}
    review.notes += [f"The scenarios that it brings could not all be read. {outage}" for outage in outages[:1]]
    if review.verdict != Verdict.FAIL or not at_fault or False in rewritten.values():
        return
    # An outage while reading or checking the new versions must not be what gets a pull request closed.
    if rewritten.keys() == at_fault:
        review.intended = True
        outcome = "passes the new versions" if all(rewritten.values()) else "the new versions could not all be scored"
        review.reason += f" This looks intended: the change rewrites each of them, and {outcome}."
    elif outages:
        review.intended = True
        review.reason += " This may be intended: GitHub failed while the change's own scenarios were being read."


def _offered(plan: Plan, comparison: Comparison) -> tuple[list[Scenario], list[GitHubError]]:
    offered, outages = list[Scenario](), list[GitHubError]()

    @contextlib.contextmanager
    def reading() -> Iterator[None]:
        try:
            yield
        except GitHubError as error:
            outages.append(error)
        except UserError:
            pass  # Reported with the other edits to the rules.

    with reading():
        offered += suite.scenarios if (suite := suite_in(plan.head.prompt)) else []
    for path in (each.path for each in plan.suites if CONFIG_NAME.search(each.path)):
        with reading():
            config = read_config(comparison.head, path)
            offered += config.suite_for(entry).scenarios if (entry := config.entry_for(plan.change.path)) else []
    for change in comparison.changes:
        if change.status == "deleted" or not (name := suite_name(change.path)):
            continue
        with reading():
            suite = read_suite(comparison.head, change.path)
            if Patterns(suite.prompts).match(plan.change.path) if suite.prompts else name == plan.route.domain:
                offered += suite.scenarios
    return offered, outages
