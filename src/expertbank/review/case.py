"""A prompt whose verdict is in, as blame, fixes and probes see it."""

import functools
import re
from dataclasses import dataclass, replace

from expertbank.experts.judge import Judge
from expertbank.experts.scenarios import Scenario
from expertbank.llm.failures import NoAnswer
from expertbank.llm.models import Model
from expertbank.review.edits import Edit, unified_diff
from expertbank.review.plan import Plan
from expertbank.review.preflight import preflight
from expertbank.review.result import FileReview, ScenarioReview
from expertbank.review.sampling import Sample, Sampler, Unscored, Version
from expertbank.review.trials.protocol import Outcome

_OWN_TESTS = re.compile(r"^(?:testData|evaluators):.*\n?(?:[ \t#-].*\n?|\n)*", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Case:
    review: FileReview
    plan: Plan
    judge: Judge
    sampler: Sampler

    @property
    def head_text(self) -> str:
        return self.plan.head.prompt.text

    @property
    def base_text(self) -> str:
        """Empty for a new prompt."""
        return self.plan.base.prompt.text if self.plan.base else ""

    @functools.cached_property
    def edit(self) -> Edit:
        return Edit(self.base_text, self.head_text)

    @property
    def diff(self) -> str:
        """For a model to read."""
        return unified_diff(without_tests(self.base_text), without_tests(self.head_text), "prompt", context=1)

    @functools.cached_property
    def seen(self) -> dict[str, ScenarioReview]:
        return {each.name: each for each in self.review.scenarios}

    @functools.cached_property
    def scenarios(self) -> list[Scenario]:
        """Those that had a say in the verdict, with the checks that had one."""
        counted = {
            name for name, each in self.seen.items() if not each.advisory and each.outcome != Outcome.NOT_APPLICABLE
        }
        checked = (each.without_judge() if self.judge.model.is_local else each for each in self.plan.scenarios)
        return [each for each in checked if each and each.name in counted]

    def line(self, index: int) -> int:
        """The head file's number for the prompt's line at `index`."""
        return index + self.plan.head.prompt.first_line

    def version(self, text: str) -> Version:
        """The prompt with other text. Raises `UserError` if that cannot be loaded or rendered."""
        head, base = self.plan.head, self.plan.base
        prompt = head.prompt.with_text(text)
        preflight(prompt, self.scenarios)
        names_the_old_model = base and base.prompt.model == prompt.model != head.prompt.model
        return replace(base if base and names_the_old_model else head, prompt=prompt)

    def requests_of(self, version: Version) -> tuple[Model, str]:
        """Equal for two versions that a model cannot tell apart."""
        return version.model, preflight(version.prompt, self.scenarios).fingerprint

    async def sample(self, version: Version, scenario: Scenario, number: int) -> Sample:
        return await self.sampler.sample(version, scenario, number, self.judge)


def require_scored(samples: list[Sample]) -> list[bool]:
    """Whether each passed. Raises `NoAnswer`, since a gap must not be taken for either."""
    passed = []
    for sample in samples:
        if isinstance(sample, Unscored):
            raise NoAnswer(sample.reason)
        passed.append(sample.passed)
    return passed


def without_tests(text: str) -> str:
    """A .prompt.yml file holds its own tests, and a model that saw them would have none held back from it."""
    return _OWN_TESTS.sub("", text) if re.search("^messages:", text, re.MULTILINE | re.IGNORECASE) else text
