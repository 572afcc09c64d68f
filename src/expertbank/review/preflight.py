"""Rendering a prompt for every scenario before any call, to find what is broken, missing or unchanged."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from expertbank.experts.scenarios import Scenario
from expertbank.llm.messages import Message
from expertbank.prompts.prompt import QUESTION_NAMES, BadPrompt, Prompt
from expertbank.review.wording import listed
from expertbank.safety.escaping import shorten


@dataclass(frozen=True)
class Preflight:
    fingerprint: str
    """Equal for two versions that send the same requests."""
    unfilled: list[str]
    notes: list[str]


def preflight(prompt: Prompt, scenarios: Sequence[Scenario]) -> Preflight:
    """Raises `BadPrompt`."""
    distinct = {(repr(each.vars), each.input is None, type(each)): each for each in scenarios}.values()
    openings = (each.opening(prompt) for each in distinct) if scenarios else [prompt.ask({}, Message("user", "?"))]
    digest, unfilled = hashlib.sha256(), set[str]()
    for rendered in openings:
        digest.update(repr((rendered.system, rendered.messages, rendered.schema, rendered.tools)).encode())
        unfilled |= rendered.unfilled
    notes = [f"A scenario has no value in 'vars' for: {listed(sorted(unfilled))}."] if unfilled else []
    asking = next((each for each in distinct if each.input is not None), None)
    if asking and (slot := prompt.question_slot(asking.vars)) and slot not in QUESTION_NAMES:
        notes.append(f"With no value in 'vars' for {shorten(slot, 80)}, a scenario's input took its place.")
    return Preflight(digest.hexdigest(), sorted(unfilled), [*notes, *prompt.reading.notes])


def require_a_question(prompt: Prompt, scenarios: Sequence[Scenario]) -> None:
    """A scenario that forgot its `input` would otherwise send the prompt alone, and be scored on the reply."""
    for scenario in {
        frozenset(each.vars): each for each in scenarios if type(each) is Scenario and not each.turns
    }.values():
        rendered = prompt.render(scenario.vars)
        if not rendered.messages and not any(name in prompt.body for name in scenario.vars):
            raise BadPrompt(
                f"{prompt.path}: uses none of the 'vars' of '{scenario.name}', which has no 'input'. Give it one."
            )


def untested_settings(before: Prompt | None, after: Prompt) -> list[str]:
    old, new = before.reading.unsent if before else after.reading.unsent, after.reading.unsent
    changed = sorted(name for name in {*old, *new} if old.get(name) != new.get(name))
    return [f"The change to {listed(changed)} was not tested, since a review does not send that."] if changed else []
