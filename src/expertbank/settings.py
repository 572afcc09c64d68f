"""The optional settings file, `.github/expertbank.yml`."""

import re
from typing import Annotated, Any, Literal, Self

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from expertbank.errors import UserError
from expertbank.files.authored import AnyCase, Authored, OneOrMany, Version, load, validate
from expertbank.files.tree import Tree, text_at
from expertbank.llm.client import ClientOptions
from expertbank.llm.models import DEFAULT_MODEL, Model

SETTINGS_PATHS = (".github/expertbank.yml", ".github/expertbank.yaml")

Depth = Literal["quick", "normal", "thorough"]
"""How many calls a trial spends on finding a loss, the fewest first. The error bound is the same for each."""


def _a_model(name: str) -> str:
    try:
        Model.parse(name)
    except UserError as error:
        raise ValueError(str(error)) from error
    return name


def _a_glob(pattern: str) -> str:
    pattern = pattern.strip().replace("\\", "/").removeprefix("./")
    try:
        GitIgnoreSpec.from_lines([pattern])
    except Exception as error:  # pathspec lets the regex module's errors through.
        raise ValueError(f"'{pattern}' is not a valid pattern. Write it as in a .gitignore file.") from error
    return pattern


ModelName = Annotated[str, AfterValidator(_a_model)]
Glob = Annotated[str, Field(min_length=1), AfterValidator(_a_glob)]
Globs = Annotated[list[Glob], OneOrMany]


# Reports write a ratio as 2x, so people do too.
Times = Annotated[float, Field(gt=1), BeforeValidator(lambda it: it.rstrip("xX ") if isinstance(it, str) else it)]


class MaxGrowth(Authored):
    """How many times base's figure head's may be, for an average answer."""

    cost: Times | None = None
    length: Times | None = None
    latency: Times | None = None
    steps: Times | None = None

    @property
    def limits(self) -> dict[Any, float]:
        return self.model_dump(exclude_none=True)


def _an_apps_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w -]{0,79}", name):
        raise ValueError(f"'{name}' cannot name a target. Use letters, digits and hyphens, as in support-bot.")
    return name


# One that was copied from a web page often has no-break spaces, at which a shell does not split.
Command = Annotated[str, AfterValidator(lambda text: text.replace("\xa0", " "))]


class App(Authored):
    """An application of your own, which is run from a checkout of each side of a change."""

    command: Command | None = None
    """A shell command. It gets the question as JSON on its standard input, and prints the answer."""
    python: str | None = None
    """A function, as package.module:function or file.py:function."""
    url: str | None = None
    """Where to post the question. $PORT stands for a free port, and ${NAME} for a variable of the environment."""
    promptfoo: str | None = None
    """A promptfoo config, whose own providers and tests are used."""
    start: Command | None = None
    """The command that starts the server. Without it, `url` is a deployment of the change."""
    base_url: str | None = None
    """A deployment of the base branch, to compare that one with."""
    headers: dict[str, str] = {}
    """Sent with each request. ${NAME} stands for a variable of the environment."""
    body: Any = None
    """The request's body, in which {{input}}, {{messages}} and each variable are filled in."""
    output: str | None = None
    """Where the answer is in the JSON that comes back, such as choices.0.message.content."""
    paths: Globs = ["*"]
    """The files that its answers depend on, as .gitignore patterns. A change to one starts its review."""
    setup: Command | None = None
    """A command to run once in each checkout, such as npm ci."""
    timeout: float = Field(default=120, gt=0)
    """Seconds to wait for one answer, or for the server to listen."""
    concurrency: int = Field(default=8, ge=1, le=1000)
    """The most questions in flight."""
    isolate: bool = False
    """Give each question a new checkout, for an app that edits its files."""

    @model_validator(mode="after")
    def _one_way_to_run(self) -> Self:
        if sum(map(bool, (self.command, self.python, self.url, self.promptfoo))) != 1:
            raise ValueError("give one of 'command', 'python', 'url' and 'promptfoo'.")
        if self.python and not re.fullmatch(r"[^:]+:[\w.]+", self.python):
            raise ValueError("write 'python' as package.module:function, or as file.py:function.")
        if not self.url and (self.base_url or self.headers or self.body or (self.start and not self.promptfoo)):
            raise ValueError("'start', 'base-url', 'headers' and 'body' are for a server. Add its 'url'.")
        if self.start and self.base_url:
            raise ValueError("'start' starts a server for each side, so leave out 'base-url'.")
        if not all(each.startswith(("http://", "https://", "${")) for each in (self.url, self.base_url) if each):
            raise ValueError("start an address with http:// or https://.")
        return self

    @property
    def is_deployed(self) -> bool:
        return bool(self.url and not self.start)


