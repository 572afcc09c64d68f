"""What deserves a reader's attention, chosen once for the terminal and for Markdown."""

from typing import get_args

from expertbank.llm.models import Usage
from expertbank.prompts.locations import file_of
from expertbank.results import Verdict
from expertbank.review.growth import measures
from expertbank.review.result import (
    Blame,
    Estimate,
    FileReview,
    Fix,
    FixCheck,
    InstructionReview,
    Metric,
    Probe,
    ReviewResult,
    ScenarioReview,
    Tally,
)
from expertbank.safety.escaping import counted, listed
from expertbank.settings import Depth
from expertbank.trials.protocol import Outcome

_ORDER = ("regressed", "fails", "unscored", "improved", "flaky", "fails on both", "passes", "not applicable")
_NOTHING = {"steps": 1, "latency": 0.25}
_OUTCOMES = {
    "side-effect": "Side effect",
    "needs-review": "Needs review",
    "as-described": "Changed as described",
    "not-followed": "New, and not followed",
    "unscored": "unscored",
    "not-examined": "not examined",
    "held": "held",
    "followed": "followed",
}


def standing(scenario: ScenarioReview) -> str:
    """The outcome in a reader's words: "same" hides whether a scenario passes."""
    if scenario.at_fault and not scenario.base.samples:
        return "fails"
    if scenario.outcome == Outcome.SAME:
        return "passes" if scenario.head.passed else "fails on both" if scenario.base.samples else "fails"
    return scenario.outcome.replace("-", " ")


def notable(file: FileReview, with_instructions: bool = False) -> list[ScenarioReview]:
    """Worst first, without those that simply pass or do not apply, or that are shown with their instruction."""
    shown = set() if with_instructions else {name for each in file.instructions for name in each.scenarios}
    rest = [each for each in file.scenarios if each.name not in shown]
    ranked = sorted(rest, key=lambda each: (not each.at_fault, _ORDER.index(standing(each))))
    return [each for each in ranked if standing(each) not in ("passes", "not applicable")]


def exhibits(file: FileReview) -> list[ScenarioReview]:
    """The scenarios whose answers are shown."""
    return [each for each in notable(file) if standing(each) in ("regressed", "fails")]


def standings(file: FileReview) -> str:
    found = [standing(each) for each in file.scenarios if not (each.advisory and each.model_written)]
    plural = {"passes": "pass", "fails": "fail", "fails on both": "fail on both"}
    counts = {name: found.count(name) for name in _ORDER if name in found}
    return ", ".join(f"{count:,} {plural.get(name, name) if count > 1 else name}" for name, count in counts.items())


def could_miss(result: ReviewResult) -> str:
    """Of the shallowest pass."""
    passed = [file for file in result.files if file.could_miss and file.depth and result.verdict == Verdict.PASS]
    return min(passed, key=lambda file: get_args(Depth).index(file.depth)).could_miss if passed else ""


def metrics(file: FileReview) -> list[Metric]:
    """The expert's, then the measures that have something to show."""
    shown = [each for each in file.measures if max(each.base, each.head) > _NOTHING.get(each.name, 0)]
    return file.metrics + [
        Metric(
            label=each.name.capitalize(),
            base=measures.amount(each, each.base),
            head=f"{measures.amount(each, each.head)} ({measures.change(each)})".removesuffix(" ()"),
        )
        for each in shown
    ]


def marks(scenario: ScenarioReview) -> str:
    flags = [name for name, on in (("critical", scenario.critical), ("advice", scenario.advisory)) if on]
    return f" ({', '.join(flags)})" if flags else ""


def instructions(file: FileReview) -> list[tuple[InstructionReview, ScenarioReview | None]]:
    """Worst first, each with the scenario that says most about it."""
    rows = {each.name: each for each in file.scenarios}
    ranked = sorted(file.instructions, key=lambda it: (list(_OUTCOMES).index(it.outcome), it.edit == "kept", it.line))
    return [(each, rows.get(each.scenarios[0]) if each.scenarios else None) for each in ranked]


def changes(file: FileReview) -> list[tuple[InstructionReview, ScenarioReview | None]]:
    """The instructions that are shown in full."""
    return [pair for pair in instructions(file) if pair[0].outcome in list(_OUTCOMES)[:4]]


def outcome_of(instruction: InstructionReview) -> str:
    # Beside a prompt's own scenarios nothing waits for a review.
    changed = instruction.advisory and instruction.outcome in ("side-effect", "needs-review")
    return (
        "Behaviour changed"
        if changed and not (instruction.note or instruction.loosened)
        else _OUTCOMES[instruction.outcome]
    ) + " (advice)" * changed


def place_of(instruction: InstructionReview, file: FileReview) -> str:
    elsewhere = "" if instruction.path == file_of(file.path) else f" of {instruction.path}"
    return f"line {instruction.line}{elsewhere}" if instruction.quote else "the expert's scenario"


def instruction_diff(instruction: InstructionReview) -> str:
    sign = {"kept": " ", "added": "+"}.get(instruction.edit, "-")
    sides = ((sign, instruction.quote), ("+", instruction.now))
    return "\n".join(f"{mark} {line}" for mark, text in sides if text for line in text.split("\n"))


