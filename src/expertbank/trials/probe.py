"""Does a behaviour show on one side and not on the other? Either direction counts."""

from typing import Literal

from expertbank.trials.protocol import Draw, Side, Steps

LEAD_TO_REPORT = 4
"""With one exception allowed, a behaviour that is a coin toss on both sides gets this far 2.3% of the time."""

ProbeOutcome = Literal["changed", "same", "unscored"]
_SIDES: tuple[Side, ...] = ("base", "head")


def probe_trial() -> Steps[ProbeOutcome]:
    lead = pairs = 0
    while abs(lead) < LEAD_TO_REPORT:
        if pairs - abs(lead) >= 2:
            return "same"
        base, head = yield [Draw(0, side, pairs) for side in _SIDES]
        if base is None or head is None:
            return "unscored"
        lead, pairs = lead + base - head, pairs + 1
    return "changed"
