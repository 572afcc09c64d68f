"""Sorting a prompt's instructions: first by the team's scenarios, then by one that is written for each of the rest."""

import asyncio
import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from expertbank.errors import UserError
from expertbank.files.tree import Tree
from expertbank.llm.client import ModelClient
from expertbank.llm.failures import NoAnswer
from expertbank.prompts.skills import is_skill
from expertbank.prompts.variables import as_text
from expertbank.results import Verdict
from expertbank.review.coverage.listing import instructions_in, lines_of
from expertbank.review.coverage.mutation import Mutator, opposite_of
from expertbank.review.coverage.plan import CoveragePlan, PromptPlan, described, expected_calls
from expertbank.review.coverage.result import Coverage, CoveredInstruction, PromptCoverage, Status, count
from expertbank.review.coverage.search import (
    AS_WRITTEN,
    Changed,
    Found,
    Record,
    Tries,
    Try,
    compare,
    find_protectors,
    together,
)
from expertbank.review.derived.instructions import MOST_SECTIONS, Instruction, sections_of
from expertbank.review.derived.sentences import text_of
from expertbank.review.derived.suite import add_scenarios
from expertbank.review.derived.writing import Writer
from expertbank.review.estimate import priced, tokens_in
from expertbank.review.likeness import likeness
from expertbank.review.result import ScenarioReview
from expertbank.review.run import Progress, Sample, Sampler, Unscored, all_of, passed
from expertbank.review.verdict import first_gap, tally
from expertbank.safety.escaping import counted, listed
from expertbank.safety.redaction import redact_result
from expertbank.targets.target import Target
from expertbank.trials.protocol import Outcome

# With all of them under way, a spent budget would leave each one half tested.
_INSTRUCTIONS_AT_ONCE = 16
_WHY_UNKNOWN = {
    "fails-anyway": "the prompt fails the scenario that was written for it, even with it in place",
    "unsteady": "the answers vary too much to tell",
}


async def measure_coverage(
    plan: CoveragePlan,
    client: ModelClient,
    progress: Progress = lambda done, asked: None,
    fail_under: float | None = None,
    dry_run: bool = False,
) -> Coverage:
    """The result is redacted. `fail_under` is a percentage. Raises `UserError` for a missing or rejected key."""
    result = Coverage(verdict=Verdict.SKIPPED, reason="", usage=client.usage)
    if dry_run:
        result.prompts = list(map(_untested, plan.prompts))
        result.estimate = priced([it for each in plan.prompts for it in expected_calls(each, plan.judge_model)], client)
        result.reason = f"This was a dry run. It would measure {described(plan)}."
        if (result.estimate.cost_usd or 0) > (budget := client.options.max_cost):
            result.reason += (
                f" That may not fit in the budget of ${budget:g}. Raise --max-cost, or run it again to go on."
            )
        return redact_result(result, client.endpoints.secrets)
    for model in (plan.judge_model, *(each.target.model for each in plan.prompts)):
        client.endpoints.require(model)
    sampler = Sampler(client, plan.judge_model, progress)
    result.prompts = [await _Run(each, plan.library.tree, sampler).measure() for each in plan.prompts]
    _conclude(result, fail_under)
    return redact_result(result, client.endpoints.secrets)


def write_scenarios(result: Coverage, plan: CoveragePlan, root: Path) -> None:
    """Adds a scenario for each unprotected instruction to its prompt's file. Raises `UserError`."""
    for prompt in result.prompts:
        if scenarios := [each.definition for each in prompt.instructions if each.definition]:
            prompt.written = add_scenarios(root, prompt.path, scenarios, f"Model-written, by {plan.judge_model}.")


def _untested(plan: PromptPlan) -> PromptCoverage:
    target = plan.target
    return PromptCoverage(path=target.path, model=str(target.model), scenarios=len(plan.scenarios), notes=plan.notes)


