"""The ways in which a model call ends without an answer. None of them is ever a pass or a fail."""

import contextlib
import re
from collections.abc import Mapping

from expertbank.errors import UserError
from expertbank.llm.models import PROVIDERS, Model
from expertbank.safety.escaping import shorten

CUT_OFF = "was cut off at its token limit (max-tokens)"
REFUSED = "refused to answer"

# Each comes as a 400, 403 or 429, yet no other request and no wait will help. Most have no code, only wording.
_OUT_OF_MONEY = re.compile(
    "spend_limit_reached|insufficient_quota|credit balance|API usage limits|Key limit exceeded|RequestsPerDay"
)
_MODERATED = re.compile(
    "flagged_input|requires moderation|was flagged|content_policy_violation|'content_filter'|content filtering policy"
    "|ResponsibleAIPolicyViolation|Content Exists Risk|data_inspection_failed|'error_type': 'refusal'"
)
_BAD_KEY = re.compile("API key not valid|pass a valid API key|API key expired|API_KEY_INVALID|Incorrect API key")
_NO_SUCH_MODEL = re.compile(
    "model identifier is invalid|not a valid model ID|Model Not Exist|Invalid model:|model_not_found|unknown_model"
)
# These come as a 404, though the model is there.
_NOT_THIS_WAY = re.compile("v1/responses|No endpoints found that (support|can handle)")
_FIXES = {
    "anthropic-workspace-id": "Set ANTHROPIC_WORKSPACE_ID, or the action's input anthropic-workspace-id, to the id "
    "of a workspace. It starts with wrkspc_, and is in the Claude Console under Settings, Workspaces.",
    "on-demand throughput": "Name the model by its inference profile, which starts with global. or a region like us.",
    "use case details": "Submit Anthropic's use case form once, in the Bedrock console.",
    "data retention": "Choose another model, or change the account's data retention.",
    "location is not supported": "Run this from a country that the provider serves.",
}


class NoAnswer(Exception):
    """This call gave nothing usable: a refusal, a cut-off or unreadable reply, or a rejected request."""


class Refused(NoAnswer):
    """By the model, or by a filter before it."""


class CutOff(NoAnswer):
    pass


class Rejected(NoAnswer):
    """The server finds fault with the request."""

    complaint = ""
    """All that it said, which may hold a secret."""


class Halted(NoAnswer):
    """No other call will fare better, so asking again is pointless."""


class Outage(Halted):
    pass


class BudgetSpent(Halted):
    pass


class OutOfTime(Halted):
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
    host = f"{error.request.url.host}: " if never_sent and hasattr(error, "request") else ""
    return TryAgain(shorten(f"{host}{error} {cause or ''}".strip(), 300), maybe_billed=not never_sent)


def unfinished(model: Model, why: str) -> NoAnswer:
    kind = Refused if why.startswith(REFUSED) else CutOff if why.startswith(CUT_OFF) else NoAnswer
    return kind(f"{model} {why}")


def cannot_sign_in(model: Model, error: Exception, what: str = "") -> UserError:
    return UserError(f"Signing in for {model} failed ({_one_line(error)}). Check {what or _credentials_of(model)}.")


def from_status(model: Model, status: int, body: object, headers: Mapping[str, str]) -> Exception:
    """What an HTTP error means for the run. Servers agree on most statuses, and for the rest their words decide."""
    said, whole = f"HTTP {status}: {_one_line(_message_in(body) or 'no details')}", str(body)
    if status == 402 or (status in (400, 403, 429) and _OUT_OF_MONEY.search(whole)):
        return Outage(f"the account behind {model} is out of credit or at its spend limit ({said})")
    if status in (408, 409, 424, 429) or status >= 500:
        return TryAgain(said, _wait_in(headers), throttled=status == 429, maybe_billed=False)
    if status in (400, 403) and _MODERATED.search(whole):
        return Refused(f"{model} {REFUSED} ({said})")
    if fix := next((fix for sign, fix in _FIXES.items() if sign in said), None):
        return UserError(f"{model} cannot be used yet ({said}). {fix}")
    if status == 404 and "wrkspc_" in said:
        return UserError(f"The key for {model} has no such workspace ({said}). Check ANTHROPIC_WORKSPACE_ID.")
    if _NO_SUCH_MODEL.search(whole) or (status == 404 and not _NOT_THIS_WAY.search(whole)):
        return UnknownModel(f"The server does not know {model} ({said}). Check the model's name and the base URL.")
    if status in (401, 403) or _BAD_KEY.search(said):
        return UserError(f"The key for {model} was rejected ({said}). Check {_credentials_of(model)}.")
    rejection = Rejected(f"{model} rejected the request ({said})")
    rejection.complaint = whole
    return rejection


def _message_in(body: object) -> object:
    """Gemini wraps its error in a list, and Mistral and vLLM a list of faults in `detail`."""
    if isinstance(body, list) and len(body) == 1:
        return _message_in(body[0])
    if not isinstance(body, dict):
        return body
    inner = next((body[key] for key in ("error", "message", "Message", "detail") if body.get(key)), None)
    if isinstance(metadata := body.get("metadata"), dict) and metadata.get("raw"):  # OpenRouter passes one on.
        return f"{inner}: {metadata['raw']}"
    return body if inner is None else _message_in(inner)


def _wait_in(headers: Mapping[str, str]) -> float:
    with contextlib.suppress(ValueError):
        return float(headers.get("retry-after", 0))
    return 0.0


def _credentials_of(model: Model) -> str:
    row = PROVIDERS[model.provider]
    return ", or ".join(filter(None, [row.key_variable, row.sign_in]))


def _one_line(said: object) -> str:
    return shorten(" ".join(str(said).split()), 300)
