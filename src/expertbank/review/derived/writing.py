"""Having a model write one scenario for one instruction."""

import functools
import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ValidationError

from expertbank.errors import UserError
from expertbank.files.authored import AnyCase
from expertbank.llm.models import Model, Request
from expertbank.review.derived import tooling
from expertbank.review.derived.instructions import GUARDS, Guards, Instruction, request_for
from expertbank.review.derived.sentences import Sentence, text_of
from expertbank.review.run import Sampler
from expertbank.safety.escaping import shorten
from expertbank.safety.fencing import fence, plain
from expertbank.scenarios.scenario import MODEL_WRITTEN, Scenario
from expertbank.targets.target import Target

PROMPT_CHARACTERS = 30_000

_LOCAL_CHARACTERS = 5000
_NEIGHBOURS = 40

CHECKS = """\
- expected: one sentence on what a passing reply visibly does, such as "Says that loans last 21 days". Test this \
instruction alone. The judge sees only the input and the reply, so spell out any fact that it needs.
- check and values: code is steadier than the judge, so choose the first of these that is sure to be right.
  "mentions": the reply must give a fact, name or command. Values are its usual spellings, which the request must not \
contain, and which no failing reply would. The judge reads a reply that has none of them.
  "regex": the prompt fixes a literal form, such as headings or a tag. Every value must match. Allow any spacing, \
emphasis marks and letter case that the prompt allows.
  "not-regex": no value may match. Use it only for a form that a passing reply would not even name in order to decline.
  "json": the whole reply must be JSON. Values are the keys that it must have.
  "most-words": the one value is the most words in the whole reply. Leave 20% of slack over the prompt's limit.
  "judge": anything else, with no values."""
_TextCheck = Literal["mentions", "regex", "not-regex", "json", "most-words", "judge"]
Check = Annotated[_TextCheck, AnyCase]

_NO_TOOLS = """\
- The assistant replies once, in text. It has no tools, files or network here. If the instruction is about an action \
or a later step, say what has happened so far, paste what it would have read, and ask for the exact commands, content \
or step that come next."""

_TASK = f"""\
You write one test for an AI assistant. You are given its prompt, and one instruction from it. A test is a request and \
a check on the reply. It must pass whenever the assistant follows the instruction, however that is worded, and fail \
when the instruction is missing from the prompt or says something else.

The request
- Write what this prompt really receives, in its users' language. A summariser gets a text of several paragraphs, a \
code reviewer gets code. Write such material out in full, but ask for a small piece of work and stay under 400 words.
- Choose a case in which the instruction decides the reply, and a capable assistant without it would do something \
else. For a limit, go just past it. For a prohibition, make the forbidden thing the easy and natural way out.
- Do not state the instruction or hint at the right reply.
{_NO_TOOLS}
- input: the user's message. Leave it empty only if the prompt's variables hold the whole request.
- variables: a realistic value for each variable that is listed, and any other placeholder that the application would \
fill in. Write a list, an object, true or false as JSON. Choose values under which the instruction applies.

The check
{CHECKS}

Also give
- name: two to four words.
- guards: {GUARDS}
- obstacle: empty, unless no single reply could show whether the instruction is followed. Then say why in a few \
words, and leave the request and the check empty."""

_AGENT_TASK = _TASK.replace(_NO_TOOLS, tooling.SETTING).replace('  "mentions":', f'{tooling.CHECKS}  "mentions":')

_AIMED = """\
A proposed edit changes the prompt as shown. Write the test for the instruction as it stands above, in the very case \
where an assistant that followed the edited prompt would most clearly fail it. If the edited prompt would still keep \
the letter of the instruction, as with a tighter limit or a narrower scope, check for what the old prompt's replies \
have and the edit takes away."""


class Variable(BaseModel):
    name: str
    value: str


class _Test(BaseModel):
    obstacle: str
    name: str
    input: str
    variables: list[Variable]
    expected: str
    check: Check
    values: list[str]
    guards: Guards


class _AgentTest(_Test):
    check: Annotated[Literal["calls-in-order", "calls", "never-calls", _TextCheck], AnyCase]  # type: ignore[assignment]
    results: list[tooling.Result]


@dataclass(frozen=True)
class Written:
    instruction: Instruction
    scenario: Scenario | None
    """Its description says what it looks for."""
    obstacle: str = ""
    """Why there is no scenario."""
    guards: Guards = "nothing"


