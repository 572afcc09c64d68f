"""Scenario files: what to ask a prompt, and what a good answer looks like."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from expertbank.experts.assertions import Assertion
from expertbank.files.authored import AnyCase, Authored, OneOrMany, Version, validate
from expertbank.files.parsing import parse
from expertbank.files.text import MEGABYTE
from expertbank.llm.messages import Message
from expertbank.prompts.variables import as_text, fill
from expertbank.settings import Globs

MAX_FILE_BYTES = 20 * MEGABYTE
MAX_SCENARIOS = 20_000


def _turns(written: Any) -> list[Message]:
    items = written if isinstance(written, list) else [written]
    turns = []
    for item in items:
        fields = {str(key).lower(): value for key, value in item.items()} if isinstance(item, dict) else {}
        is_turn = isinstance(written, list) and "role" in fields
        role = str(fields["role"]).lower() if is_turn else "user"
        content = fields.get("content") if is_turn else item
        if role not in ("user", "assistant"):
            raise ValueError(f"a turn's role is user or assistant, not '{role}'. The prompt is the system message.")
        if content is None or not as_text(content).strip():
            raise ValueError("is empty, or has a turn with no content. Write what is said.")
        turns.append(Message("user" if role == "user" else "assistant", as_text(content)))
    if not turns or turns[-1].role != "user":
        raise ValueError("must end with a user turn, which the model answers.")
    return turns


class Scenario(Authored):
    """One question for a prompt, and the checks on its answer."""

    name: str = Field(min_length=1, max_length=300)
    """Unique in its file."""
    input: Any
    """What the user says: text, an object (sent as JSON), or a list of turns. A turn is text, or a role and content.
    Where two user turns follow one another, the model answers the first."""
    vars: dict[str, Any] = {}
    """Values for the prompt's variables."""
    expected: Annotated[
        dict[str, Any],
        BeforeValidator(
            lambda value: {"criteria": value} if isinstance(value, str | list) else value,
            json_schema_input_type=dict[str, Any] | str | list[str],
        ),
    ] = {}
    """What the expert judges the answer against: criteria, a number, a security decision, or fields of your own."""
    assertions: Annotated[list[Assertion], OneOrMany] = Field(default=[], alias="assert")
    """Checks that must all hold."""
    critical: bool = False
    """Sampled several times from the start. A new prompt must pass it."""
    tags: Annotated[list[Annotated[str, AnyCase]], OneOrMany] = []
    """Groups the scenario under the expert's metrics."""
    difficulty: Annotated[Literal["easy", "medium", "hard"], AnyCase] | None = None
    description: str = ""
    """For people. No model sees it."""

    @field_validator("input")
    @classmethod
    def _readable_turns(cls, written: Any) -> Any:
        _turns(written)
        return written

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not self.expected and not self.assertions:
            raise ValueError(f"'{self.name}' checks nothing. Give it 'assert' or 'expected'.")
        return self

    @property
    def turns(self) -> list[Message]:
        return [Message(turn.role, fill(turn.content, self.vars)) for turn in _turns(self.input)]

    @property
    def question(self) -> str:
        return transcript(self.turns)

    @property
    def needs_judge(self) -> bool:
        return bool(self.expected) or any(assertion.is_judged for assertion in self.assertions)

    def without_judge(self) -> "Scenario | None":
        """With its text assertions alone, if it has any."""
        by_code = [assertion for assertion in self.assertions if not assertion.is_judged]
        return self.model_copy(update={"expected": {}, "assertions": by_code}) if by_code else None


class ScenarioFile(Authored):
    """Scenarios for expertbank, in test-scenarios/NAME-tests.json or .yml."""

    version: Version = 1
    """The version of this format."""
    description: str = ""
    """For people. No model sees it."""
    prompts: Globs = []
    """The prompts that these scenarios are for, as .gitignore patterns. Without it, NAME is the domain they serve."""
    scenarios: Annotated[list[Scenario], Field(max_length=MAX_SCENARIOS)]

    @field_validator("scenarios")
    @classmethod
    def _some_and_distinct(cls, scenarios: list[Scenario]) -> list[Scenario]:
        if not scenarios:
            raise ValueError("is empty, so it could not show anything. Add a scenario, or delete the file.")
        seen = set()
        for scenario in scenarios:
            if scenario.name in seen:
                raise ValueError(f"two scenarios are named '{scenario.name}'. Rename one.")
            seen.add(scenario.name)
        return scenarios


@dataclass(frozen=True)
class Suite:
    path: str
    scenarios: list[Scenario]
    prompts: list[str]
    bundled: bool = False


def load_suite(text: str, path: str, bundled: bool = False) -> Suite:
    data = parse(text, path)
    file = validate(ScenarioFile, {"scenarios": data} if isinstance(data, list) else data, path, text)
    return Suite(path, file.scenarios, file.prompts, bundled)


def transcript(turns: list[Message]) -> str:
    if len(turns) == 1:
        return turns[0].content
    return "\n\n".join(f"{turn.role.capitalize()}: {turn.content}" for turn in turns)
