"""What a review found. Saved as result.json, and all that a report is rendered from."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, Literal, Self

from pydantic import BaseModel

from expertbank.reflection.models import History
from expertbank.results import Result, Verdict
from expertbank.safety.escaping import shorten
from expertbank.scenarios.scenario import MODEL_WRITTEN, Scenario
from expertbank.settings import Depth
from expertbank.trials.growth import Finding
from expertbank.trials.protocol import Conclusion, Outcome
from expertbank.trials.tries import Amount, Unfinished

Headline = Literal["Side effect", "Too much growth", "Needs review", "Not examined", "Growth", "Changed as described"]
"""The worst first."""
Basis = Conclusion | Literal["needs-review", "as-described", "growth"]


class ToolUse(BaseModel):
    tool: str
    arguments: str
    """As JSON."""
    result: str | None = None
    """Unset for a call that ended the run."""
    is_error: bool = False

    def line(self, longest: int) -> str:
        outcome = "" if self.result is None else f" → {'error: ' * self.is_error}{shorten(self.result, longest // 2)}"
        return " ".join(f"{shorten(f'{self.tool} {self.arguments}', longest)}{outcome}".split())


class Tally(BaseModel):
    passed: int = 0
    samples: int = 0
    """Those that could be scored."""
    unscored: int = 0
    answer: str | None = None
    """One of the answers. Where a side both passed and failed: a pass for base, a failure for head."""
    problem: str = ""
    """Why that answer failed. Empty if it passed."""
    quote: str = ""
    """The words in it that the judge relied on."""
    steps: list[list[ToolUse]] = []
    """The calls of the run that gave that answer, turn by turn."""
    judged: dict[str, Any] | None = None
    """If the judge passed or failed that answer: what it was asked, as a row of the file that `judge check` reads."""

    def __str__(self) -> str:
        return f"{self.passed}/{self.samples}" if self.samples else "-"


class ScenarioReview(BaseModel):
    name: str
    outcome: Outcome
    """`regressed` and `improved` were confirmed by fresh samples. With `same`, every sample had one result, which may
    be a failure, and with `flaky` they differed. `not-applicable` is a bundled scenario outside the prompt's
    purpose."""
    base: Tally = Tally()
    head: Tally = Tally()
    question: str = ""
    critical: bool = False
    advisory: bool = False
    """Shown, but without a say in the verdict."""
    at_fault: bool = False
    """One of the scenarios behind a fail."""
    note: str = ""
    """Why it is unscored."""
    model_written: bool = False
    looks_for: str = ""
    """What a model-written one expects of the answer."""
    definition: dict[str, Any] | None = None
    """For one that was written in this run, what `scenarios save` puts in a file."""

    @classmethod
    def of(cls, scenario: Scenario, **seen: Any) -> Self:
        if MODEL_WRITTEN not in scenario.tags:
            return cls(name=scenario.name, question=scenario.question, critical=scenario.critical, **seen)
        # Its reader has no file in which to look the values up.
        values = "" if scenario.input is None else scenario.model_copy(update={"input": None}).question
        question, looks_for = f"{scenario.question}\n\n{values}".strip(), scenario.description
        seen |= {"critical": scenario.critical, "model_written": True, "looks_for": looks_for}
        return cls(name=scenario.name, question=question, **seen)


class InstructionReview(BaseModel):
    """One thing that the prompt asks for, and what became of it."""

    quote: str = ""
    """Empty for a loss in one of the expert's own scenarios."""
    path: str
    line: int = 1
    """In base's file, or in head's for an instruction that was added."""
    edit: Literal["kept", "reworded", "removed", "added"] = "kept"
    now: str = ""
    """What head says in its place."""
    aimed_at: bool = False
    """The edit touches it, or could collide with it. Others are tested as a spread."""
    meaning_changed: bool = False
    """False where a model found that head's words ask the same."""
    loosened: bool = False
    """Its words were removed, weakened or altered, or are new and risky, though no answer showed a loss."""
    guards: Literal["safety", "money", "private-data"] | None = None
    """What it protects or, for a new instruction, puts at risk."""
    outcome: Literal[
        "side-effect", "needs-review", "as-described", "not-followed", "unscored", "not-examined", "held", "followed"
    ]
    """`followed` and `not-followed` are for a new instruction."""
    announced: str = ""
    """The author's words that announce the change."""
    scenarios: list[str] = []
    """The one that shows a loss comes first."""
    note: str = ""
    """Why no answers show what became of it."""
    advisory: bool = False


