"""An assignment: the story that a candidate was sent, and the rubric that every candidate meets."""

import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from expertbank.candidates.assignment.steps import Step, Text
from expertbank.candidates.assignment.uploads import MADE_UP_KINDS, upload_named
from expertbank.candidates.writes import Effect, Permissions, effect_of_label
from expertbank.errors import UserError
from expertbank.files import front_matter
from expertbank.files.authored import AnyCase, Authored, OneOrMany, Version, suggest

MAX_BYTES = 256 * 1024
MAX_FILE_BYTES = 20 * 1024 * 1024

_HOURS = {"m": 1 / 60, "h": 1, "d": 24, "w": 168}
_DURATION = re.compile(r"(\d{1,4}(?:\.\d+)?) ?(m|min|minutes?|h|hrs?|hours?|d|days?|w|weeks?)")


def _a_duration(value: Any) -> timedelta:
    match = _DURATION.fullmatch(str(value).strip().lower())
    if not match or not float(match[1]):
        raise ValueError(f"'{value}' is not a length of time. Write it with a unit, like '48 hours' or '3 days'.")
    return timedelta(hours=float(match[1]) * _HOURS[match[2][0]])


def _a_repository(name: str) -> str:
    short = re.sub(r"^https?://[^/]+/", "", name).removesuffix("/").removesuffix(".git")
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", short):
        raise ValueError(f"'{name}' does not name a repository. Write OWNER/REPO.")
    return short


def _a_host(host: str) -> str:
    if not re.fullmatch(r"(\*\.)?[\w-]+(\.[\w-]+)*", host):
        raise ValueError(f"'{host}' is not a host name. Write it like supabase.co, which covers its subdomains too.")
    return host.removeprefix("*.")


def _named(data: Any) -> Any:
    return {"name": data} if isinstance(data, str) else data


Texts = Annotated[list[Text], OneOrMany]
Hosts = Annotated[list[Annotated[str, AnyCase, AfterValidator(_a_host)]], OneOrMany]
Weight = Annotated[int, Field(ge=0, le=100)]


class Goal(Authored):
    """Something to try in the app."""

    name: Text
    """Shown on the scorecard."""
    proof: str = ""
    """What a person must see in the running app."""
    steps: list[Step] = Field(default=[], max_length=60)
    """Up to 60 steps, which run with no model. Without them, a model drives."""
    scale: int | None = Field(default=None, ge=1)
    """Fewer records than this is toy data."""
    writes: bool | None = None
    """Whether this may create and change the app's data. By default, what the assignment says."""
    deletes: bool | None = None
    """Whether this may delete the app's data."""

    @field_validator("steps")
    @classmethod
    def _proves_something(cls, steps: list[Step]) -> list[Step]:
        if steps and not any(step.is_expectation for step in steps):
            raise ValueError("these steps check nothing. Add an expect, expect-no or count-rows step.")
        return steps


def _require_distinct(goals: Sequence[Goal], kind: str) -> None:
    names = [goal.name.casefold() for goal in goals]
    if repeated := next((goal.name for goal in goals if names.count(goal.name.casefold()) > 1), None):
        raise ValueError(f"two {kind} are named '{repeated}'. Rename one.")


class Point(Goal):
    proof: Text
    """What a person must see in the running app. The driver and the judge both read it."""
    weight: int = Field(ge=1, le=100)
    """The points that it is worth."""


class Criterion(Goal):
    point: Text | None = None
    """The point whose result settles this criterion."""


class Boundary(Authored):
    name: Text
    """The rule in words. With a model, the judge also reads the diff for a breach of it."""
    forbid_hosts: Hosts = []
    """Hosts, with their subdomains, that neither the page nor the added code may call."""
    forbid_code: Texts = []
    """Words, such as a client library's name, that the added code may not hold."""
    require: Texts = []
    """One of these must be in the added code or in the address of a request."""

    @property
    def has_rules(self) -> bool:
        return bool(self.forbid_hosts or self.forbid_code or self.require)


class Weights(Authored):
    functional: Weight = 40
    """The sum of the points. Toy data caps a point at 25%."""
    runtime: Weight = 20
    """A quarter is lost for each of: server errors from the page's own host, uncaught script errors, a median page that
    takes over 3 s to start, under half of the workflow working, and a demo that does not show the outcome. It is at
    most 25% if nothing worked."""
    evidence: Weight = 12
    """The share of the points, by weight, that reached 75%, rounded down."""
    boundaries: Weight = 8
    """The share of the boundaries that were kept, rounded down. With none, everyone gets these points."""
    reproducibility: Weight = 4
    """A quarter for each that the submission gives by itself: the URL, access, a demo and set-up steps."""
    implementation: Weight = 7
    """The judge's band, from up to 240,000 characters of the diff."""
    conventions: Weight = 5
    """The judge's band for the conventions, from the diff."""
    speed: Weight = 4
    """100% within half of the allowance, 75% within it, 50% within one and a half, and 25% within twice. Delivery is
    the latest of GitHub's own times for opening the pull request, marking it ready and pushing its head."""

    @model_validator(mode="after")
    def _make_a_hundred(self) -> Self:
        if (total := sum(weight for _, weight in self)) != 100:
            listed = ", ".join(f"{name} {weight}" for name, weight in self)
            raise ValueError(f"the weights sum to {total} ({listed}). Make them sum to 100.")
        return self


