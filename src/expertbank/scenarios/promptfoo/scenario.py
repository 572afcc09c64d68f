"""A promptfoo test as it runs: the turns and the code that come before the answer, and the transforms after it."""

import contextlib
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from expertbank.llm.client import ModelClient
from expertbank.llm.failures import Halted
from expertbank.llm.models import Answer, Image, Message
from expertbank.llm.schemas import ANY_OBJECT
from expertbank.processes.child import Failed
from expertbank.processes.code import Code
from expertbank.prompts.engines import jinja
from expertbank.prompts.prompt import Prompt
from expertbank.prompts.reading import BadPrompt, Neighbours, Rendered, mapping
from expertbank.safety.escaping import shorten
from expertbank.scenarios.imported import ImportedScenario
from expertbank.scenarios.promptfoo import javascript
from expertbank.scenarios.scenario import Scenario, Suite
from expertbank.scorers import json_checks
from expertbank.scorers.code import context_of, output_of
from expertbank.scorers.score import CannotCheck
from expertbank.transcript import Transcript

HISTORY = "_conversation"
MOST_EARLIER_TURNS = 50


@dataclass(frozen=True)
class Case:
    """A test without its checks."""

    vars: Mapping[str, Any] = field(default_factory=dict)
    made: Mapping[str, Code] = field(default_factory=dict)
    """The variables that code gives a value."""
    media: Mapping[str, Image] = field(default_factory=dict)
    """The variables that stand for an image or a PDF file."""
    prompts: Mapping[str, str] = field(default_factory=dict)
    """The variables that hold a prompt's file, and so are under test themselves, each with its path."""
    unended: Mapping[str, str] = field(default_factory=dict)
    """As a prompt's function gets those that lose a line end before they are rendered."""
    prefix: str = ""
    suffix: str = ""
    transform_vars: Code | None = None
    transform: Code | None = None
    store_as: str = ""
    given_output: Any = None
    conversation: str | None = None
    """None for one that is kept out of every conversation."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """Its description and metadata, for checks to read."""
    obstacle: str = ""


@dataclass(frozen=True)
class Shape:
    """What a provider's settings add to a request, and do to its answer."""

    tools: tuple[Any, ...] = ()
    schema: dict[str, Any] | None = None
    transform: Code | None = None
    settings: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """Such as temperature. Models that differ in nothing else are asked as one."""

    def under(self, own: "Shape") -> "Shape":
        return replace(self, **{name: value for name, value in vars(own).items() if value})


@dataclass(frozen=True)
class Place:
    """Among all of a config's tests, which promptfoo runs in order."""

    cases: list[Case] = field(default_factory=list, compare=False, repr=False)
    index: int = field(default=0, compare=False)
    storing: tuple[int, ...] = field(default=(), compare=False)
    """The earlier ones whose answers become variables."""


@dataclass(frozen=True)
class Slot:
    """Where the prompt under test is only a variable of the config's own."""

    name: str
    frame: Prompt


