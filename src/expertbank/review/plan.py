"""Working out, with no model, what reviewing one changed prompt takes."""

import contextlib
from dataclasses import dataclass, field

from expertbank.errors import UserError
from expertbank.experts.base import BaseExpert
from expertbank.experts.library import Library
from expertbank.experts.routing import Route, route
from expertbank.experts.scenarios import Scenario, Suite
from expertbank.files.text import NotText
from expertbank.files.tree import Change, Tree, text_at
from expertbank.github.failures import GitHubError
from expertbank.llm.models import Endpoints
from expertbank.prompts.prompt import MAX_PROMPT_BYTES, Prompt, load_prompt
from expertbank.results import Verdict
from expertbank.review.comparison import Comparison
from expertbank.review.model_choice import choose_models
from expertbank.review.result import FileReview
from expertbank.review.sampling import Version
from expertbank.review.trials.protocol import Side
from expertbank.review.wording import ADD_SCENARIOS, listed
from expertbank.settings import Settings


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

    @property
    def versions(self) -> dict[Side, Version]:
        return {"base": self.base, "head": self.head} if self.base else {"head": self.head}

    @property
    def is_bundled(self) -> bool:
        return any(suite.bundled for suite in self.suites)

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
            scenario_files=[f"bundled {suite.path}" if suite.bundled else suite.path for suite in self.suites],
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
    prompts = _read_both(change, comparison)
    if isinstance(prompts, FileReview):
        return prompts
    before, after = prompts
    chosen = route(before or after, library, settings, options.expert)
    suites = library.suites_naming(change.path, change.old_path) or [*filter(None, [library.suite_of(chosen.domain)])]
    scenarios = _merged(suites)
    base, head, notes = choose_models(before, after, settings, endpoints, options.fixed_model)
    unchanged = base is not None and _same_requests(base, head, scenarios)
    forced = unchanged and options.force
    if unfilled := sorted({name for each in _distinct_vars(scenarios) for name in after.render(each.vars).unfilled}):
        notes.append(f"Sent as written, since a scenario has no value in 'vars' for: {listed(unfilled)}.")
    expert = library.expert(chosen.domain)
    plan = Plan(change, head, None if forced else base, chosen, expert, suites, scenarios, notes, forced)
    if unchanged and not forced:
        what = "It has not changed" if before == after else "Nothing that reaches the model has changed"
        hint = "" if comparison.untrusted else " To run its scenarios anyway, add --force."
        return plan.review(Verdict.SKIPPED, f"{what}.{hint}")
    if not scenarios:
        return plan.review(not_covered(settings), f"Not covered: {expert.name} has no scenarios. {ADD_SCENARIOS}")
    return plan


def _read_both(change: Change, comparison: Comparison) -> tuple[Prompt | None, Prompt] | FileReview:
    if change.status == "deleted":
        return settled(change, Verdict.SKIPPED, "It was deleted.")
    before = None
    try:
        with contextlib.suppress(NotText):  # What was no prompt before is a new one now.
            before = None if change.status == "added" else _read(comparison.base, change.old_path or change.path)
        after = _read(comparison.head, change.path)
    except GitHubError:
        raise
    except UserError as error:
        never_a_prompt = isinstance(error, NotText) and before is None
        return settled(change, Verdict.SKIPPED if never_a_prompt else Verdict.INCONCLUSIVE, str(error))
    if after is None:
        return settled(change, Verdict.INCONCLUSIVE if before else Verdict.SKIPPED, "It is a broken link or a folder.")
    return before, after


def _read(tree: Tree, path: str) -> Prompt | None:
    text = text_at(tree, path, MAX_PROMPT_BYTES)
    return None if text is None else load_prompt(path, text)


def _merged(suites: list[Suite]) -> list[Scenario]:
    merged: dict[str, Scenario] = {}
    for suite in suites:
        for scenario in suite.scenarios:
            if scenario.name in merged:
                scenario = scenario.model_copy(update={"name": f"{scenario.name} ({suite.path})"})
            merged[scenario.name] = scenario
    return list(merged.values())


def _distinct_vars(scenarios: list[Scenario]) -> list[Scenario]:
    return list({repr(scenario.vars): scenario for scenario in scenarios}.values())


def _same_requests(base: Version, head: Version, scenarios: list[Scenario]) -> bool:
    variables = [scenario.vars for scenario in _distinct_vars(scenarios)] or [{}]
    return base.model == head.model and all(base.prompt.render(each) == head.prompt.render(each) for each in variables)