class Thresholds(Authored):
    pass_from: int = Field(default=75, ge=1, le=100, alias="pass")
    """The lowest score that is a Pass."""
    partial_from: int = Field(default=50, ge=1, le=100, alias="partial")
    """The lowest score that is a Partial Pass."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.partial_from > self.pass_from:
            raise ValueError(f"partial ({self.partial_from}) is above pass ({self.pass_from}). Lower it.")
        return self


class Limits(Authored):
    actions: int = Field(default=15, ge=1, le=100)
    """The most actions that the model takes in one attempt at a point."""
    attempt_seconds: float = Field(default=240, gt=0)
    """The most time for one attempt at a point."""
    wait_seconds: float = Field(default=10, gt=0, le=300)
    """How long to wait for a control, an expected text or more rows. Raise it for an app that streams an answer."""
    cold_start_seconds: float = Field(default=120, ge=0, le=1800)
    """How long to wait for a sleeping app."""


class Rubric(Authored):
    version: Version = 1
    """The version of this format."""
    title: Text
    """Shown on the scorecard."""
    repository: Annotated[Text, AfterValidator(_a_repository)]
    """Where the pull request must be opened, as OWNER/REPO."""
    weights: Weights = Weights()
    """What each dimension is worth. With the defaults of the others, they must sum to 100."""
    points: list[Point]
    """Three to eight things that the app must do. Their weights sum to the functional weight."""
    criteria: Annotated[list[Annotated[Criterion, BeforeValidator(_named)]], OneOrMany] = Field([], max_length=200)
    """Up to 200 acceptance criteria, each a sentence or a goal with a name of its own. They carry no points."""
    boundaries: Annotated[list[Annotated[Boundary, BeforeValidator(_named)]], OneOrMany] = Field([], max_length=100)
    """Up to 100 limits on what the app may use, each a sentence or a set of rules."""
    conventions: Texts = []
    """Sentences that the diff is judged against. With none, everyone gets those points."""
    allowance: Annotated[timedelta, BeforeValidator(_a_duration)] | None = None
    """The time that a candidate is given, such as `48 hours` or `3 days`. Without it, speed is not scored."""
    writes: bool = False
    """Whether the grader may create and change the app's data."""
    deletes: bool | None = None
    """Whether the grader may delete the app's data."""
    files: Texts = Field([], max_length=20)
    """Up to 20 files of 20 MB each that the grader may upload, as paths from the assignment's own folder."""
    thresholds: Thresholds = Thresholds()
    """The scores at which Pass and Partial Pass start."""
    limits: Limits = Limits()
    """Budgets for the browser."""

    @field_validator("points")
    @classmethod
    def _share_the_functional_weight(cls, points: list[Point], known: ValidationInfo) -> list[Point]:
        if not 3 <= len(points) <= 8:
            raise ValueError(f"an assignment has 3 to 8 points, and this has {len(points)}. Split or merge some.")
        _require_distinct(points, "points")
        total = sum(point.weight for point in points)
        if "weights" in known.data and total != (wanted := known.data["weights"].functional):
            raise ValueError(f"the points' weights sum to {total}. Make them sum to {wanted}.")
        return points

    @field_validator("criteria")
    @classmethod
    def _name_real_points(cls, criteria: list[Criterion], known: ValidationInfo) -> list[Criterion]:
        names = [point.name for point in known.data.get("points", [])]
        _require_distinct(criteria, "criteria")
        for criterion in criteria:
            if criterion.point and (own := "steps" if criterion.steps else criterion.scale and "a scale"):
                raise ValueError(f"'{criterion.name}' has both a point and {own}. Keep one of them.")
            if names and criterion.point and criterion.point.casefold() not in map(str.casefold, names):
                raise ValueError(f"no point is named '{criterion.point}'. {suggest(criterion.point, names)}")
        return criteria

    @model_validator(mode="after")
    def _has_every_upload(self) -> Self:
        known = {posixpath.basename(path): b"" for path in self.files}
        steps = (step for goal in (*self.points, *self.criteria) for step in goal.steps)
        for name in (name for step in steps for name in (step.upload or {}).values()):
            if not upload_named(name, known):
                raise ValueError(f"'{name}' is not listed in files, and only {MADE_UP_KINDS} files can be made up.")
        return self

    def permissions(self, goal: Goal) -> Permissions:
        """Where the keys are silent, steps that upload ask to write, and steps that click Remove ask to delete."""
        writes = self.writes or any(step.upload for step in goal.steps) if goal.writes is None else goal.writes
        deletes = self.deletes if goal.deletes is None else goal.deletes
        return Permissions(writes, writes and any(map(_deletes, goal.steps)) if deletes is None else deletes)


def _deletes(step: Step) -> bool:
    named = step.click or (step.request and step.request.method) or (step.call_tool and step.call_tool.name)
    return effect_of_label(named or "") is Effect.DELETION


@dataclass(frozen=True)
class Assignment:
    rubric: Rubric
    story: str
    files: Mapping[str, bytes] = field(default_factory=dict)
    """By name, without the folder."""


def parse_assignment(text: str, name: str) -> Assignment:
    rubric, story = front_matter.load(Rubric, text, name)
    if not story.strip():
        raise UserError(f"{name}: no story. Write what the candidate was asked to build under the second --- line.")
    return Assignment(rubric, story.strip())


def with_files(assignment: Assignment, path: str, read: Callable[[str, int], bytes | None]) -> Assignment:
    """`read` takes a path and a limit, and looks where the assignment at `path` came from."""
    files = {}
    for name in assignment.rubric.files:
        if (data := read(posixpath.normpath(posixpath.join(posixpath.dirname(path), name)), MAX_FILE_BYTES)) is None:
            raise UserError(f"{path}: the file {name} is not there. Give its path from the assignment's own folder.")
        files[posixpath.basename(name)] = data
    return Assignment(assignment.rubric, assignment.story, files)
