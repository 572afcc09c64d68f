"""Running a plan: a trial asks for samples, and each is a transcript from a target with its scores."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from expertbank.experts.expert import BaseExpert, ExpertScorer, ScenarioResult
from expertbank.llm.client import ModelClient
from expertbank.llm.failures import Halted, NoAnswer
from expertbank.llm.models import Model, Request
from expertbank.llm.structured import Shape
from expertbank.results import Verdict
from expertbank.review.plan import TargetPlan, how_to_cover, no_scenarios, not_covered
from expertbank.safety.escaping import counted
from expertbank.scenarios.scenario import Scenario
from expertbank.scenarios.scope import out_of_scope
from expertbank.scorers.assertions import scorers_of
from expertbank.scorers.judge import Judge
from expertbank.scorers.score import CannotCheck, Score
from expertbank.settings import Settings
from expertbank.targets.target import Target
from expertbank.transcript import Step, Transcript
from expertbank.trials.paired import paired_trial
from expertbank.trials.protocol import Decision, Returned, Side, Steps
from expertbank.trials.threshold import FEWEST_ROUNDS, MOST_ROUNDS, threshold_trial

ATTEMPTS = 3

Item = TypeVar("Item")
Progress = Callable[[int, int], None]
"""Told how many samples are done, and how many have been asked for so far."""


@dataclass(frozen=True)
class Unscored:
    reason: str


Sample = ScenarioResult | Unscored
Samples = dict[tuple[int, Side], list[Sample]]
"""By scenario and side."""


async def all_of(awaitables: Iterable[Awaitable[Item]]) -> list[Item]:
    """Like `asyncio.gather`, except that the first error stops the rest."""
    tasks = [asyncio.ensure_future(each) for each in awaitables]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


@dataclass
class Sampler:
    client: ModelClient
    judge_model: Model
    progress: Progress = lambda done, asked: None
    _done: int = field(default=0, init=False)
    _asked: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        # Without it every answer would queue ahead of every judgement, and a spent budget would leave nothing scored.
        self._open = asyncio.Semaphore(2 * self.client.options.concurrency)

    async def play(
        self, trial: Steps[Returned], sides: Mapping[Side, Target], scenarios: Sequence[Scenario], expert: BaseExpert
    ) -> tuple[Returned, Samples]:
        """Runs a trial to its end, drawing each round's samples at once."""
        samples: Samples = defaultdict(list)
        draws = next(trial)
        while True:
            # One side after the other, so that a server can keep reusing the prompt that it has just read.
            ordered = sorted(draws, key=lambda draw: draw.side)
            wanted = [self.sample(sides[each.side], scenarios[each.scenario], each.sample, expert) for each in ordered]
            drawn = dict(zip(ordered, await all_of(wanted), strict=True))
            for draw, sample in drawn.items():
                samples[draw.scenario, draw.side].append(sample)
            try:
                draws = trial.send([passed(drawn[draw]) for draw in draws])
            except StopIteration as finished:
                return finished.value, samples

    async def sample(self, target: Target, scenario: Scenario, number: int, expert: BaseExpert) -> Sample:
        judge = Judge(self.client, self.judge_model, expert.definition.standards, scenario.name, number)
        with self.counting():
            async with self._open:
                for _ in range(ATTEMPTS):
                    try:
                        return await _score(await target.run(scenario, number, self.client), scenario, expert, judge)
                    except (Halted, CannotCheck) as error:
                        return Unscored(str(error))
                    except NoAnswer as error:
                        reason = str(error)
                return Unscored(reason)

    async def ask(self, request: Request, shape: type[Shape], check: Callable[[Shape], object]) -> Shape:
        """One structured call, as a step of the progress bar. `check` raises ValueError to have it asked again."""
        with self.counting():
            return await self.client.structured(request, shape, check)

    @contextlib.contextmanager
    def counting(self) -> Iterator[None]:
        """Around one step of the progress bar."""
        self._asked += 1
        yield
        self._done += 1
        self.progress(self._done, self._asked)


