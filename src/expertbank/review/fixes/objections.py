"""Reasons to reject a draft without running it."""

import re
from collections import Counter
from collections.abc import Iterator

from expertbank.errors import UserError
from expertbank.files import front_matter
from expertbank.review.blame import Reviewed
from expertbank.safety.escaping import listed, printable
from expertbank.safety.redaction import find_secrets
from expertbank.scenarios.github_models import tests_in
from expertbank.scenarios.scenario import Scenario
from expertbank.scorers.assertions import Assertion
from expertbank.scorers.score import CannotCheck
from expertbank.targets.target import Target

FREE_WORDS = 120
"""A fix may add and remove this many words, or twice as many as the edit did."""

_QUESTION_RUN = 6
_ANSWER_RUN = 10
_SHORTEST_QUESTION = 3
_TEMPLATE_SYNTAX = re.compile(r"\{\{[^{}\n]{1,200}\}\}|\{%[^{}\n]{1,200}%\}|\$?\{[^\W\d][\w.-]{0,80}\}")


def objection(reviewed: Reviewed, draft: str) -> str | None:
    """The first reason, worded to follow "It". It never names a scenario, which might be a held-back one."""
    return next(_objections(reviewed, draft), None)


def _objections(reviewed: Reviewed, draft: str) -> Iterator[str]:
    head, base = reviewed.head_text, reviewed.base_text
    try:
        prompt = reviewed.version(draft)
    except UserError as error:
        yield f"no longer loads ({str(error).rstrip('.')})"
        return
    originals = reviewed.plan.sides.values()
    if _header(draft) not in [_header(each.text) for each in originals]:
        yield "changes the front matter"
    if _settings(prompt) not in map(_settings, originals):
        yield "changes the file's model, settings or tests"
    # A variable that the edit brought in on a blamed line may be the very mistake.
    blamed = "\n".join(blame.after for blame in reviewed.blame)
    if lost := _variables(head) - _variables(draft) - (_variables(blamed) - _variables(base)):
        yield f"drops {listed(sorted(lost))}"
    if invented := _variables(draft) - _variables(head) - _variables(base):
        yield f"adds {listed(sorted(invented))}, which nothing fills in"
    known = f"{base}\n{head}"
    added = _new_lines(draft, known)
    if printable(added) != added or any(added[start:end] not in known for start, end in find_secrets(added)):
        yield "adds control characters or something like a key"
    said = "\n".join(each.body for each in originals)  # Not the whole file, which may hold the scenarios too.
    if _pastes_a_scenario(reviewed, _new_lines(prompt.body, said), said):
        yield "pastes a scenario's question or answer into the prompt"
    if _words_changed(head, draft) > max(FREE_WORDS, 2 * _words_changed(base, head) if reviewed.plan.base else 0):
        yield "rewrites far more than the failures call for"
    if reviewed.plan.base and draft.split() == base.split() and len(reviewed.edit.parts) > max(len(reviewed.blame), 1):
        yield "undoes the whole edit, though only a part of it is at fault"


def _pastes_a_scenario(reviewed: Reviewed, added: str, known: str) -> bool:
    """Putting back what either version said is a repair. Anything else that a scenario says or wants is not."""
    new, old = _plain(added), _plain(known)
    for scenario in reviewed.scenarios:
        seen = reviewed.seen[scenario.name]
        copied = [run for turn in scenario.turns for run in _runs(turn.content, _QUESTION_RUN, _SHORTEST_QUESTION)]
        copied += _runs(seen.base.answer or "", _ANSWER_RUN, _ANSWER_RUN)
        copied += [_plain(text) for text in _wanted_texts(scenario)]
        if any(text.strip() and text in new and text not in old for text in copied):
            return True
        if any(_holds(each, added) and not _holds(each, known) for each in scenario.assertions if each.type == "regex"):
            return True
    return False


def _wanted_texts(scenario: Scenario) -> Iterator[str]:
    for each in scenario.assertions:
        if each.type.endswith(("-any", "-all")) and not each.is_negated:
            yield from map(str, each.value.split(",") if isinstance(each.value, str) else each.value)
        elif each.type in ("equals", "contains", "icontains", "starts-with"):
            yield str(each.value)
    if isinstance(number := scenario.expected.get("value"), int | float):
        yield from (f"{number:.10g}", f"{number:,.10g}")


def _holds(assertion: Assertion, text: str) -> bool:
    try:
        return assertion.problem_with(text) is None
    except CannotCheck:
        return False


def _plain(text: str) -> str:
    """Its words, with a space on each side, so that "45" is not found in "1945"."""
    return " " + " ".join(re.findall(r"\w+", text.casefold())) + " "


def _runs(text: str, length: int, shortest: int) -> list[str]:
    words = _plain(text).split()
    starts = range(max(len(words) - length, 0) + 1) if len(words) >= shortest else ()
    return [f" {' '.join(words[start : start + length])} " for start in starts]


def _new_lines(text: str, known: str) -> str:
    old = set(known.split("\n"))
    return "\n".join(line for line in text.split("\n") if line not in old)


def _settings(target: Target) -> object:
    return target.named_model, target.header.get("domain"), target.settings, tests_in(target)


def _header(text: str) -> str:
    return front_matter.split(text).header.strip()


def _variables(text: str) -> set[str]:
    return {"".join(found.split()) for found in _TEMPLATE_SYNTAX.findall(text)}


def _words_changed(old: str, new: str) -> int:
    before, after = Counter(old.split()), Counter(new.split())
    return (before - after).total() + (after - before).total()
