"""Working out, with no model, what reviewing one changed prompt takes."""

from dataclasses import dataclass, field, replace

from expertbank.errors import UserError
from expertbank.experts.base import BaseExpert
from expertbank.experts.imported.github_models import suite_in, tests_in
from expertbank.experts.legacy.adapter import LegacyExpertAdapter
from expertbank.experts.library import Library
from expertbank.experts.routing import Route, route
from expertbank.experts.scenarios import Scenario, Suite, Unsupported
from expertbank.files.tree import Change, NotText
from expertbank.llm.models import Endpoints
from expertbank.prompts.formats.templates import partner_of
from expertbank.prompts.prompt import BadPrompt, Prompt, read_prompt
from expertbank.results import Verdict
from expertbank.review.comparison import Comparison
from expertbank.review.model_choice import choose_models
from expertbank.review.preflight import moved_question, preflight, require_a_question, untested_settings
from expertbank.review.result import FileReview, ScenarioReview
from expertbank.review.sampling import Version
from expertbank.review.trials.protocol import Outcome, Side
from expertbank.review.wording import ADD_SCENARIOS, listed, not_run
from expertbank.settings import Settings

_BROKEN_BASE = "Reviewed as a new prompt, since the base version cannot be used."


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


@dataclass(frozen=True)
class Plan:
    change: Change
    head: Version
    base: Version | None
    route: Route
    expert: BaseExpert
    suites: list[Suite]
    scenarios: list[Scenario]
    notes: list[str] = field(default_factory=list)
    forced: bool = False
    legacy: LegacyExpertAdapter | None = None
    """The expert, if it is one that decides by itself. There are then no scenarios."""

    @property
    def versions(self) -> dict[Side, Version]:
        return {"base": self.base, "head": self.head} if self.base else {"head": self.head}

    @property
    def is_bundled(self) -> bool:
        return any(suite.bundled for suite in self.suites)

    @property
    def unsupported(self) -> list[Unsupported]:
        return [each for suite in self.suites for each in suite.unsupported]

    def without_scenarios(self, settings: Settings) -> FileReview:
        lacking = self.suites[0].path if self.suites else self.expert.name
        reason = f"Not covered: {lacking} has no scenarios{' that can be run' * bool(self.suites)}."
        reason += "" if self.unsupported else f" {ADD_SCENARIOS}"
        return self.with_unsupported(self.review(not_covered(settings), reason), settings)

    def with_unsupported(self, review: FileReview, settings: Settings) -> FileReview:
        """A check that was not run could have failed, so by default there is no pass while there is one."""
        if not self.unsupported:
            return review
        review.scenarios += [
            ScenarioReview(name=each.name, outcome=Outcome.UNSCORED, note=f"unsupported: {each.reason}")
            for each in self.unsupported
        ]
        review.reason += not_run(len(self.unsupported))
        if settings.unsupported == "block" and review.verdict in (Verdict.PASS, Verdict.SKIPPED):
            review.verdict = Verdict.INCONCLUSIVE
            review.reason += " To let the rest decide, set `unsupported: skip` in .github/expertbank.yml."
        return review

    def review(self, verdict: Verdict, reason: str) -> FileReview:
        return FileReview(
            path=self.change.path,
            old_path=self.change.old_path,
            status="unchanged" if self.forced else self.change.status,
            verdict=verdict,
            reason=reason,
            domain=self.route.domain,
            domain_reason=self.route.reason,
            expert=self.expert.name,
            scenario_files=[f"bundled {suite.path}" if suite.bundled else suite.path for suite in self.suites]
            or [self.expert.definition.path] * bool(self.legacy),
            base_model=str(self.base.model) if self.base else None,
            head_model=str(self.head.model),
            notes=list(self.notes),
        )


def not_covered(settings: Settings) -> Verdict:
    return Verdict.INCONCLUSIVE if settings.not_covered == "block" else Verdict.SKIPPED


def settled(change: Change, verdict: Verdict, reason: str) -> FileReview:
    return FileReview(path=change.path, old_path=change.old_path, status=change.status, verdict=verdict, reason=reason)


