"""What the server says when it cannot do what was asked."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NoReturn

from expertbank.errors import UserError
from expertbank.llm.failures import BudgetSpent, Halted, NoAnswer
from expertbank.safety.guardrails import InjectionBlocked, SecretBlocked

_NO_CREDIT = (
    "The account that pays for the model is out of credit or at its spend limit. "
    "Add credit or raise the limit, or ask whoever runs this server to, and then try again."
)


@dataclass
class Problem(Exception):
    status: int
    code: str
    message: str
    line: int | None = None
    submission_id: str | None = None
    field: str | None = None


def not_found(what: str) -> NoReturn:
    raise Problem(404, "not_found", f"There is no such {what}.")


@contextmanager
def explained(reassurance: str = "") -> Iterator[None]:
    """Turns the failures of a guard or a model into problems. `reassurance` follows those that are not the user's."""
    try:
        yield
    except InjectionBlocked as blocked:
        raise Problem(400, "injection_blocked", str(blocked), blocked.line) from blocked
    except SecretBlocked as blocked:
        raise Problem(502, "secret_blocked", f"{blocked} Try again.{reassurance}") from blocked
    except BudgetSpent as spent:
        message = f"The server has spent its budget. Start it again, with --max-cost for a larger one.{reassurance}"
        raise Problem(503, "budget_spent", message) from spent
    except Halted as outage:
        message = f"The model is unavailable: {outage}. Try again in a minute.{reassurance}"
        if "out of credit" in str(outage):
            message = _NO_CREDIT + reassurance
        raise Problem(503, "model_unavailable", message) from outage
    except NoAnswer as failure:
        raise Problem(502, "no_answer", f"No usable answer: {failure}. Try again.{reassurance}") from failure
    except UserError as error:
        raise Problem(502, "model_misconfigured", f"{error}{reassurance}") from error
