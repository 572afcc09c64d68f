"""An expert: a Markdown file that says what it covers and how it judges, and the class that applies it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field

from expertbank.errors import UserError
from expertbank.files import front_matter
from expertbank.files.authored import AnyCase, Authored, Version
from expertbank.scenarios.expected import ExpectedNumber, criteria_of, kind_of
from expertbank.scenarios.scenario import Scenario
from expertbank.scorers.judge import NUMBER_INQUIRY, FinalNumber, Findings, Inquiry, Judge, criteria_inquiry
from expertbank.scorers.score import CannotCheck, Score
from expertbank.transcript import Step, Transcript
from expertbank.trials.tries import Try


def valid_domain(domain: str) -> str:
    if not re.fullmatch(r"[^\W_][\w-]{0,49}", domain):
        raise ValueError(f"'{domain}' cannot name a domain. Use letters, digits and hyphens, as in customer-support.")
    return domain


Domain = Annotated[str, AnyCase, AfterValidator(valid_domain)]
Terms = Annotated[
    list[Annotated[str, BeforeValidator(lambda term: term.strip() if isinstance(term, str) else term)]],
    BeforeValidator(lambda terms: terms.split(",") if isinstance(terms, str) else terms),
]


class Header(Authored):
    version: Version = 1
    """The version of this format."""
    name: str = Field(min_length=1)
    """Shown in reports."""
    domain: Domain
    """The one word that settings, flags and scenario files know it by."""
    description: str = ""
    """Its words help to detect the prompts that it is for."""
    keywords: Terms = []
    """Terms that mark a prompt as this expert's. One in the first sentence can decide."""
    related: Terms = []
    """Terms that other subjects use too, which count for less."""
    metrics: dict[Annotated[str, AnyCase], str] = {}
    """A label for each scenario tag whose pass rate is reported."""


@dataclass(frozen=True)
class Definition:
    header: Header
    standards: str
    path: str


def load_definition(text: str, path: str) -> Definition:
    header, body = front_matter.load(Header, text, path)
    if not body.strip():
        raise UserError(f"{path}: nothing follows the front matter. Write there how the expert judges an answer.")
    return Definition(header, body.strip(), path)


@dataclass(frozen=True)
class Evaluation:
    """One answer, and what the judge saw in it."""

    answer: str
    observed: Any
    """Its attributes depend on the form of `expected`: see docs/experts.md. Its quotes are in the answer."""


@dataclass(frozen=True)
class ScenarioResult:
    """One scored answer to one scenario."""

    scenario: Scenario
    answer: str
    passed: bool
    reason: str = ""
    """Why it failed. Empty if it passed."""
    quote: str = ""
    """The words of the answer that the judge relied on."""
    evaluation: Evaluation | None = None
    """None when `expected` was not put to the judge."""
    steps: tuple[Step, ...] = ()
    """The turns in which tools were called, before the answer."""
    grades: tuple[float, ...] = ()
    """Its graded scores, in the order of the checks."""
    tries: tuple[Try, ...] = ()
    """Those that were refused or cut off, and then the one that gave the answer."""
    judged: dict[str, Any] | None = None
    """What the judge was asked, if it had the last word."""


def share(outcomes: Iterable[bool]) -> float | None:
    counted = list(outcomes)
    return sum(counted) / len(counted) if counted else None


class BaseExpert:
    """Subclass it and override any of `check_if_passed`, `calculate_metrics` and `format_metrics`."""

    _labels: ClassVar[dict[str, str]] = {"pass_rate": "Pass rate"}

    def __init__(self, definition: Definition) -> None:
        self.definition = definition

    @property
    def name(self) -> str:
        return self.definition.header.name

    @property
    def domain(self) -> str:
        return self.definition.header.domain

    def check_if_passed(self, evaluation: Evaluation, expected: dict[str, Any]) -> bool:
        """Whether an answer passes, given what the judge saw in it and the scenario's `expected`."""
        return self._problem(evaluation, expected) is None

    def calculate_metrics(self, results: Sequence[ScenarioResult]) -> dict[str, float]:
        """Figures for one version of a prompt, from one typical result for each scenario."""
        metrics = {"pass_rate": share(result.passed for result in results)} | {
            tag: share(result.passed for result in results if tag in result.scenario.tags)
            for tag in self.definition.header.metrics
        }
        return {name: value for name, value in metrics.items() if value is not None}

    def format_metrics(self, metrics: dict[str, float]) -> dict[str, str]:
        """A label and a text for each row of the report's table."""
        labels = self._labels | self.definition.header.metrics
        return {
            labels.get(name, name.replace("_", " ").capitalize()): f"{value:.0%}" if name in labels else f"{value:g}"
            for name, value in metrics.items()
        }

    def _inquiry(self, expected: dict[str, Any]) -> Inquiry:
        return NUMBER_INQUIRY if kind_of(expected) == "number" else criteria_inquiry(criteria_of(expected))

    def _problem(self, evaluation: Evaluation, expected: dict[str, Any]) -> str | None:
        observed = evaluation.observed
        if isinstance(observed, FinalNumber):
            wanted = ExpectedNumber.model_validate(expected)
            if observed.number is None:
                return f"should give {wanted.value:.10g}, but gives no single number"
            within = abs(observed.number - wanted.value) <= wanted.tolerance + 1e-9 * max(1, abs(wanted.value))
            return None if within else f"should give {wanted.value:.10g}, not {observed.number:.10g}"
        findings = observed.findings if isinstance(observed, Findings) else []
        missed = (pair for pair in zip(criteria_of(expected), findings, strict=True) if not pair[1].met)
        return next((f'misses "{criterion}": {finding.explanation}' for criterion, finding in missed), None)


@dataclass(frozen=True)
class ExpertScorer:
    expert: BaseExpert
    expected: dict[str, Any]
    needs_judge = True

    async def score(self, transcript: Transcript, judge: Judge) -> Score:
        observed = await judge.observe(self.expert._inquiry(self.expected), transcript)
        evaluation = Evaluation(str(transcript.answer), observed)
        try:
            passed: object = self.expert.check_if_passed(evaluation, dict(self.expected))
        except Exception as error:  # A bug in a user's expert is not the prompt's fault.
            raise CannotCheck(f"check_if_passed of {self.expert.name} raised {error!r}") from error
        if not isinstance(passed, bool):
            raise CannotCheck(f"check_if_passed of {self.expert.name} gave {passed!r:.40}, not True or False")
        reason = "" if passed else self.expert._problem(evaluation, self.expected) or "fails the expert's own check"
        telling = min(observed.findings, key=lambda each: each.met) if isinstance(observed, Findings) else observed
        return Score(passed, reason, telling.quote, evaluation)
