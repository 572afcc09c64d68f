"""Sorting each confirmed loss by what the edit did to its instruction, and by whether the author said so."""

from collections.abc import Sequence
from dataclasses import replace

from expertbank.llm.failures import NoAnswer
from expertbank.prompts.locations import file_of
from expertbank.results import Verdict
from expertbank.review.derived.effects import DIFF_CHARACTERS
from expertbank.review.derived.findings import findings_of, new_instructions
from expertbank.review.derived.intent import announcements
from expertbank.review.derived.run import DerivedRun, run_derived
from expertbank.review.derived.sentences import Sentence
from expertbank.review.derived.suite import suite_path
from expertbank.review.growth.measuring import with_measures
from expertbank.review.plan import ReviewPlan, TargetPlan, not_covered
from expertbank.review.result import Basis, Headline, InstructionReview, ScenarioReview
from expertbank.review.run import Sampler
from expertbank.review.verdict import BOTH_REFUSED, TargetVerdict, explain, left_out, scenario_reviews
from expertbank.safety.escaping import counted, listed, shorten
from expertbank.targets.target import Target
from expertbank.trials.protocol import MOST_HARMLESS_GAPS, Outcome

MOST_ASKED_ABOUT = 100

_GUARDED = {"safety": "safety", "money": "money", "private-data": "private data"}


async def derived_verdict(plan: TargetPlan, base: Target, review: ReviewPlan, sampler: Sampler) -> TargetVerdict:
    try:
        run = await run_derived(plan, base, sampler)
    except NoAnswer as error:
        found, trial = _not_examined(f"its instructions could not be listed: {error}", "unscored"), None
    else:
        found, trial = await _sorted(run, plan, base, review, sampler), run.trial
    if plan.derived == "advise":
        notes = [f"What the scenarios leave out got no advice. {found.reason}"] * (found.ground == "unscored")
        return replace(_as_advice(found, Verdict.SKIPPED, ""), notes=notes)
    return await with_measures(_with_its_say(found, review, sampler), plan, trial, review.settings, sampler)


def _with_its_say(found: TargetVerdict, review: ReviewPlan, sampler: Sampler) -> TargetVerdict:
    if sampler.judge_model.is_local and found.ground != "unscored":
        return _as_advice(
            found, not_covered(review.settings), "Advice only, since a small local model wrote its checks."
        )
    if review.settings.behaviour_changes == "report" and found.verdict != Verdict.PASS:
        return replace(
            found,
            verdict=Verdict.SKIPPED,
            reason=f"{found.reason} This blocks nothing: the settings say `behaviour-changes: report`.",
        )
    return found


def _as_advice(found: TargetVerdict, verdict: Verdict, why: str) -> TargetVerdict:
    rows = [each.model_copy(update={"advisory": True, "at_fault": False}) for each in found.scenarios]
    findings = [each.model_copy(update={"advisory": True}) for each in found.instructions]
    reason = f"{found.reason} {why}".strip()
    return replace(found, verdict=verdict, reason=reason, scenarios=rows, instructions=findings, deciding=[])


def advice_in(findings: Sequence[InstructionReview], own_file: str) -> str:
    """To follow the reason that a prompt's own scenarios gave."""
    lost = [each for each in findings if each.outcome in ("side-effect", "needs-review") and not each.note]
    unseen = [each for each in findings if each.note]
    advice = f" Advice: they do not cover {_lines(lost, own_file)}, where behaviour changed." if lost else ""
    return advice + (f" Not examined: {_lines(unseen, own_file)}." if unseen else "")


