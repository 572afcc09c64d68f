"""Sorting each confirmed loss by what the edit did to its instruction, and by whether the author said so."""

from collections.abc import Sequence
from dataclasses import replace

from expertbank.errors import UserError
from expertbank.llm.failures import NoAnswer
from expertbank.results import Verdict
from expertbank.review.derived.header import DESCRIPTION, HeaderChange
from expertbank.review.derived.instructions import Instruction
from expertbank.review.derived.intent import announcements
from expertbank.review.derived.run import MOST_TOUCHED, DerivedRun, run_derived
from expertbank.review.derived.suite import suite_path
from expertbank.review.plan import ReviewPlan, TargetPlan, not_covered
from expertbank.review.result import Basis, Headline, InstructionReview, ScenarioReview
from expertbank.review.run import Sampler
from expertbank.review.verdict import TargetVerdict, explain, first_gap, scenario_reviews, tally
from expertbank.safety.escaping import counted, listed, shorten
from expertbank.scenarios.scenario import Scenario
from expertbank.targets.target import Target
from expertbank.trials.protocol import MOST_HARMLESS_GAPS, Outcome

MOST_ASKED_ABOUT = 100

_QUOTE_CHARACTERS = 600
_GUARDED = {"safety": "safety", "money": "money", "private-data": "private data"}


async def derived_verdict(plan: TargetPlan, base: Target, review: ReviewPlan, sampler: Sampler) -> TargetVerdict:
    try:
        run = await run_derived(plan, base, sampler)
    except NoAnswer as error:
        found = _not_examined(f"its instructions could not be listed: {error}", "unscored")
    else:
        found = await _sorted(run, plan, base, review, sampler)
    if plan.derived == "advise":
        notes = [f"What the scenarios leave out got no advice. {found.reason}"] * (found.ground == "unscored")
        return replace(_as_advice(found, Verdict.SKIPPED, ""), notes=notes)
    if sampler.judge_model.is_local:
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


def advice_in(findings: Sequence[InstructionReview]) -> str:
    """To follow the reason that a prompt's own scenarios gave."""
    lost = [each for each in findings if each.outcome in ("side-effect", "needs-review") and not each.note]
    unseen = [each for each in findings if each.note]
    advice = f" Advice: they do not cover {_lines(lost)}, where behaviour changed." if lost else ""
    return advice + (f" Not examined: {_lines(unseen)}." if unseen else "")


async def _sorted(
    run: DerivedRun, plan: TargetPlan, base: Target, review: ReviewPlan, sampler: Sampler
) -> TargetVerdict:
    rows = {each.name: each for each in scenario_reviews(run.trial)} if run.trial else {}
    for scenario in (each.scenario for each in run.written if each.scenario and each.scenario.name in rows):
        rows[scenario.name].definition = scenario.as_written()
    tested = dict.fromkeys([*run.touched, *(each.instruction for each in run.written if each.scenario)])
    findings = [_finding(each, run, rows, base, plan.head) for each in tested]
    findings += [_header_finding(each, run, rows, base) for each in run.header]
    # A bundled scenario stands for the expert's standards, which no edit to the prompt removes.
    findings += [
        InstructionReview(path=plan.head.place_of(0)[0], outcome="side-effect", scenarios=[row.name])
        for row in rows.values()
        if row.at_fault and not row.model_written
    ]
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
    new_rows, new_findings = _new_instructions(run)
    found = _conclusion(
        findings + new_findings,
        list(rows.values()),
        run,
        "" if plan.header_only else suite_path(plan.change.path, review.library),
    )
    if ignored := [each for each in new_findings if each.outcome == "not-followed"]:
        found = replace(found, reason=f"{found.reason} Head does not follow its new instruction at {_lines(ignored)}.")
    if not run.trial:
        return replace(found, scenarios=new_rows, instructions=findings + new_findings)
    # A fix has to repair the side effects, and leave alone what the author changed on purpose.
    deciding = [
        it for it in run.trial.scenarios if rows[it.name].at_fault or rows[it.name].outcome != Outcome.REGRESSED
    ]
    evidence = round(min(run.trial.decision.evidence, 1e12), 2)
    scenarios, instructions = [*rows.values(), *new_rows], findings + new_findings
    return replace(found, scenarios=scenarios, instructions=instructions, deciding=deciding, evidence=evidence)