class Proposal(BaseModel):
    """A scenario that the change itself adds or rewrites. It runs on head alone and never affects the verdict."""

    name: str
    replaces: str | None = None
    passed: bool | None = None
    head: Tally = Tally()


class Metric(BaseModel):
    label: str
    base: str | None = None
    head: str | None = None
    base_share: tuple[int, int] | None = None
    head_share: tuple[int, int] | None = None
    """For a percentage: how many scenarios count towards it, and out of how many."""


class Measure(BaseModel):
    """Both sides on one measure: the mean dollars, characters, seconds or steps of an answer, or a share of calls."""

    name: Amount | Unfinished
    base: float
    head: float
    pairs: int
    interval: tuple[float, float] | None = None
    """Of 99%, for head over base, or for a share, head less base."""
    finding: Finding | None = None
    """Set only from pairs that were drawn together to confirm it."""
    limit: float | None = None
    """From `max-growth`."""


class Blame(BaseModel):
    """Lines of the head file, counted from 1 at its top. For a deletion, the line that now follows the gap."""

    path: str = ""
    """The file, where the target is an app and so has several."""
    start_line: int
    end_line: int
    change: Literal["changed", "added", "deleted"] = "changed"
    before: str = ""
    after: str = ""
    scenarios: list[str] = []
    together_with: list[int] = []
    """The start lines of other edits. It does harm only together with them."""
    undone: Tally = Tally()
    """Fresh samples with these lines as they were. There are none if the edit has no other part."""
    kept: Tally = Tally()


class Replacement(BaseModel):
    """One or more lines of the head file, and what a fix puts in their place."""

    start_line: int
    end_line: int
    lines: list[str]


class FixCheck(BaseModel):
    name: str
    target: bool
    """One of the failures that the fix is for."""
    held_back: bool
    """Neither the critic nor the writer saw it."""
    head: Tally
    fixed: Tally


class Fix(History):
    """An attempt at a repair. Draft 0 is the prompt as it stands."""

    outcome: Literal["found", "none", "unfinished"]
    reason: str
    offered: int | None = None
    """The index of the draft that is offered."""
    diff: str = ""
    replacements: list[Replacement] = []
    checks: list[FixCheck] = []
    """The fresh samples of the best draft, whether or not it was offered."""


class Probe(BaseModel):
    """A scenario that a model wrote for this edit, in the form that release 1.0 gave it."""

    name: str
    question: str
    behaviour: str
    """What was looked for in the answers. A tally's `passed` counts those that show it."""
    outcome: Literal["changed", "same", "unscored"]
    base: Tally
    head: Tally


class FileReview(BaseModel):
    path: str
    old_path: str | None = None
    status: Literal["added", "modified", "renamed", "deleted", "unchanged"] = "modified"
    """`unchanged` is for a file that was named with --force."""
    verdict: Verdict
    headline: Headline | None = None
    """What reports call the verdict, where its own name would say too little."""
    reason: str
    domain: str | None = None
    """The subject whose expert judged it."""
    domain_reason: str = ""
    expert: str | None = None
    scenario_files: list[str] = []
    """Where its scenarios came from."""
    base_model: str | None = None
    """Unset for a new prompt."""
    head_model: str | None = None
    digest: str = ""
    """Of head's version, with the files that it includes and its model. Empty if it could not be read."""
    depth: Depth | None = None
    """Unset where no two versions were compared."""
    evidence: float | None = None
    """An e-value against the change. A fail needs 100 for each file in the run."""
    pooled_evidence: float = 1.0
    """The part of it that is over all scenarios together, which shards can multiply."""
    ground: Basis | None = None
    """What the samples showed, in a word. Where they only advise, the verdict does not follow from it."""
    notes: list[str] = []
    scenarios: list[ScenarioReview] = []
    instructions: list[InstructionReview] = []
    """The old prompt's instructions that model-written scenarios tested, and those that the edit adds."""
    metrics: list[Metric] = []
    """The expert's own figures, as text."""
    measures: list[Measure] = []
    """Both sides on cost, length, latency, steps, refusals and cut-offs."""
    improved: bool = False
    """Fresh samples confirm that head passes more often than base."""
    could_miss: str = ""
    """What a pass at this depth does not rule out."""
    proposed: list[Proposal] = []
    """Scenarios that the change itself adds or rewrites."""
    intended: bool = False
    """The change rewrites every scenario at fault, and fails none of the new versions."""
    blame: list[Blame] = []
    """The lines behind a fail."""
    blame_note: str = ""
    """What blame could not say, and why."""
    fix: Fix | None = None
    """The search for a repair, if one was asked for."""
    probes: list[Probe] = []
    """The model-written scenarios again, more briefly."""
    legacy_report: str = ""
    """A legacy expert's own account."""

    @property
    def has_base(self) -> bool:
        return self.base_model is not None

    def count(self, outcome: Outcome) -> int:
        return sum(scenario.outcome == outcome for scenario in self.scenarios)