class Settings(Authored):
    """Settings for expertbank. Flags and action inputs win over them."""

    version: Version = 1
    """The version of this format."""
    prompts: Globs | None = None
    """Which files are prompts, as .gitignore patterns. Replaces the defaults."""
    ignore: Globs = []
    """Files that are never reviewed."""
    python_prompts: dict[Glob, Annotated[list[Annotated[str, Field(min_length=1)]], OneOrMany]] = {}
    """For each pattern of Python files, the names of the string constants that are prompts. A name may hold *."""
    targets: dict[Annotated[str, AfterValidator(_an_apps_name)], App] = {}
    """Applications of your own, by name. A scenario file names them under `targets`."""
    promptfoo: Globs = []
    """Paths of promptfoo configs to use, besides those that are found by name."""
    unsupported: Annotated[Literal["block", "skip"], AnyCase] = "block"
    """Whether an imported check that cannot be run keeps its prompt from passing, or is only listed."""
    domains: dict[Glob, Annotated[str, AnyCase]] = {}
    """The domain of the prompts that match each pattern. The first match wins."""
    model: ModelName = DEFAULT_MODEL
    """The model that answers, as PROVIDER:ID. A bare id is Anthropic's."""
    judge_model: ModelName | None = None
    """The model that judges answers. By default, the one that answers."""
    depth: Annotated[Depth, AnyCase] = "normal"
    """How hard a review looks for a loss: quick costs about half as much as normal, and thorough twice."""
    max_growth: MaxGrowth = MaxGrowth()
    """Limits on head over base, such as {cost: 2, length: 3}. With none, growth is reported and fails nothing."""
    pass_rate: float = Field(default=0.65, ge=0, le=1)
    """The share of scenarios, from 0 to 1, that a new prompt must pass."""
    min_scenarios: int = Field(default=3, ge=1)
    """With fewer applicable bundled scenarios than this, a prompt is not covered."""
    not_covered: Annotated[Literal["skip", "block"], AnyCase] = "skip"
    """Whether a prompt that no scenarios cover is skipped, or makes the run inconclusive."""
    probes: bool = True
    """Whether a model writes scenarios for an edit, from the instructions of the old prompt."""
    behaviour_changes: Annotated[Literal["block", "report"], AnyCase] = "block"
    """Whether what those scenarios find can keep a change from merging, or is only shown."""
    blame: bool = True
    """Whether a failed edit is traced to the lines behind it."""
    max_prompts: int = Field(default=20, ge=1)
    """The most prompts reviewed in one run."""
    max_cost: float = Field(default=ClientOptions.max_cost, ge=0)
    """The most that one run may spend, in US dollars."""
    time_limit: float | None = Field(default=None, gt=0)
    """Minutes after which a run stops calling models, and reports what it has."""
    max_tokens: int = Field(default=8192, ge=1)
    """The most tokens in any one reply, thinking included. It holds for the judge too."""
    concurrency: int = Field(default=ClientOptions.concurrency, ge=1, le=1000)
    """The most calls in flight to one model."""
    timeout: float = Field(default=ClientOptions.timeout, gt=0)
    """Seconds to wait for one reply."""
    patience: float = Field(default=ClientOptions.patience, gt=0)
    """Seconds of nothing but errors from a model before giving up."""
    legacy_timeout: float = Field(default=120, gt=0)
    """Seconds for one run of a legacy expert, not counting its waits for the model."""

    def overridden(self, **given: object) -> "Settings":
        """With the flags or inputs that were given; None means not given."""
        changes = {name: value for name, value in given.items() if value is not None}
        return validate(Settings, self.model_dump(exclude_unset=True) | changes, "The options given")

    def client_options(self) -> ClientOptions:
        limits = (self.concurrency, self.max_cost, self.timeout, self.patience)
        return ClientOptions(*limits, minutes=self.time_limit, max_tokens=self.max_tokens)


def load_settings(tree: Tree) -> Settings:
    found = [path for path in tree.files_in(".github") if path.lower() in SETTINGS_PATHS]
    if len(found) > 1:
        raise UserError(f"{' and '.join(found)} both hold settings. Keep one of them.")
    return load(Settings, text_at(tree, found[0]) or "", found[0]) if found else Settings()
