"""What a review is likely to cost, without calling a model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from expertbank.llm.budget import price_of
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Model, Tokens
from expertbank.review.plan import TargetPlan
from expertbank.review.result import Estimate
from expertbank.trials.protocol import CRITICAL_SAMPLES
from expertbank.trials.threshold import FEWEST_ROUNDS

# Rough sizes, thinking included, and the re-sampling that a harmless edit needs on a noisy suite.
ANSWER_TOKENS = 600
JUDGEMENT_TOKENS = 250
CHARACTERS_PER_TOKEN = 3.5
RESAMPLING = 1.3


def estimate(plans: Sequence[TargetPlan], client: ModelClient, judge_model: Model) -> Estimate:
    calls = [call for plan in plans for call in _first_pass(plan, client, judge_model)]
    paid = [(price_of(model), tokens) for model, tokens, cached in calls if not cached]
    batched = client.options.batch
    cost = RESAMPLING * sum(price.of(replace(tokens, batched=batched)) for price, tokens in paid if price)
    # Only running a legacy expert tells what it asks.
    is_known = all(price for price, _ in paid) and all(plan.scenarios or plan.probes for plan in plans)
    return Estimate(
        requests=round(RESAMPLING * len(paid)),
        cached=len(calls) - len(paid),
        cost_usd=round(cost, 4) if is_known else None,
    )


def _first_pass(plan: TargetPlan, client: ModelClient, judge_model: Model) -> Iterator[tuple[Model, Tokens, bool]]:
    standards = round(len(plan.expert.definition.standards) / CHARACTERS_PER_TOKEN)
    for target in plan.sides.values():
        for scenario in plan.scenarios:
            for number in range(CRITICAL_SAMPLES if scenario.critical else 1 if plan.base else FEWEST_ROUNDS):
                if not (request := target.request(scenario, number)):
                    continue
                cached = client.cached_reply(request) is not None
                yield target.model, Tokens(round(request.characters / CHARACTERS_PER_TOKEN), ANSWER_TOKENS), cached
                if scenario.needs_judge:
                    read = standards + ANSWER_TOKENS + round(len(scenario.question) / CHARACTERS_PER_TOKEN)
                    yield judge_model, Tokens(read, JUDGEMENT_TOKENS), cached
