"""A scenario, a suite of them, and what every source of suites can be asked."""

import functools
import posixpath
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Protocol, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from expertbank.errors import UserError
from expertbank.files.authored import AnyCase, Authored, OneOrMany, suggest
from expertbank.files.tree import MEGABYTE, Change, Tree
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Image, Message
from expertbank.processes.code import CodeReader
from expertbank.prompts.locations import Patterns
from expertbank.prompts.prompt import Prompt
from expertbank.prompts.reading import Rendered
from expertbank.prompts.variables import TooLong, as_text, fill
from expertbank.safety.escaping import counted, listed
from expertbank.scenarios.tools import Toolbox
from expertbank.scorers.assertions import CHOOSES, Assertion
from expertbank.settings import Settings
from expertbank.transcript import Transcript

MAX_FILE_BYTES = 20 * MEGABYTE
MAX_SCENARIOS = 20_000
MAX_STEPS = 15
MODEL_WRITTEN = "model-written"
"""The tag of a scenario that no person has vouched for. It never closes a pull request."""

Loaded = TypeVar("Loaded")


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
    Toolbox.read(written)
    return written


Tools = Annotated[list[Any], OneOrMany, AfterValidator(_usable_tools)]


class Scenario(Authored):
    """One question for a prompt, and the checks on its answer."""

    name: str = Field(min_length=1, max_length=300)
    """Unique in its file."""
    vars: dict[str, Any] = {}
    """Values for the prompt's variables. `file://kb.md` stands for that file's text."""
    input: Any = Field(default=None, validate_default=True)
    """What the user says: text, an object (sent as JSON), or a list of turns. A turn is text, or a role and content.
    Where two user turns follow one another, the model answers the first.
    It can be left out where the prompt, filled with `vars`, is the whole request."""
    attachments: Annotated[list[str], OneOrMany] = []
    """Paths of images, PDF files and text files that the user sends with the first turn."""
    tools: Tools = []
    """Tools that the model may call, each a name, a description and a JSON Schema of `parameters`, or the file://
    address of a file of them. None is run: a call gets the tool's `result` or `error`, or the first of its `results`
    whose `arguments` fit. A call that gets nothing ends the run."""
    max_steps: int = Field(default=MAX_STEPS, ge=1, le=200)
    """A model that still calls tools after this many steps has failed."""
    files: dict[str, str] = {}
    """The text of each file that the model may read, by name."""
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
    """For people."""
    description: str = ""
    """For people. No model sees it."""
    _attached: tuple[str, tuple[Image, ...]] = PrivateAttr(default=("", ()))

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
        if self.tools and not self.files and not (toolbox := self.toolbox).files and not toolbox.scripted:
            self.require_tools([tool.name for tool in toolbox.defined])
        if self.attachments and (not self.turns or self.turns[0].role != "user"):
            raise ValueError(f"'{self.name}' has attachments, which go with what the user says first. Add 'input'.")
        if self.is_trigger and (self.expected or not all(each.type.endswith(CHOOSES) for each in self.assertions)):
            raise ValueError(f"'{self.name}' checks a choice, so there is no answer for its other checks. Split it.")
        return self

    def require_tools(self, offered: list[str]) -> None:
        """Raises ValueError, since a check that a misspelt tool is not called could never fail."""
        for wanted in (name for each in self.assertions if each.is_about_tools for name in each.read_value().names):
            if wanted not in offered:
                raise ValueError(f"'{self.name}' has no tool named '{wanted}'. {suggest(wanted, offered)}")

    @property
    def toolbox(self) -> Toolbox:
        return Toolbox.read(self.tools) if self.tools else Toolbox()

    @property
    def is_trigger(self) -> bool:
        """It asks which skill, agent or command a request reaches, and not what that then does."""
        return any(each.type.endswith(CHOOSES) for each in self.assertions)

    @property
    def turns(self) -> list[Message]:
        written = [] if self.input is None else turns_of(self.input)
        turns = [Message(turn.role, fill(turn.content, self.vars)) for turn in written]
        if self.attachments and turns:
            text, images = self._attached
            turns[0] = Message("user", text + turns[0].content, images)
        return turns

    def with_attached(self, files: Sequence[str | Image]) -> Self:
        if not files:
            return self
        loaded, text = self.model_copy(), "".join(each for each in files if isinstance(each, str))
        loaded._attached = text, tuple(each for each in files if isinstance(each, Image))
        return loaded

    @property
    def is_filled_late(self) -> bool:
        """Some of its values are known only once it runs."""
        return False

    async def play(self, run: Callable[["Scenario"], Awaitable[Transcript]], client: ModelClient) -> Transcript:
        """`run` puts a scenario to the target. An imported one may have work to do before and after that."""
        return replace(await run(self), variables=self.vars)

    @property
    def question(self) -> str:
        if self.input is None:
            return "\n".join(f"{name}: {as_text(value)}" for name, value in self.vars.items())
        return as_dialogue(self.turns)

    def opening(self, prompt: Prompt) -> Rendered:
        """The request up to the first of its turns. Raises `BadPrompt`."""
        rendered = prompt.ask(self.vars, next(iter(self.turns), None))
        if not self.attachments:
            return rendered
        *earlier, last = rendered.messages
        return replace(rendered, messages=(*earlier, replace(last, images=self.turns[0].images)))

    @property
    def needs_judge(self) -> bool:
        return bool(self.expected) or any(assertion.needs_judge for assertion in self.assertions)

    def as_written(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)

    def without_judge(self) -> "Scenario | None":
        """With its text assertions alone, if it has any."""
        by_code = [assertion for assertion in self.assertions if not assertion.needs_judge]
        return self.model_copy(update={"expected": {}, "assertions": by_code}) if by_code else None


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
    targets: list[str] = field(default_factory=list)
    """The apps that it is for."""

    @property
    def is_for_a_domain(self) -> bool:
        return not self.prompts and not self.targets


