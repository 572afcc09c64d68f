"""What a call costs in US dollars, at list prices."""

import functools
import math
from dataclasses import dataclass

from expertbank.llm.messages import Tokens
from expertbank.llm.models import Model


@dataclass(frozen=True)
class Price:
    """Dollars per million tokens."""

    input: float
    output: float

    def of(self, tokens: Tokens) -> float:
        # A prompt cache charges a quarter more to write and a tenth to read.
        weighted_input = tokens.input + 0.25 * tokens.cache_write - 0.9 * tokens.cache_read
        return (weighted_input * self.input + tokens.output * self.output) / (2e6 if tokens.batched else 1e6)


_NEWER_THAN_GENAI_PRICES = {"claude-sonnet-5-6": Price(2, 10), "claude-opus-5-6": Price(4, 20)}
_STEP = 4000
"""Every length at which a price changes is a multiple of this."""


def price_of(model: Model, input_tokens: int = 0) -> Price | None:
    """Some models charge more for every token of a long request."""
    return _price_at(model, max(1, math.ceil(input_tokens / _STEP)) * _STEP)


@functools.cache
def _price_at(model: Model, length: int) -> Price | None:
    if model.is_local:
        return Price(0, 0)
    if model.name in _NEWER_THAN_GENAI_PRICES:
        return _NEWER_THAN_GENAI_PRICES[model.name]

    import genai_prices  # Slow to import, and the default model does not need it.

    try:
        cost = genai_prices.calc_price(genai_prices.Usage(input_tokens=length, output_tokens=length), model.name)
    except LookupError:
        return None
    return Price(float(cost.input_price * 10**6 / length), float(cost.output_price * 10**6 / length))
