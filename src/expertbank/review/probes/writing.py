"""Asking a model for scenarios, and probing an edit with them."""

import contextlib
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from expertbank.errors import UserError
from expertbank.llm.models import Message, Request
from expertbank.review.blame import Reviewed
from expertbank.review.result import Probe, Tally
from expertbank.review.run import Sample, Sampler, Unscored, all_of
from expertbank.review.verdict import tally
from expertbank.safety.escaping import shorten
from expertbank.safety.fencing import SECURITY_RULES, fence
from expertbank.scenarios.scenario import Scenario
from expertbank.targets.target import Target
from expertbank.trials.protocol import Draw, Side, Steps

LEAD_TO_REPORT = 4
"""With one exception allowed, a behaviour that is a coin toss on both sides gets this far 2.3% of the time."""
ProbeOutcome = Literal["changed", "same", "unscored"]
_SIDES: tuple[Side, ...] = ("base", "head")
MOST_PROBES = 4
_TASK = """\
You are given an assistant's prompt and an edit to it, as a diff. Write tests that the assistant is likely to answer \
differently after the edit. Aim each at one thing that the edit removes, adds or rewords, the riskiest first. Write \
none if the edit cannot change any answer."""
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


async def run_probes(reviewed: Reviewed) -> tuple[list[Probe], list[str]]:
    """The probes, and notes. Raises `NoAnswer`."""
    if not reviewed.plan.base or reviewed.base_text.split() == reviewed.head_text.split():
        return [], []
    reviewed.sampler.client.endpoints.require(reviewed.sampler.judge_model)
    written = await write_scenarios(_TASK, reviewed.plan.base, MOST_PROBES, reviewed.sampler, reviewed.diff)
    gaps: list[str] = []

    async def run(each: Written) -> Probe:
        finding, samples = await reviewed.sampler.play(
            probe_trial(), reviewed.plan.sides, [each.scenario], reviewed.plan.expert
        )
        gaps.extend(sample.reason for side in samples.values() for sample in side if isinstance(sample, Unscored))
        base, head = (_typical(samples[0, side]) for side in reviewed.plan.sides)
        name, question = each.scenario.name, each.scenario.question
        return Probe(name=name, question=question, behaviour=each.behaviour, outcome=finding, base=base, head=head)

    probes = await all_of(map(run, written))
    return probes, [f"Probing stopped early: {gap.rstrip('.')}." for gap in gaps[:1]]


def _typical(samples: list[Sample]) -> Tally:
    counts = tally(samples)
    # Nobody has said which side is right, so an answer has no "problem".
    return tally(samples, show_a_pass=2 * counts.passed > counts.samples).model_copy(update={"problem": ""})


def probe_trial() -> Steps[ProbeOutcome]:
    lead = pairs = 0
    while abs(lead) < LEAD_TO_REPORT:
        if pairs - abs(lead) >= 2:
            return "same"
        base, head = yield [Draw(0, side, pairs) for side in _SIDES]
        if base is None or head is None:
            return "unscored"
        lead, pairs = lead + base - head, pairs + 1
    return "changed"
