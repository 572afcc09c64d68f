"""Having a model turn one logged request into a scenario: it finds the personal details, and writes the checks."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from expertbank.llm.models import Model, Request
from expertbank.prompts.variables import as_text
from expertbank.review.derived.instructions import Instruction, request_for
from expertbank.review.derived.sentences import text_of
from expertbank.review.derived.writing import (
    CHECKS,
    PROMPT_CHARACTERS,
    Check,
    Variable,
    Writer,
    assertions_of,
    values_of,
)
from expertbank.review.logs.rows import Logged
from expertbank.review.run import Sampler
from expertbank.safety.escaping import shorten
from expertbank.safety.fencing import fence
from expertbank.safety.personal import in_each_text
from expertbank.scenarios.scenario import Scenario, as_dialogue

MOST_CHECKS = 3
FROM_LOGS = "from-logs"

_TASK = f"""\
You turn a real request to an AI assistant into a test, which will be committed to a repository that many people \
read. You are given the assistant's prompt, a numbered list of its instructions, and the request. The assistant will \
reply once, in text, to the request's last turn.

personal: everything in the request that could identify a private person or give access to something. That is names, \
user names, street addresses and postcodes, dates of birth, phone, account, order and ID numbers, passwords, and links \
that hold any of these. Leave out products, amounts, ordinary dates, public figures, what the prompt itself says, and \
stand-ins that are in place already (example.com, 555, 4111, 192.0.2, [redacted]).
- text: copied exactly. List a first name and a surname apart, and each spelling or letter case on its own.
- stand_in: an invented value of the same kind, form and language, which leaves the right reply the same. Code puts \
it in the place of the text, so use the stand-ins in all else that you write.

variables: a realistic value for each variable that is listed as missing. Write a list, an object, true or false as \
JSON.

checks: one for each of the instructions that most decide the reply to this request, and at most {MOST_CHECKS}. Every \
reply that follows the prompt must pass, however it is worded. So take only an instruction that surely applies here, \
and ask for nothing that the prompt does not. Prefer those that a capable assistant would not follow untold.
- instruction: its number.
{CHECKS}

name: two to four words for what the request is about, with nothing personal.
unfit: empty, unless no instruction decides anything in the reply. Then say why in a few words, and give no checks."""


class _Detail(BaseModel):
    text: str
    stand_in: str


class _Check(BaseModel):
    instruction: int
    expected: str
    check: Check
    values: list[str]


class _Test(BaseModel):
    personal: list[_Detail]
    variables: list[Variable]
    checks: list[_Check]
    name: str
    unfit: str


@dataclass(frozen=True)
class CheckWriter:
    writer: Writer
    instructions: Sequence[Instruction]
    slot: str | None
    """The variable that a scenario's input fills."""

    def request(self, logged: Logged, model: Model) -> Request:
        numbered = "\n".join(
            f"{at}. {shorten(' '.join(it.quote.split()), 300)}" for at, it in enumerate(self.instructions, 1)
        )
        shared = (
            fence("prompt", shorten(text_of(self.writer.sentences), PROMPT_CHARACTERS)),
            fence("instructions", numbered),
        )
        values = "\n".join(f"{name}: {as_text(value)}" for name, value in logged.values.items())
        missing = "\n".join(self._missing(logged))
        material = {"variables": values, "missing-variables": missing, "request": as_dialogue(logged.turns)}
        fenced = (fence(label, text) for label, text in material.items() if text)
        return request_for(model, _TASK, *fenced, shared="\n\n".join(shared))

    async def write(self, logged: Logged, sampler: Sampler) -> Scenario | str:
        """The scenario, or why there is none. Raises `NoAnswer`."""
        model = sampler.judge_model
        test = await sampler.ask(self.request(logged, model), _Test, lambda test: self._read(test, logged, model))
        return self._read(test, logged, model)

    def _read(self, test: _Test, logged: Logged, model: Model) -> Scenario | str:
        """Raises ValueError, with what the model has to correct."""
        mask = _masking(test.personal, logged.text)
        if not (checks := test.checks[:MOST_CHECKS]):
            return mask(" ".join(test.unfit.split())).rstrip(".") or "no instruction bears on it"
        if not all(1 <= each.instruction <= len(self.instructions) and each.expected.strip() for each in checks):
            raise ValueError(f"each check needs 'expected', and an instruction from 1 to {len(self.instructions)}")
        given = values_of(test.variables)
        turns = [replace(turn, content=mask(turn.content)) for turn in logged.turns]
        values = in_each_text(
            {name: given[name] for name in self._missing(logged) if name in given} | logged.values, mask
        )
        if names_a_file(values):
            raise ValueError("a variable's value is a file:// address. Give the text itself")
        expected = [mask(" ".join(each.expected.split())) for each in checks]
        fields: dict[str, Any] = {"description": "; ".join(each.rstrip(".") for each in expected) + ".", "assert": []}
        for each, says in zip(checks, expected, strict=True):
            fields["assert"] += assertions_of(each.check, list(map(mask, each.values)), says, mask(logged.text), model)
        if turns:
            dialogue = [{"role": turn.role, "content": turn.content} for turn in turns]
            fields["input"] = dialogue if len(turns) > 1 else turns[0].content
        return self.writer.scenario_of(mask(test.name), values, fields | {"tags": [FROM_LOGS]}, self._missing(logged))

    def _missing(self, logged: Logged) -> list[str]:
        known = {*logged.values, self.slot if logged.turns else None}
        return [name for name in self.writer.target.variables() if name not in known]


def names_a_file(values: dict[str, Any]) -> bool:
    """In a scenario file, such a value stands for a file of the repository."""
    return '"file://' in as_text(values)


def _masking(details: Sequence[_Detail], text: str) -> Callable[[str], str]:
    """Raises ValueError, which must not repeat a detail."""
    stand_ins = {each.text.strip(): each.stand_in.strip() for each in details if each.text.strip()}
    if not all(re.search(_whole(old), text) for old in stand_ins):
        raise ValueError("a 'text' under 'personal' is not in the request. Copy whole words, exactly")
    if any(not new or old.casefold() == new.casefold() for old, new in stand_ins.items()):
        raise ValueError("a 'stand_in' is empty, or is the same as its text")
    if not stand_ins:
        return lambda text: text
    pattern = re.compile("|".join(map(_whole, sorted(stand_ins, key=len, reverse=True))))
    return lambda text: pattern.sub(lambda found: stand_ins[found[0]], text)


def _whole(detail: str) -> str:
    """Ann is in Anns and not in Annual, and 311 is not in 23110. Scripts that write no spaces have no edges."""
    before = r"(?<!\d)" if detail[0].isdigit() else "(?<![A-Za-z])" * (detail[0].isascii() and detail[0].isalpha())
    after = r"(?!\d)" if detail[-1].isdigit() else "(?![a-z]{2})" * (detail[-1].isascii() and detail[-1].isalpha())
    return before + re.escape(detail) + after