class RuleEdit(BaseModel):
    """A change to the settings, an expert or a scenario file."""

    path: str
    summary: str
    problem: str = ""
    """Why the new version cannot be used."""


class Estimate(BaseModel):
    requests: int
    cached: int
    cost_usd: float | None
    """None when a model has no known price."""


class Shard(BaseModel):
    index: int
    count: int
    fingerprint: str
    gaps: list[str] = []
    """Why some changes went unseen by every shard."""


class ReviewResult(Result):
    kind: Literal["review"] = "review"
    verdict: Verdict
    """The worst file's."""
    headline: Headline | None = None
    """What reports call the verdict, where its own name would say too little."""
    reason: str
    base: str = ""
    """The commit before the change."""
    head: str = ""
    """The commit after it, or `working tree`."""
    model: str = ""
    judge_model: str = ""
    files: list[FileReview] = []
    """One for each prompt, skill or app, the worst first."""
    rule_edits: list[RuleEdit] = []
    """What the change does to settings, experts and scenarios."""
    gaps: list[str] = []
    """Why some changes went unseen."""
    notes: list[str] = []
    estimate: Estimate | None = None
    """Set by a dry run."""
    shard: Shard | None = None
    """Set on a part of a review. Only the merged result is a verdict on the change."""

    @property
    def is_empty(self) -> bool:
        """Nothing that concerns expertbank changed."""
        return self.verdict == Verdict.SKIPPED and not self.files and not self.rule_edits

    @property
    def intended(self) -> bool:
        failed = [file for file in self.files if file.verdict == Verdict.FAIL]
        return bool(failed) and all(file.intended for file in failed)

    @property
    def rests_on_model_written(self) -> bool:
        """Nothing that a person wrote is behind the fail."""
        failed = [file for file in self.files if file.verdict == Verdict.FAIL and not file.intended]
        faults = [
            [it.model_written for it in file.scenarios if it.at_fault or (file.ground == "growth" and not it.advisory)]
            for file in failed
        ]
        return bool(faults) and all(each and all(each) for each in faults)

    @property
    def score(self) -> int | None:
        """Head's pass rate from 0 to 100, with each scenario counted once however often it was sampled."""
        tallies = [each.head for file in self.files for each in file.scenarios if not each.advisory]
        rates = [tally.passed / tally.samples for tally in tallies if tally.samples]
        return round(100 * sum(rates) / len(rates)) if rates else None


class ImproveResult(Result):
    """Pass: a fix was found. Fail: none was. Skipped: nothing fails."""

    kind: Literal["improve"] = "improve"
    verdict: Verdict
    reason: str
    diff: str = ""
    written: bool = False
    review: ReviewResult
    """The prompt's own review, which holds its `blame` and its `fix`."""


class GeneratedScenario(BaseModel):
    name: str
    question: str
    behaviour: str
    outcome: Literal["kept", "unreliable", "unscored"]
    tally: Tally
    note: str = ""
    """Why it is unscored."""


class GeneratedSuite(Result):
    kind: Literal["scenarios"] = "scenarios"
    verdict: Verdict
    reason: str
    prompt: str
    file: str | None = None
    """Where the suite was saved, if any scenario was kept."""
    scenarios: list[GeneratedScenario] = []


def mean_rate(tallies: Sequence[Tally]) -> float:
    return fmean([tally.passed / tally.samples for tally in tallies if tally.samples] or [0])