async def _sorted(
    run: DerivedRun, plan: TargetPlan, base: Target, review: ReviewPlan, sampler: Sampler
) -> TargetVerdict:
    rows = {each.name: each for each in scenario_reviews(run.trial)} if run.trial else {}
    for scenario in (each.scenario for each in run.written if each.scenario and each.scenario.name in rows):
        rows[scenario.name].definition = scenario.as_written()
    findings = findings_of(run, rows, plan, base)
    open_ = [each for each in findings if each.outcome in ("side-effect", "needs-review")][:MOST_ASKED_ABOUT]
    try:
        quotes = await announcements([_for_a_model(each, rows) for each in open_], review.comparison.intent, sampler)
    except NoAnswer as error:
        found = _not_examined(f"behaviour changed, but what the author wrote could not be read: {error}", "unscored")
        unsorted = [each.model_copy(update={"at_fault": False}) for each in rows.values()]
        return replace(found, scenarios=unsorted, instructions=[_unsorted(each) for each in findings])
    said = {id(each): quote for each, quote in zip(open_, quotes, strict=True)}
    findings = [_with_announcement(each, said.get(id(each), "")) for each in findings]

    blamed = {name for each in findings if each.outcome == "side-effect" for name in each.scenarios}
    rows = {name: row.model_copy(update={"at_fault": row.at_fault and name in blamed}) for name, row in rows.items()}
    new_rows, new_findings = new_instructions(run)
    found = _conclusion(findings + new_findings, list(rows.values()), run, plan, review)
    if ignored := [each for each in new_findings if each.outcome == "not-followed"]:
        lines = _lines(ignored, file_of(plan.change.path))
        found = replace(found, reason=f"{found.reason} Head does not follow its new instruction at {lines}.")
    if not run.trial:
        return replace(found, scenarios=new_rows, instructions=findings + new_findings)
    # A fix has to repair the side effects, and leave alone what the author changed on purpose.
    deciding = [
        it for it in run.trial.scenarios if rows[it.name].at_fault or rows[it.name].outcome != Outcome.REGRESSED
    ]
    evidence = round(min(run.trial.decision.evidence, 1e12), 2)
    scenarios, instructions = [*rows.values(), *new_rows], findings + new_findings
    return replace(found, scenarios=scenarios, instructions=instructions, deciding=deciding, evidence=evidence)


def _with_announcement(finding: InstructionReview, quote: str) -> InstructionReview:
    outcome = "as-described" if quote and not finding.guards else finding.outcome
    return finding.model_copy(update={"announced": quote, "outcome": outcome})


def _unsorted(finding: InstructionReview) -> InstructionReview:
    return finding.model_copy(update={"outcome": "needs-review"}) if finding.outcome == "side-effect" else finding


def _for_a_model(finding: InstructionReview, rows: dict[str, ScenarioReview]) -> str:
    lost = [rows[name] for name in finding.scenarios if rows[name].at_fault][:1]
    parts = {
        "The instruction": finding.quote,
        "The edit": {"kept": "", "removed": "removes it", "added": "adds it"}.get(
            finding.edit, f"puts in its place: {finding.now}"
        ),
        "Asked": lost and shorten(lost[0].question, 300),
        "The reply no longer does this": lost and (lost[0].looks_for or lost[0].head.problem),
        "It now replies": lost and shorten(lost[0].head.answer or "(nothing)", 500),
    }
    return "\n".join(
        f"{label}: {' '.join(text.split())}" for label, text in parts.items() if isinstance(text, str) and text
    )


def _conclusion(
    findings: list[InstructionReview], rows: list[ScenarioReview], run: DerivedRun, plan: TargetPlan, review: ReviewPlan
) -> TargetVerdict:
    def having(outcome: str) -> list[InstructionReview]:
        return sorted((each for each in findings if each.outcome == outcome), key=lambda each: bool(each.note))

    own_file = file_of(plan.change.path)
    unseen = [each for each in findings if each.aimed_at and each.note and each.outcome != "unscored"]
    named = f" Not examined: {_lines(unseen, own_file)}." if unseen else ""
    if broken := having("side-effect"):
        what = "still stands, and is no longer followed" if broken[0].quote else "regressed"
        reason = f"{_name(broken[0], own_file)} {what}.{_more(broken, having('needs-review'))}{named}"
        return _headed(Verdict.FAIL, "Side effect", reason, "regression")
    if doubtful := having("needs-review"):
        reason = f"{_name(doubtful[0], own_file)} {_why_review(doubtful[0])}.{_more(doubtful)}"
        return _headed(Verdict.INCONCLUSIVE, "Needs review", reason + named * (not doubtful[0].note), "needs-review")
    if gap := _gap(findings, rows, run):
        return _not_examined(gap, "unscored")
    if run.trial and (decision := run.trial.decision).verdict == Verdict.INCONCLUSIVE:
        return TargetVerdict(Verdict.INCONCLUSIVE, explain(decision.ground, rows, 0), ground=decision.ground)
    if not plan.header_only and not any(each.base.passed for each in rows if each.model_written):
        is_written = any(each.model_written for each in rows)
        why = "base passes none of its scenarios" if is_written else "it has no instruction that a reply could show"
        own_suite = suite_path(plan.change.path, review.library)
        return _not_examined(f"{why}. To cover it, write scenarios of your own in {own_suite}", "nothing-passes")
    held = [each for each in having("held") if each.aimed_at]
    remarks = _remarks(held, run, own_file) + named + left_out(rows)
    if described := having("as-described"):
        words = shorten(described[0].announced.rstrip("."), 120)
        reason = f'{_name(described[0], own_file)} changed, as the author says: "{words}".{_more(described)}'
        return _headed(Verdict.PASS, "Changed as described", reason + remarks, "as-described")
    aimed = f", which test {counted(len(held), 'instruction')} that the edit could affect" if held else ""
    reason = f"No behaviour was lost in {counted(len(rows), 'scenario')}{aimed}.{remarks}"
    return TargetVerdict(Verdict.PASS, reason, ground="no-regression")


