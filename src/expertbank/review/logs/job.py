"""From a log to a scenario file."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from expertbank.errors import UserError
from expertbank.experts.expert import BaseExpert
from expertbank.files.authored import fold
from expertbank.files.records import read_records
from expertbank.llm.failures import NoAnswer
from expertbank.llm.models import Tokens
from expertbank.results import Verdict
from expertbank.review.derived.instructions import MOST_SECTIONS, list_instructions, sections_of
from expertbank.review.derived.sentences import sentences_of, text_of
from expertbank.review.derived.suite import SAMPLES, add_scenarios, try_scenario
from expertbank.review.derived.writing import Writer, named_apart
from expertbank.review.estimate import (
    ANSWER_TOKENS,
    INPUT_TOKENS,
    JUDGEMENT_TOKENS,
    SCENARIO_TOKENS,
    Calls,
    priced,
    tokens_in,
)
from expertbank.review.logs.checks import CheckWriter, names_a_file
from expertbank.review.logs.fitting import Form
from expertbank.review.logs.result import ImportedSuite, LogReading, RowLeftOut
from expertbank.review.logs.rows import REQUEST_NAMES, BadRow, Logged, read_row
from expertbank.review.logs.sampling import Pool, varied
from expertbank.review.result import Estimate
from expertbank.review.run import Sampler, all_of
from expertbank.safety.escaping import counted
from expertbank.safety.personal import Masker, in_each_text
from expertbank.safety.redaction import redact_result
from expertbank.scenarios.scenario import Scenario
from expertbank.targets.target import Target

MOST_NAMED_ROWS = 1000
LONGEST_REQUEST = 100_000


@dataclass(frozen=True)
class ImportPlan:
    target: Target
    expert: BaseExpert
    form: Form
    log: LogReading
    picked: list[Logged]


def plan_import(file: Path, target: Target, expert: BaseExpert, count: int) -> ImportPlan:
    """Reads the log once, and keeps little of it. Raises `UserError` if no row can be used."""
    form, log, pool = Form(target), LogReading(file=str(file)), Pool()
    columns = {fold(name) for name in (*REQUEST_NAMES, *form.variables)}
    for record in read_records(file, lambda name: fold(name) in columns):
        log.rows += 1
        try:
            if record.problem:
                raise BadRow(record.problem)
            logged = read_row(record.line, record.value, form.variables)
            if logged.system and not form.is_in(logged.system):
                log.for_other_prompts += 1
            else:
                pool.offer(_usable(form.fit(logged)))
        except BadRow as error:
            log.bad += 1
            log.bad_rows += [RowLeftOut(line=record.line, reason=str(error))] * (log.bad <= MOST_NAMED_ROWS)
    if not (picked := varied(pool.requests, count)):
        raise UserError(f"{file}: {_why_nothing(log, target)}")
    log.picked = sorted(each.line for each in picked)
    return ImportPlan(target, expert, form, log, picked)


async def import_scenarios(plan: ImportPlan, sampler: Sampler, root: Path, dry_run: bool = False) -> ImportedSuite:
    """Saves those that the prompt passes reliably. The result is redacted. Raises `UserError`."""
    client, model, target = sampler.client, sampler.judge_model, plan.target
    result = ImportedSuite(verdict=Verdict.SKIPPED, reason="", prompt=target.path, usage=client.usage, log=plan.log)
    if dry_run:
        result.reason = f"This was a dry run. It would write up to {counted(len(plan.picked), 'scenario')}."
        result.estimate = _estimate(plan, sampler)
        return result
    for each in (target.model, model):
        client.endpoints.require(each)
    scenarios, gaps = await _write(plan, sampler, result.unwritten)
    if model.is_local:
        result.notes.append("A small local model misses many names, and as a judge is too often wrong to be used.")
        scenarios = [*filter(None, (each.without_judge() for each in scenarios))]
    result.scenarios = await all_of(try_scenario(each, target, plan.expert, sampler) for each in scenarios)
    kept = [it.as_written() for it, tried in zip(scenarios, result.scenarios, strict=True) if tried.outcome == "kept"]
    gaps += [each.note for each in result.scenarios if each.outcome == "unscored"]
    result.verdict = Verdict.INCONCLUSIVE if gaps else Verdict.PASS if kept else Verdict.FAIL
    result.reason = "Nothing was saved."
    if kept:
        result.file = add_scenarios(root, target.path, kept, f"Requests from a log, with checks by {model}.")
        result.reason = (
            f"Saved {counted(len(kept), 'scenario')} to {result.file}. Each passed {SAMPLES} times in {SAMPLES}. "
            "Read them before you commit: a model wrote the checks, and masking can miss a personal detail."
        )
    if unreliable := sum(each.outcome == "unreliable" for each in result.scenarios):
        result.reason += f" The prompt does not always pass {unreliable} more, so it or their checks may be wrong."
    if gaps:
        result.reason += f" Not finished: {gaps[0].rstrip('.')}."
    return redact_result(result, client.endpoints.secrets)


async def _write(plan: ImportPlan, sampler: Sampler, unwritten: list[RowLeftOut]) -> tuple[list[Scenario], list[str]]:
    """The scenarios, and what kept others from being written."""
    sentences, model, names = sentences_of(plan.target), sampler.judge_model, Counter[str]()
    try:
        instructions = await list_instructions(sentences, sections_of(sentences, model)[:MOST_SECTIONS], sampler)
    except NoAnswer as error:
        return [], [str(error)]
    writer = CheckWriter(Writer(plan.target, sentences, ""), instructions, plan.form.slot)

    async def write(logged: Logged) -> Scenario | str | NoAnswer:
        mask = Masker(text_of(sentences), sampler.client.endpoints.secrets)
        turns = [replace(turn, content=mask(turn.content)) for turn in logged.turns]
        try:
            return await writer.write(replace(logged, turns=turns, values=in_each_text(logged.values, mask)), sampler)
        except NoAnswer as error:
            return error

    written = (
        await all_of(map(write, plan.picked)) if instructions else ["the prompt has no instruction"] * len(plan.picked)
    )
    pairs = zip(plan.picked, written, strict=True)
    unwritten += [RowLeftOut(line=row.line, reason=str(it)) for row, it in pairs if not isinstance(it, Scenario)]
    scenarios = [named_apart(each, names) for each in written if isinstance(each, Scenario)]
    return scenarios, [str(each) for each in written if isinstance(each, NoAnswer)]


def _usable(logged: Logged) -> Logged:
    """Raises `BadRow`."""
    if not logged.text.strip():
        raise BadRow("holds nothing but the prompt.")
    if len(logged.text) > LONGEST_REQUEST:
        raise BadRow(f"has a request of more than {LONGEST_REQUEST:,} characters.")
    if logged.values and names_a_file(logged.values):
        raise BadRow("gives a variable a file:// address, which a scenario would take for a file of the repository.")
    return logged


def _why_nothing(log: LogReading, target: Target) -> str:
    if log.for_other_prompts:
        return (
            f"no row is for {target.path}: {log.for_other_prompts:,} have another system prompt. "
            "Check --for, or take the system prompts out of the log."
        )
    if log.bad_rows:
        return (
            f"none of its {counted(log.rows, 'row')} can be used. Line {log.bad_rows[0].line} {log.bad_rows[0].reason}"
        )
    return "has no rows. Give JSON Lines with 'messages', or CSV with a column named 'input'."


def _estimate(plan: ImportPlan, sampler: Sampler) -> Estimate:
    prompt, judge = tokens_in(plan.target.body), sampler.judge_model
    calls = [Calls(judge, Tokens(INPUT_TOKENS + prompt, prompt))]
    for asked in (tokens_in(each.text) for each in plan.picked):
        judged = tokens_in(plan.expert.definition.standards) + asked + ANSWER_TOKENS
        calls += [
            Calls(judge, Tokens(3 * INPUT_TOKENS + 2 * prompt + asked, SCENARIO_TOKENS)),
            Calls(plan.target.model, Tokens(prompt + asked, ANSWER_TOKENS), SAMPLES),
            Calls(judge, Tokens(judged, JUDGEMENT_TOKENS), SAMPLES),
        ]
    return priced(calls, sampler.client)
