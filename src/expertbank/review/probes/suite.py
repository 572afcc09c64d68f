"""`expertbank scenarios generate`: a first suite for a prompt, holding only what it passes reliably today."""

import json
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from expertbank.experts.expert import BaseExpert
from expertbank.experts.library import Library
from expertbank.llm.failures import NoAnswer
from expertbank.prompts.locations import SEPARATOR
from expertbank.results import Verdict
from expertbank.review.probes.writing import Written, write_scenarios
from expertbank.review.result import GeneratedScenario, GeneratedSuite
from expertbank.review.run import Sampler, Unscored, all_of
from expertbank.review.verdict import tally
from expertbank.safety.escaping import counted
from expertbank.safety.redaction import redact
from expertbank.scenarios.files import SCENARIOS
from expertbank.scenarios.scenario import Scenario
from expertbank.targets.target import Target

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