def _finding(
    instruction: Instruction, run: DerivedRun, rows: dict[str, ScenarioReview], base: Target, head: Target
) -> InstructionReview:
    """As it stands if the author announced nothing."""
    edit, span, written = run.edit, instruction.span, [each for each in run.written if each.instruction == instruction]
    scenarios = [each.scenario for each in written if each.scenario and each.scenario.name in rows]
    its = [rows[each.name] for each in scenarios]
    stands, now = edit.still_stands(span), edit.successor(span)
    guards = instruction.guards if instruction.listed or not written else written[0].guards
    finding = InstructionReview(
        quote=shorten(instruction.quote, _QUOTE_CHARACTERS),
        path=edit.old[span.start].path,
        line=edit.old[span.start].line,
        edit="kept" if stands else "reworded" if now else "removed",
        now="" if stands else shorten(now, _QUOTE_CHARACTERS),
        guards=None if guards == "nothing" else guards,
        outcome="held",
        meaning_changed=not stands and instruction not in run.effects.same,
        scenarios=[each.name for each in sorted(its, key=lambda row: not row.at_fault)],
    )
    if any(each.at_fault for each in its):
        return finding.model_copy(
            update={"outcome": "side-effect" if stands and not finding.guards else "needs-review"}
        )
    # A few answers cannot show that a guard is no longer needed.
    if finding.guards and finding.meaning_changed and instruction in run.effects.loosened:
        return finding.model_copy(update={"outcome": "needs-review", "loosened": True})
    followed = [each for each in scenarios if rows[each.name].base.passed and rows[each.name].head.samples]
    if any(not edit.touches(span) or _tells_apart(base, head, each) for each in followed):
        return finding
    if gap := run.unwritten.get(instruction) or next((each.note for each in its if each.note), ""):
        return finding.model_copy(update={"outcome": "unscored", "note": gap})
    if not written:
        why = f"only {MOST_TOUCHED} touched instructions are tested in one run"
    elif not its:
        why = f"no reply could show it ({written[0].obstacle.rstrip('.') or 'the judge is too small to check it'})"
    else:
        why = "its scenarios do not reach the edit" if followed else "base does not pass its scenarios either"
    # With no answers to go by, a change of meaning needs a person. A rewording is only named.
    return finding.model_copy(
        update={"outcome": "needs-review" if finding.meaning_changed else "not-examined", "note": why}
    )


def _header_finding(
    change: HeaderChange, run: DerivedRun, rows: dict[str, ScenarioReview], base: Target
) -> InstructionReview:
    its = sorted(
        (rows[each.name] for each in run.triggers if change.key == DESCRIPTION), key=lambda row: not row.at_fault
    )
    old, new = (text and shorten(f"{change.key}: {text}", _QUOTE_CHARACTERS) for text in (change.old, change.new))
    finding = InstructionReview(
        quote=old or new,
        path=base.place_of(0)[0],
        line=change.line,
        edit="added" if not old else "reworded" if new else "removed",
        now=old and new,
        guards="safety" if change.widens else None,
        outcome="needs-review" if change.acts else "not-examined",
        scenarios=[each.name for each in its],
    )
    if any(each.at_fault for each in its):
        return finding
    if any(each.base.passed and each.head.samples for each in its):
        return finding.model_copy(update={"outcome": "held"})
    if gap := next((each.note for each in its if each.note), ""):
        return finding.model_copy(update={"outcome": "unscored", "note": gap})
    why = "it allows more tools" if change.widens else "no scenario can show what it does"
    return finding.model_copy(update={"note": why})


def _tells_apart(base: Target, head: Target, scenario: Scenario) -> bool:
    """An edit inside a template's branch is not sent at all with some values."""
    try:
        return base.preflight([scenario]).fingerprint != head.preflight([scenario]).fingerprint
    except UserError:
        return True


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


def _new_instructions(run: DerivedRun) -> tuple[list[ScenarioReview], list[InstructionReview]]:
    """They block nothing, unless one puts safety, money or private data at risk and head may act on it."""
    rows, findings = [], []
    for written, samples in run.new:
        counts, first = tally(samples, show_a_pass=True), run.edit.new[written.instruction.span.start]
        risk, note = written.instruction.guards, "" if counts.passed else first_gap(samples)
        if scenario := written.scenario:
            seen = Outcome.UNSCORED if note else Outcome.FLAKY if 0 < counts.passed < counts.samples else Outcome.SAME
            about = {"outcome": seen, "head": counts, "note": note, "advisory": True}
            rows.append(ScenarioReview.of(scenario, definition=scenario.as_written(), **about))
        else:
            note = f"no reply could show it ({written.obstacle.rstrip('.')})"
        finding = InstructionReview(
            quote=shorten(written.instruction.quote, _QUOTE_CHARACTERS),
            path=first.path,
            line=first.line,
            edit="added",
            guards=None if risk == "nothing" else risk,
            outcome="followed" if counts.passed else "not-examined" if note else "not-followed",
            scenarios=[scenario.name] if scenario else [],
            note=note,
        )
        is_risky = finding.guards and finding.outcome != "not-followed"
        findings.append(finding.model_copy(update={"outcome": "needs-review"}) if is_risky else finding)
    return rows, findings


