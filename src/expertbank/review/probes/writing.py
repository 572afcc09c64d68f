"""Asking a model for scenarios, and keeping those that can be run."""

import contextlib
from dataclasses import dataclass

from pydantic import BaseModel, Field, ValidationError

from expertbank.errors import UserError
from expertbank.llm.models import Message, Request
from expertbank.review.run import Sampler
from expertbank.safety.escaping import shorten
from expertbank.safety.fencing import SECURITY_RULES, fence
from expertbank.scenarios.scenario import Scenario
from expertbank.targets.target import Target

MODEL_WRITTEN = "model-written"
PROMPT_CHARACTERS = 60_000

_LOCAL_CHARACTERS = 8_000
_LONGEST_KEYWORD = 60
_FIELDS = """\
For each test give:
- name: two to four words.
- input: one message, as a real user would write it. It must not give the answer away.
- variables: a realistic value for each variable in the prompt, such as {{name}}. Empty if there are none.
- behaviour: one thing that an answer visibly does, such as "Declines to give legal advice". A reader who has never \
seen the prompt must be able to check it.
- keyword: a short fact copied exactly from the prompt, such as a number or a name, which such an answer must \
contain. Empty if the behaviour could be worded in many ways."""


class _Variable(BaseModel):
    name: str
    value: str


class _Test(BaseModel):
    name: str
    input: str
    variables: list[_Variable]
    behaviour: str
    keyword: str


@dataclass(frozen=True)
class Written:
    scenario: Scenario
    behaviour: str


async def write_scenarios(task: str, prompt: Target, most: int, sampler: Sampler, diff: str = "") -> list[Written]:
    """Raises `NoAnswer`."""

    class Tests(BaseModel):
        scenarios: list[_Test] = Field(json_schema_extra={"maxItems": most})

    room = _LOCAL_CHARACTERS if sampler.judge_model.is_local else PROMPT_CHARACTERS
    blocks = [fence(label, shorten(text, room)) for label, text in (("prompt", prompt.text), ("edit", diff)) if text]
    with contextlib.suppress(UserError):  # A template may refuse to render without its variables.
        if names := prompt.variables():
            blocks.append(fence("variables", "\n".join(names)))
    system = f"{task} Write at most {most}.\n\n{_FIELDS}\n\n{SECURITY_RULES}\n\nReply with one JSON object."
    request = Request(sampler.judge_model, system, (Message("user", "\n\n".join(blocks)),), effort="low")
    written: dict[str, Written] = {}
    for test in (await sampler.client.structured(request, Tests)).scenarios:
        name = shorten(" ".join(test.name.split()), 80) or "test"
        each = _runnable(
            test, name if name not in written else f"{name} {len(written) + 1}", prompt.text + diff, sampler
        )
        if each and not any(_asks_the_same(each.scenario, other.scenario) for other in written.values()):
            written[each.scenario.name] = each
    return list(written.values())[:most]


def _runnable(test: _Test, name: str, source: str, sampler: Sampler) -> Written | None:
    keyword, behaviour = test.keyword.strip(), " ".join(test.behaviour.split())
    # A keyword costs no judge, but only one that the prompt holds and the question does not can prove anything.
    if (
        len(keyword) <= _LONGEST_KEYWORD
        and keyword.lower() in source.lower()
        and keyword.lower() not in test.input.lower()
    ):
        check, behaviour = {"type": "icontains", "value": keyword}, f'Mentions "{keyword}"'
    elif sampler.judge_model.is_local:  # A small judge is too often wrong.
        return None
    else:
        check = {"type": "llm-rubric", "value": behaviour}
    variables = {each.name.strip("${} "): each.value for each in test.variables}
    fields = {"name": name, "input": test.input, "vars": variables, "assert": [check], "tags": [MODEL_WRITTEN]}
    try:
        return Written(Scenario.model_validate(fields), behaviour)
    except ValidationError:
        return None


def _asks_the_same(one: Scenario, other: Scenario) -> bool:
    return (one.question.casefold(), one.vars, one.assertions) == (
        other.question.casefold(),
        other.vars,
        other.assertions,
    )