def _gap(findings: list[InstructionReview], rows: list[ScenarioReview], run: DerivedRun) -> str:
    """What is missing that could hide a loss. An announced loss ends the trial as a fail, gaps or none."""
    if run.effects.is_cut:
        return f"the edit is over {DIFF_CHARACTERS:,} characters. Split it"
    if run.unwritten:
        return f"a scenario could not be written: {next(iter(run.unwritten.values()))}"
    gaps = [each.head for each in rows if each.outcome == Outcome.UNSCORED and each.note != BOTH_REFUSED]
    hides = len(gaps) > MOST_HARMLESS_GAPS * len(rows) or any(it.passed < it.samples + it.unscored for it in gaps)
    hides |= any(each.aimed_at and each.outcome == "unscored" for each in findings)
    return explain("unscored", rows, 0) if hides else ""


def _remarks(held: list[InstructionReview], run: DerivedRun, own_file: str) -> str:
    """What a pass does not speak for."""
    remarks, tried = "", {at for written, _ in run.new for at in written.instruction.span}
    if quiet := [each for each in held if each.meaning_changed]:
        remarks += f" The edit changes what is asked at {_lines(quiet, own_file)}, which made no difference there."
    if untried := [run.edit.new[at] for at in run.edit.insertions() if at not in tried]:
        remarks += f" Text added at {_lines(untried, own_file)} got no scenario of its own."
    return remarks


def _why_review(finding: InstructionReview) -> str:
    if finding.edit == "added" and finding.guards:
        return f"is new, and puts {_GUARDED[finding.guards]} at risk"
    if finding.guards and finding.loosened:
        return f"guards {_GUARDED[finding.guards]}, and the edit loosens it"
    if finding.loosened:
        did = "was removed" if finding.edit == "removed" else "now asks something else"
        return f"{did}, though the answers have not changed. The author does not say so"
    what = "still stands" if finding.edit == "kept" else f"was {finding.edit}"
    seen = f"could not be examined, as {finding.note}" if finding.note else "is no longer followed"
    why = f"It guards {_GUARDED[finding.guards]}" if finding.guards else "The author does not say so"
    return f"{what}, and {seen}. {why}"


def _headed(verdict: Verdict, headline: Headline, reason: str, ground: Basis) -> TargetVerdict:
    return TargetVerdict(verdict, f"{headline}: {reason}", ground=ground, headline=headline)


def _not_examined(why: str, ground: Basis) -> TargetVerdict:
    return _headed(Verdict.INCONCLUSIVE, "Not examined", f"{why.rstrip('.')}.", ground)


def _name(finding: InstructionReview, own_file: str) -> str:
    if not finding.quote:
        return f'the expert\'s scenario "{finding.scenarios[0]}"'
    return f'"{shorten(" ".join(finding.quote.split()), 70)}" ({_lines([finding], own_file)})'


def _more(first: Sequence[InstructionReview], others: Sequence[InstructionReview] = ()) -> str:
    rest = [*first[1:], *others]
    return f" {counted(len(rest), 'more instruction')} changed." if rest else ""


def _lines(places: Sequence[InstructionReview | Sentence], own_file: str) -> str:
    found = sorted({(each.path != own_file, each.path, each.line) for each in places})
    names = [f"{line} of {path}" if is_elsewhere else str(line) for is_elsewhere, path, line in found]
    return f"line{'s' * (len(names) > 1)} {listed(names)}"