async def _score(transcript: Transcript, scenario: Scenario, expert: BaseExpert, judge: Judge) -> ScenarioResult:
    """Stops at the first score that falls short, so that an answer that fails a free check costs no judge."""
    answer, score, last = str(transcript.answer), Score(1), transcript.answer.calls
    steps = (*transcript.steps, Step("", last)) if last else transcript.steps
    if transcript.stop == "step-limit":
        reason = f"is still calling tools after {counted(scenario.max_steps, 'step')} (max-steps)"
        return ScenarioResult(scenario, answer, False, reason, steps=steps)
    by_expert = [ExpertScorer(expert, scenario.expected)] if scenario.expected else []
    for scorer in [*scorers_of(scenario.assertions), *by_expert]:
        is_empty = scorer.needs_judge and not answer.strip() and not steps
        score = Score(0, "is empty") if is_empty else await scorer.score(transcript, judge)
        if not score.passed:
            break
    return ScenarioResult(scenario, answer, score.passed, score.reason, score.quote, score.observed, steps)


def passed(sample: Sample) -> bool | None:
    return None if isinstance(sample, Unscored) else sample.passed


@dataclass(frozen=True)
class TrialRun:
    scenarios: list[Scenario]
    decision: Decision
    samples: Samples


@dataclass(frozen=True)
class TargetRun:
    deciding: TrialRun | None = None
    advising: TrialRun | None = None
    why_advice: str = ""
    not_applicable: Sequence[str] = ()
    """The names of bundled scenarios that are outside the prompt's purpose."""
    obstacle: tuple[Verdict, str] | None = None
    """Why there was no trial."""


async def run_target(plan: TargetPlan, settings: Settings, sampler: Sampler) -> TargetRun:
    if not plan.scenarios:
        return TargetRun(obstacle=(not_covered(settings), no_scenarios(plan)))
    outside = set[str]()
    if plan.is_bundled and not sampler.judge_model.is_local:
        try:
            outside = await out_of_scope(
                (plan.base or plan.head).text, plan.scenarios, sampler.client, sampler.judge_model
            )
        except NoAnswer as error:
            return TargetRun(obstacle=(Verdict.INCONCLUSIVE, f"Could not tell which scenarios apply to it: {error}."))
    scenarios = [each for each in plan.scenarios if each.name not in outside]
    run = TargetRun(not_applicable=[each.name for each in plan.scenarios if each.name in outside])
    if outside and len(scenarios) < min(settings.min_scenarios, len(plan.scenarios)):
        fitting = f"{len(scenarios)} of {counted(len(plan.scenarios), 'bundled scenario')}"
        return replace(
            run, obstacle=(not_covered(settings), f"Not covered: {fitting} fit its purpose. {how_to_cover(plan)}")
        )

    async def trial(chosen: list[Scenario], rounds: int) -> TrialRun | None:
        critical, bar = [each.critical for each in chosen], plan.evidence_to_fail
        steps = paired_trial(critical, bar) if plan.base else threshold_trial(critical, settings.pass_rate, bar, rounds)
        return TrialRun(chosen, *await sampler.play(steps, plan.sides, chosen, plan.expert)) if chosen else None

    deciding, advice, why = _deciding_and_advice(plan, scenarios, sampler.judge_model)
    return replace(
        run, deciding=await trial(deciding, MOST_ROUNDS), advising=await trial(advice, FEWEST_ROUNDS), why_advice=why
    )


def _deciding_and_advice(
    plan: TargetPlan, scenarios: list[Scenario], judge_model: Model
) -> tuple[list[Scenario], list[Scenario], str]:
    """The scenarios that decide, those that only advise, and why they do."""
    if judge_model.is_local:
        # Nobody sound has said that a bundled scenario fits this prompt, so its text assertions advise too.
        by_code = [None if plan.is_bundled else each.without_judge() for each in scenarios]
        advice = [each for each, checked in zip(scenarios, by_code, strict=True) if checked is None]
        return [each for each in by_code if each], advice, "a small local judge is too often wrong"
    if plan.is_bundled and plan.route.guessed and plan.base is None:
        return [], scenarios, f"its domain was only guessed (to confirm it, set `domain: {plan.route.domain}`)"
    return scenarios, [], ""


def require_scored(samples: list[Sample]) -> list[bool]:
    """Whether each passed. Raises `NoAnswer`, since a gap must not be taken for either."""
    if gap := next((each for each in samples if isinstance(each, Unscored)), None):
        raise NoAnswer(gap.reason)
    return [bool(passed(each)) for each in samples]
