"""Reviewing one prompt: choose its scenarios, run the trial, and say what it showed."""

from dataclasses import dataclass

from expertbank.experts.judge import Judge
from expertbank.experts.scenarios import Scenario
from expertbank.llm.failures import NoAnswer
from expertbank.results import Verdict
from expertbank.review.legacy_trial import legacy_review
from expertbank.review.plan import Plan, not_covered
from expertbank.review.result import FileReview, ScenarioReview
from expertbank.review.sampling import Sampler, Samples
from expertbank.review.scope import out_of_scope
from expertbank.review.summaries import metrics_table, scenario_reviews, typical_results
from expertbank.review.trials.edit import edit_trial
from expertbank.review.trials.new import FEWEST_ROUNDS, MOST_ROUNDS, new_prompt_trial
from expertbank.review.trials.protocol import Decision, Outcome, Side
from expertbank.review.wording import ADD_SCENARIOS, counted, explain
from expertbank.settings import Settings


@dataclass(frozen=True)
class _Run:
    decision: Decision
    samples: Samples
    reviews: list[ScenarioReview]
    reason: str


@dataclass(frozen=True)
class Examination:
    plan: Plan
    settings: Settings
    sampler: Sampler
    judge: Judge
    evidence_to_fail: float

    async def review(self) -> FileReview:
        plan = self.plan
        if plan.legacy:
            return await legacy_review(plan, plan.legacy, self.settings, self.sampler, self.evidence_to_fail)
        if not plan.scenarios:
            return plan.without_scenarios(self.settings)
        try:
            outside = await self._not_applicable()
        except NoAnswer as error:
            return plan.review(Verdict.INCONCLUSIVE, f"Could not tell which scenarios apply to it: {error}.")
        scenarios = [each for each in plan.scenarios if each.name not in outside]
        if outside and len(scenarios) < min(self.settings.min_scenarios, len(plan.scenarios)):
            fitting = f"{len(scenarios)} of {counted(len(plan.scenarios), 'bundled scenario')}"
            review = plan.review(not_covered(self.settings), f"Not covered: {fitting} fit its purpose. {ADD_SCENARIOS}")
        else:
            review = await self._on_scenarios(scenarios)
        review.scenarios += [
            ScenarioReview(name=each.name, outcome=Outcome.NOT_APPLICABLE)
            for each in plan.scenarios
            if each.name in outside
        ]
        return plan.with_unsupported(review, self.settings)

    async def _not_applicable(self) -> set[str]:
        if not self.plan.is_bundled or self.judge.model.is_local:
            return set()
        return await out_of_scope((self.plan.base or self.plan.head).prompt, self.plan.scenarios, self.judge)

    async def _on_scenarios(self, scenarios: list[Scenario]) -> FileReview:
        deciding, advice, why_advice = self._split(scenarios)
        runs = [await self._run(deciding)] if deciding else []
        if advice:
            runs.append(await self._run(advice, advisory=True))
        decision, reason = runs[0].decision, runs[0].reason
        verdict = not_covered(self.settings) if decision.verdict == Verdict.SKIPPED else decision.verdict
        # Meeting the pass rate under a sound judge is evidence, even where missing it would have been forgiven.
        if not deciding and decision.ground != "unscored" and (verdict != Verdict.PASS or self.judge.model.is_local):
            verdict, reason = not_covered(self.settings), f"Advice only, since {why_advice}. {reason}"
        review = self.plan.review(verdict, reason)
        review.evidence = round(min(decision.evidence, 1e12), 2)
        review.ground, review.pooled_evidence = decision.ground, min(decision.pooled_evidence, 1e12)
        review.scenarios = [each for run in runs for each in run.reviews]
        if deciding and advice:
            review.notes.append(f"{counted(len(advice), 'scenario')} only advised, since {why_advice}.")
        judged = {each.name for each in scenarios if each.needs_judge}
        if cut := sum(each.name in judged and not each.needs_judge for each in deciding):
            review.notes.append(
                f"In {counted(cut, 'scenario')} only the text assertions were checked, since {why_advice}."
            )
        sides: tuple[Side, ...] = ("base", "head")
        results = ([each for run in runs for each in typical_results(run.samples, side)] for side in sides)
        try:
            review.metrics = metrics_table(self.plan.expert, *results)
        except Exception as error:  # noqa: BLE001 - a bug in a user's metrics must not lose the verdict
            review.notes.append(f"The metrics of {self.plan.expert.name} raised {error!r}.")
        return review

    def _split(self, scenarios: list[Scenario]) -> tuple[list[Scenario], list[Scenario], str]:
        """The scenarios that decide, those that only advise, and why they do."""
        plan = self.plan
        if self.judge.model.is_local:
            # Nobody sound has said that a bundled scenario fits this prompt, so its text assertions advise too.
            by_code = [None if plan.is_bundled else each.without_judge() for each in scenarios]
            advice = [each for each, checked in zip(scenarios, by_code, strict=True) if checked is None]
            return [each for each in by_code if each], advice, "a small local judge is too often wrong"
        if plan.is_bundled and plan.route.guessed and plan.base is None:
            return [], scenarios, f"its domain was only guessed (to confirm it, set `domain: {plan.route.domain}`)"
        return scenarios, [], ""

    async def _run(self, scenarios: list[Scenario], advisory: bool = False) -> _Run:
        critical, pass_rate = [each.critical for each in scenarios], self.settings.pass_rate
        if self.plan.base:
            trial = edit_trial(critical, self.evidence_to_fail)
        else:
            rounds = FEWEST_ROUNDS if advisory else MOST_ROUNDS
            trial = new_prompt_trial(critical, pass_rate, self.evidence_to_fail, rounds)
        decision, samples = await self.sampler.play(trial, self.plan.versions, scenarios, self.judge)
        reviews = scenario_reviews(scenarios, decision, samples)
        # Advice on a new prompt stops early by design, so its rate is given as it was seen.
        stopped_early = advisory and not self.plan.base and decision.ground == "too-close"
        reason = explain("rate-met" if stopped_early else decision.ground, reviews, pass_rate)
        if advisory:
            reviews = [each.model_copy(update={"advisory": True, "at_fault": False}) for each in reviews]
        return _Run(decision, samples, reviews, reason)