class PromptfooScenario(ImportedScenario):
    case: Case = Case()
    shape: Shape = Shape()
    place: Place = Place()
    only_for: list[str] | None = None
    """The labels or files of the prompts that it is for, if not all."""
    only_on: list[str] | None = None
    """The same for providers."""
    reads_history: bool = False
    slot: Any = None
    """A `Slot`, or None."""

    @property
    def is_filled_late(self) -> bool:
        return bool(self.reads_history or self.case.made or self.case.transform_vars or self.place.storing)

    def opening(self, prompt: Prompt) -> Rendered:
        is_first = self.reads_history or self.case.conversation is None
        values: dict[str, Any] = ({HISTORY: []} if is_first else {}) | self.vars
        if self.slot:
            prompt, values = self.slot.frame, values | {self.slot.name: filled(prompt.text, values)}
        rendered = prompt.ask(values, None, True)
        if HISTORY in rendered.unfilled and self._earlier(in_conversation=True):
            raise BadPrompt(f"{prompt.path}: now reads {HISTORY}, so its tests have become other ones. Run them there.")
        *earlier, last = rendered.messages
        media = tuple(each for name, each in self.case.media.items() if name not in rendered.unfilled)
        last = replace(last, content=self.case.prefix + last.content + self.case.suffix, images=media)
        rendered = replace(rendered, messages=(*earlier, last), unfilled=rendered.unfilled - {HISTORY})
        return replace(rendered, schema=rendered.schema or self.shape.schema, settings=self.shape.settings)

    async def play(self, run: Callable[[Scenario], Awaitable[Transcript]], client: ModelClient) -> Transcript:
        """Earlier turns are drawn anew for each test, so that one unlucky answer is not counted many times."""
        if len(earlier := self._earlier(self.reads_history)) > MOST_EARLIER_TURNS:
            raise Halted(f"it follows more than {MOST_EARLIER_TURNS} other tests. Give each dialogue a conversationId")
        history, stored = list[dict[str, Any]](), dict[str, Any]()
        for case in (*earlier, self.case):
            if case.obstacle:
                raise Halted(f"it builds on an earlier test, which cannot be run: {case.obstacle}")
            is_in_it = self.reads_history and case.conversation == self.case.conversation
            values = await _values_of(case, client) | stored | ({HISTORY: list(history)} if is_in_it else {})
            asked = self.model_copy(update={"vars": values, "case": case})
            given = case.given_output
            whole = Transcript(asked.question, Answer("")) if given is not None else await run(asked)
            if whole.crash:
                return whole
            whole = replace(whole, variables=values, test=case.fields)
            whole = self._as_promptfoo_gives(whole) if given is None else with_output(whole, given)
            if is_in_it:
                said = context_of(whole)["prompt"]
                history.append({"prompt": said, "input": said, "output": output_of(whole)})
            for code in (self.shape.transform, case.transform):
                whole = await transformed(whole, code, client)
            stored |= {case.store_as: output_of(whole)} if case.store_as else {}
        return whole

    def _earlier(self, in_conversation: bool) -> list[Case]:
        cases, own = self.place.cases, self.case.conversation
        if not in_conversation or own is None:
            return [cases[index] for index in self.place.storing]
        return [each for each in cases[: self.place.index] if each.store_as or each.conversation == own]

    def _as_promptfoo_gives(self, whole: Transcript) -> Transcript:
        if whole.data is not None:
            return with_output(whole, whole.data)
        if whole.answer.calls:
            calls = [
                {"id": it.id, "type": "function", "function": {"name": it.name, "arguments": json.dumps(it.arguments)}}
                for it in whole.answer.calls
            ]
            text = whole.answer.text
            return with_output(whole, {"content": text, "tool_calls": calls} if text else calls)
        parsed = json_checks.whole_json(whole.answer.text) if self.shape.schema not in (None, ANY_OBJECT) else []
        return with_output(whole, parsed[0]) if parsed else whole


def filled(text: str, values: Mapping[str, Any]) -> str:
    """A variable's text may use the other variables, or only look as if it did."""
    with contextlib.suppress(BadPrompt):
        if "{" in text:
            return jinja.render("variable", text.strip(), values, Neighbours("variable", None), "nunjucks")[0]
    return text.strip()


def with_history(suite: Suite) -> Suite:
    """For a prompt that reads `_conversation`."""
    return replace(suite, scenarios=[each.model_copy(update={"reads_history": True}) for each in suite.scenarios])


async def _values_of(case: Case, client: ModelClient) -> dict[str, Any]:
    values = dict(case.vars)
    if code := case.transform_vars:
        values |= mapping(await result_of(code, "transformVars", client, values, {"prompt": {}, "uuid": ""}))
    for name, code in case.made.items():
        made = mapping(await result_of(code, "variable", client, name, "", values))
        if not isinstance(made.get("output"), str):
            raise CannotCheck(f"the variable `{code}` gave no 'output': {shorten(str(made.get('error')), 200)}")
        values[name] = made["output"].strip() if code.function.language == "python" else made["output"]
    return values


async def transformed(whole: Transcript, code: Code | None, client: ModelClient) -> Transcript:
    if code is None:
        return whole
    context = context_of(whole)
    context["prompt"] = {"label": context["prompt"], "raw": context["prompt"]}
    return with_output(whole, await result_of(code, "transform", client, output_of(whole), context))


async def result_of(code: Code, kind: str, client: ModelClient, *arguments: Any) -> Any:
    try:
        if (result := await code.call(client.resources, *arguments)) is None:
            raise Failed("returned nothing")
    except Failed as error:
        raise CannotCheck(f"the {kind} `{shorten(str(code), 120)}` {error}") from error
    return result


def with_output(whole: Transcript, output: Any) -> Transcript:
    answer = replace(whole.answer, text=javascript.text_of(output))
    return replace(whole, answer=answer, data=None if isinstance(output, str) else output)


def as_sent(rendered: Rendered) -> str:
    """The one text that promptfoo hands to a provider."""
    if not rendered.system and len(rendered.messages) == 1:
        return rendered.messages[0].content
    turns: list[Message] = list(rendered.messages)
    system = [{"role": "system", "content": rendered.system}] * bool(rendered.system)
    return javascript.text_of(system + [{"role": each.role, "content": each.content} for each in turns])