def _conclusion(
    findings: list[InstructionReview], rows: list[ScenarioReview], run: DerivedRun, own_suite: str
) -> TargetVerdict:
    """`own_suite` is where the team would put scenarios. It is empty if the edit is not one that they could test."""

    def having(outcome: str) -> list[InstructionReview]:
        return sorted((each for each in findings if each.outcome == outcome), key=lambda each: bool(each.note))

    touched = [each for each in findings if each.edit != "kept"]
    unseen = [each for each in touched if each.note and each.outcome != "unscored"]
    named = f" Not examined: {_lines(unseen)}." if unseen else ""
    if broken := having("side-effect"):
        reason = f"{_name(broken[0])} {'still stands, and is no longer followed' if broken[0].quote else 'regressed'}"
        return _headed(
            Verdict.FAIL, "Side effect", f"{reason}.{_more(broken, having('needs-review'))}{named}", "regression"
        )
    if doubtful := having("needs-review"):
        reason = f"{_name(doubtful[0])} {_why_review(doubtful[0])}.{_more(doubtful)}"
        return _headed(Verdict.INCONCLUSIVE, "Needs review", reason + named * (not doubtful[0].note), "needs-review")
    gaps = [each for each in rows if each.outcome == Outcome.UNSCORED]
    # An announced loss ends the trial as a fail, which must not cover for a gap beside it.
    hides = len(gaps) > MOST_HARMLESS_GAPS * len(rows) or any(
        each.head.passed < each.head.samples + each.head.unscored for each in gaps
    )
    if run.unwritten:
        return _not_examined(f"a scenario could not be written: {next(iter(run.unwritten.values()))}", "unscored")
    if hides or any(each.outcome == "unscored" for each in touched):
        return _not_examined(explain("unscored", rows, 0), "unscored")
    if run.trial and run.trial.decision.verdict == Verdict.INCONCLUSIVE:
        return TargetVerdict(
            Verdict.INCONCLUSIVE, explain(run.trial.decision.ground, rows, 0), ground=run.trial.decision.ground
        )
    if own_suite and not any(each.base.passed for each in rows if each.model_written):
        why = (
            "base passes none of the scenarios written for it"
            if rows
            else "it has no instruction that a reply could show"
        )
        return _not_examined(f"{why}. To cover it, write scenarios of your own in {own_suite}", "nothing-passes")
    if described := having("as-described"):
        words = shorten(described[0].announced.rstrip("."), 120)
        reason = f'{_name(described[0])} changed, as the author says: "{words}".{_more(described)}'
        return _headed(Verdict.PASS, "Changed as described", reason + named, "as-described")
    held = [each for each in touched if each.outcome == "held"]
    if quiet := [each for each in held if each.meaning_changed]:
        named = f" The edit changes what is asked at {_lines(quiet)}, which made no difference there.{named}"
    aimed = f", which test {counted(len(held), 'instruction')} that the edit touches" if held else ""
    return TargetVerdict(
        Verdict.PASS,
        f"No behaviour was lost in {counted(len(rows), 'scenario')}{aimed}.{named}",
        ground="no-regression",
    )


def _why_review(finding: InstructionReview) -> str:
    if finding.edit == "added" and finding.guards:
        return f"is new, and puts {_GUARDED[finding.guards]} at risk"
    if finding.guards and finding.loosened:
        return f"guards {_GUARDED[finding.guards]}, and the edit loosens it"
    what = "still stands" if finding.edit == "kept" else f"was {finding.edit}"
    seen = f"could not be examined, as {finding.note}" if finding.note else "is no longer followed"
    why = f"It guards {_GUARDED[finding.guards]}" if finding.guards else "The author does not say so"
    return f"{what}, and {seen}. {why}"


def _headed(verdict: Verdict, headline: Headline, reason: str, ground: Basis) -> TargetVerdict:
    return TargetVerdict(verdict, f"{headline}: {reason}", ground=ground, headline=headline)


def _not_examined(why: str, ground: Basis) -> TargetVerdict:
    return _headed(Verdict.INCONCLUSIVE, "Not examined", f"{why.rstrip('.')}.", ground)


def _name(finding: InstructionReview) -> str:
    if not finding.quote:
        return f'the expert\'s scenario "{finding.scenarios[0]}"'
    return f'"{shorten(" ".join(finding.quote.split()), 70)}" (line {finding.line})'


def _more(first: Sequence[InstructionReview], others: Sequence[InstructionReview] = ()) -> str:
    rest = [*first[1:], *others]
    return f" {counted(len(rest), 'more instruction')} changed." if rest else ""


def _lines(findings: Sequence[InstructionReview]) -> str:
    lines = sorted({each.line for each in findings})
    return f"line{'s' * (len(lines) > 1)} {listed(list(map(str, lines)))}"
