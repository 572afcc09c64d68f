"""What the measures mean for a verdict, and the words for them."""

from collections.abc import Sequence
from statistics import fmean

from expertbank.results import Verdict
from expertbank.review.result import Basis, FileReview, Headline, Measure
from expertbank.safety.escaping import listed

IMPROVED = "Fresh samples confirm that the change is an improvement."

_TIMES = {
    "cost": "cost {} as much",
    "length": "are {} as long",
    "latency": "take {} as long to come",
    "steps": "take {} as many steps",
}
_STOPS = {"refusals": "refused", "cut-offs": "cut off"}


def ruling(measures: Sequence[Measure]) -> tuple[Verdict, Headline, Basis | None] | None:
    """The best that a change with these measures can do."""
    if any(each.finding == "past-limit" for each in measures):
        return Verdict.FAIL, "Too much growth", "growth"
    if any(_needs_review(each) for each in measures):
        return Verdict.INCONCLUSIVE, "Needs review", "needs-review"
    return (Verdict.PASS, "Growth", None) if any(each.finding == "grew" for each in measures) else None


def _needs_review(measure: Measure) -> bool:
    if measure.name in _STOPS:
        return measure.finding is not None
    return measure.finding == "undecided" and measure.limit is not None and measure.head > measure.limit * measure.base


def account(measures: Sequence[Measure]) -> str:
    """A sentence for each finding, the gravest first."""
    found = sorted(measures, key=lambda each: (each.finding != "past-limit", not _needs_review(each)))
    return " ".join(_sentence(each) for each in found if each.finding)


def _sentence(measure: Measure) -> str:
    is_open = measure.finding == "undecided"
    if stop := _STOPS.get(measure.name):
        if is_open:
            return f"Head was {stop} in some calls, and whether base is as often could not be told."
        shares = f"{measure.head:.0%} of fresh calls, and base in {measure.base:.0%}"
        return f"Head was {stop} in {shares}, on the scenarios where it was first seen."
    times = _TIMES[measure.name].format(f"{measure.head / measure.base:.1f} times")
    seen = f"Head's answers {times} ({interval(measure) or 'on one sample'})"
    if measure.finding == "past-limit":
        return f"{seen}, past the max-growth of {measure.limit:g}."
    if is_open and _needs_review(measure):
        return f"{seen}, which could not be told apart from the max-growth of {measure.limit:g}."
    return f"{seen}, which fresh samples could not confirm." if is_open else f"{seen}."


def interval(measure: Measure) -> str:
    if not measure.interval:
        return ""
    low, high = measure.interval
    return f"{low * 100:+.0f} to {high * 100:+.0f} points" if measure.name in _STOPS else f"{low:.2f} to {high:,.2f}"


def amount(measure: Measure, value: float) -> str:
    """One side's figure."""
    match measure.name:
        case "cost":
            return f"{_dollars(1000 * value)} for 1,000"
        case "length":
            return f"{value:,.0f} characters"
        case "latency":
            return f"{value:.1f} s"
        case "steps":
            return f"{value:.1f}"
        case _:
            return f"{value:.0%}"


def change(measure: Measure) -> str:
    """From base to head, with its interval."""
    if measure.name in _STOPS:
        return interval(measure) + ", where first seen" * bool(measure.finding)
    ratio = f"{measure.head / measure.base:.2f}x" if measure.base else ""
    return ", ".join(filter(None, [ratio, interval(measure)]))


def joined(shards: Sequence[Sequence[Measure]], lead: Sequence[Measure]) -> list[Measure]:
    """A finding stands as its shard confirmed it. Other figures are averaged, and lose their intervals."""
    every = [each for shard in (lead, *shards) for each in shard]
    result = []
    for name in dict.fromkeys(each.name for each in every):
        its = [each for shard in shards for each in shard if each.name == name]
        weights = [each.pairs for each in its]
        if found := next((each for each in every if each.name == name and each.finding), None):
            result.append(found)
        else:
            base, head = (fmean([getattr(each, side) for each in its], weights) for side in ("base", "head"))
            result.append(Measure(name=name, base=base, head=head, pairs=sum(weights), limit=its[0].limit))
    return result


def moves_in(files: Sequence[FileReview]) -> str:
    """To follow the reason of a review in which models change."""
    moved = [file for file in files if file.has_base and file.base_model != file.head_model and file.scenarios]
    safe = [file for file in moved if file.verdict == Verdict.PASS]
    said = ""
    for model in dict.fromkeys(file.head_model for file in safe):
        its = [file for file in safe if file.head_model == model]
        said += f" Safe to move to {model}: {listed([file.path for file in its])}.{_saving(its)}"
    rest = [file.path for file in moved if file.verdict != Verdict.PASS]
    return said + f" Not shown to be safe to move: {listed(rest)}." * bool(rest)


def _saving(files: Sequence[FileReview]) -> str:
    costs = [each for file in files for each in file.measures if each.name == "cost"]
    if len(costs) < len(files):
        return " What that saves is not known, since a model has no known price."
    before, after = (1000 * sum(getattr(each, side) for each in costs) for side in ("base", "head"))
    if not before:
        return ""
    effect = f"saves {1 - after / before:.0%}" if after <= before else f"costs {after / before - 1:.0%} more"
    each = " from each" * (len(files) > 1)
    return f" That {effect}: {_dollars(after)} for 1,000 answers{each}, against {_dollars(before)}."


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.3f}"
