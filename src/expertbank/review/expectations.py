"""A skill's eval lists many expectations. If base misses one, the eval fails on both sides and hides the rest."""

from dataclasses import replace

from expertbank.llm.failures import NoAnswer
from expertbank.review.plan import TargetPlan
from expertbank.review.run import Sampler, all_of
from expertbank.safety.escaping import counted, listed
from expertbank.scenarios.scenario import Scenario
from expertbank.scenarios.skill_evals.cases import Eval
from expertbank.scorers.judge import Judge, criteria_inquiry
from expertbank.targets.target import Target

# Apart from a verdict's samples, so that the choice does not flatter base in the trial.
SAMPLES = (900, 901)


def criteria_of(scenario: Scenario) -> list[str]:
    """Those to sift."""
    criteria = [str(each.value) for each in scenario.assertions if each.needs_judge]
    return criteria if isinstance(scenario, Eval) and len(criteria) > 1 else []


async def with_what_base_meets(plan: TargetPlan, sampler: Sampler) -> tuple[TargetPlan, list[str]]:
    """And a note of what was left out."""
    if not (base := plan.base) or sampler.judge_model.is_local or not any(map(criteria_of, plan.scenarios)):
        return plan, []
    missed = await all_of(_missed(each, base, plan, sampler) for each in plan.scenarios)
    scenarios = [
        each.model_copy(
            update={"assertions": [it for it in each.assertions if not (it.needs_judge and it.value in gone)]}
        )
        for each, gone in zip(plan.scenarios, missed, strict=True)
    ]
    if not (left_out := [criterion for each in missed for criterion in each]):
        return plan, []
    total = counted(sum(len(criteria_of(each)) for each in plan.scenarios), "expectation")
    note = f"Base does not steadily meet {len(left_out)} of {total}, so those had no say: {listed(left_out)}."
    return replace(plan, scenarios=scenarios), [note]


async def _missed(scenario: Scenario, base: Target, plan: TargetPlan, sampler: Sampler) -> list[str]:
    """Where base meets none, or a sample is lost, the eval stays whole."""

    async def met(number: int) -> list[bool]:
        judge = Judge(sampler.client, sampler.judge_model, plan.expert.definition.standards, scenario.name, number)
        with sampler.counting():
            judged = await judge.observe(criteria_inquiry(criteria), await base.run(scenario, number, sampler.client))
        return [finding.met for finding in judged.findings]

    if not (criteria := criteria_of(scenario)):
        return []
    try:
        seen = await all_of(map(met, SAMPLES))
    except NoAnswer:
        return []
    missed = [criterion for criterion, *its in zip(criteria, *seen, strict=True) if not all(its)]
    return missed if len(missed) < len(criteria) else []
