"""What reviewing each changed target takes. `planning.py` works it out."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from expertbank.experts.expert import BaseExpert
from expertbank.experts.legacy.adapter import LegacyExpertAdapter
from expertbank.experts.library import Library, Route
from expertbank.files.tree import Change
from expertbank.llm.models import Model
from expertbank.prompts.catalogue import Entry
from expertbank.results import Verdict
from expertbank.review.comparison import Comparison
from expertbank.review.derived.header import HeaderChange
from expertbank.review.finding.apps import ChangedApp
from expertbank.review.result import RuleEdit
from expertbank.scenarios.scenario import Scenario, Suite, Unsupported
from expertbank.settings import Depth, Settings
from expertbank.targets.target import Target
from expertbank.trials.protocol import EVIDENCE_TO_FAIL, Side


@dataclass(frozen=True)
class Options:
    """What a caller can ask for beyond the settings."""

    paths: tuple[str, ...] = ()
    expert: str | None = None
    force: bool = False
    """Hold an unchanged prompt to the pass rate, as if it were new."""
    fixed_model: bool = False
    """Use the settings' model even for a prompt that names another."""
    dry_run: bool = False
    shard: tuple[int, int] | None = None
    """Which of how many, counted from 1."""
    fix_drafts: int | None = None
    """Look for a fix to each failure, in this many drafts."""
    advice: bool = True
    """Beside a prompt's own scenarios, test the touched instructions that they leave out."""
    base_model: str | None = None
    """Run every prompt on this model for base, and on the settings' for head."""


@dataclass(frozen=True)
class TargetPlan:
    change: Change
    head: Target
    base: Target | None
    route: Route
    expert: BaseExpert
    suites: list[Suite]
    scenarios: list[Scenario]
    """Empty for a legacy expert, which brings its own."""
    notes: list[str] = field(default_factory=list)
    forced: bool = False
    derived: Literal["decide", "advise"] | None = None
    """The say that scenarios written from base's instructions have. Where they decide, `scenarios` only join in."""
    header_only: bool = False
    """Both sides send the same words, and differ in front matter that their host acts on."""
    header: list[HeaderChange] = field(default_factory=list)
    """The changes to front matter that written scenarios are to examine."""
    rivals: list[Entry] = field(default_factory=list)
    """The neighbours that a new description could take requests from."""
    evidence_to_fail: float = EVIDENCE_TO_FAIL
    depth: Depth = "normal"
    limits_growth: bool = False
    advised: Sequence["TargetPlan"] = ()
    """For an app, its edited prompts. Each is sent alone, for advice on what the app's scenarios leave out."""
    leads: bool = True
    """False for all but one of the shards that share this target."""

    @property
    def sides(self) -> dict[Side, Target]:
        return {"base": self.base, "head": self.head} if self.base else {"head": self.head}

    @property
    def base_screen(self) -> Literal["shared", "own"] | None:
        """The base samples that it needs at any depth. Old ones could hide growth, if the model has since changed."""
        if self.limits_growth:
            return "own"
        # Only base shows what another model saves.
        return "shared" if len({each.model for each in self.sides.values()}) > 1 else None

    @property
    def is_moved(self) -> bool:
        """The sides run on different models, and no edit to its own text made them."""
        return bool(self.base and self.base.model != self.head.model and self.base.named_model == self.head.named_model)

    @property
    def is_bundled(self) -> bool:
        return any(suite.bundled for suite in self.suites)

    @property
    def is_legacy(self) -> bool:
        return isinstance(self.expert, LegacyExpertAdapter)

    @property
    def unsupported(self) -> list[Unsupported]:
        return [each for suite in self.suites for each in suite.unsupported]


@dataclass(frozen=True)
class Settled:
    """A change whose verdict needs no model."""

    change: Change
    verdict: Verdict
    reason: str
    plan: TargetPlan | None = None
    """As far as planning got."""
    had_checks_to_run: bool = False
    app: ChangedApp | None = None
    """For one that cannot run here."""


@dataclass(frozen=True)
class ReviewPlan:
    comparison: Comparison
    library: Library
    options: Options
    targets: list[TargetPlan]
    settled: list[Settled]
    rule_edits: list[RuleEdit]
    gaps: list[str]
    """Why some changes will go unseen. With any, the review cannot pass."""
    past_the_cap: int = 0
    """How many changes `max-prompts` leaves out."""

    @property
    def settings(self) -> Settings:
        return self.library.settings

    @property
    def judge_model(self) -> Model:
        return Model.parse(self.settings.judge_model or self.settings.model)


def not_covered(settings: Settings) -> Verdict:
    return Verdict.INCONCLUSIVE if settings.not_covered == "block" else Verdict.SKIPPED


def how_to_cover(plan: TargetPlan) -> str:
    return f"To cover it, have scenarios written: expertbank scenarios generate {shlex.quote(plan.change.path)}"


def no_scenarios(plan: TargetPlan) -> str:
    lacking = plan.suites[0].path if plan.suites else plan.expert.name
    advice = "" if plan.unsupported else f" {how_to_cover(plan)}"
    return f"Not covered: {lacking} has no scenarios{' that can be run' * bool(plan.suites)}.{advice}"
