"""Secrets, and the personal details that have a fixed form. Names and street addresses have none."""

import ipaddress
import re
from collections.abc import Callable, Iterable
from typing import Any

from expertbank.safety.redaction import MASK, redact

_DETAIL = re.compile(
    r"""(?P<email>(?<![\w.%+-])[\w.%+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})*\.[a-zA-Z]{2,24})
      | (?P<label>(?i:password|passwd|passcode|\bpwd|\bpin|\bcvv|secret|api[ _-]?key|token)["']?(?:\ is|\ ?[:=])\ ?["']?
          | \b(?i:cvv|cvc|pin)\ (?=\d{3}) | \b(?:Bearer|Basic)\ (?=\S{16}))
          (?P<secret>(?<=")[^"\n]{3,200}(?=")|[^\s"']{3,}(?<![.,;?]))
      | (?P<iban>\b[A-Z]{2}\d\d(?:\ ?[A-Z0-9]{4}){2,7}(?:\ ?\d{1,3})?\b)
      | (?<![\w.:-])(?P<ip>\d{1,3}(?:\.\d{1,3}){3}|[0-9a-fA-F]{1,4}(?::[0-9a-fA-F]{0,4}){3,7})(?!\w|\.\d)
      | (?<![\w.-])(?:
            (?P<ssn>\d{3}-\d\d-\d{4})
          | (?P<card>\d{4}(?:[ -]?\d{4}){3}|\d{4}[ -]?\d{6}[ -]?\d{4,5})
          | (?P<phone>\+\d(?:[ .()-]{0,2}\d){7,14} | (?:1[ .-])?(?:\(\d{3}\)\ ?|\d{3}[ .-])\d{3}[ .-]\d{4}
              | \(?0[1-9]\d{0,3}\)?(?:[ -]?\d){7,8})
        )(?!\w|[.-]\d)""",
    re.VERBOSE | re.ASCII,
)
# Each is reserved for examples or tests. A model would answer "[redacted]" otherwise than it answers these.
_STAND_INS = {
    "email": "user{}@example.com",
    "phone": "+1 202 555 01{:02}",
    "card": "4111 1111 1111 1111",
    "iban": "GB82 WEST 1234 5698 7654 32",
    "ssn": "000-12-3456",
    "ip": "192.0.2.{}",
}


class Masker:
    """The same detail always gets the same stand-in. What `public` holds, such as a support address, is left alone."""

    def __init__(self, public: str = "", secrets: Iterable[str] = ()) -> None:
        self._public = {found[0] for found in _DETAIL.finditer(public) if not found["secret"]}
        self._secrets, self._numbers = tuple(secrets), dict[str, int]()

    def __call__(self, text: str) -> str:
        return _DETAIL.sub(self._stand_in, redact(text.encode(errors="replace").decode(), self._secrets))

    def _stand_in(self, found: re.Match[str]) -> str:
        detail, kind = found[0], found.lastgroup or ""
        if kind == "secret":  # "My password is wrong" gives none away.
            is_word = found["label"].rstrip().endswith(" is") and found["secret"].isalpha()
            return detail if is_word or found["secret"] == MASK else found["label"] + MASK
        if detail in self._public or (kind == "ip" and not _is_address(detail)):
            return detail
        return _STAND_INS[kind].format(self._numbers.setdefault(detail.casefold(), len(self._numbers) + 1) % 100)


def in_each_text(value: Any, change: Callable[[str], str]) -> Any:
    """For data as JSON has it. Keys are left alone."""
    if isinstance(value, dict):
        return {key: in_each_text(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [in_each_text(each, change) for each in value]
    if isinstance(value, int) and (changed := change(str(value))) != str(value):
        return changed
    return change(value) if isinstance(value, str) else value


def _is_address(text: str) -> bool:
    try:
        return not ipaddress.ip_address(text).is_loopback
    except ValueError:
        return False