class _Run:
    """One prompt. Instructions are known by their place in the list, and so are scenarios, the team's first."""

    def __init__(self, plan: PromptPlan, tree: Tree, sampler: Sampler) -> None:
        self.plan, self.sampler, self.result = plan, sampler, _untested(plan)
        self.mutator = Mutator(plan.target, tree, plan.sentences)
        self.instructions: list[Instruction] = []
        self.scenarios = list(plan.scenarios)
        self.own = [Record(at) for at in range(len(plan.scenarios))]
        self.derived: dict[int, Record] = {}
        self.opposites: dict[int, str] = {}
        """An instruction that is inverted gets a second number, so that its samples are kept apart."""
        self.samples: dict[tuple[int, Changed], list[Sample]] = defaultdict(list)
        self.untested: list[CoveredInstruction] = []
        self.version = functools.lru_cache(maxsize=256)(self._version)

    async def measure(self) -> PromptCoverage:
        sentences, result = self.plan.sentences, self.result
        sections = sections_of(sentences, self.sampler.judge_model)
        if left_out := sections[MOST_SECTIONS:]:
            first = sentences[left_out[0].start]
            result.gaps.append(f"It is too long: all from {first.path}, line {first.line} is untested. Split it.")
        try:
            self.instructions = await instructions_in(sentences, sections[:MOST_SECTIONS], self.sampler)
        except NoAnswer as error:
            result.gaps.append(f"Its instructions could not be listed: {str(error).rstrip('.')}.")
        # A skill is sent with each of its references, and is measured once, on its own.
        elsewhere = {each.path for each in sentences if is_skill(each.path) and each.path != result.path}
        self.instructions = [each for each in self.instructions if sentences[each.span.start].path not in elsewhere]
        result.instructions = list(map(self._row, self.instructions))
        result.lines = [line for line in lines_of(sentences, self.instructions) if line.path not in elsewhere]
        if testable := [at for at, row in enumerate(result.instructions) if not row.note]:
            await self._play(together((each.qualify() for each in self.own), len(self.own)))
            await self._sort(testable)
            # A model may keep a guard untold. An edit can still turn it round, and a scenario should notice that.
            guards = [at for at in testable if self._row_of(at).guards and self._row_of(at).status == "no-effect"]
            await self._sort([each for each in await all_of(map(self._invert, guards)) if each])
        self._name_what_is_missing()
        return result

    async def _sort(self, changes: Sequence[int]) -> None:
        quotes = [self._row_of(each).quote for each in changes]
        alike = [dict(zip(changes, row, strict=True)) for row in likeness(list(map(self._words, self.own)), quotes)]
        protectors = await self._play(find_protectors(self.own, changes, alike))
        for change, scenario in protectors.items():
            self._settle(change, "protected", scenario)
        at_once = asyncio.Semaphore(_INSTRUCTIONS_AT_ONCE)

        async def try_derived(change: int) -> None:
            async with at_once:
                try:
                    await self._try_derived(change)
                except NoAnswer as error:
                    self._leave_untested(change, error)

        rest = sorted(set(changes) - protectors.keys(), key=lambda each: (not self._row_of(each).guards, each))
        await all_of(map(try_derived, rest))

    async def _try_derived(self, change: int) -> None:
        """Raises `NoAnswer`."""
        at, row = change % len(self.instructions), self._row_of(change)
        if doubtful := next((each for each in self.own if each.cannot_tell(change) and not each.fails_anyway), None):
            name = self.scenarios[doubtful.scenario].name
            raise NoAnswer(f"'{name}' may protect it, and could not be scored: {self._gap_of(doubtful)}")
        if at not in self.derived:
            writer = Writer(self.plan.target, self.plan.sentences, self.plan.expert.definition.standards)
            written, is_local = (
                await writer.write(self.instructions[at], self.sampler),
                self.sampler.judge_model.is_local,
            )
            if not written.scenario or (written.scenario.needs_judge and is_local):
                why = (
                    "the small local model wrote none that code can check"
                    if is_local
                    else f"none could be written: {written.obstacle.rstrip('.')}"
                )
                row.note = f"no scenario of yours notices it, and {why}"
                return
            self.derived[at] = Record(len(self.scenarios))
            self.scenarios.append(written.scenario)
        record = self.derived[at]
        difference = await self._play(compare(record, change))
        if difference == "unscored":
            raise NoAnswer(self._gap_of(record))
        if difference == "noticed":
            self._settle(change, "unprotected", record.scenario)
            row.definition = self.scenarios[record.scenario].as_written()
            row.definition["description"] = f"{row.looks_for} For the instruction: {row.quote}"
        else:
            self._settle(change, "no-effect" if difference == "same" else "unknown", record.scenario)
            row.note = _WHY_UNKNOWN.get(difference, "")

    async def _invert(self, at: int) -> int | None:
        try:
            opposite = await opposite_of(self.instructions[at], self.plan.sentences, self.sampler)
        except NoAnswer as error:
            self._leave_untested(at, error)
            return None
        self.opposites[change := at + len(self.instructions)] = opposite
        return change

    def _version(self, changed: Changed) -> Target:
        texts = {self.instructions[each % len(self.instructions)]: self.opposites.get(each, "") for each in changed}
        return self.mutator.changed(texts) if changed else self.plan.target

    async def _play(self, search: Tries[Found]) -> Found:
        async def draw(wanted: Try) -> Sample:
            try:
                target = self.version(wanted.changed)
            except UserError as error:
                return Unscored(f"the prompt cannot be read with these instructions changed ({error})")
            return await self.sampler.sample(target, self.scenarios[wanted.scenario], wanted.sample, self.plan.expert)

        try:
            tries = next(search)
            while True:
                drawn = await all_of(map(draw, tries))
                for each, sample in zip(tries, drawn, strict=True):
                    self.samples[each.scenario, each.changed].append(sample)
                tries = search.send(list(map(passed, drawn)))
        except StopIteration as finished:
            found: Found = finished.value
            return found

    def _row(self, instruction: Instruction) -> CoveredInstruction:
        sentences = self.plan.sentences[instruction.span.start : instruction.span.stop]
        return CoveredInstruction(
            quote=instruction.quote,
            path=sentences[0].path,
            line=sentences[0].line,
            tokens=tokens_in(text_of(sentences)),
            guards=None if instruction.guards == "nothing" else instruction.guards,
            note=self.mutator.obstacle(instruction),
        )

    def _row_of(self, change: int) -> CoveredInstruction:
        return self.result.instructions[change % len(self.instructions)]

    def _settle(self, change: int, status: Status, scenario: int) -> None:
        row, shown = self._row_of(change), ScenarioReview.of(self.scenarios[scenario], outcome=Outcome.SAME)
        row.status, row.inverted = status, self.opposites.get(change, "")
        row.scenario, row.question, row.looks_for = shown.name, shown.question, shown.looks_for
        row.as_written = tally(self.samples[scenario, AS_WRITTEN], show_a_pass=True)
        row.changed = tally(self.samples[scenario, frozenset([change])], show_a_pass=status == "no-effect")

    def _leave_untested(self, change: int, error: NoAnswer) -> None:
        row = self._row_of(change)
        row.status, row.note = "unknown", str(error).rstrip(".")
        self.untested.append(row)

    def _words(self, record: Record) -> str:
        """All that could tell which instruction a scenario is about. An answer often repeats it."""
        scenario, answer = (
            self.scenarios[record.scenario],
            tally(self.samples[record.scenario, AS_WRITTEN], True).answer,
        )
        checks = [scenario.expected, *(each.value for each in scenario.assertions)]
        return " ".join([scenario.name, scenario.description, scenario.question, *map(as_text, checks), answer or ""])

    def _gap_of(self, record: Record) -> str:
        return first_gap([each for key, drawn in self.samples.items() if key[0] == record.scenario for each in drawn])

    def _name_what_is_missing(self) -> None:
        def names(records: Sequence[Record]) -> str:
            return listed([self.scenarios[each.scenario].name for each in records])

        if failing := [each for each in self.own if each.fails_anyway]:
            self.result.notes.append(f"These fail on the prompt as it is, so they protect nothing: {names(failing)}.")
        if unsteady := [each for each in self.own if each.is_unsteady]:
            self.result.notes.append(f"These vary too much to show all that they protect: {names(unsteady)}.")
        if first := min(self.untested, key=lambda each: each.line, default=None):
            untested = counted(len(self.untested), "instruction")
            self.result.gaps.append(f"{untested} could not be tested. For line {first.line}, {first.note}.")


