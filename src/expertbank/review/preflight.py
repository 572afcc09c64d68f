"""Rendering a prompt for every scenario before any call, to find what is broken, missing or unchanged."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from expertbank.experts.scenarios import Scenario
from expertbank.llm.models import Message
from expertbank.prompts.prompt import QUESTION_NAMES, BadPrompt, Prompt, Rendered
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
    groups = _alike(scenarios)
    openings = _openings(prompt, groups) if scenarios else [("", prompt.ask({}, Message("user", "?")))]
    digest, unfilled = hashlib.sha256(), set[str]()
    for name, rendered in openings:
        digest.update(repr((name, rendered.system, rendered.messages, rendered.schema, rendered.tools)).encode())
        unfilled |= rendered.unfilled
    notes = [f"A scenario has no value in 'vars' for: {listed(sorted(unfilled))}."] if unfilled else []
    asking = next((group[0] for group in groups if group[0].input is not None), None)
    if asking and (slot := prompt.question_slot(asking.vars)) and slot not in QUESTION_NAMES:
        notes.append(f"With no value in 'vars' for {shorten(slot, 80)}, a scenario's input took its place.")
    return Preflight(digest.hexdigest(), sorted(unfilled), [*notes, *prompt.reading.notes])


def _alike(scenarios: Sequence[Scenario]) -> list[list[Scenario]]:
    groups: dict[object, list[Scenario]] = {}
    for each in scenarios:
        groups.setdefault((repr(each.vars), each.input is None, type(each)), []).append(each)
    return list(groups.values())


def _openings(prompt: Prompt, groups: list[list[Scenario]]) -> Iterator[tuple[str, Rendered]]:
    """One for each group, and those in which the template does more with the input than put it in the last turn."""
    for first, *others in groups:
        yield first.name, (usual := first.opening(prompt))
        if not others or first.input is None or not prompt.question_slot(first.vars):
            continue
        question = first.turns[0].content
        for each in others:
            if (rendered := each.opening(prompt)) != _asking(usual, question, each.turns[0].content):
                yield each.name, rendered


def _asking(rendered: Rendered, old: str, new: str) -> Rendered | None:
    if not rendered.messages or old not in (last := rendered.messages[-1]).content:
        return None
    asked = replace(last, content=new.join(last.content.rsplit(old, 1)))
    return replace(rendered, messages=(*rendered.messages[:-1], asked))


def moved_question(before: Prompt, after: Prompt, scenarios: Sequence[Scenario]) -> str | None:
    """Why an edit that sends the same requests may still break: the input follows the slot, whatever its name."""
    asking = [group[0].vars for group in _alike(scenarios) if group[0].input is not None] if scenarios else [{}]
    for variables in asking:
        if (old := before.question_slot(variables)) != (new := after.question_slot(variables)):
            was, now = (f"'{shorten(slot, 80)}'" if slot else "a turn of its own" for slot in (old, new))
            return (
                f"The user's input went into {was} and now goes into {now}. Nothing else that reaches the model has "
                "changed, and no scenario can show that the application follows. Check the variable's name."
            )
    return None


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
