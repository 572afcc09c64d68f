"""One version of the thing under test. A kind of target must say how it runs, and can refine the rest."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from expertbank.llm.client import ModelClient
from expertbank.llm.models import DEFAULT_MODEL, Model, Request, Tool
from expertbank.prompts.locations import file_of
from expertbank.scenarios.scenario import Scenario
from expertbank.transcript import Transcript

OWN_MODEL = "your app"

_UNTIL_CHOSEN = Model.parse(DEFAULT_MODEL)


@dataclass(frozen=True)
class Preflight:
    fingerprint: str
    """Equal for two versions that would do the same on these scenarios."""
    unfilled: Sequence[str] = ()
    """Variables to which a scenario gives no value."""
    notes: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Target(ABC):
    path: str
    text: str
    """What its author edits, and so what blame undoes and a fix rewrites."""
    body: str
    """The part of `text` that is not its header."""
    header: Mapping[str, Any] = field(default_factory=dict)
    first_line: int = 1
    """The line of the file on which `text` starts."""
    named_model: str | None = None
    """The model that it asks for, as it is written there."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Such as temperature, as it spells them."""
    model: Model = _UNTIL_CHOSEN
    uses_model: bool = True
    """False for an app, which calls whatever model it likes."""
    chose_model: bool = False
    """`model` is the one that it asks for."""
    host_model: Model | None = None
    """The one that the settings name, which chooses among skills and agents."""
    max_tokens: int = Request.max_tokens

    @abstractmethod
    async def run(self, scenario: Scenario, sample: int, client: ModelClient) -> Transcript:
        """Runs with other sample numbers are independent. Raises `NoAnswer`."""

    @property
    def unsent(self) -> dict[str, Any]:
        """The settings that a run leaves out."""
        return dict(self.settings)

    def variables(self) -> list[str]:
        """Those that a scenario should give a value. Raises `UserError`."""
        return []

    def depends_on(self) -> set[str]:
        """The other files that a change to it can hide in."""
        return set()

    def as_sent(self) -> str:
        """Its words as a model gets them when no variable has a value."""
        return self.text

    def included(self) -> dict[str, str]:
        """The text of each other file that is sent with it, by path."""
        return {}

    def on_demand(self) -> dict[str, str]:
        """The text of each file of its own that a model may choose to open, by name."""
        return {}

    def tools(self, scenario: Scenario | None = None) -> tuple[Tool, ...]:
        """Those that a model is offered for this scenario. With none, those that its own text defines."""
        return ()

    def place_of(self, index: int) -> tuple[str, int]:
        """The file and the line of line `index` of `text`, which counts from 0."""
        return file_of(self.path), self.first_line + index

    def with_text(self, text: str) -> Self:
        """Raises `UserError`."""
        return replace(self, text=text, body=text)

    def preflight(self, scenarios: Sequence[Scenario]) -> Preflight:
        """What can be told without running it. Raises `UserError` if it cannot run them."""
        return Preflight(self.text)

    def require_input(self, scenarios: Sequence[Scenario]) -> None:  # noqa: B027
        """Raises `UserError` for a scenario that would ask it nothing."""

    def unseen_change(self, base: Self, scenarios: Sequence[Scenario]) -> str | None:
        """Why it may have broken, though its fingerprint is base's."""
        return None

    def request(self, scenario: Scenario, sample: int) -> Request | None:
        """Roughly what a run sends to a model, for an estimate."""
        return None
