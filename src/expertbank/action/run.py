"""Everything that a mode needs to know about one run of the action. Nothing is fetched until it is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from time import sleep
from typing import Annotated, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field

from expertbank import results
from expertbank.action.comment import BotComment
from expertbank.action.events import Trigger, read_trigger
from expertbank.action.runner import Runner
from expertbank.errors import UserError
from expertbank.files.authored import AnyCase, Authored, validate
from expertbank.files.tree import Tree
from expertbank.github.api import PAUSES, GitHub
from expertbank.github.comments import is_us
from expertbank.github.commits import CommitTree, Diff, base_branch, branch_tip, diff_of
from expertbank.github.failures import NotFound
from expertbank.github.pulls import PullRequest, events_of, get_pull
from expertbank.llm.cache import default_folder
from expertbank.llm.client import ModelClient
from expertbank.llm.models import Endpoints
from expertbank.settings import Depth, ModelName, Settings, load_settings

Declared = TypeVar("Declared", bound=Authored)
_MINUTES_IN_A_JOB = 350
"""GitHub ends a job after 360, with nothing published."""


class Inputs(Authored):
    """One field for each input in action.yml. A mode with more of them reads its own model with `read_inputs`."""

    github_token: str = Field(default="", repr=False)
    anthropic_api_key: str = Field(default="", repr=False)
    anthropic_workspace_id: str = ""
    openai_api_key: str = Field(default="", repr=False)
    mode: Annotated[Literal["review", "grade", "drill"], AnyCase] = "review"
    pr_number: Annotated[int, BeforeValidator(lambda text: str(text).removeprefix("#")), Field(ge=1)] | None = None
    model: ModelName | None = None
    judge_model: ModelName | None = None
    depth: Annotated[Depth, AnyCase] | None = None
    max_cost: float | None = Field(default=None, ge=0)
    time_limit: float | None = Field(default=None, gt=0)
    auto_close: bool = False
    suggest_fix: bool = False
    shard: str | None = None
    merge: str | None = None
    check_name: str | None = Field(default=None, max_length=100)
    assignment: str | None = None
    drill: str | None = None
    cache_dir: str | None = None
    out_dir: str | None = None


def read_inputs(model: type[Declared], environment: Mapping[str, str]) -> Declared:
    """An empty input, which is what a missing secret becomes, counts as not given."""
    names = (name.replace("_", "-") for name in model.model_fields)
    given = {name: value for name in names if (value := environment.get(f"INPUT_{name.upper()}", "").strip())}
    return validate(model, given, "the action's inputs")


@dataclass
class Run:
    runner: Runner
    inputs: Inputs
    trigger: Trigger
    started: datetime = field(default_factory=lambda: datetime.now(UTC))

    @classmethod
    def begin(cls, runner: Runner) -> Self:
        inputs = read_inputs(Inputs, runner.environment)
        return cls(runner, inputs, read_trigger(runner.environment, inputs.pr_number, inputs.mode))

    @property
    def environment(self) -> Mapping[str, str]:
        return self.runner.environment

    @property
    def check_name(self) -> str:
        return self.inputs.check_name or f"expertbank/{self.inputs.mode}"

    @property
    def publishes(self) -> bool:
        """Not when a later job merges the shards, or publishes what this one evaluates."""
        return not self.inputs.shard and self.environment.get("INPUT_PHASE", "").strip().lower() != "evaluate"

    @cached_property
    def github(self) -> GitHub:
        return GitHub.from_environment(self._with(GITHUB_TOKEN=self.inputs.github_token))

    @cached_property
    def pull(self) -> PullRequest:
        """As it stood when the run began."""
        for pause in PAUSES:
            pull = get_pull(self.github, self.trigger.pull)
            # The API can lag behind the event of a push.
            if pull.head.sha != self.trigger.previous_head or pull.head.sha == self.trigger.head:
                break
            sleep(pause)
        return pull

    @cached_property
    def comment(self) -> BotComment:
        return BotComment(self.github, self.trigger.pull, self.inputs.mode, self.runner.workflow, self.check_name)

    @cached_property
    def closed_by_us(self) -> bool:
        if self.pull.state == "open" or self.pull.merged:
            return False
        posted = self.comment.read()
        if not (posted and posted.state.closed):
            return False
        closers = [event.actor for event in events_of(self.github, self.pull.name) if event.event == "closed"]
        return not closers or is_us(self.github, closers[-1])

    @cached_property
    def head(self) -> str:
        """The commit to evaluate. A closed pull request's head is frozen, so a fix shows only on its branch."""
        if self.trigger.kind == "queue" and self.trigger.head:
            return self.trigger.head
        if not self.closed_by_us:
            return self.pull.head.sha
        branch = self.pull.head
        if not (tip := branch.repository and branch_tip(self.github, branch.repository, branch.ref)):
            raise NotFound(f"The branch of {self.pull.name} was deleted or cannot be read. Open a new pull request.")
        return tip

    @cached_property
    def diff(self) -> Diff:
        return diff_of(self.github, self.pull, self.head, self.trigger.queue_base)

    @cached_property
    def rules(self) -> CommitTree:
        """The base branch, from which settings, experts, scenarios, assignments and drills are read."""
        return base_branch(self.github, self.pull)

    @cached_property
    def settings(self) -> Settings:
        return self.settings_in(self.rules)

    def settings_in(self, rules: Tree) -> Settings:
        inputs = self.inputs
        return load_settings(rules).overridden(
            model=inputs.model, judge_model=inputs.judge_model, depth=inputs.depth, max_cost=inputs.max_cost
        )

    @cached_property
    def endpoints(self) -> Endpoints:
        keys = {"ANTHROPIC_API_KEY": self.inputs.anthropic_api_key, "OPENAI_API_KEY": self.inputs.openai_api_key}
        return Endpoints.from_environment(self._with(**keys, ANTHROPIC_WORKSPACE_ID=self.inputs.anthropic_workspace_id))

    def client(self) -> ModelClient:
        options = replace(
            self.settings.client_options(),
            cache_dir=self.cache_dir,
            minutes=self.inputs.time_limit or self.settings.time_limit or _MINUTES_IN_A_JOB,
            fresh=self.trigger.kind == "rerun",
            announce=self.runner.log,
        )
        return ModelClient(self.endpoints, options)

    @property
    def cache_dir(self) -> Path:
        """Outside the workspace by default: a checkout of the pull request could plant replies there."""
        if self.inputs.cache_dir:
            return self.folder(self.inputs.cache_dir)
        temporary = self.environment.get("RUNNER_TEMP")
        return Path(temporary, "expertbank-cache") if temporary else default_folder()

    @property
    def out_dir(self) -> Path:
        return self.folder(self.inputs.out_dir or f"expertbank-{self.inputs.mode}")

    def save(self, result: results.Result, report: str) -> Path:
        """Call this before returning: nothing is posted until the result is on disk."""
        return results.save(self.out_dir, result, self.runner.redact(report))

    def folder(self, name: str) -> Path:
        folder = self.runner.workspace / name
        if not Path(name).is_absolute() and not folder.resolve().is_relative_to(self.runner.workspace.resolve()):
            raise UserError(f"{name}: leads out of the workspace. Name a folder inside it, or give a whole path.")
        return folder

    def _with(self, **given: str) -> dict[str, str]:
        return {**self.environment, **{name: value for name, value in given.items() if value}}
