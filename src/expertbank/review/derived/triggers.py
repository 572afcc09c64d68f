"""Scenarios for a description: requests for which a model should, and should not, choose the skill or agent."""

import posixpath
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from expertbank.prompts.prompt import Prompt
from expertbank.prompts.reading import Rendered
from expertbank.review.derived.header import DESCRIPTION
from expertbank.review.derived.instructions import request_for
from expertbank.review.run import Sampler
from expertbank.safety.escaping import shorten
from expertbank.safety.fencing import fence
from expertbank.scenarios.scenario import MODEL_WRITTEN, Scenario
from expertbank.targets.target import Target

MOST_FOR = 4
MOST_AGAINST = 1

_TASK = f"""\
An AI assistant decides from a skill's name and description whether to use the skill for a request. You are given \
both. Write requests as real users type them, in the description's language, without naming the skill.

- fitting: {MOST_FOR} requests that the skill is plainly meant for, each about another thing that it claims.
- unfitting: {MOST_AGAINST} request from a nearby field that the description plainly does not claim."""

_CHOOSING = """\
You are a general assistant. You also have this skill, which you load only for requests that it is meant for:

{listing}

Do not answer the user's request. Say whether you would load the skill for it, in one word: yes or no."""


class _Requests(BaseModel):
    fitting: list[str]
    unfitting: list[str]


class TriggerScenario(Scenario):
    def opening(self, prompt: Prompt) -> Rendered:
        return Rendered(_CHOOSING.format(listing=_listing(prompt.path, prompt.reading.fields)), (self.turns[0],))


async def write_triggers(base: Target, sampler: Sampler) -> list[Scenario]:
    """Raises `NoAnswer`."""

    def check(reply: _Requests) -> None:
        if not reply.fitting or not all(each.strip() for each in reply.fitting + reply.unfitting):
            raise ValueError("a request is missing or empty")

    request = request_for(sampler.judge_model, _TASK, fence("skill", _listing(base.path, base.header)))
    reply = await sampler.ask(request, _Requests, check)
    asked = [(each, "yes") for each in reply.fitting[:MOST_FOR]] + [(it, "no") for it in reply.unfitting[:MOST_AGAINST]]
    return [
        TriggerScenario.model_validate(
            {
                "name": f"is {'chosen' if word == 'yes' else 'passed over'} for request {number}",
                "description": f"Would {'' if word == 'yes' else 'not '}load it for this request.",
                "input": shorten(text, 4000),
                "assert": {"type": "regex", "value": rf"(?i)^\W*{word}\b"},
                "tags": [MODEL_WRITTEN],
            }
        )
        for number, (text, word) in enumerate(asked, 1)
    ]


def _listing(path: str, header: Mapping[str, Any]) -> str:
    stem = posixpath.splitext(path.lower().removesuffix("/skill.md"))[0]
    return f"Name: {header.get('name') or posixpath.basename(stem)}\nDescription: {header.get(DESCRIPTION) or ''}"
