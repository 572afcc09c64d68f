"""What a review is likely to cost, without calling a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from expertbank.llm.budget import price_of
from expertbank.llm.client import ModelClient
from expertbank.llm.models import PROVIDERS, Model, Request, Tokens
from expertbank.llm.pacing import SHORTEST_CACHED_PROMPT
from expertbank.review import expectations
from expertbank.review.derived import run as derived
from expertbank.review.derived.header import DESCRIPTION
from expertbank.review.derived.instructions import Instruction, listing_request, sections_to_list
from expertbank.review.derived.sentences import SentenceEdit, text_of
from expertbank.review.derived.triggers import MOST_AGAINST, MOST_CONTESTED, MOST_FOR
from expertbank.review.derived.writing import Writer
from expertbank.review.expectations import criteria_of
from expertbank.review.plan import TargetPlan
from expertbank.review.result import Estimate
from expertbank.scenarios.scenario import Scenario
from expertbank.targets.target import Target
from expertbank.targets.workspace import READ
from expertbank.trials.depths import EFFORTS
from expertbank.trials.paired import head_samples
from expertbank.trials.protocol import CRITICAL_SAMPLES, Side
from expertbank.trials.threshold import FEWEST_ROUNDS

# Rough sizes, thinking included, and the re-sampling that a new prompt needs.
ANSWER_TOKENS = 600
JUDGEMENT_TOKENS = 250
SCENARIO_TOKENS = 600
INPUT_TOKENS = 300
STEP_TOKENS = 150
READ_TOKENS = 2000
MOST_STEPS = 5
BYTES_PER_TOKEN = 3.5
RESAMPLING = 1.3


@dataclass(frozen=True)
class Calls:
    model: Model
    tokens: Tokens
    times: float = 1.0
    cached: bool = False


def estimate(plans: Sequence[TargetPlan], client: ModelClient, judge_model: Model) -> Estimate:
    calls = [each for plan in plans if plan.derived != "decide" for each in _first_pass(plan, client, judge_model)]
    calls += [
        each for plan in plans if plan.base and plan.derived for each in _derived(plan, plan.base, client, judge_model)
    ]
    # Only running a legacy expert tells what it asks.
    is_known = all(plan.scenarios or plan.derived for plan in plans)
    # The same holds for an app, but for how often it is asked.
    runs = sum(len(plan.scenarios) * 2 for plan in plans if not plan.head.uses_model)
    whole = priced(calls, client)
    cost = whole.cost_usd if is_known and not runs else None
    return whole.model_copy(update={"requests": whole.requests + runs, "cost_usd": cost})


def priced(calls: Sequence[Calls], client: ModelClient) -> Estimate:
    def billed(tokens: Tokens) -> Tokens:
        written = min(tokens.output, client.options.max_tokens or tokens.output)
        return replace(tokens, output=written, batched=client.options.batch)

    paid = [(price_of(each.model), each) for each in calls if not each.cached]
    cost = sum(it.times * price.of(billed(it.tokens)) for price, it in paid if price)
    return Estimate(
        requests=round(sum(each.times for _, each in paid)),
        cached=len(calls) - len(paid),
        cost_usd=round(cost, 4) if all(price for price, _ in paid) else None,
    )


def _first_pass(plan: TargetPlan, client: ModelClient, judge_model: Model) -> Iterator[Calls]:
    for side, target in plan.sides.items():
        for scenario in plan.scenarios:
            sifting = [(each, 1.0) for each in expectations.SAMPLES if side == "base" and criteria_of(scenario)]
            for number, times in [*enumerate(_samples(plan, side, scenario.critical)), *sifting]:
                if not (request := target.request(scenario, number)):
                    continue
                cached = client.cached_reply(request) is not None
                steps = _steps(scenario, request)
                kept = _kept(request.model, tokens_in(request.system))
                for done in range(len(steps) + 1):
                    sent, written = (
                        tokens_of(request) + sum(steps[:done]),
                        STEP_TOKENS if steps[done:] else ANSWER_TOKENS,
                    )
                    yield Calls(request.model, Tokens(sent, written, cache_read=kept * bool(done)), times, cached)
                if scenario.needs_judge:
                    yield Calls(judge_model, _judging(plan, tokens_in(scenario.question) + sum(steps)), times, cached)


def _steps(scenario: Scenario, request: Request) -> list[int]:
    """What each adds to the conversation, as if a few scripted tools were called once each, and files were read."""
    results = {rule.tool: tokens_in(rule.content) for rule in scenario.toolbox.rules}
    read = [min(READ_TOKENS + tokens_in("".join(scenario.files.values())), 5 * READ_TOKENS)] * (READ in request.tools)
    return [STEP_TOKENS + each for each in [*results.values()][:MOST_STEPS] + read]


def _samples(plan: TargetPlan, side: Side, critical: bool) -> list[float]:
    """The calls that each sample of the screen stands for. Re-sampling is cached or not together with head."""
    if not plan.base:
        return [RESAMPLING] * (CRITICAL_SAMPLES if critical else FEWEST_ROUNDS)
    effort = EFFORTS[plan.depth]
    if side == "base":
        return [1.0] * bool(effort.screens_base or plan.base_screen)
    return [1 + effort.resampling] + [1.0] * (head_samples(critical, plan.depth) - 1)


def _derived(plan: TargetPlan, base: Target, client: ModelClient, model: Model) -> Iterator[Calls]:
    """As if each touched sentence were an instruction whose meaning changed, and every check needed the judge."""
    edit, decides = SentenceEdit(base, plan.head), plan.derived == "decide"
    # For each scenario and side. Base is screened at any depth.
    each_side = (1 + EFFORTS[plan.depth].head_samples + EFFORTS[plan.depth].resampling) / 2
    touched, added = sum(len(hunk.old) for hunk in edit.hunks), sum(len(hunk.new) for hunk in edit.hunks)
    is_described = any(each.key == DESCRIPTION for each in plan.header)
    listing = INPUT_TOKENS + tokens_in("".join(map(str, plan.rivals)))
    for requests in [MOST_FOR + MOST_AGAINST] * is_described + [MOST_CONTESTED] * bool(plan.rivals):
        yield Calls(model, Tokens(INPUT_TOKENS + listing, SCENARIO_TOKENS))
        yield Calls(base.host_model or base.model, Tokens(listing, JUDGEMENT_TOKENS), 2 * each_side * requests)
    # Reading what the author wrote.
    yield Calls(model, Tokens(2000, JUDGEMENT_TOKENS))
    if plan.header_only or (not touched and not decides):
        return
    whole = tokens_in(text_of(edit.old))
    for section in sections_to_list(edit, model, not decides):
        request = listing_request(edit.old, section, model)
        listed = Tokens(
            tokens_of(request), JUDGEMENT_TOKENS + tokens_in(text_of(edit.old[section.start : section.stop]))
        )
        yield Calls(model, listed, cached=client.cached_reply(request) is not None)
    # Reading the edit.
    yield Calls(model, Tokens(1000 + 2 * tokens_in(edit.diff()) + whole * bool(added), SCENARIO_TOKENS))
    paired, new, bundled = min(touched, derived.MOST_TOUCHED) + min(touched, derived.MOST_AIMED), 0, 0
    if decides:
        new = min(max(added - touched, 0), derived.MOST_NEW)
        paired += max(derived.FEWEST_SPREAD, derived.fewest_scenarios(plan) - touched) + new
        bundled = min(len(plan.scenarios), derived.FEWEST_BUNDLED)
        yield Calls(model, Tokens(whole + sum(tokens_in(it.question[:400]) for it in plan.scenarios), JUDGEMENT_TOKENS))
    writing = Writer(base, edit.old, plan.expert.definition.standards).request(Instruction("", range(0)), model)
    yield from _sharing_a_prompt(model, tokens_of(writing), 100, SCENARIO_TOKENS, paired + new)
    for target, sentences, more in ((base, edit.old, 0), (plan.head, edit.new, new)):
        samples = each_side * (paired + bundled + more)
        # A variable's value makes each request's prompt its own.
        fixed, own = (0, tokens_in(text_of(sentences))) if target.variables() else (tokens_in(text_of(sentences)), 0)
        yield from _sharing_a_prompt(target.model, fixed, own + INPUT_TOKENS, ANSWER_TOKENS, samples)
        yield Calls(model, _judging(plan, INPUT_TOKENS), samples)


def _sharing_a_prompt(model: Model, shared: int, own: int, output: int, times: float) -> Iterator[Calls]:
    """The first call writes a long system prompt to the provider's cache, and the rest read it."""
    kept = _kept(model, shared)
    if times:
        yield Calls(model, Tokens(shared + own, output, cache_write=kept))
        yield Calls(model, Tokens(shared + own, output, cache_read=kept), times - 1)


def _kept(model: Model, prompt: int) -> int:
    return (
        prompt if PROVIDERS[model.provider].prompt_cache and prompt * BYTES_PER_TOKEN >= SHORTEST_CACHED_PROMPT else 0
    )


def _judging(plan: TargetPlan, question: int) -> Tokens:
    return Tokens(tokens_in(plan.expert.definition.standards) + ANSWER_TOKENS + question, JUDGEMENT_TOKENS)


def tokens_of(request: Request) -> int:
    turns = "".join(message.content for message in request.messages)
    return tokens_in(f"{request.system}{turns}{request.schema or ''}{request.tools or ''}")


def tokens_in(text: str) -> int:
    return round(len(text.encode(errors="replace")) / BYTES_PER_TOKEN)
