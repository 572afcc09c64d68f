"""The class behind every expert. An expert made of data files alone is an instance of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import ConfigDict, Field

from expertbank.experts.definition import Definition
from expertbank.experts.observations import (
    NUMBER_INQUIRY,
    FinalNumber,
    Findings,
    Inquiry,
    criteria_inquiry,
    criteria_of,
)
from expertbank.experts.scenarios import Scenario
from expertbank.files.authored import Authored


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


class Expectation(Authored):
    model_config = ConfigDict(extra="allow")


class ExpectedNumber(Expectation):
    value: float
    tolerance: float = Field(default=0, ge=0)


def kind_of(expected: Mapping[str, Any]) -> str:
    return next((str(value).strip().lower() for key, value in expected.items() if key.lower() == "type"), "")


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
