"""Choosing the instructions to test, the riskiest first, and running the usual trial on their scenarios."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from expertbank.llm.failures import NoAnswer
from expertbank.review.derived.effects import Effects, read_effects
from expertbank.review.derived.header import DESCRIPTION
from expertbank.review.derived.instructions import Instruction, list_instructions, sections_to_list, spread, unlisted
from expertbank.review.derived.sentences import SentenceEdit
from expertbank.review.derived.tooling import Tooling
from expertbank.review.derived.triggers import Trigger, write_contested, write_triggers
from expertbank.review.derived.writing import Writer, Written, named_apart
from expertbank.review.plan import TargetPlan
from expertbank.review.run import Sample, Sampler, TrialRun, all_of, passed
from expertbank.scenarios.scenario import Scenario
from expertbank.scenarios.scope import out_of_scope
from expertbank.targets.target import Target

MOST_TOUCHED = 12
MOST_AIMED = 4
MOST_COLLISIONS = 3
FEWEST_SPREAD = 2
FEWEST_SCENARIOS = 5
FEWEST_BUNDLED = 2
MOST_NEW = 2
TRIES_FOR_NEW = 3


@dataclass(frozen=True)
class DerivedRun:
    edit: SentenceEdit
    effects: Effects
    touched: list[Instruction]
    """All that ask something of the assistant, whether or not they got a scenario."""
    written: list[Written]
    unwritten: dict[Instruction, str]
    """What kept a scenario from being written: an outage, a spent budget or an unusable reply."""
    triggers: list[Trigger]
    trial: TrialRun | None
    new: list[tuple[Written, list[Sample]]] = field(default_factory=list)


async def run_derived(plan: TargetPlan, base: Target, sampler: Sampler) -> DerivedRun:
    """Beside the team's own scenarios, only what they leave out is tested. Raises `NoAnswer` with no list to go by."""
    edit, advises = SentenceEdit(base, plan.head), plan.derived == "advise"
    sections = [] if plan.header_only else sections_to_list(edit, sampler.judge_model, only_touched=advises)
    listed = await list_instructions(edit.old, sections, sampler)
    kept = [each for each in listed if not edit.touches(each.span)]
    touched = [each for each in listed if edit.touches(each.span)] + unlisted(edit, listed)
    touched.sort(key=lambda each: (each.guards == "nothing", not each.listed, not each.specific))
    effects, variables = Effects(), (base.variables(), plan.head.variables())
    if touched or not advises:
        effects = await read_effects(edit, touched, kept, variables, plan.scenarios * advises, sampler)
    touched = [each for each in touched if each not in effects.covered]
    touched.sort(key=lambda each: (each in effects.idle, each in effects.same))
    unwritten: dict[Instruction, str] = {}
    standards, names = plan.expert.definition.standards, Counter(each.name for each in plan.scenarios)

    async def write(writer: Writer, asked: Sequence[tuple[Instruction, str]]) -> list[Written]:
        async def one(instruction: Instruction, aim: str) -> Written | None:
            try:
                return await writer.write(instruction, sampler, aim)
            except NoAnswer as error:
                unwritten[instruction] = str(error)
                return None

        return [_ready(each, effects, names) for each in await all_of(one(*pair) for pair in asked) if each]

    wanted = _for_touched(touched, edit, effects)
    wanted += [] if advises else _for_kept(listed, len(touched), fewest_scenarios(plan), edit, effects)
    is_local, own = sampler.judge_model.is_local, plan.scenarios * advises
    candidates = [] if advises or is_local or plan.header_only else plan.scenarios
    written, bundled = await asyncio.gather(
        write(Writer(base, edit.old, standards, Tooling.of(base, own, plan.head)), wanted),
        _that_fit(candidates, base, plan.head, sampler),
    )
    triggers = await write_triggers(base, sampler) if any(each.key == DESCRIPTION for each in plan.header) else []
    triggers += await write_contested(base, plan.head, plan.rivals, sampler)
    scenarios = [it.scenario for it in written if it.scenario and not (is_local and it.scenario.needs_judge)]
    scenarios += bundled[: max(FEWEST_BUNDLED, FEWEST_SCENARIOS - len(scenarios))]
    trial = None
    if scenarios := scenarios + [each.scenario for each in triggers]:
        # A scenario that a model wrote says nothing until base is seen to pass it.
        trial = await sampler.compare(plan, scenarios, base="shared")
    # Text is idle only if its writer, who never saw head, found nothing to test in it either.
    tested = {each.instruction for each in written if each.scenario}
    touched = [each for each in touched if each not in effects.idle or each in tested]
    run = DerivedRun(edit, effects, touched, written, dict(unwritten), triggers, trial)
    if advises or is_local:
        return run
    new = await write(Writer(plan.head, edit.new, standards), [(each, "") for each in effects.new[:MOST_NEW]])
    # One that puts nothing at risk could not block, so it may go unwritten.
    risky = {each: why for each, why in unwritten.items() if each.guards != "nothing"}
    tried = await all_of(_try_on_head(each, plan, sampler) for each in new)
    return replace(run, unwritten=run.unwritten | risky, new=tried)


