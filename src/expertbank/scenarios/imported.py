"""A scenario that another tool's test became."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from expertbank.errors import UserError
from expertbank.prompts.variables import as_text
from expertbank.safety.escaping import shorten
from expertbank.safety.redaction import redact
from expertbank.scenarios.scenario import MAX_SCENARIOS, Scenario, Suite, Unsupported
from expertbank.scorers.assertions import Assertion


class ImportedScenario(Scenario):
    """It has no input: the prompt, filled with `vars`, is the whole request."""


@dataclass
class Import:
    """Collects one file's tests."""

    path: str
    kind: type[Scenario] = ImportedScenario
    scenarios: list[Scenario] = field(default_factory=list)
    unsupported: list[Unsupported] = field(default_factory=list)
    unchecked: int = 0
    _names: Counter[str] = field(default_factory=Counter)

    def add(self, name: str, assertions: Sequence[Assertion], obstacles: Sequence[str], **fields: Any) -> None:
        """A test that can be run only in part keeps its name on the unscored row, so it never shows as passed."""
        if self._names.total() >= MAX_SCENARIOS:
            raise UserError(f"{self.path}: makes more than {MAX_SCENARIOS:,} scenarios. Split it.")
        self._names[name] += 1
        name += f" ({self._names[name]})" if self._names[name] > 1 else ""
        if obstacles:
            self.unsupported.append(Unsupported(name, "; ".join(dict.fromkeys(obstacles))))
            name += " (its other checks)"
        if assertions:
            self.scenarios.append(self.kind.model_construct(name=name, assertions=list(assertions), **fields))
        self.unchecked += not assertions and not obstacles

    def suite(self, prompts: list[str], notes: Iterable[str] = ()) -> Suite:
        idle = [f"Tests in {self.path} that check nothing were not run: {self.unchecked:,}."] if self.unchecked else []
        return Suite(self.path, self.scenarios, prompts, unsupported=self.unsupported, notes=[*notes, *idle])


def name_from(variables: dict[str, Any]) -> str:
    values = " ".join(", ".join(as_text(value)[:400] for value in variables.values()).split())
    # Secrets go first, since half of one would no longer be recognised.
    return shorten(redact(values) if len(values) > 80 else values, 80) or "test"
