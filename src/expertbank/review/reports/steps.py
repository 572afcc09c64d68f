"""Base's and head's tool calls, side by side."""

import itertools
from dataclasses import dataclass

from expertbank.review.result import ScenarioReview, ToolUse

ANSWERS = "answers"


@dataclass(frozen=True)
class Row:
    number: int
    base: list[str]
    head: list[str]
    """A line for each call of the step."""
    is_first_difference: bool

    @property
    def label(self) -> str:
        return f"{self.number}, the first to differ" if self.is_first_difference else str(self.number)


def rows_of(scenario: ScenarioReview, longest: int = 160) -> list[Row]:
    """None where each side's answer shows its calls already. A call's line is cut to about `longest` characters."""
    sides = (scenario.base, scenario.head)
    if not any(use.result is not None for side in sides for step in side.steps for use in step):
        return []
    # A run that ends on a result, or has no step, goes on to answer.
    columns = [
        [*side.steps, *[[]] * all(use.result is not None for step in side.steps for use in step)]
        if side.samples
        else []
        for side in sides
    ]
    pairs = list(itertools.zip_longest(*columns))
    # Two runs seldom word their arguments alike, so another tool counts before other arguments do.
    differing = (
        number
        for key in (lambda use: use.tool, lambda use: use.arguments)
        for number, pair in enumerate(pairs, 1)
        if len({tuple(sorted(map(key, step or ()))) for step in pair}) > 1
    )
    first = next(differing, None) if all(columns) else None
    return [
        Row(number, _lines(base, longest), _lines(head, longest), number == first)
        for number, (base, head) in enumerate(pairs, 1)
    ]


def _lines(step: list[ToolUse] | None, longest: int) -> list[str]:
    return [] if step is None else [use.line(longest) for use in step] or [ANSWERS]