def fewest_scenarios(plan: TargetPlan) -> int:
    """Another model touches every instruction."""
    return MOST_TOUCHED if len({each.model for each in plan.sides.values()}) > 1 else FEWEST_SCENARIOS


def _for_touched(touched: list[Instruction], edit: SentenceEdit, effects: Effects) -> list[tuple[Instruction, str]]:
    """Each instruction with what its writer is told of the edit. The first scenario for it comes from base alone."""
    changed = [each for each in touched if each not in effects.same and each not in effects.idle]
    return [(each, "") for each in touched[:MOST_TOUCHED]] + [(it, _edit_of(it, edit)) for it in changed[:MOST_AIMED]]


def _for_kept(
    listed: list[Instruction], touched: int, fewest: int, edit: SentenceEdit, effects: Effects
) -> list[tuple[Instruction, str]]:
    colliding = [(each, f"Added: {text}") for each, text in list(effects.collisions.items())[:MOST_COLLISIONS]]
    # The spread is of the whole list, so that it is the same, and cached, whatever the edit.
    rest = dict.fromkeys(each for each in spread(listed, fewest) + listed if not edit.touches(each.span))
    return colliding + [(each, "") for each in list(rest)[: max(FEWEST_SPREAD, fewest - touched)]]


def _edit_of(instruction: Instruction, edit: SentenceEdit) -> str:
    if edit.still_stands(instruction.span):
        return f"The instruction is moved:\n{edit.diff()}"
    successor = edit.successor(instruction.span)
    return f"In its place: {successor}" if successor else "The instruction is removed."


def _ready(written: Written, effects: Effects, names: Counter[str]) -> Written:
    """With a name of its own, and a value for each variable that only head has."""
    if not (scenario := written.scenario):
        return written
    filled = scenario.model_copy(update={"vars": effects.with_new_variables(scenario.vars)})
    return replace(written, scenario=named_apart(filled, names))


async def _that_fit(bundled: list[Scenario], base: Target, head: Target, sampler: Sampler) -> list[Scenario]:
    """They give no variable a value. They are also extra, so a fault only leaves them out."""
    with contextlib.suppress(NoAnswer):
        if bundled and not base.variables() and not head.variables():
            outside = await out_of_scope(base.text, bundled, sampler.client, sampler.judge_model)
            return sorted((it for it in bundled if it.name not in outside), key=lambda each: not each.critical)
    return []


async def _try_on_head(written: Written, plan: TargetPlan, sampler: Sampler) -> tuple[Written, list[Sample]]:
    samples: list[Sample] = []
    while written.scenario and len(samples) < TRIES_FOR_NEW and all(passed(each) is False for each in samples):
        samples.append(await sampler.sample(plan.head, written.scenario, len(samples), plan.expert))
    return written, samples
