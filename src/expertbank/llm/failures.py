"""The ways in which a model call ends without an answer. None of them is ever a pass or a fail."""

import contextlib
from collections.abc import Mapping

from expertbank.errors import UserError
from expertbank.llm.models import PROVIDERS, Model
from expertbank.safety.escaping import shorten

# Each comes as a 400 or a 429, yet no other request and no wait will help. The last two have no code, only wording.
_OUT_OF_MONEY = ("spend_limit_reached", "insufficient_quota", "credit balance", "API usage limits")


class NoAnswer(Exception):
    """This call gave nothing usable: a refusal, a cut-off or unreadable reply, or a rejected request."""


class Halted(NoAnswer):
    """No other call will fare better, so asking again is pointless."""


class Outage(Halted):
    pass


class BudgetSpent(Halted):
    pass


class UnknownModel(UserError):
    pass


class TryAgain(Exception):
    """A passing fault. Only providers raise it and only the client sees it."""

    def __init__(self, reason: str, wait: float = 0.0, throttled: bool = False, maybe_billed: bool = True) -> None:
        super().__init__(reason)
        self.wait = wait
        self.throttled = throttled
        self.maybe_billed = maybe_billed
        """The provider may have written a reply that never arrived."""


def from_transport(error: Exception) -> TryAgain:
    """Both SDKs wrap their HTTP library's errors."""
    cause = error.__cause__  # It alone tells a wrong address from a bad certificate.
    never_sent = type(cause).__name__ in ("ConnectError", "ConnectTimeout", "PoolTimeout")
    return TryAgain(shorten(f"{error} {cause or ''}".strip(), 300), maybe_billed=not never_sent)


def from_status(model: Model, status: int, body: object, headers: Mapping[str, str]) -> Exception:
    """What an HTTP error means for the run. Both APIs use the same statuses."""
    detail = body.get("error", body) if isinstance(body, dict) else body
    message = detail.get("message", detail) if isinstance(detail, dict) else detail
    said = f"HTTP {status}: {shorten(' '.join(str(message or 'no details').split()), 300)}"
    if status in (401, 403):
        variable = PROVIDERS[model.provider].key_variable
        return UserError(f"The key for {model} was rejected ({said}). Check {variable}.")
    if status == 404:
        return UnknownModel(f"The server does not know {model} ({said}). Check the model's name and the base URL.")
    if status == 402 or (status in (400, 429) and any(sign in str(detail) for sign in _OUT_OF_MONEY)):
        return Outage(f"the account behind {model} is out of credit or at its spend limit ({said})")
    if status in (408, 409, 429) or status >= 500:
        wait = 0.0
        with contextlib.suppress(ValueError):
            wait = float(headers.get("retry-after", 0))
        return TryAgain(said, wait, throttled=status == 429, maybe_billed=False)
    return NoAnswer(f"{model} rejected the request ({said})")
