"""Running a plan: a trial asks for samples, and each is a transcript from a target with its scores."""

import asyncio
import contextlib
import functools
import itertools
from collections import defaultdict
from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from expertbank.experts.expert import BaseExpert, ScenarioResult
from expertbank.llm.client import ModelClient
from expertbank.llm.failures import CutOff, Halted, NoAnswer, Refused
from expertbank.llm.models import Model, Request
from expertbank.llm.structured import Shape
from expertbank.results import Verdict
from expertbank.review.pairing import Pairing
from expertbank.review.plan import TargetPlan, how_to_cover, no_scenarios, not_covered
from expertbank.review.scoring import expects_refusal, score
from expertbank.safety.escaping import counted
from expertbank.scenarios.scenario import Scenario
from expertbank.scenarios.scope import out_of_scope
from expertbank.scorers.judge import Judge
from expertbank.scorers.score import CannotCheck
from expertbank.settings import Settings
from expertbank.targets.target import Target
from expertbank.transcript import Transcript
from expertbank.trials.paired import paired_trial
from expertbank.trials.protocol import Cutoff, Decision, Draw, Returned, Seen, Side, Steps
from expertbank.trials.record import Kind
from expertbank.trials.threshold import FEWEST_ROUNDS, MOST_ROUNDS, threshold_trial
from expertbank.trials.tries import Amount, Try, Unfinished

ATTEMPTS = 3
_NEXT_TRY = 1 << 50  # A refusal is cached under its number, so the next try needs another.
_NO_CUTOFFS: Mapping[str, Cutoff] = {}

Item = TypeVar("Item")
Told = TypeVar("Told")
Progress = Callable[[int, int], None]
"""Told how many samples are done, and how many have been asked for so far."""


@dataclass(frozen=True)
class Unscored:
    reason: str
    tries: tuple[Try, ...] = (Try(),)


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
        self,
        trial: Steps[Returned],
        sides: Mapping[Side, Target],
        scenarios: Sequence[Scenario],
        expert: BaseExpert,
        cutoffs: Mapping[str, Cutoff] = _NO_CUTOFFS,
    ) -> tuple[Returned, Samples]:
        """Runs a trial to its end, drawing each round's samples at once. `cutoffs` are by scenario name."""
        return await self._play(trial, passed, sides, scenarios, expert, cutoffs)

    async def compare(self, plan: TargetPlan, scenarios: list[Scenario], base: Kind | None = None) -> "TrialRun":
        """The paired trial, which is told of graded scores and refusals too."""
        base = plan.base_screen or base
        trial = paired_trial([it.critical for it in scenarios], plan.evidence_to_fail, plan.depth, base)
        decision, samples = await self._play(trial, _seen, plan.sides, scenarios, plan.expert, _NO_CUTOFFS)
        for at, side in itertools.product(decision.cutoffs, plan.sides):
            samples[at, side] = [held_to(decision.cutoffs[at], each) for each in samples[at, side]]
        return TrialRun(scenarios, decision, samples)

    async def _play(
        self,
        trial: Generator[list[Draw], list[Told], Returned],
        tell: Callable[[Sample], Told],
        sides: Mapping[Side, Target],
        scenarios: Sequence[Scenario],
        expert: BaseExpert,
        cutoffs: Mapping[str, Cutoff],
    ) -> tuple[Returned, Samples]:
        samples: Samples = defaultdict(list)
        pairing = Pairing(sides, scenarios, self.client)

        async def take(draw: Draw) -> Sample:
            scenario = scenarios[draw.scenario]
            sample = await self.sample(sides[draw.side], scenario, pairing.number(draw), expert)
            if isinstance(sample, ScenarioResult) or sample.tries[-1].stop:
                pairing.finished(draw)
            return held_to(cutoffs.get(scenario.name), sample)

        draws = next(trial)
        while True:
            # One side after the other, so that a server can keep reusing the prompt that it has just read.
            ordered = sorted(draws, key=lambda draw: draw.side)
            drawn = dict(zip(ordered, await all_of(map(take, ordered)), strict=True))
            for draw, sample in drawn.items():
                samples[draw.scenario, draw.side].append(sample)
            try:
                draws = trial.send([tell(drawn[draw]) for draw in draws])
            except StopIteration as finished:
                return finished.value, samples

    async def sample(self, target: Target, scenario: Scenario, number: int, expert: BaseExpert) -> Sample:
        judge = Judge(self.client, self.judge_model, expert.definition.standards, scenario.name, number)
        stopped: list[Try] = []
        with self.counting():
            async with self._open:
                for _ in range(ATTEMPTS):
                    transcript = None
                    try:
                        transcript = await self._transcript(target, scenario, number + _NEXT_TRY * len(stopped))
                        result = await score(transcript, scenario, expert, judge)
                        return replace(result, tries=(*stopped, self._took(transcript)))
                    except (Halted, CannotCheck) as error:
                        return Unscored(str(error), (*stopped, Try()))
                    except NoAnswer as error:
                        reason, stop = str(error), None if transcript else _stop_of(error)
                    if stop == "refusals" and await expects_refusal(scenario, expert, judge):
                        return ScenarioResult(scenario, f"({reason})", True, tries=(Try(),))
                    stopped += [Try(stop=stop)] * bool(stop)
                return Unscored(reason, (*stopped, *[Try()] * (len(stopped) < ATTEMPTS)))

    async def try_once(self, target: Target, scenario: Scenario, number: int) -> Try:
        """Without scoring it."""
        with self.counting():
            async with self._open:
                try:
                    return self._took(await self._transcript(target, scenario, number))
                except NoAnswer as error:
                    return Try(stop=_stop_of(error))
                except CannotCheck:
                    return Try()

    async def _transcript(self, target: Target, scenario: Scenario, number: int) -> Transcript:
        return await scenario.play(functools.partial(target.run, sample=number, client=self.client), self.client)

    def _took(self, run: Transcript) -> Try:
        if run.crash:  # Its error output is no answer to measure.
            return Try()
        amounts: dict[Amount, float | None] = {
            "cost": run.cost_usd,
            "length": len(str(run.answer)),
            "latency": None if self.client.options.batch else run.seconds,
            "steps": len(run.steps) + 1,
        }
        return Try({name: value for name, value in amounts.items() if value is not None})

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


def _stop_of(error: NoAnswer) -> Unfinished | None:
    return "refusals" if isinstance(error, Refused) else "cut-offs" if isinstance(error, CutOff) else None


def _seen(sample: Sample) -> Seen:
    if isinstance(sample, Unscored):
        return Seen(None, refused=all(each.stop == "refusals" for each in sample.tries))
    return Seen(sample.passed, sample.grades)


def held_to(cutoff: Cutoff | None, sample: Sample) -> Sample:
    """Once a graded score is known to have fallen, to pass is to be back near base's."""
    if cutoff is None or isinstance(sample, Unscored) or cutoff.check >= len(sample.grades):
        return sample
    reason = f"scores {sample.grades[cutoff.check]:.2f}, where base scores over {cutoff.grade:.2f}"
    is_reached = cutoff.is_reached(sample.grades)
    return replace(sample, passed=is_reached, reason="" if is_reached else reason)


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
        if not chosen:
            return None
        if plan.base:
            return await sampler.compare(plan, chosen)
        steps = threshold_trial([each.critical for each in chosen], settings.pass_rate, plan.evidence_to_fail, rounds)
        return TrialRun(chosen, *await sampler.play(steps, plan.sides, chosen, plan.expert))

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
