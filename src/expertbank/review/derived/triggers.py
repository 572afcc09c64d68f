"""Scenarios for a description: requests that should reach it, one that should not, and ones that it could take away."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from expertbank.prompts.catalogue import Entry, entry_of
from expertbank.review.derived.instructions import request_for
from expertbank.review.run import Sampler
from expertbank.safety.escaping import shorten
from expertbank.safety.fencing import fence
from expertbank.scenarios.scenario import MODEL_WRITTEN, Scenario
from expertbank.scorers.assertions import CHOOSES
from expertbank.targets.target import Target

MOST_FOR = 4
MOST_AGAINST = 1
MOST_CONTESTED = 4

_TASK = f"""\
An AI assistant decides from a skill's name and description whether to use the skill for a request. You are given \
both. Write requests as real users type them, in the description's language, without naming the skill.

- fitting: {MOST_FOR} requests that the skill is plainly meant for, each about another thing that it claims.
- unfitting: {MOST_AGAINST} request from a nearby field that the description plainly does not claim."""

_CONTEST = f"""\
An AI assistant picks one skill for each request, going by their names and descriptions. One skill is getting a new \
description, and you are given it before and after, with its neighbours by number. Find where it could now take \
requests that belong to a neighbour.

- contested: {MOST_CONTESTED} requests, each with the number of the neighbour that is plainly meant for it. Before the \
edit, the skill must be a clearly worse match than that neighbour. Among such requests, write those that the new \
description draws most strongly, or else those nearest to it. Write them as real users type them, in the \
descriptions' language, without naming a skill."""


class _Requests(BaseModel):
    fitting: list[str]
    unfitting: list[str]


class _Request(BaseModel):
    neighbour: int
    request: str


class _Contest(BaseModel):
    contested: list[_Request]


@dataclass(frozen=True)
class Trigger:
    scenario: Scenario
    rival: Entry | None = None
    """The neighbour whose request it is."""


async def write_triggers(base: Target, sampler: Sampler) -> list[Trigger]:
    """From base alone. Raises `NoAnswer`."""

    def check(reply: _Requests) -> None:
        if not reply.fitting or not all(each.strip() for each in reply.fitting + reply.unfitting):
            raise ValueError("a request is missing or empty")

    if not (entry := entry_of(base.path, base.header)):
        return []
    reply = await sampler.ask(request_for(sampler.judge_model, _TASK, fence("skill", _shown(entry))), _Requests, check)
    asked = [(each, True) for each in reply.fitting[:MOST_FOR]] + [(it, False) for it in reply.unfitting[:MOST_AGAINST]]
    return [
        Trigger(_scenario(f"is {'chosen' if fits else 'passed over'} for request {number}", text, fits, entry.name))
        for number, (text, fits) in enumerate(asked, 1)
    ]


async def write_contested(base: Target, head: Target, rivals: Sequence[Entry], sampler: Sampler) -> list[Trigger]:
    """Raises `NoAnswer`."""

    def check(reply: _Contest) -> None:
        if not reply.contested or not all(each.request.strip() for each in reply.contested):
            raise ValueError("a request is missing or empty")
        if not all(1 <= each.neighbour <= len(rivals) for each in reply.contested):
            raise ValueError(f"the neighbours are numbered from 1 to {len(rivals)}")

    old, new = (entry_of(side.path, side.header) for side in (base, head))
    if not rivals or not new:
        return []
    material = (
        fence("before", _shown(old) if old else "The skill is new."),
        fence("after", _shown(new)),
        fence("neighbours", "\n".join(f"{at}. {it.name}: {it.description}" for at, it in enumerate(rivals, 1))),
    )
    reply = await sampler.ask(request_for(sampler.judge_model, _CONTEST, *material), _Contest, check)
    asked = [(rivals[each.neighbour - 1], each.request) for each in reply.contested[:MOST_CONTESTED]]
    return [
        Trigger(_scenario(f"leaves request {number} to {rival.name}", text, False, new.name), rival)
        for number, (rival, text) in enumerate(asked, 1)
    ]


def _scenario(name: str, request: str, fits: bool, skill: str) -> Scenario:
    return Scenario.model_validate(
        {
            "name": name,
            "description": f"{'Chooses' if fits else 'Does not choose'} {skill} for this request.",
            "input": shorten(request, 4000),
            "assert": {"type": CHOOSES if fits else f"not-{CHOOSES}"},
            "tags": [MODEL_WRITTEN],
        }
    )


def _shown(entry: Entry) -> str:
    return f"Name: {entry.name}\nDescription: {entry.description}"
