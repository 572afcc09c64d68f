"""A scenario that another tool's test became."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from expertbank.errors import UserError
from expertbank.prompts.prompt import Prompt
from expertbank.prompts.reading import BadPrompt, Rendered
from expertbank.prompts.variables import as_text
from expertbank.safety.escaping import shorten
from expertbank.safety.redaction import redact
from expertbank.scenarios.scenario import MAX_SCENARIOS, Scenario, Suite, Unsupported
from expertbank.scorers.assertions import Assertion

HISTORY = "_conversation"
NEEDS_HISTORY = f"it builds on the answers to earlier tests, through {HISTORY}"


class ImportedScenario(Scenario):
    """It has no input: the prompt, filled with `vars`, is the whole request."""

    nunjucks: bool = False
    prefix: str = ""
    suffix: str = ""
    only_for: list[str] | None = None
    """The labels or files of the prompts that it is for, if not all."""
    turn: int = 0
    """Its place, from 1, among the tests that promptfoo would run as one conversation."""

    def opening(self, prompt: Prompt) -> Rendered:
        rendered = prompt.ask(({HISTORY: []} if self.turn == 1 else {}) | self.vars, None, self.nunjucks)
        if self.turn and HISTORY in rendered.unfilled:
            raise BadPrompt(f"{prompt.path}: '{self.name}' cannot be run, since {NEEDS_HISTORY}.")
        *earlier, last = rendered.messages
        return replace(rendered, messages=(*earlier, replace(last, content=self.prefix + last.content + self.suffix)))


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


def without_later_turns(suite: Suite) -> Suite:
    """For a prompt that reads `_conversation`. Only the test that opens a conversation is the same on its own."""
    later = {
        each.name: Unsupported(each.name, NEEDS_HISTORY) for each in suite.scenarios if getattr(each, "turn", 0) > 1
    }
    scenarios = [each for each in suite.scenarios if each.name not in later]
    return replace(suite, scenarios=scenarios, unsupported=[*suite.unsupported, *later.values()])