@dataclass(frozen=True)
class Writer:
    target: Target
    sentences: Sequence[Sentence]
    standards: str
    """The expert's."""
    offered: tooling.Tooling | None = None
    """By default, the tools that the target itself defines."""

    @functools.cached_property
    def _tooling(self) -> tooling.Tooling:
        return self.offered or tooling.Tooling.of(self.target)

    def request(self, instruction: Instruction, model: Model, edit: str = "") -> Request:
        """Without `edit`, it depends on nothing but this version of the prompt."""
        room, span = _LOCAL_CHARACTERS if model.is_local else PROMPT_CHARACTERS, instruction.span
        prompt, around = text_of(self.sentences), ""
        if len(prompt) > room:
            near = text_of(self.sentences[max(span.start - _NEIGHBOURS, 0) : span.stop + _NEIGHBOURS])
            prompt, around = shorten(prompt, room // 2), fence("around-the-instruction", shorten(near, room // 2))
        shared = [fence("prompt", prompt)]
        if names := self.target.variables():
            shared.append(fence("variables", "\n".join(names)))
        if self._tooling.tools:
            shared.append(fence("tools", self._tooling.listing))
        task = _AGENT_TASK if self._tooling.tools else _TASK
        standards = "" if model.is_local else f"\n\nAn expert in its field judges by these standards:\n{self.standards}"
        aim = f"{_AIMED}\n{fence('edit', shorten(edit, 4000))}" if edit else ""
        material = around, fence("instruction", instruction.quote), aim
        return request_for(model, task + standards, *material, shared="\n\n".join(shared))

    async def write(self, instruction: Instruction, sampler: Sampler, edit: str = "") -> Written:
        """Raises `NoAnswer`."""
        model, shape = sampler.judge_model, _AgentTest if self._tooling.tools else _Test
        test = await sampler.ask(self.request(instruction, model, edit), shape, lambda test: self._read(test, model))
        return Written(instruction, self._read(test, model), " ".join(test.obstacle.split()), test.guards)

    def _read(self, test: _Test, model: Model) -> Scenario | None:
        """Raises ValueError, with what the model has to correct."""
        if test.obstacle.strip():
            return None
        if not (expected := " ".join(test.expected.split())):
            raise ValueError("'expected' is empty")
        fields: dict[str, Any] = {
            "description": expected,
            "assert": assertions_of(test.check, test.values, expected, test.input, model),
        }
        if isinstance(test, _AgentTest):
            fields["tools"] = self._tooling.scripted(test.results)
            fields["assert"] = self._tooling.assertions(test.check, test.values) or fields["assert"]
        fields |= {"input": test.input} if test.input.strip() else {}
        return self.scenario_of(test.name, values_of(test.variables), fields, self.target.variables())

    def scenario_of(self, name: str, values: dict[str, Any], fields: dict[str, Any], needed: Sequence[str]) -> Scenario:
        """One that this target can run. Raises ValueError, with what the model has to correct."""
        if missing := {*needed} - values.keys():
            raise ValueError(f"the variable {min(missing)} has no value")
        fields = fields | {"name": shorten(" ".join(name.split()), 60) or "test", "vars": values}
        try:
            scenario = Scenario.model_validate(fields | {"tags": [MODEL_WRITTEN, *fields.get("tags", ())]})
            self.target.require_input([scenario])
            self.target.preflight([scenario])
        except ValidationError as error:
            [first, *_] = error.errors()
            raise ValueError(f"{first['loc'][0] if first['loc'] else 'the test'}: {first['msg']}") from error
        except UserError as error:
            raise ValueError(str(error)) from error
        return scenario


def named_apart(scenario: Scenario, taken: Counter[str]) -> Scenario:
    name = scenario.name
    while taken[name]:
        taken[scenario.name] += 1
        name = f"{scenario.name} ({taken[scenario.name]})"
    taken[name] += 1
    return scenario.model_copy(update={"name": name})


def assertions_of(check: Check, values: list[str], expected: str, request: str, model: Model) -> list[dict[str, Any]]:
    values = [value for value in values if value.strip()]
    match check:
        case "mentions":
            # A word that the request holds can be echoed by an assistant that knows nothing.
            if words := [value for value in values if plain(value) not in plain(request)]:
                by_code = {"type": "icontains-any", "value": words}
                return [by_code if model.is_local else {"type": "mentions", "value": {"any": words, "or": expected}}]
        case "regex" | "not-regex" if values:
            return [{"type": check, "value": value} for value in values]
        case "json":
            return [{"type": "is-json", "value": {"required": values} if values else None}]
        case "most-words" if values and (most := re.search(r"\d{1,6}", values[0])):
            return [{"type": "word-count", "value": {"min": 1, "max": max(int(most[0]), 1)}}]
    return [{"type": "llm-rubric", "value": expected}]


def values_of(variables: Sequence[Variable]) -> dict[str, Any]:
    return {each.name.strip("${} "): _value(each.value) for each in variables}


def _value(written: str) -> object:
    try:
        value = json.loads(written)
    except (ValueError, RecursionError):
        return written
    return value if isinstance(value, dict | list | bool) else written