def _conclude(result: Coverage, fail_under: float | None) -> None:
    prompts = result.prompts
    protected, idle, unknown = (count(prompts, each) for each in ("protected", "no-effect", "unknown"))
    total = protected + unknown + count(prompts, "unprotected")
    result.share = round(protected / total, 4) if total else None
    parts: Mapping[str, int] = {
        "protected": protected,
        "unprotected": count(prompts, "unprotected"),
        "with no effect seen": idle,
        "unknown": unknown,
    }
    counts = ", ".join(f"{number:,} {what}" for what, number in parts.items() if number)
    said = [f"Coverage is {100 * protected // total}%."] if total else []
    said.append(f"Of {counted(total + idle, 'instruction')}: {counts}." if counts else "No instruction was found.")
    result.verdict = Verdict.PASS
    if gaps := [each for prompt in prompts for each in prompt.gaps]:
        result.verdict, said = Verdict.INCONCLUSIVE, [f"Not finished. {gaps[0]}", *said[bool(total) :] * bool(counts)]
    elif not counts:
        result.verdict = Verdict.INCONCLUSIVE
    elif fail_under is not None and 100 * protected < fail_under * total:
        # An unknown one may have no effect, and would then not count.
        is_under = 100 * protected < fail_under * (total - unknown)
        result.verdict = Verdict.FAIL if is_under else Verdict.INCONCLUSIVE
        said.append(f"{'That is under' if is_under else 'The unknown ones decide whether it reaches'} {fail_under:g}%.")
    result.reason = " ".join(said)
