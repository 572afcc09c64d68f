"""From samples to what a report shows of them."""

from collections.abc import Sequence

from expertbank.experts.base import BaseExpert, ScenarioResult
from expertbank.experts.scenarios import Scenario
from expertbank.review.result import Metric, ScenarioReview, Tally
from expertbank.review.sampling import Sample, Samples, Unscored
from expertbank.review.trials.protocol import Decision, Side


def tally(samples: Sequence[Sample], show_a_pass: bool = False) -> Tally:
    scored = _scored(samples)
    counts = Tally(passed=sum(each.passed for each in scored), samples=len(scored), unscored=len(samples) - len(scored))
    if scored:
        shown = max(scored, key=lambda each: each.passed == show_a_pass)
        counts.answer, counts.problem, counts.quote = shown.answer, shown.reason, shown.quote
    return counts


def scenario_reviews(scenarios: Sequence[Scenario], decision: Decision, samples: Samples) -> list[ScenarioReview]:
    at_fault = set(decision.at_fault)
    return [
        ScenarioReview(
            name=scenario.name,
            outcome=decision.outcomes[index],
            base=tally(samples[index, "base"], show_a_pass=True),
            head=tally(samples[index, "head"]),
            question=scenario.question,
            critical=scenario.critical,
            at_fault=index in at_fault,
            note=_first_gap([*samples[index, "head"], *samples[index, "base"]]),
        )
        for index, scenario in enumerate(scenarios)
    ]


def typical_results(samples: Samples, side: Side) -> list[ScenarioResult]:
    """One for each scenario, since counting every sample would weigh the re-sampled ones more."""
    groups = [scored for (_, its_side), each in samples.items() if its_side == side and (scored := _scored(each))]
    return [_typical(group) for group in groups]


def metrics_table(expert: BaseExpert, base: list[ScenarioResult], head: list[ScenarioResult]) -> list[Metric]:
    before, after = _formatted(expert, base), _formatted(expert, head)
    return [Metric(label=label, base=before.get(label), head=after.get(label)) for label in after | before]


def _formatted(expert: BaseExpert, results: list[ScenarioResult]) -> dict[str, str]:
    rows: object = expert.format_metrics(expert.calculate_metrics(results)) if results else {}
    return {str(label): str(text) for label, text in rows.items()} if isinstance(rows, dict) else {"Metrics": str(rows)}


def _typical(results: list[ScenarioResult]) -> ScenarioResult:
    passes = sum(each.passed for each in results)
    return max(results, key=lambda each: passes if each.passed else len(results) - passes)


def _scored(samples: Sequence[Sample]) -> list[ScenarioResult]:
    return [each for each in samples if isinstance(each, ScenarioResult)]


def _first_gap(samples: Sequence[Sample]) -> str:
    return next((each.reason for each in samples if isinstance(each, Unscored)), "")