def plan_file(
    change: Change, comparison: Comparison, library: Library, settings: Settings, endpoints: Endpoints, options: Options
) -> Plan | FileReview:
    """A plan, or the finished review of a file that needs no samples."""
    sides = _read_both(change, comparison)
    if isinstance(sides, FileReview):
        return sides
    before, after, own, notes = sides
    chosen = route(before or after, library, settings, options.expert)
    suites = library.suites_naming(change.path, change.old_path, partner_of(change.path)) + own
    legacy = None if suites else library.legacy_expert(chosen.domain)
    if not suites and not legacy:
        suites = [*filter(None, [library.suite_of(chosen.domain)])]
    base, head, model_notes = choose_models(before, after, settings, endpoints, options.fixed_model or bool(legacy))
    notes += [] if legacy else [*model_notes, *untested_settings(before, after)]
    notes += [note for suite in suites for note in suite.notes]
    expert = legacy or library.expert(chosen.domain)
    plan = Plan(change, head, base, chosen, expert, suites, _merged(suites), notes, legacy=legacy)
    try:
        return _checked(plan, settings, options.force, comparison.untrusted)
    except UserError as error:
        return plan.review(Verdict.INCONCLUSIVE, str(error))


def _checked(plan: Plan, settings: Settings, force: bool, untrusted: bool) -> Plan | FileReview:
    before, after = plan.base.prompt if plan.base else None, plan.head.prompt
    if plan.legacy:  # It is handed the text as it stands.
        unchanged, unfilled = before is not None and before.text == after.text, []
    else:
        require_a_question(before or after, plan.scenarios)
        head = preflight(after, plan.scenarios)
        plan.notes.extend(head.notes)
        unchanged, unfilled = False, head.unfilled
        try:
            if plan.base and preflight(plan.base.prompt, plan.scenarios).fingerprint == head.fingerprint:
                unchanged = plan.base.model == plan.head.model
        except BadPrompt as error:
            plan = replace(plan, base=None, notes=[*plan.notes, f"{_BROKEN_BASE} {error}"])
    if unchanged and force:
        plan = replace(plan, base=None, forced=True)
    elif unchanged and before and not plan.legacy and (moved := moved_question(before, after, plan.scenarios)):
        return plan.review(Verdict.INCONCLUSIVE, moved)
    elif unchanged and before and unfilled and before.body != after.body:
        reason = (
            f"Not covered: the edit shows only with values that no scenario gives. Add 'vars' for {listed(unfilled)}."
        )
        return plan.review(not_covered(settings), reason)
    elif unchanged:
        what = "It has not changed" if before == after else "Nothing that reaches the model has changed"
        return plan.review(
            Verdict.SKIPPED, f"{what}.{'' if untrusted else ' To run its scenarios anyway, add --force.'}"
        )
    can_be_probed = plan.base and settings.probes and not plan.unsupported
    return plan if plan.scenarios or plan.legacy or can_be_probed else plan.without_scenarios(settings)


def _read_both(
    change: Change, comparison: Comparison
) -> tuple[Prompt | None, Prompt, list[Suite], list[str]] | FileReview:
    """Both versions, the tests that the file itself holds, and notes."""
    if change.status == "deleted":
        return settled(change, Verdict.SKIPPED, "It was deleted.")
    before, notes = None, []
    try:
        try:
            before = None if change.status == "added" else read_prompt(comparison.base, change.old_path or change.path)
        except NotText:
            pass  # What was no prompt before is a new one now.
        except BadPrompt as error:
            notes.append(f"{_BROKEN_BASE} {error}")
        after = read_prompt(comparison.head, change.path)
        # An edit must not be able to loosen the tests that judge it.
        with_tests = before or (None if comparison.untrusted else after)
        own = suite_in(with_tests) if with_tests else None
    except UserError as error:
        never_a_prompt = isinstance(error, NotText) and before is None
        return settled(change, Verdict.SKIPPED if never_a_prompt else Verdict.INCONCLUSIVE, str(error))
    if after is None:
        return settled(change, Verdict.INCONCLUSIVE if before else Verdict.SKIPPED, "It is a broken link or a folder.")
    if before and tests_in(before) != tests_in(after):
        notes.append("This change edits the file's testData or evaluators. The base version's were used.")
    return before, after, [own] if own else [], notes


def _merged(suites: list[Suite]) -> list[Scenario]:
    merged: dict[str, Scenario] = {}
    for suite in suites:
        for scenario in suite.scenarios:
            if scenario.name in merged:
                scenario = scenario.model_copy(update={"name": f"{scenario.name} ({suite.path})"})
            merged[scenario.name] = scenario
    return list(merged.values())
