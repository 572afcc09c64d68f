"""From what the trials showed to a verdict and its reason: for one target, and for the whole review."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import get_args

from expertbank.experts.expert import BaseExpert, ScenarioResult
from expertbank.llm.models import Model, ToolCall, ToolResult
from expertbank.prompts.locations import file_of
from expertbank.prompts.variables import as_text
from expertbank.results import Verdict
from expertbank.review.growth.measures import moves_in
from expertbank.review.metrics import metrics_of
from expertbank.review.plan import TargetPlan, not_covered
from expertbank.review.result import (
    Basis,
    FileReview,
    Headline,
    InstructionReview,
    Measure,
    Metric,
    RuleEdit,
    ScenarioReview,
    Tally,
    ToolUse,
    mean_rate,
)
from expertbank.review.run import Sample, TargetRun, TrialRun, Unscored
from expertbank.safety.escaping import counted, listed, shorten
from expertbank.safety.redaction import redact
from expertbank.scenarios.scenario import Scenario
from expertbank.settings import Settings
from expertbank.trials.protocol import Cutoff, Outcome, Side

_LEFT_OUT = re.compile(r"Not examined:|Not covered:|Advice only")
BOTH_REFUSED = "the provider refused it on both sides"
WORST_FIRST = (Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS, Verdict.SKIPPED)


@dataclass(frozen=True)
class TargetVerdict:
    verdict: Verdict
    reason: str
    scenarios: list[ScenarioReview] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    evidence: float | None = None
    pooled_evidence: float = 1.0
    ground: Basis | None = None
    metrics: list[Metric] = field(default_factory=list)
    legacy_report: str = ""
    deciding: list[Scenario] = field(default_factory=list)
    """The scenarios that had a say, with the checks that had one."""
    headline: Headline | None = None
    instructions: list[InstructionReview] = field(default_factory=list)
    measures: list[Measure] = field(default_factory=list)
    improved: bool = False
    could_miss: str = ""
    cutoffs: Mapping[str, Cutoff] = field(default_factory=dict)
    """By name, for the scenarios whose graded score fell."""


def verdict_on(plan: TargetPlan, run: TargetRun, settings: Settings) -> TargetVerdict:
    found = TargetVerdict(*run.obstacle) if run.obstacle else _from_trials(plan, run, settings)
    outside = [ScenarioReview(name=name, outcome=Outcome.NOT_APPLICABLE) for name in run.not_applicable]
    return with_unsupported(replace(found, scenarios=found.scenarios + outside), plan, settings)


def with_unsupported(found: TargetVerdict, plan: TargetPlan, settings: Settings) -> TargetVerdict:
    """A check that was not run could have failed, so by default there is no pass while there is one."""
    if not plan.unsupported:
        return found
    rows = [
        ScenarioReview(name=each.name, outcome=Outcome.UNSCORED, note=f"unsupported: {each.reason}")
        for each in plan.unsupported
    ]
    found = replace(found, scenarios=found.scenarios + rows, reason=found.reason + not_run(len(rows)))
    if settings.unsupported == "block" and found.verdict in (Verdict.PASS, Verdict.SKIPPED):
        advice = "To let the rest decide, set `unsupported: skip` in .github/expertbank.yml."
        return replace(found, verdict=Verdict.INCONCLUSIVE, reason=f"{found.reason} {advice}")
    return found


def _from_trials(plan: TargetPlan, run: TargetRun, settings: Settings) -> TargetVerdict:
    trials = [each for each in (run.deciding, run.advising) if each]
    decision, rows = trials[0].decision, [scenario_reviews(each) for each in trials]
    # Advice on a new prompt stops early by design, so its rate is given as it was seen.
    stopped_early = not run.deciding and not plan.base and decision.ground == "too-close"
    reason = explain("rate-met" if stopped_early else decision.ground, rows[0], settings.pass_rate)
    verdict = not_covered(settings) if decision.verdict == Verdict.SKIPPED else decision.verdict
    # Meeting the pass rate under a sound judge is evidence, even where missing it would have been forgiven.
    is_sound_pass = verdict == Verdict.PASS and not Model.parse(settings.judge_model or settings.model).is_local
    if not run.deciding and decision.ground != "unscored" and not is_sound_pass:
        verdict, reason = not_covered(settings), f"Advice only, since {run.why_advice}. {reason}"
    notes = []
    if run.advising:
        rows[-1] = [each.model_copy(update={"advisory": True, "at_fault": False}) for each in rows[-1]]
        notes += [f"{counted(len(rows[-1]), 'scenario')} only advised, since {run.why_advice}."] * bool(run.deciding)
    judged = {each.name for each in plan.scenarios if each.needs_judge}
    if run.deciding and (cut := sum(each.name in judged and not each.needs_judge for each in run.deciding.scenarios)):
        notes.append(f"In {counted(cut, 'scenario')} only the text assertions were checked, since {run.why_advice}.")
    try:
        metrics = _metrics(plan.expert, trials)
    except Exception as error:  # noqa: BLE001 - a bug in a user's metrics must not lose the verdict
        metrics, notes = [], [*notes, f"The metrics of {plan.expert.name} raised {error!r}."]
    evidence, pooled = round(min(decision.evidence, 1e12), 2), min(decision.pooled_evidence, 1e12)
    scenarios = [each for group in rows for each in group]
    deciding = run.deciding.scenarios if run.deciding else []
    return TargetVerdict(verdict, reason, scenarios, notes, evidence, pooled, decision.ground, metrics, "", deciding)


def tally(samples: Sequence[Sample], show_a_pass: bool = False) -> Tally:
    scored = _scored(samples)
    counts = Tally(passed=sum(each.passed for each in scored), samples=len(scored), unscored=len(samples) - len(scored))
    if scored:
        shown = max(scored, key=lambda each: each.passed == show_a_pass)
        counts.answer, counts.problem, counts.quote = shown.answer, shown.reason, shown.quote
        counts.judged = shown.judged
        counts.steps = [list(map(_use, step.calls, [*step.results, *[None] * len(step.calls)])) for step in shown.steps]
    return counts


def _use(call: ToolCall, result: ToolResult | None) -> ToolUse:
    # Secrets go first, since half of one would no longer be recognised.
    arguments, content = (
        shorten(redact(text), 2000) for text in (as_text(call.arguments), result.content if result else "")
    )
    return ToolUse(
        tool=call.name, arguments=arguments, result=result and content, is_error=bool(result and result.is_error)
    )


def scenario_reviews(trial: TrialRun) -> list[ScenarioReview]:
    decision, samples, at_fault = trial.decision, trial.samples, set(trial.decision.at_fault)
    refused = set(decision.refused)
    return [
        ScenarioReview.of(
            scenario,
            outcome=decision.outcomes[index],
            base=tally(samples[index, "base"], show_a_pass=True),
            head=tally(samples[index, "head"]),
            at_fault=index in at_fault,
            note=BOTH_REFUSED if index in refused else first_gap([*samples[index, "head"], *samples[index, "base"]]),
        )
        for index, scenario in enumerate(trial.scenarios)
    ]


def _metrics(expert: BaseExpert, trials: list[TrialRun]) -> list[Metric]:
    def of(side: Side) -> list[ScenarioResult]:
        # One result for each scenario, since counting every sample would weigh the re-sampled ones more.
        groups = (_scored(each) for trial in trials for (_, its), each in trial.samples.items() if its == side)
        return [_typical(group) for group in groups if group]

    # Where base ran only on what head failed, its figures would be of the hardest scenarios alone.
    is_whole = all(trial.samples.get((at, "base")) for trial in trials for at in range(len(trial.scenarios)))
    return metrics_of(expert, of("base") if is_whole else [], of("head"))


def _typical(results: list[ScenarioResult]) -> ScenarioResult:
    passes = sum(each.passed for each in results)
    return max(results, key=lambda each: passes if each.passed else len(results) - passes)


def _scored(samples: Sequence[Sample]) -> list[ScenarioResult]:
    return [each for each in samples if isinstance(each, ScenarioResult)]


def first_gap(samples: Sequence[Sample]) -> str:
    return next((each.reason for each in samples if isinstance(each, Unscored)), "")


def left_out(scenarios: Sequence[ScenarioReview]) -> str:
    names = [each.name for each in scenarios if each.note == BOTH_REFUSED]
    return f" Not examined: {listed(names)}, which the provider refuses on both sides." if names else ""


def not_run(unsupported: int) -> str:
    return f" {counted(unsupported, 'unsupported check')} could not be run." if unsupported else ""


def explain(ground: Basis, scenarios: Sequence[ScenarioReview], pass_rate: float) -> str:
    total = counted(len(scenarios), "scenario")
    at_fault = [each.name for each in scenarios if each.at_fault]
    rate = mean_rate([each.head for each in scenarios])
    match ground:
        case "regression" | "needs-review":
            return f"{len(at_fault)} of {total} regressed, confirmed by re-sampling: {listed(at_fault)}."
        case "decline":
            return (
                "Head fails more often than base, confirmed by re-sampling across scenarios rather than one by one. "
                f"The losses came back in: {listed(at_fault)}."
            )
        case "no-regression" | "as-described" | "growth":
            improved = sum(each.outcome == Outcome.IMPROVED for each in scenarios)
            return f"No regression in {total}{f'; {improved} improved' if improved else ''}.{left_out(scenarios)}"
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


def worst_first(files: list[FileReview]) -> list[FileReview]:
    return sorted(files, key=lambda file: (WORST_FIRST.index(file.verdict), _rank(file), file.path))


def overall(
    files: list[FileReview], gaps: list[str], rule_edits: list[RuleEdit], why_nothing: str
) -> tuple[Verdict, Headline | None, str]:
    """`files` has the worst first."""
    verdict, headline, reason = _overall(files, gaps, rule_edits, why_nothing)
    return verdict, headline, reason + moves_in(files)


def _overall(
    files: list[FileReview], gaps: list[str], rule_edits: list[RuleEdit], why_nothing: str
) -> tuple[Verdict, Headline | None, str]:
    verdict = files[0].verdict if files else Verdict.SKIPPED
    if gaps and verdict != Verdict.FAIL:
        return Verdict.INCONCLUSIVE, None, gaps[0]
    broken = [edit.problem for edit in rule_edits if edit.problem]
    if broken and verdict == Verdict.SKIPPED:
        return Verdict.INCONCLUSIVE, None, f"The rules would not load after this change. {broken[0].splitlines()[0]}"
    if not files:
        return verdict, None, why_nothing
    alike = [file for file in files if file.verdict == verdict]
    # What was only reported still leads, or a pass beside it would hide it.
    lead = alike[0] if verdict.exit_code else min(files, key=_rank)
    if lead.headline:
        why = lead.reason.removeprefix(f"{lead.headline}: ").removeprefix(f"{file_of(lead.path)}: ")
        reason = f"{lead.headline} in {lead.path}: {why}"
        verdict, alike = lead.verdict, [file for file in files if file.headline == lead.headline]
    elif verdict == Verdict.PASS and len(files) > 1:
        skipped = f"; {len(files) - len(alike)} skipped" if len(alike) < len(files) else ""
        quiet = [file.path for file in files if any(each.meaning_changed for each in file.instructions)]
        asked = f" The edit changes what is asked in {listed(quiet)}, which lost no scenario." if quiet else ""
        better = [file.path for file in files if file.improved]
        asked += f" A confirmed improvement: {listed(better)}." if better else ""
        prompts = {file.path.removesuffix("::(triggers)").removesuffix("::(header)") for file in alike}
        return verdict, None, f"{counted(len(prompts), 'prompt')} passed{skipped}.{asked}{_unexamined(files)}"
    else:
        reason = f"{lead.path}: {lead.reason.removeprefix(f'{lead.path}: ')}"
    more = f" ({len(alike) - 1} more below.)" if len(alike) > 1 else ""
    return verdict, lead.headline, reason + more + _unexamined([file for file in files if file is not lead])


def _rank(file: FileReview) -> int:
    return (*get_args(Headline), None).index(file.headline)


def _unexamined(files: list[FileReview]) -> str:
    """A headline names whatever changed and was not looked at."""
    paths = [file.path for file in files if _LEFT_OUT.search(file.reason)]
    return f" Not examined, wholly or in part: {listed(paths)}." if paths else ""
