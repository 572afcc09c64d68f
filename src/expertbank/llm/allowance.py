"""What a provider's rate-limit headers say about how fast to go."""

import contextlib
import re
from collections.abc import Mapping
from datetime import UTC, datetime

from expertbank.llm.messages import Allowance, Tokens

_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def allowance_of(headers: Mapping[str, str], used: Tokens) -> Allowance | None:
    """By the tightest limit, counted in calls like the one that used `used`."""
    unread = used.input - used.cache_read  # Reads from the prompt cache do not count against a limit.
    costs = {"requests": 1, "input-tokens": unread, "output-tokens": used.output, "tokens": unread + used.output}
    found = []
    for unit, cost in costs.items():
        for name in (f"anthropic-ratelimit-{unit}-%s", f"x-ratelimit-%s-{unit}"):
            if cost > 0 and name % "limit" in headers:
                with contextlib.suppress(KeyError, ValueError, TypeError):
                    limit, left = int(headers[name % "limit"]), int(headers[name % "remaining"])
                    # A limit refills evenly, and is whole again at its reset. Limits are per minute at the slowest.
                    refill = _seconds_until(headers[name % "reset"]) / max(1, limit - left)
                    found.append(Allowance(left // cost, min(refill, 60 / max(1, limit)) * cost))
    return min(found, key=lambda allowance: allowance.calls, default=None)


def _seconds_until(reset: str) -> float:
    """Anthropic gives a time, and OpenAI a duration such as 1m30s."""
    if parts := re.findall(r"([\d.]+)(ms|[smh])", reset):
        return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in parts)
    return max(0.0, (datetime.fromisoformat(reset) - datetime.now(UTC)).total_seconds())
