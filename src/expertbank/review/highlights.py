"""What deserves a reader's attention, chosen once for the terminal and for Markdown."""

from expertbank.llm.messages import Usage
from expertbank.results import Verdict
from expertbank.review.result import Estimate, FileReview, ScenarioReview
from expertbank.review.trials.protocol import Outcome
from expertbank.review.wording import counted

_ORDER = ("regressed", "fails", "unscored", "improved", "flaky", "fails on both", "passes", "not applicable")


def standing(scenario: ScenarioReview) -> str:
    """The outcome in a reader's words: "same" hides whether a scenario passes."""
    if scenario.at_fault and not scenario.base.samples:
        return "fails"
    if scenario.outcome == Outcome.SAME:
        return "passes" if scenario.head.passed else "fails on both" if scenario.base.samples else "fails"
    return scenario.outcome.replace("-", " ")


def notable(file: FileReview) -> list[ScenarioReview]:
    """Worst first, without those that simply pass or do not apply."""
    ranked = sorted(file.scenarios, key=lambda each: (not each.at_fault, _ORDER.index(standing(each))))
    return [each for each in ranked if standing(each) not in ("passes", "not applicable")]


def exhibits(file: FileReview) -> list[ScenarioReview]:
    """The scenarios whose answers are shown."""
    return [each for each in notable(file) if standing(each) in ("regressed", "fails")]


def standings(file: FileReview) -> str:
    found = [standing(each) for each in file.scenarios]
    plural = {"passes": "pass", "fails": "fail", "fails on both": "fail on both"}
    counts = {name: found.count(name) for name in _ORDER if name in found}
    return ", ".join(f"{count:,} {plural.get(name, name) if count > 1 else name}" for name, count in counts.items())


def marks(scenario: ScenarioReview) -> str:
    flags = [name for name, on in (("critical", scenario.critical), ("advice", scenario.advisory)) if on]
    return f" ({', '.join(flags)})" if flags else ""


def title(verdict: Verdict) -> str:
    return verdict.capitalize()


def commit(name: str) -> str:
    return name[:7] if len(name) >= 40 else name


def spending(usage: Usage) -> str:
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    cost = f"no price known for {', '.join(usage.unpriced_models)}" if usage.unpriced_models else ""
    dollars = "" if cost and not usage.cost_usd else _dollars(usage.cost_usd)
    calls = f"{counted(usage.requests, 'request')}, {usage.cached:,} from the cache"
    return "; ".join(filter(None, [calls, tokens, dollars, cost]))


def forecast(estimate: Estimate) -> str:
    cost = "an unknown cost" if estimate.cost_usd is None else _dollars(estimate.cost_usd)
    return (
        f"Estimate: {counted(estimate.requests, 'request')} ({estimate.cached:,} more are cached), {cost}. "
        "Confirming a regression takes about 16 more samples."
    )


def _dollars(amount: float) -> str:
    return "no cost" if not amount else "under $0.01" if amount < 0.01 else f"about ${amount:,.2f}"