def as_dialogue(turns: list[Message]) -> str:
    if len(turns) == 1:
        return turns[0].content
    return "\n\n".join(f"{turn.role.capitalize()}: {turn.content}" for turn in turns)


class TargetFile(Protocol):
    """A target, as a source that keeps its tests in the target's own file sees it."""

    @property
    def path(self) -> str: ...
    @property
    def header(self) -> Mapping[str, Any]: ...
    @property
    def body(self) -> str: ...


@dataclass
class ScenarioSource:
    """One place that scenarios come from. Each overrides what it knows about, and keeps its file format to itself."""

    tree: Tree
    settings: Settings
    is_foreign: Callable[[str], bool]
    """Whether a file that is named like scenarios belongs to something else."""

    @functools.cached_property
    def code(self) -> CodeReader:
        return CodeReader(self.tree)

    def names(self, path: str) -> bool:
        """Whether it has scenarios for this target. It is asked of every changed file, so it must be cheap."""
        return bool(self.suites_for(path))

    def suites_for(self, *paths: str) -> list[Suite]:
        """`paths` are the names that one target has, or had."""
        return []

    def all_suites(self) -> Iterator[Suite | UserError]:
        """For `experts validate`. A file that cannot be read does not hide the next."""
        return iter(())

    def warnings(self) -> list[str]:
        """For `experts validate`: what is valid, and yet will never run."""
        return []

    def notes_for(self, path: str, head: Tree) -> list[str]:
        """About tests of this target that it knows of and cannot run."""
        return []

    def cannot_examine(self, path: str) -> str | None:
        """Why a change to this file may change a prompt that it tests and that no review can see."""
        return None

    def readers_of(self, path: str) -> list[str]:
        """Its own files that take tests or values from this one."""
        return []

    def tested_with(self, path: str, is_a_target: bool) -> list[str]:
        """Patterns of the targets to review in the place of this file, since each side's runs read it."""
        return []

    def is_test_material(self, path: str) -> bool:
        """Whether a file that looks like a prompt is only a part of its tests."""
        return False

    def suites_in(self, target: TargetFile) -> list[Suite]:
        return []

    def notes_on(self, base: TargetFile, head: TargetFile) -> list[str]:
        return []

    def kind_of(self, path: str) -> str | None:
        """What to call the file in a report, if it is one of this source's own."""
        return None

    def describe(self, change: Change, base: Tree, head: Tree) -> str | None:
        """What a change to one of its own files does, or None if it leaves the tests alone. Raises `UserError`."""
        return None

    def has_parts(self, change: Change, base: Tree, head: Tree) -> bool:
        """Whether it reads this file as several targets."""
        return False

    def templates(self, paths: Collection[str]) -> Iterable[str]:
        """Those of `paths` that it renders as templates, whatever their names, so that they can include others."""
        return ()

    def gaps(self) -> list[str]:
        """Why it may have missed some of its own files."""
        return []

    def newly_named(self, changes: Sequence[Change], base: Tree, head: Tree, untrusted: bool) -> list[Change]:
        """The files that become targets through a change to this source's own."""
        return []

    def proposed(
        self, target: TargetFile, domain: str, suites: Sequence[Suite], changes: Sequence[Change], head: Tree
    ) -> Iterator[Scenario]:
        """Head's own version of the target's scenarios. A file that cannot be read gives none."""
        return iter(())


def describe_edit(before: Sequence[Scenario], after: Sequence[Scenario]) -> str:
    old, new = ({scenario.name: scenario for scenario in side} for side in (before, after))
    groups = {
        "adds": [name for name in new if name not in old],
        "rewrites": [name for name in new if name in old and new[name] != old[name]],
        "removes": [name for name in old if name not in new],
    }
    return "; ".join(
        f"{verb} {counted(len(names), 'scenario')} ({listed(names)})" for verb, names in groups.items() if names
    )


def matches_a_file(tree: Tree, pattern: str) -> bool:
    """A generated prompt can be there and yet be kept out of git."""
    path = pattern.lstrip("/")
    paths = tree.all_files().paths
    return path in paths or path in tree.files_in(posixpath.dirname(path)) or Patterns([pattern]).match(*paths)


def read_each(paths: list[str], read: Callable[[str], tuple[str, Loaded]]) -> dict[str, Loaded]:
    """Reads every file before it complains, so that one run shows all that is wrong."""
    loaded, origins, problems = {}, dict[str, str](), []
    for path in paths:
        try:
            name, item = read(path)
        except UserError as error:
            problems.append(str(error))
            continue
        if name in origins:
            problems.append(f"{origins[name]} and {path} are both for '{name}'. Keep one of them, or rename one.")
        loaded[name], origins[name] = item, path
    if problems:
        raise UserError("\n".join(problems))
    return loaded
