"""Drawing samples: ask a version of a prompt a scenario's question, then score the answer."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from expertbank.experts.base import ScenarioResult
from expertbank.experts.judge import Judge
from expertbank.experts.patterns import CannotCheck
from expertbank.experts.scenarios import Scenario, transcript
from expertbank.llm.client import ModelClient
from expertbank.llm.failures import Halted, NoAnswer, UnknownModel
from expertbank.llm.models import Answer, Message, Model, Request
from expertbank.prompts.prompt import BadPrompt, Prompt
from expertbank.review.trials.protocol import Returned, Side, Steps

ATTEMPTS = 3

Item = TypeVar("Item")
Progress = Callable[[int, int], None]
"""Told how many samples are done, and how many have been asked for so far."""


@dataclass(frozen=True)
class Version:
    prompt: Prompt
    model: Model
    chose_model: bool = False
    """The model is the one that the file names."""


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
    max_tokens: int
    progress: Progress = lambda done, asked: None
    _done: int = field(default=0, init=False)
    _asked: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        # Without it every answer would queue ahead of every judgement, and a spent budget would leave nothing scored.
        self._open = asyncio.Semaphore(2 * self.client.options.concurrency)

    async def play(
        self, trial: Steps[Returned], versions: Mapping[Side, Version], scenarios: Sequence[Scenario], judge: Judge
    ) -> tuple[Returned, Samples]:
        """Runs a trial to its end, drawing each round's samples at once."""
        samples: Samples = defaultdict(list)
        draws = next(trial)
        while True:
            # One side after the other, so that a server can keep reusing the prompt that it has just read.
            ordered = sorted(draws, key=lambda draw: draw.side)
            wanted = [
                self.sample(versions[each.side], scenarios[each.scenario], each.sample, judge) for each in ordered
            ]
            drawn = dict(zip(ordered, await all_of(wanted), strict=True))
            for draw, sample in drawn.items():
                samples[draw.scenario, draw.side].append(sample)
            try:
                draws = trial.send([passed(drawn[draw]) for draw in draws])
            except StopIteration as finished:
                return finished.value, samples

    async def sample(self, version: Version, scenario: Scenario, number: int, judge: Judge) -> Sample:
        with self.counting():
            async with self._open:
                return await self._attempt(version, scenario, number, judge)

    @contextlib.contextmanager
    def counting(self) -> Iterator[None]:
        """Around one step of the progress bar."""
        self._asked += 1
        yield
        self._done += 1
        self.progress(self._done, self._asked)

    def opening(self, version: Version, scenario: Scenario, number: int) -> Request:
        """The request up to the scenario's first turn. Raises `Halted`."""
        try:
            rendered = scenario.opening(version.prompt)
        except BadPrompt as error:
            raise Halted(str(error)) from error
        if not rendered.tools and any(each.is_about_tools for each in scenario.assertions):
            raise Halted("it checks for a tool call, but neither it nor the prompt lists any 'tools'")
        request = Request(version.model, rendered.system, rendered.messages, self.max_tokens, sample=number)
        return replace(request, series=scenario.name, schema=rendered.schema, tools=rendered.tools)

    async def converse(self, version: Version, scenario: Scenario, number: int) -> tuple[str, Answer]:
        """The conversation up to the last user turn, and the answer to it. Raises `NoAnswer`."""
        opening, written = self.opening(version, scenario, number), scenario.turns
        turns = written[:1]

        async def answer() -> Answer:
            try:
                return await self.client.answer(replace(opening, messages=(*opening.messages, *turns[1:])))
            except UnknownModel as error:
                if not version.chose_model:
                    raise
                raise Halted(
                    f"the server does not know {version.model}, which the prompt names. Pass --model"
                ) from error

        for turn in written[1:]:
            if turn.role == turns[-1].role == "user":
                turns.append(Message("assistant", str(await answer()).strip() or "(no answer)"))
            turns.append(turn)
        return transcript(turns) if turns else scenario.question, await answer()

    async def _attempt(self, version: Version, scenario: Scenario, number: int, judge: Judge) -> Sample:
        for _ in range(ATTEMPTS):
            try:
                question, answer = await self.converse(version, scenario, number)
                return await judge.score(scenario, question, answer, number)
            except (Halted, CannotCheck) as error:
                return Unscored(str(error))
            except NoAnswer as error:
                reason = str(error)
        return Unscored(reason)


def passed(sample: Sample) -> bool | None:
    return None if isinstance(sample, Unscored) else sample.passed
