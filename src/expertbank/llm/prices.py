"""What a call costs in US dollars, at list prices."""

import functools
from dataclasses import dataclass

from expertbank.llm.messages import Tokens
from expertbank.llm.models import DEFAULT_MODEL, Model


@dataclass(frozen=True)
class Price:
    """Dollars per million tokens."""

    input: float
    output: float

    def of(self, tokens: Tokens) -> float:
        # A prompt cache charges a quarter more to write and a tenth to read.
        weighted_input = tokens.input + 0.25 * tokens.cache_write - 0.9 * tokens.cache_read
        return (weighted_input * self.input + tokens.output * self.output) / (2e6 if tokens.batched else 1e6)


_NEWER_THAN_GENAI_PRICES = {DEFAULT_MODEL: Price(2, 10), "claude-opus-5-6": Price(4, 20)}


@functools.cache
def price_of(model: Model) -> Price | None:
    if model.is_local:
        return Price(0, 0)
    if model.name in _NEWER_THAN_GENAI_PRICES:
        return _NEWER_THAN_GENAI_PRICES[model.name]

    import genai_prices  # Slow to import, and the default model does not need it.

    try:
        thousand = genai_prices.calc_price(genai_prices.Usage(input_tokens=1000, output_tokens=1000), model.name)
    except LookupError:
        return None
    return Price(float(thousand.input_price) * 1000, float(thousand.output_price) * 1000)
