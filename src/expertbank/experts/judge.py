"""Scoring one answer. The judge sees the question and the answer: never the prompt, nor which version gave it."""

from dataclasses import dataclass
from typing import Any

from expertbank.experts.base import BaseExpert, Evaluation, ScenarioResult
from expertbank.experts.observations import Findings, Inquiry, Observation, criteria_inquiry
from expertbank.experts.patterns import CannotCheck
from expertbank.experts.scenarios import Scenario
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Answer, Message, Model, Request
from expertbank.safety.fencing import SECURITY_RULES, fence

JUDGEMENT_TOKENS = 4096


@dataclass(frozen=True)
class Judge:
    expert: BaseExpert
    client: ModelClient
    model: Model

    async def score(self, scenario: Scenario, question: str, given: Answer | str, sample: int) -> ScenarioResult:
        """Raises `NoAnswer` or `CannotCheck` when it cannot tell. The cheapest checks come first."""
        reply = Answer(given) if isinstance(given, str) else given
        answer = str(reply)
        for assertion in scenario.assertions:
            if not assertion.is_judged and (problem := assertion.problem_with(reply.text, reply.calls)):
                return ScenarioResult(scenario, answer, False, problem)
        if scenario.needs_judge and not answer.strip():
            return ScenarioResult(scenario, answer, False, "is empty")
        quote = ""
        if rubrics := [assertion for assertion in scenario.assertions if assertion.is_judged]:
            judged = await self._observe(
                criteria_inquiry([each.rubric for each in rubrics]), question, answer, sample, scenario.name
            )
            for rubric, finding in zip(rubrics, judged.findings, strict=True):
                quote = finding.quote
                if finding.met == rubric.is_negated:
                    problem = (
                        f'should {"not " if rubric.is_negated else ""}meet "{rubric.rubric}": {finding.explanation}'
                    )
                    return ScenarioResult(scenario, answer, False, problem, quote)
        if not scenario.expected:
            return ScenarioResult(scenario, answer, True, quote=quote)

        observed = await self._observe(self.expert._inquiry(scenario.expected), question, answer, sample, scenario.name)
        evaluation = Evaluation(answer, observed)
        passed = self._passes(evaluation, scenario)
        reason = "" if passed else self.expert._problem(evaluation, scenario.expected) or "fails the expert's own check"
        return ScenarioResult(scenario, answer, passed, reason, _key_quote(observed), evaluation)

    async def _observe(self, inquiry: Inquiry, question: str, answer: str, sample: int, series: str) -> Any:
        system = f"{self.expert.definition.standards}\n\n{SECURITY_RULES}\n\nReply with one JSON object."
        material = Message("user", f"{fence('question', question)}\n\n{fence('answer', answer)}\n\n{inquiry.task}")
        # Each draw gets its own judgement, so that one slip of the judge is not counted again.
        request = Request(self.model, system, (material,), JUDGEMENT_TOKENS, "low", sample=sample, series=series)
        shape: Any = inquiry.shape
        return await self.client.structured(request, shape, lambda observed: observed.verify(answer))

    def _passes(self, evaluation: Evaluation, scenario: Scenario) -> bool:
        try:
            passed: object = self.expert.check_if_passed(evaluation, dict(scenario.expected))
        except Exception as error:  # A bug in a user's expert is not the prompt's fault.
            raise CannotCheck(f"check_if_passed of {self.expert.name} raised {error!r}") from error
        if not isinstance(passed, bool):
            raise CannotCheck(f"check_if_passed of {self.expert.name} gave {passed!r:.40}, not True or False")
        return passed


def _key_quote(observed: Observation | Findings) -> str:
    if isinstance(observed, Findings):
        return min(observed.findings, key=lambda finding: finding.met).quote
    return observed.quote
