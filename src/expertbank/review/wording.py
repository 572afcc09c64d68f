"""The sentences that explain a verdict."""

from collections.abc import Sequence
from statistics import fmean

from expertbank.review.result import ScenarioReview, Tally
from expertbank.review.trials.protocol import Ground, Outcome
from expertbank.safety.escaping import shorten
from expertbank.safety.redaction import redact

ADD_SCENARIOS = (
    'To cover it, list it under "prompts" in test-scenarios/NAME-tests.json, '
    "or have that file written: expertbank scenarios generate PATH"
)
_MOST_NAMES = 4


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(shorten(redact(name), 80) for name in names[:_MOST_NAMES]) + more


def not_run(unsupported: int) -> str:
    return f" {counted(unsupported, 'unsupported check')} could not be run." if unsupported else ""


def mean_rate(tallies: Sequence[Tally]) -> float:
    return fmean([tally.passed / tally.samples for tally in tallies if tally.samples] or [0])


def explain(ground: Ground, scenarios: Sequence[ScenarioReview], pass_rate: float) -> str:
    total = counted(len(scenarios), "scenario")
    at_fault = [each.name for each in scenarios if each.at_fault]
    rate = mean_rate([each.head for each in scenarios])
    match ground:
        case "regression":
            return f"{len(at_fault)} of {total} regressed, confirmed by re-sampling: {listed(at_fault)}."
        case "decline":
            return (
                "Head fails more often than base, confirmed by re-sampling across scenarios rather than one by one. "
                f"The losses came back in: {listed(at_fault)}."
            )
        case "no-regression":
            improved = sum(each.outcome == Outcome.IMPROVED for each in scenarios)
            return f"No regression in {total}{f'; {improved} improved' if improved else ''}."
        case "nothing-passes":
            return f"Not covered: neither version passes any of its {total}, so they cannot show a regression."
        case "rate-met":
            return f"It passes {rate:.0%} of {total}; {pass_rate:.0%} is needed."
        case "rate-missed":
            return f"It passes {rate:.0%} of {total}, confirmed by re-sampling; {pass_rate:.0%} is needed."
        case "critical-failed":
            return (
                f"It fails {counted(len(at_fault), 'critical scenario')}, confirmed by re-sampling: {listed(at_fault)}."
            )
        case "unscored":
            notes = [each.note for each in scenarios if each.outcome == Outcome.UNSCORED]
            return f"{len(notes)} of {total} could not be scored: {max(notes, key=notes.count).rstrip('.')}."
        case "too-close":
            flaky = [each.name for each in scenarios if each.outcome == Outcome.FLAKY]
            unsteady = f" Unsteady: {listed(flaky)}." if flaky else ""
            return f"Too close to call within the limit on samples; head passes {rate:.0%} of {total}.{unsteady}"
