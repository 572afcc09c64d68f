"""What became of each instruction, before anyone looks at what the author wrote."""

from expertbank.errors import UserError
from expertbank.prompts.catalogue import Entry
from expertbank.prompts.locations import file_of
from expertbank.review.derived.header import DESCRIPTION, HeaderChange
from expertbank.review.derived.instructions import Instruction
from expertbank.review.derived.run import MOST_COLLISIONS, MOST_TOUCHED, DerivedRun
from expertbank.review.plan import TargetPlan
from expertbank.review.result import InstructionReview, ScenarioReview
from expertbank.review.verdict import first_gap, tally
from expertbank.safety.escaping import shorten
from expertbank.scenarios.scenario import Scenario
from expertbank.targets.target import Target
from expertbank.trials.protocol import Outcome

_QUOTE_CHARACTERS = 600


def findings_of(
    run: DerivedRun, rows: dict[str, ScenarioReview], plan: TargetPlan, base: Target
) -> list[InstructionReview]:
    colliding = list(run.effects.collisions)[:MOST_COLLISIONS] if plan.derived == "decide" else []
    tested = dict.fromkeys([*run.touched, *colliding, *(each.instruction for each in run.written if each.scenario)])
    findings = [_finding(each, run, rows, base, plan.head) for each in tested]
    own = [each.scenario for each in run.triggers if not each.rival]
    # Where only its neighbours' requests are tried, as for a new skill, those speak for the description.
    header = [each for each in plan.header if each.key != DESCRIPTION or own or not run.triggers]
    findings += [_header_finding(each, own, rows, base) for each in header]
    rivals = dict.fromkeys(each.rival for each in run.triggers if each.rival)
    findings += [
        _rival_finding(it, [each.scenario for each in run.triggers if each.rival == it], rows) for it in rivals
    ]
    # A bundled scenario stands for the expert's standards, which no edit to the prompt removes.
    bundled = [row.name for row in rows.values() if row.at_fault and not row.model_written]
    return findings + [
        InstructionReview(path=file_of(base.path), outcome="side-effect", scenarios=[it]) for it in bundled
    ]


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
        aimed_at=edit.touches(span) or instruction in run.effects.collisions,
        meaning_changed=edit.touches(span) and instruction not in run.effects.same | run.effects.idle,
        scenarios=[each.name for each in sorted(its, key=lambda row: not row.at_fault)],
    )
    if any(each.at_fault for each in its):
        return finding.model_copy(
            update={"outcome": "side-effect" if stands and not finding.guards else "needs-review"}
        )
    followed = [each for each in scenarios if rows[each.name].base.passed and rows[each.name].head.samples]
    held = any(not edit.touches(span) or _tells_apart(base, head, each) for each in followed)
    # A few answers cannot show that a rule is no longer needed. This model may keep it out of habit, and the next not.
    if (finding.guards or held) and finding.meaning_changed and instruction in run.effects.loosened:
        return finding.model_copy(update={"outcome": "needs-review", "loosened": True})
    if held:
        return finding
    if gap := run.unwritten.get(instruction) or next((each.note for each in its if each.note), ""):
        return finding.model_copy(update={"outcome": "unscored", "note": gap})
    if not written:
        why = f"only {MOST_TOUCHED} touched instructions are tested in one run"
    elif not its:
        why = f"no reply could show it ({written[0].obstacle.rstrip('.') or 'the judge is too small to check it'})"
    else:
        why = "its scenarios do not reach the edit" if followed else "base does not pass its scenarios either"
    # With no answers to go by, a change of meaning needs a person. A rewording is only named, and so is a collision
    # with an instruction that base was seen not to follow, since there is nothing to lose.
    is_doubtful = finding.meaning_changed or (instruction in run.effects.collisions and bool(followed or not its))
    return finding.model_copy(update={"outcome": "needs-review" if is_doubtful else "not-examined", "note": why})


def _header_finding(
    change: HeaderChange, triggers: list[Scenario], rows: dict[str, ScenarioReview], base: Target
) -> InstructionReview:
    its = sorted((rows[each.name] for each in triggers if change.key == DESCRIPTION), key=lambda row: not row.at_fault)
    old, new = (text and shorten(f"{change.key}: {text}", _QUOTE_CHARACTERS) for text in (change.old, change.new))
    finding = InstructionReview(
        quote=old or new,
        path=base.place_of(0)[0],
        line=change.line,
        aimed_at=True,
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


def _rival_finding(rival: Entry, triggers: list[Scenario], rows: dict[str, ScenarioReview]) -> InstructionReview:
    """A neighbour's description is an instruction too, and the edit has left it standing."""
    its = sorted((rows[each.name] for each in triggers), key=lambda row: not row.at_fault)
    finding = InstructionReview(
        quote=shorten(f"{DESCRIPTION}: {rival.description}", _QUOTE_CHARACTERS),
        path=rival.path,
        line=rival.line,
        aimed_at=True,
        outcome="side-effect" if its[0].at_fault else "held",
        scenarios=[each.name for each in its],
    )
    if any(each.base.passed and each.head.samples for each in its):
        return finding
    gap = next((each.note for each in its if each.note), "")
    return finding.model_copy(
        update={"outcome": "unscored" if gap else "not-examined", "note": gap or "base takes its requests too"}
    )


def _tells_apart(base: Target, head: Target, scenario: Scenario) -> bool:
    """An edit inside a template's branch is not sent at all with some values."""
    try:
        return base.preflight([scenario]).fingerprint != head.preflight([scenario]).fingerprint
    except UserError:
        return True


def new_instructions(run: DerivedRun) -> tuple[list[ScenarioReview], list[InstructionReview]]:
    """They block nothing, unless one puts safety, money or private data at risk, even if this model ignores it."""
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
            aimed_at=True,
            guards=None if risk == "nothing" else risk,
            outcome="followed" if counts.passed else "not-examined" if note else "not-followed",
            scenarios=[scenario.name] if scenario else [],
            note=note,
        )
        risky = {"outcome": "needs-review", "loosened": finding.outcome == "not-followed"}
        findings.append(finding.model_copy(update=risky) if finding.guards else finding)
    return rows, findings
