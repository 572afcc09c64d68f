"""A prompt as a target: it is filled in for a scenario, and a model answers, using its tools if it has any."""

import contextlib
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from expertbank.errors import UserError
from expertbank.files.tree import Tree
from expertbank.llm.client import ModelClient
from expertbank.llm.failures import Halted, UnknownModel
from expertbank.llm.models import Answer, Message, Request, Tool
from expertbank.llm.sampling import name_of, sampling_for
from expertbank.prompts.prompt import Prompt, read_prompt
from expertbank.prompts.reading import BadPrompt, Rendered
from expertbank.prompts.variables import QUESTION_NAMES
from expertbank.safety.escaping import listed, shorten
from expertbank.scenarios.scenario import Scenario, as_dialogue
from expertbank.targets import workspace
from expertbank.targets.loop import Conversation, responder
from expertbank.targets.target import Preflight, Target
from expertbank.transcript import Transcript


@dataclass(frozen=True, kw_only=True)
class PromptTarget(Target):
    prompt: Prompt

    @classmethod
    def read(cls, tree: Tree, path: str) -> Self | None:
        return cls.of(prompt) if (prompt := read_prompt(tree, path)) else None

    @classmethod
    def of(cls, prompt: Prompt) -> Self:
        return cls(
            prompt=prompt,
            path=prompt.path,
            text=prompt.text,
            body=prompt.body,
            header=prompt.reading.fields,
            first_line=prompt.source.line,
            named_model=prompt.model,
            settings=prompt.reading.settings,
        )

    async def run(self, scenario: Scenario, sample: int, client: ModelClient) -> Transcript:
        async def ask(request: Request) -> Answer:
            try:
                return await client.answer(request)
            except UnknownModel as error:
                if not self.chose_model:
                    raise
                raise Halted(f"the server does not know {self.model}, which the prompt names. Pass --model") from error

        respond, written = responder(scenario.toolbox.rules, self.readable(scenario)), scenario.turns
        conversation, turns = (
            Conversation(self._opening(scenario, sample), ask, respond, scenario.max_steps),
            written[:1],
        )
        for turn in written[1:]:
            if turn.role == turns[-1].role == "user":
                answer, stop = await conversation.reply()
                if stop == "step-limit":
                    return conversation.transcript(as_dialogue(turns), stop)
                turns.append(Message("assistant", str(answer).strip() or "(no answer)"))
                conversation.add(turns[-1])
            turns.append(turn)
            conversation.add(turn)
        _, stop = await conversation.reply()
        return conversation.transcript(as_dialogue(turns) if turns else scenario.question, stop)

    @property
    def unsent(self) -> dict[str, Any]:
        sent = self._sampling(Rendered(""))
        return {key: value for key, value in self.settings.items() if name_of(key) not in sent}

    def _sampling(self, rendered: Rendered) -> dict[str, Any]:
        is_its_own = self.named_model is not None and self.model.answers_to(self.named_model)
        return sampling_for(self.model, {**self.settings, **rendered.settings}, is_its_own)

    def readable(self, scenario: Scenario) -> Mapping[str, str]:
        """The files that the model may open, by name."""
        return scenario.files

    def rendered(self, scenario: Scenario) -> Rendered:
        """Up to the scenario's first turn. Raises `BadPrompt`."""
        rendered, toolbox = scenario.opening(self.prompt), scenario.toolbox
        if rendered.takes_media and not any(turn.images for turn in rendered.messages):
            raise BadPrompt(f"{self.path}: takes an image or a document. Give each scenario one in 'attachments'.")
        tools = toolbox.beside(
            [*rendered.tools, *(tool for path in toolbox.files for tool in self.prompt.tools_at(path))]
        )
        if not (files := self.readable(scenario)):
            return replace(rendered, tools=tools)
        system = f"{rendered.system.rstrip()}\n\n{workspace.notice(files, scenario.files)}".lstrip()
        others = (tool for tool in tools if tool.name != workspace.READ.name)
        return replace(rendered, system=system, tools=(*others, workspace.READ))

    def request(self, scenario: Scenario, sample: int) -> Request | None:
        try:
            opening = self._opening(scenario, sample)
        except Halted:
            return None  # It will be unscored, at no cost.
        return replace(opening, messages=(*opening.messages, *scenario.turns[1:]))

    def _opening(self, scenario: Scenario, sample: int) -> Request:
        """The request up to the scenario's first turn. Raises `Halted`."""
        try:
            rendered = self.rendered(scenario)
        except BadPrompt as error:
            raise Halted(str(error)) from error
        if not rendered.tools and any(each.is_about_tools for each in scenario.assertions):
            raise Halted("it checks for a tool call, but neither it nor the prompt lists any 'tools'")
        request = Request(self.model, rendered.system, rendered.messages, self.max_tokens, sample=sample)
        request = replace(request, sampling=self._sampling(rendered))
        return replace(request, series=scenario.name, schema=rendered.schema, tools=rendered.tools)

    def variables(self) -> list[str]:
        return sorted(self.prompt.render({}).unfilled)

    def depends_on(self) -> set[str]:
        with contextlib.suppress(UserError):  # What it had included by then still counts.
            self.prompt.render({})
        return set(self.prompt.neighbours.seen)

    def as_sent(self) -> str:
        try:
            rendered = self.prompt.render({})
        except UserError:
            return "\n".join([self.body, *self.included().values()])
        return "\n".join([rendered.system, *(message.content for message in rendered.messages)])

    def included(self) -> dict[str, str]:
        seen = self.prompt.neighbours.seen
        return {path: text for path in sorted(self.depends_on()) if (text := seen.get(path)) is not None}

    def place_of(self, index: int) -> tuple[str, int]:
        file, line = super().place_of(index)
        lines = self.prompt.source.lines
        return file, lines[min(index, len(lines) - 1)] if lines else line

    def with_text(self, text: str) -> Self:
        edited = self.of(self.prompt.with_text(text))
        return replace(
            edited,
            model=self.model,
            chose_model=self.chose_model,
            max_tokens=self.max_tokens,
            host_model=self.host_model,
        )

    def preflight(self, scenarios: Sequence[Scenario]) -> Preflight:
        prompt, groups = self.prompt, _alike(scenarios)
        openings = _openings(self, groups) if scenarios else [("", prompt.ask({}, Message("user", "?")))]
        digest, unfilled = hashlib.sha256(), set[str]()
        for name, rendered in openings:
            digest.update(repr((name, rendered.system, rendered.messages, rendered.schema, rendered.tools)).encode())
            digest.update(repr(self._sampling(rendered) or "").encode())
            unfilled |= rendered.unfilled
        if any(each.is_filled_late for each in scenarios):  # Any part of it may show with the values that come.
            digest.update(repr((self.body, self.included())).encode())
            unfilled.clear()
        notes = [f"A scenario has no value in 'vars' for: {listed(sorted(unfilled))}."] * bool(unfilled and scenarios)
        asking = next((group[0] for group in groups if group[0].input is not None), None)
        if asking and (slot := prompt.question_slot(asking.vars)) and slot not in QUESTION_NAMES:
            notes.append(f"With no value in 'vars' for {shorten(slot, 80)}, a scenario's input took its place.")
        return Preflight(digest.hexdigest(), sorted(unfilled), [*notes, *prompt.reading.notes])

    def require_input(self, scenarios: Sequence[Scenario]) -> None:
        """A scenario that forgot its `input` would otherwise send the prompt alone, and be scored on the reply."""
        for scenario in {
            frozenset(each.vars): each for each in scenarios if type(each) is Scenario and not each.turns
        }.values():
            rendered = self.prompt.render(scenario.vars)
            if not rendered.messages and not any(name in self.body for name in scenario.vars):
                raise BadPrompt(
                    f"{self.path}: uses none of the 'vars' of '{scenario.name}', which has no 'input'. Give it one."
                )

    def tools(self, scenario: Scenario | None = None) -> tuple[Tool, ...]:
        with contextlib.suppress(UserError):  # The preflight says what is wrong.
            return (self.rendered(scenario) if scenario else self.prompt.render({})).tools
        return ()

    def unseen_change(self, base: Self, scenarios: Sequence[Scenario]) -> str | None:
        """The input follows the slot, whatever its name."""
        asking = [group[0].vars for group in _alike(scenarios) if group[0].input is not None] if scenarios else [{}]
        for variables in asking:
            if (old := base.prompt.question_slot(variables)) != (new := self.prompt.question_slot(variables)):
                was, now = (f"'{shorten(slot, 80)}'" if slot else "a turn of its own" for slot in (old, new))
                return (
                    f"The user's input went into {was} and now goes into {now}. Nothing else that reaches the model "
                    "has changed, and no scenario can show that the application follows. Check the variable's name."
                )
        return None


def _alike(scenarios: Sequence[Scenario]) -> list[list[Scenario]]:
    groups: dict[object, list[Scenario]] = {}
    for each in scenarios:
        groups.setdefault(
            (repr((each.vars, each.tools, [*each.files])), each.input is None, each.is_trigger, type(each)), []
        ).append(each)
    return list(groups.values())


def _openings(target: PromptTarget, groups: list[list[Scenario]]) -> Iterator[tuple[str, Rendered]]:
    """One for each group, and those in which the template does more with the input than put it in the last turn."""
    for first, *others in groups:
        yield first.name, (usual := target.rendered(first))
        if not others or first.input is None or not target.prompt.question_slot(first.vars):
            continue
        question = first.turns[0].content
        for each in others:
            if (rendered := target.rendered(each)) != _asking(usual, question, each.turns[0].content):
                yield each.name, rendered


def _asking(rendered: Rendered, old: str, new: str) -> Rendered | None:
    if not rendered.messages or old not in (last := rendered.messages[-1]).content:
        return None
    asked = replace(last, content=new.join(last.content.rsplit(old, 1)))
    return replace(rendered, messages=(*rendered.messages[:-1], asked))
