"""Putting labelled answers to a judge, by the very path that a review's answers take."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from expertbank.errors import UserError
from expertbank.experts.expert import BaseExpert
from expertbank.experts.library import Library
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Answer, Model, Tokens, Usage
from expertbank.prompts.variables import as_text
from expertbank.results import Verdict
from expertbank.review.agreement.figures import compare, figures_of
from expertbank.review.agreement.labels import Labelled, read_labels
from expertbank.review.agreement.result import JudgeCheck, JudgeFigures, Judgement, LabelledAnswer
from expertbank.review.estimate import INPUT_TOKENS, JUDGEMENT_TOKENS, Calls, priced, tokens_in
from expertbank.review.run import Progress, Sample, Sampler, Unscored, all_of, passed
from expertbank.safety.escaping import counted
from expertbank.safety.redaction import redact_result
from expertbank.scenarios.expected import criteria_of
from expertbank.scenarios.scenario import Scenario
from expertbank.targets.target import Target
from expertbank.transcript import Transcript
from expertbank.trials.protocol import MOST_HARMLESS_GAPS

REPEATS = 2
MOST_REPEATS = 10


@dataclass(frozen=True)
class CheckPlan:
    file: str
    cases: list[tuple[Labelled, BaseExpert]]
    models: list[Model]
    notes: list[str]
    repeats: int = REPEATS


class _Recorded(Target):
    """It always gives the answer that was labelled."""

    async def run(self, scenario: Scenario, sample: int, client: ModelClient) -> Transcript:
        return Transcript(scenario.question, Answer(self.text))


def plan_check(
    file: Path, library: Library, models: Sequence[str], expert: str | None = None, repeats: int = REPEATS
) -> CheckPlan:
    """Raises `UserError`."""
    judges = list(dict.fromkeys(map(Model.parse, models or [library.settings.judge_model or library.settings.model])))
    if len(judges) > 2:
        raise UserError(f"{len(judges)} judges were named. Give one, or two to set side by side.")
    if not 1 <= repeats <= MOST_REPEATS:
        raise UserError(f"Each answer can be judged 1 to {MOST_REPEATS} times, not {repeats}.")
    cases, notes = read_labels(file)
    domains = [
        library.require_domain(
            expert or each.expert or "general", "--expert" if expert else f"{file}, line {each.line}"
        )
        for each in cases
    ]
    experts = {domain: library.expert(domain) for domain in set(domains)}
    paired = [(case, experts[domain]) for case, domain in zip(cases, domains, strict=True)]
    return CheckPlan(str(file), paired, judges, notes, repeats)


async def check_judges(
    plan: CheckPlan,
    client: ModelClient,
    progress: Progress = lambda done, asked: None,
    fail_under: float | None = None,
    dry_run: bool = False,
) -> JudgeCheck:
    """The result is redacted. `fail_under` is a percentage. Raises `UserError` for a missing or rejected key."""
    result = JudgeCheck(verdict=Verdict.SKIPPED, reason="", file=plan.file, notes=plan.notes, usage=client.usage)
    if dry_run:
        result.reason = f"This was a dry run. {plan.file} has {counted(len(plan.cases), 'labelled answer')}."
        result.estimate = priced([each for it in plan.models for each in _calls(plan, it, plan.repeats)], client)
        return result
    for model in plan.models:
        client.endpoints.require(model)
    sampler, drawn, usages = Sampler(client, plan.models[0], progress), [], []
    for sampler.judge_model in plan.models:  # One after the other, so that each one's spending is its own.
        before = client.usage.model_copy(deep=True)
        drawn.append(await _judge_all(plan, sampler))
        usages.append(_since(before, client.usage))
    result.answers = [_answer(case, samples) for (case, _), *samples in zip(plan.cases, *drawn, strict=True)]
    result.judges = [figures_of(str(model), result.answers, at) for at, model in enumerate(plan.models)]
    for at, (judge, usage) in enumerate(zip(result.judges, usages, strict=True)):
        judged = sum(it is not None for each in result.answers for it in each.judgements[at].passed)
        estimated = priced(_calls(plan, plan.models[at], 1000 / len(plan.cases)), client).cost_usd
        judge.usage, judge.cost_is_estimated = usage, bool(usage.cached) or not judged
        is_measured = estimated is not None and not judge.cost_is_estimated
        judge.cost_per_thousand_usd = round(1000 * usage.cost_usd / judged, 4) if is_measured else estimated
    result.verdict, result.reason = _conclude(result, fail_under)
    result.notes += _cautions(result.answers)
    return redact_result(result, client.endpoints.secrets)


async def _judge_all(plan: CheckPlan, sampler: Sampler) -> list[tuple[Sample, ...]]:
    """Every answer once before any twice, since the agreement matters most if the budget runs out."""
    cases = [(_Recorded(path=plan.file, text=it.answer, body=it.answer), it, expert) for it, expert in plan.cases]
    rounds = [
        await all_of(sampler.sample(target, case.scenario, number, expert) for target, case, expert in cases)
        for number in range(plan.repeats)
    ]
    return list(zip(*rounds, strict=True))


def _answer(case: Labelled, by_judge: Sequence[Sequence[Sample]]) -> LabelledAnswer:
    judgements = [
        Judgement(
            passed=[passed(each) for each in (first, *others)],
            reason=first.reason,
            quote="" if isinstance(first, Unscored) else first.quote,
        )
        for first, *others in by_judge
    ]
    return LabelledAnswer(
        line=case.line,
        name=case.scenario.name,
        question=case.scenario.question,
        answer=case.answer,
        criterion=_criterion(case.scenario),
        should_pass=case.should_pass,
        judgements=judgements,
    )


def _criterion(scenario: Scenario) -> str:
    asserted = [f"{'Not: ' * each.is_negated}{as_text(each.value)}" for each in scenario.assertions]
    return "; ".join([*asserted, *(criteria_of(scenario.expected) if scenario.expected else ())])


def _calls(plan: CheckPlan, model: Model, times: float) -> list[Calls]:
    texts = (
        expert.definition.standards + case.scenario.question + case.answer + _criterion(case.scenario)
        for case, expert in plan.cases
    )
    return [Calls(model, Tokens(INPUT_TOKENS + tokens_in(text), JUDGEMENT_TOKENS), times) for text in texts]


def _since(before: Usage, now: Usage) -> Usage:
    spent = {name: value - getattr(before, name) for name, value in now if isinstance(value, int | float)}
    return Usage(**spent, unpriced_models=[each for each in now.unpriced_models if each not in before.unpriced_models])


def _conclude(result: JudgeCheck, fail_under: float | None) -> tuple[Verdict, str]:
    said = [_summary(judge, result.answers, at) for at, judge in enumerate(result.judges)]
    if len(result.judges) == 2 and all(judge.agreement.total for judge in result.judges):
        said.append(compare([judge.model for judge in result.judges], result.answers))
    total = len(result.answers)
    if any(judge.unscored > MOST_HARMLESS_GAPS * total for judge in result.judges):
        return Verdict.INCONCLUSIVE, " ".join(said)
    # What could not be judged may have gone either way.
    least = min(100 * judge.agreement.count / total for judge in result.judges)
    most = min(100 * (judge.agreement.count + judge.unscored) / total for judge in result.judges)
    if fail_under is None or least >= fail_under:
        return Verdict.PASS, " ".join(said)
    if most < fail_under:
        return Verdict.FAIL, " ".join([*said, f"That is under the {fail_under:g}% that was asked for."])
    return Verdict.INCONCLUSIVE, " ".join([*said, f"Those could decide whether it reaches {fail_under:g}%."])


def _summary(judge: JudgeFigures, answers: Sequence[LabelledAnswer], at: int) -> str:
    rate, gaps = judge.agreement, [it.judgements[at].reason for it in answers if it.judgements[at].passed[0] is None]
    why = max(set(gaps), key=lambda each: (gaps.count(each), each)).rstrip(".") if gaps else ""
    if rate.share is None:
        return f"{judge.model} could judge no answer: {why}."
    agrees = (
        f"{judge.model} agrees with {rate.share:.0%} of {counted(rate.total, 'label')} "
        f"(95% interval {rate.low:.0%} to {rate.high:.0%})."
    )
    return agrees + f" It could not judge {len(gaps):,} more: {why}." * bool(gaps)


def _cautions(answers: Sequence[LabelledAnswer]) -> list[str]:
    passes = sum(each.should_pass for each in answers)
    usual, rare = ("pass", "fail") if 2 * passes >= len(answers) else ("fail", "pass")
    share = max(passes, len(answers) - passes) / len(answers)
    if share < 0.7:
        return []
    return [f"A judge that always said {usual} would agree with {share:.0%}. Label more answers that should {rare}."]
