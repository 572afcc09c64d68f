"""Scenario files: what to ask a prompt, and what a good answer looks like."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from expertbank.experts.assertions import Assertion
from expertbank.files.authored import AnyCase, Authored, OneOrMany, Version, fold, parse, suggest, validate
from expertbank.files.tree import MEGABYTE
from expertbank.llm.models import Message
from expertbank.prompts.prompt import Prompt, Rendered
from expertbank.prompts.tools import read_tools
from expertbank.prompts.variables import TooLong, as_text, fill
from expertbank.settings import Globs

MAX_FILE_BYTES = 20 * MEGABYTE
MAX_SCENARIOS = 20_000


def turns_of(written: Any) -> list[Message]:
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


def _usable_tools(written: list[Any]) -> list[Any]:
    read_tools(written)
    return written


Tools = Annotated[list[Any], OneOrMany, AfterValidator(_usable_tools)]


class Scenario(Authored):
    """One question for a prompt, and the checks on its answer."""

    name: str = Field(min_length=1, max_length=300)
    """Unique in its file."""
    vars: dict[str, Any] = {}
    """Values for the prompt's variables."""
    input: Any = Field(default=None, validate_default=True)
    """What the user says: text, an object (sent as JSON), or a list of turns. A turn is text, or a role and content.
    Where two user turns follow one another, the model answers the first.
    It can be left out where the prompt, filled with `vars`, is the whole request."""
    tools: Tools = []
    """Tools that the model may call, each a name, a description and a JSON Schema of `parameters`. None is run."""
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
    def _readable_turns(cls, written: Any, info: ValidationInfo) -> Any:
        if written is not None:
            turns_of(written)
        elif info.data.get("vars") == {}:
            raise ValueError("missing. Add it.")
        return written

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not self.expected and not self.assertions:
            raise ValueError(f"'{self.name}' checks nothing. Give it 'assert' or 'expected'.")
        return self

    @model_validator(mode="after")
    def _can_be_asked(self) -> Self:
        try:
            _ = self.vars and self.turns
        except TooLong as error:
            raise ValueError(f"'{self.name}' grows too long once its 'vars' are filled in. Shorten it.") from error
        for wanted in (each.read_value().name for each in self.assertions if self.tools and each.is_about_tools):
            if wanted and wanted not in (offered := [tool.name for tool in read_tools(self.tools)]):
                raise ValueError(f"'{self.name}' has no tool named '{wanted}'. {suggest(wanted, offered)}")
        return self

    @property
    def turns(self) -> list[Message]:
        written = [] if self.input is None else turns_of(self.input)
        return [Message(turn.role, fill(turn.content, self.vars)) for turn in written]

    @property
    def question(self) -> str:
        if self.input is None:
            return "\n".join(f"{name}: {as_text(value)}" for name, value in self.vars.items())
        return transcript(self.turns)

    def opening(self, prompt: Prompt) -> Rendered:
        """The request up to the first of its turns. Raises `BadPrompt`."""
        rendered = prompt.ask(self.vars, next(iter(self.turns), None))
        if not self.tools:
            return rendered
        # The prompt's own definition of a tool wins, since that is what a change edits.
        tools = {tool.name: tool for tool in (*read_tools(self.tools), *rendered.tools)}
        return replace(rendered, tools=tuple(tools.values()))

    @property
    def needs_judge(self) -> bool:
        return bool(self.expected) or any(assertion.is_judged for assertion in self.assertions)

    def without_judge(self) -> "Scenario | None":
        """With its text assertions alone, if it has any."""
        by_code = [assertion for assertion in self.assertions if not assertion.is_judged]
        return self.model_copy(update={"expected": {}, "assertions": by_code}) if by_code else None


class ScenarioFile(Authored):
    """Scenarios for expertbank, in test-scenarios/NAME-tests.json or .yml. A .csv holds one a row."""

    version: Version = 1
    """The version of this format."""
    description: str = ""
    """For people. No model sees it."""
    prompts: Globs = []
    """The prompts that these scenarios are for, as .gitignore patterns. Without it, NAME is the domain they serve."""
    tools: Tools = []
    """The tools of each scenario that lists none of its own."""
    scenarios: Annotated[list[Scenario], Field(max_length=MAX_SCENARIOS)]

    @field_validator("scenarios", mode="before")
    @classmethod
    def _share_tools(cls, written: Any, info: ValidationInfo) -> Any:
        if not (tools := info.data.get("tools")) or not isinstance(written, list):
            return written
        return [
            each | {"tools": tools} if isinstance(each, dict) and "tools" not in map(fold, map(str, each)) else each
            for each in written
        ]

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
class Unsupported:
    """An imported test, or a part of one, that cannot be run here."""

    name: str
    reason: str


@dataclass(frozen=True)
class Suite:
    path: str
    scenarios: list[Scenario]
    prompts: list[str]
    bundled: bool = False
    unsupported: list[Unsupported] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def load_suite(text: str, path: str, bundled: bool = False) -> Suite:
    data = parse(text, path)
    file = validate(ScenarioFile, {"scenarios": data} if isinstance(data, list) else data, path, text)
    return Suite(path, file.scenarios, file.prompts, bundled)


def transcript(turns: list[Message]) -> str:
    if len(turns) == 1:
        return turns[0].content
    return "\n\n".join(f"{turn.role.capitalize()}: {turn.content}" for turn in turns)