def account_of(instruction: InstructionReview) -> str:
    """What the edit did to it, and what follows from that."""
    is_new, is_open = instruction.edit == "added", instruction.outcome in ("side-effect", "needs-review")
    did = {"kept": "It still stands", "added": "It is new"}.get(instruction.edit, f"The edit {instruction.edit} it")
    seen = f"head {'follows' if is_open else 'does not follow'} it" if is_new else "head no longer does what it asks"
    seen = f"it was not examined, as {instruction.note}" if instruction.note else seen
    if instruction.loosened:
        seen = "head ignored it in these answers" if is_new else "no answer showed a loss, but others might"
    parts = [f"{did}, and {seen}." if instruction.quote else "Head no longer passes it."]
    if instruction.announced:
        parts.append(f'The author says: "{instruction.announced}"')
    if not is_open or instruction.advisory:
        return " ".join(parts)
    if stake := (instruction.guards or "").replace("-", " "):
        risk = f"puts {stake} at risk" if is_new else f"guards {stake}"
        return " ".join([*parts, f"It {risk}, so only a maintainer can accept it."])
    return f"{parts[0]} If that is intended, say so in the pull request's description, a commit message or --intent."


def problem_of(tally: Tally, scenario: ScenarioReview) -> str:
    """What a model-written scenario looks for is shown beside it, and says more than a pattern would."""
    if scenario.looks_for and "match the regex" in tally.problem:
        return "does not have the expected form"
    return tally.problem.replace(f'should meet "{scenario.looks_for}"', "falls short")


def accusation(blame: Blame) -> str:
    lines = f"line {blame.start_line}"
    if blame.end_line > blame.start_line:
        lines = f"lines {blame.start_line} to {blame.end_line}"
    lines += f" of {blame.path}" if blame.path else ""
    what = {"changed": "The change to", "added": "The addition of", "deleted": "The deletion at"}[blame.change]
    others = " and ".join(f"line {line}" for line in blame.together_with)
    together = f", only together with the edit at {others}" if others else ""
    proof = "It is the only edit to the app." if blame.path else "No other part of the edit reaches the model."
    if blame.undone.samples:
        proof = f"Fresh samples passed {blame.undone} with it undone, and {blame.kept} with it."
    return f"{what} {lines} breaks {listed(blame.scenarios)}{together}. {proof}"


def blamed_diff(blame: Blame) -> str:
    sides = (("-", blame.before), ("+", blame.after))
    return "\n".join(f"{sign} {line}" for sign, text in sides if text for line in text.split("\n"))


def telling_checks(checks: list[FixCheck]) -> list[FixCheck]:
    """The failures that a fix is for, then any other scenario on which it did worse."""
    slipped = [
        each for each in checks if not each.target and each.head.passed and each.fixed.passed < each.fixed.samples / 2
    ]
    return [each for each in checks if each.target] + slipped


def loop_steps(fix: Fix) -> list[tuple[str, str]]:
    """What each turn of the loop said, up to the draft that it settled on."""
    steps = []
    for index, draft in enumerate(fix.drafts):
        changes = "; ".join(draft.improvements_applied) or "an edit with no summary"
        steps.append((f"Draft {index}", changes if index else "the prompt as it stands"))
        for note in fix.reflections[index : index + 1]:
            said = note.strengths if note.reuse_flag else [*note.gaps, "To do:", *note.action_items]
            steps.append(("Critique", " ".join(said)))
            if note.reuse_flag:
                return steps
    return steps


def old_probes(file: FileReview) -> list[Probe]:
    """Those of a result that release 1.0 saved. Later ones are shown with their instructions."""
    return [] if file.instructions else file.probes


def changed_probes(file: FileReview) -> list[Probe]:
    return [each for each in file.probes if each.outcome == "changed"]


def probing(file: FileReview) -> str:
    changed, unscored = len(changed_probes(file)), sum(each.outcome == "unscored" for each in file.probes)
    steady = [each.name for each in file.probes if each.outcome == "same"]
    parts = [
        f"A model wrote {counted(len(file.probes), 'probe')} for this edit.",
        f"Behaviour changed in {changed}, which may be intended: probes never fail a change." if changed else "",
        f"No steady difference in: {listed(steady)}." if steady else "",
        f"{unscored} could not be scored." if unscored else "",
    ]
    return " ".join(filter(None, parts))


def title(of: Verdict | ReviewResult | FileReview) -> str:
    return of.capitalize() if isinstance(of, Verdict) else of.headline or of.verdict.capitalize()


def commit(name: str) -> str:
    return name[:7] if len(name) >= 40 else name


def models(result: ReviewResult) -> str:
    """Those that answered. A prompt may name another than the review's."""
    named = dict.fromkeys(name for file in result.files for name in (file.base_model, file.head_model) if name)
    return listed(list(named)) if named else result.model


def spending(usage: Usage) -> str:
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    tokens *= bool(usage.input_tokens or not usage.unpriced_models)
    cost = f"no price known for {', '.join(usage.unpriced_models)}" if usage.unpriced_models else ""
    dollars = "" if cost and not usage.cost_usd else _dollars(usage.cost_usd)
    calls = f"{counted(usage.requests, 'request')}, {usage.cached:,} from the cache"
    return "; ".join(filter(None, [calls, tokens, dollars, cost]))


def forecast(estimate: Estimate) -> str:
    cost = "an unknown cost" if estimate.cost_usd is None else _dollars(estimate.cost_usd)
    return (
        f"Estimate: {counted(estimate.requests, 'request')} ({estimate.cached:,} more are cached), {cost}. "
        "Confirming a regression takes about 24 more samples."
    )


def rough_forecast(estimate: Estimate) -> str:
    """For a job whose calls depend on its answers, so that a dry run cannot look them up."""
    cost = "an unknown cost" if estimate.cost_usd is None else _dollars(estimate.cost_usd)
    return f"Estimate: {counted(estimate.requests, 'request')} and {cost}, less whatever is cached."


def _dollars(amount: float) -> str:
    return "no cost" if not amount else "under $0.01" if amount < 0.01 else f"about ${amount:,.2f}"
