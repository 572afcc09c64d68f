"""Scenarios that a model writes: probes for one edit, and a first suite for a prompt."""

import contextlib
import json
import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from expertbank.errors import UserError
from expertbank.experts.expert import BaseExpert
from expertbank.experts.library import Library
from expertbank.llm.failures import NoAnswer
from expertbank.llm.models import Message, Request
from expertbank.prompts.locations import SEPARATOR
from expertbank.results import Verdict
from expertbank.review.blame import Reviewed
from expertbank.review.result import GeneratedScenario, GeneratedSuite, Probe, Tally
from expertbank.review.run import Sample, Sampler, Unscored, all_of
from expertbank.review.verdict import tally
from expertbank.safety.escaping import counted, shorten
from expertbank.safety.fencing import SECURITY_RULES, fence
from expertbank.safety.redaction import redact
from expertbank.scenarios.files import SCENARIOS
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


SAMPLES = 5
MOST_SCENARIOS = 40

_TASK = """\
You are given an assistant's prompt. Write tests that the assistant passes today, and would fail if one instruction \
or fact were lost from the prompt. Cover different parts of it, the most important first: its facts, its rules, what \
it must decline, and the form of its answers. Test nothing that any assistant would do without being told."""


@dataclass(frozen=True)
class SuiteWriter:
    target: Target
    expert: BaseExpert
    sampler: Sampler

    async def generate(self, count: int, file: str) -> tuple[GeneratedSuite, str | None]:
        """The result, and the text for `file` if there is any."""
        result = GeneratedSuite(
            verdict=Verdict.INCONCLUSIVE, reason="", prompt=self.target.path, usage=self.sampler.client.usage
        )
        try:
            written = await write_scenarios(_TASK, self.target, count, self.sampler)
        except NoAnswer as error:
            result.reason = f"No scenarios were written: {str(error).rstrip('.')}."
            return result, None
        result.scenarios = await all_of(map(self._try, written))
        kept = [each for each, tried in zip(written, result.scenarios, strict=True) if tried.outcome == "kept"]
        gaps = [each.note for each in result.scenarios if each.outcome == "unscored"]
        if not gaps:
            result.verdict = Verdict.PASS if kept else Verdict.FAIL
        total = counted(len(written), "model-written scenario")
        if kept:
            result.file = file
            result.reason = f"Saved {len(kept)} of {total} to {file}. Each passed {SAMPLES} times in {SAMPLES}. "
            result.reason += "Read them before you commit: they record what the prompt does, not what it should do."
        else:
            result.reason = f"Nothing was saved: of {total}, none passed {SAMPLES} times in {SAMPLES}."
        if gaps:
            result.reason += f" {len(gaps)} could not be scored: {gaps[0].rstrip('.')}."
        return result, self._text(kept) if kept else None

    async def _try(self, written: Written) -> GeneratedScenario:
        scenario = written.scenario
        samples = [await self.sampler.sample(self.target, scenario, 0, self.expert)]
        if tally(samples).passed:
            samples += await all_of(
                self.sampler.sample(self.target, scenario, n, self.expert) for n in range(1, SAMPLES)
            )
        counts = tally(samples)
        return GeneratedScenario(
            name=scenario.name,
            question=scenario.question,
            behaviour=written.behaviour,
            outcome="unreliable" if counts.passed < counts.samples else "unscored" if counts.unscored else "kept",
            tally=counts,
            note=next((each.reason for each in samples if isinstance(each, Unscored)), ""),
        )

    def _text(self, kept: list[Written]) -> str:
        suite = {
            "version": 1,
            "description": (
                f"Model-written, by {self.sampler.judge_model}. {self.target.model} passed each scenario "
                f"{SAMPLES} times in {SAMPLES}. Check that each one asks for what you want, "
                "then rewrite this note."
            ),
            "prompts": [_as_pattern(self.target.path)],
            "scenarios": [_as_written(each.scenario) for each in kept],
        }
        return redact(json.dumps(suite, indent=2, ensure_ascii=False), self.sampler.client.endpoints.secrets) + "\n"


def suite_path(prompt_path: str, library: Library) -> str:
    """Named for the prompt, with its folders too where that name belongs to a domain or to another prompt's suite."""
    file, _, part = prompt_path.partition(SEPARATOR)
    path = PurePosixPath(file)
    words = [
        re.sub(r"[\W_]+", "-", part.lower()).strip("-")
        for part in (*path.parent.parts, f"{path.stem} {part}", path.suffix)
    ]
    folders, stem, suffix = words[:-2], words[-2] or "prompt", words[-1]
    names = [[stem], [*folders[-1:], stem], [*folders, stem], [*folders, stem, suffix, "prompt"]]
    for name in ("-".join(filter(None, each))[-100:].lstrip("-") for each in names):
        suite = library.files.suites.get(name)
        if suite and suite.prompts == [_as_pattern(prompt_path)] and suite.path.endswith(".json"):
            return suite.path
        if not suite and name not in library.definitions:
            break
    return f"{SCENARIOS}/{name}-tests.json"


def _as_written(scenario: Scenario) -> dict[str, object]:
    return scenario.model_dump(by_alias=True, exclude_defaults=True)


def _as_pattern(path: str) -> str:
    """A pattern for this path alone. A backslash escapes nothing here: it is read as a Windows separator."""
    literal = re.sub(r"[*?\[]", lambda special: "?" if special[0] == "[" else f"[{special[0]}]", path)
    return literal if "/" in literal and literal[0] not in "!#" else f"/{literal}"
