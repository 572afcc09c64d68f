"""One version of an app: its code runs in a checkout, and its answers are cached by the files that it depends on."""

import functools
import hashlib
import json
import re
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from expertbank.llm.client import ModelClient
from expertbank.llm.failures import Halted
from expertbank.llm.models import Answer, Message, Tokens
from expertbank.processes.child import Failed, TimedOut
from expertbank.safety.escaping import shorten
from expertbank.scenarios.scenario import Scenario, as_dialogue
from expertbank.settings import App
from expertbank.targets.app import asking, edits, trust
from expertbank.targets.app.instances import Build, Instance, Instances, NotSetUp
from expertbank.targets.app.reply import Reply
from expertbank.targets.target import Preflight, Target
from expertbank.transcript import Transcript

_SHOWN_CHARACTERS = 1000
CRASHED = "is the app's error output: it "

_AN_ERROR = re.compile(r"^\S*(Error|Exception)\b|^(error|panic|fatal)\b", re.IGNORECASE)

Work = Callable[[Instance, float], Awaitable[Reply]]
"""Asks one version, within so many seconds. Raises `Failed`."""


@dataclass(frozen=True, kw_only=True)
class AppTarget(Target):
    app: App
    build: Build
    hashes: Mapping[str, str] = field(repr=False)
    """Of the files that it depends on."""
    edited: Sequence[edits.EditedFile] = field(default=(), repr=False)
    base_hashes: Mapping[str, str] = field(default_factory=dict, repr=False)
    other: Build | None = None
    """The version that it is compared with."""
    is_remote: bool = False
    uses_model: bool = False

    async def run(self, scenario: Scenario, sample: int, client: ModelClient) -> Transcript:
        turns, replies = scenario.turns[:1], list[Reply]()

        async def reply() -> Reply:
            request = asking.request_for(turns, scenario.vars)

            def work(instance: Instance, seconds: float) -> Awaitable[Reply]:
                return asking.ask(self.app, instance, request, seconds)

            replies.append(await self.reply_to([request, scenario.name, sample], work, client))
            return replies[-1]

        try:
            for turn in scenario.turns[1:]:
                if turn.role == turns[-1].role == "user":
                    turns.append(Message("assistant", (await reply()).text.strip() or "(no answer)"))
                turns.append(turn)
            await reply()
        except Failed as error:
            return crashed(scenario, error)
        return transcript_of(as_dialogue(turns) if turns else scenario.question, turns, replies)

    async def reply_to(self, about: object, work: Work, client: ModelClient, is_paid: bool = True) -> Reply:
        """`about` is all that sets this run apart. Raises `Failed` only where the other version does answer."""
        instances = client.resources.once((Instances, self.path), lambda: Instances(self.app, client.resources))
        attempt = functools.partial(self._attempt, instances, work, client, is_paid)

        async def draw() -> str:
            try:
                return json.dumps((await attempt(self.build)).model_dump())
            except NotSetUp as error:
                raise Halted(f"it {summary_of(error)}") from error
            except Failed as error:
                # An outage of whatever the app calls looks like a crash. So the other version is asked now, uncached.
                try:
                    if self.other:
                        await attempt(self.other)
                except Failed:
                    raise Halted(f"a set-up error or an outage, since on both sides it {summary_of(error)}") from error
                if not self.other and not instances.slowest:
                    raise Halted(f"it {summary_of(error)}") from error
                raise

        # What stands behind a deployment's address can change at any time.
        moment = client.resources.once("moment", secrets.token_hex) if self.is_remote else ""
        key = [self._fingerprint, self.app.model_dump(exclude={"paths"}), trust.model_settings(), moment, about]
        return Reply.model_validate(json.loads(await client.once(_digest(key), draw)))

    async def _attempt(
        self, instances: Instances, work: Work, client: ModelClient, is_paid: bool, build: Build
    ) -> Reply:
        async with client.in_time(), instances.running(build) as instance:
            client.require_budget()
            started = time.monotonic()
            try:
                reply = await work(instance, instances.time_for(build))
            except Failed as error:
                if isinstance(error, TimedOut):
                    instances.note(build, started, answered=False)
                if is_paid:  # It may have called its model before it failed.
                    client.charge(self.path, Tokens(), None)
                texts = (each.replace(f"{instance.folder}/", "") for each in (str(error), error.errors))
                raise Failed(*texts) from error
            instances.note(build, started, answered=True)
        if is_paid:
            client.charge(self.path, reply.tokens, reply.cost_usd)
        return reply.model_copy(update={"seconds": round(time.monotonic() - started, 3)})

    @property
    def _fingerprint(self) -> str:
        return _digest([sorted(self.hashes.items()), self.build.url])

    def included(self) -> dict[str, str]:
        """Where `text` cannot stand for the change, an acceptance must still cover no other."""
        return {} if self.edited else {"": self._fingerprint}

    def preflight(self, scenarios: Sequence[Scenario]) -> Preflight:
        return Preflight(self._fingerprint)

    def place_of(self, index: int) -> tuple[str, int]:
        return edits.place_in(self.text, self.edited, index)

    def with_text(self, text: str) -> Self:
        replaced, hashes = tuple(edits.undone_in(text, self.edited)), dict(self.hashes)
        for path, content in replaced:
            is_base = any((each.path, each.base) == (path, content) for each in self.edited)
            hashes[path] = self.base_hashes.get(path, "") if is_base else hashlib.sha256(content or b"").hexdigest()
        hashes = {path: each for path, each in hashes.items() if each}
        return replace(self, text=text, body=text, hashes=hashes, build=replace(self.build, replaced=replaced))


def crashed(scenario: Scenario, error: Failed) -> Transcript:
    return Transcript(scenario.question, Answer(_ending(error.errors)), crash=CRASHED + summary_of(error))


def _ending(errors: str) -> str:
    """Reports cut an answer's end, which is where a traceback has its cause."""
    return errors if len(errors) <= _SHOWN_CHARACTERS else "...\n" + errors[-_SHOWN_CHARACTERS:].partition("\n")[2]


def summary_of(error: Failed) -> str:
    """With the line of its error output that most likely names the cause."""
    lines = [line.strip() for line in error.errors.splitlines() if line.strip()]
    telling = next((line for line in reversed(lines) if _AN_ERROR.search(line)), "".join(lines[-1:]))
    return f"{error} ({shorten(telling, 300)})" if telling and not str(error).startswith("raised") else str(error)


def transcript_of(question: str, turns: Sequence[Message], replies: Sequence[Reply]) -> Transcript:
    last, costs = replies[-1], [each.cost_usd for each in replies]
    answer = Answer(last.text, tuple(call for each in replies for call in each.calls), last.tokens, last.seconds)
    return Transcript(
        question=question,
        answer=answer,
        messages=(*turns, answer),
        tokens=sum(each.tokens.input + each.tokens.output for each in replies),
        cost_usd=None if None in costs else sum(filter(None, costs)),
        seconds=sum(each.seconds for each in replies),
        data=last.data,
        metadata=last.metadata,
    )


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()
