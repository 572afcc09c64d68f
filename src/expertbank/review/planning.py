"""Working out, with no model, what reviewing each changed target takes. A dry run ends here."""

from dataclasses import replace

from expertbank.errors import UserError
from expertbank.experts.library import Library, Route
from expertbank.files.tree import Change, NotText
from expertbank.llm.models import Endpoints, Model
from expertbank.prompts.locations import SEPARATOR, partner_of
from expertbank.prompts.reading import BadPrompt
from expertbank.results import Verdict
from expertbank.review.comparison import Comparison
from expertbank.review.derived.header import DESCRIPTION, header_changes
from expertbank.review.finding.apps import ChangedApp, changed_apps
from expertbank.review.finding.companions import untested_resources
from expertbank.review.finding.rule_edits import notes_on_tests, rule_edits
from expertbank.review.finding.scope import Scope, scope_of
from expertbank.review.hosting import hosting_of, queries_in, without_queries
from expertbank.review.model_choice import (
    Move,
    choose_models,
    move_in,
    obstacle_to,
    on_both_models,
    untested_settings,
    with_every_prompt,
)
from expertbank.review.plan import Options, ReviewPlan, Settled, TargetPlan, no_scenarios, not_covered
from expertbank.safety.escaping import counted, listed
from expertbank.scenarios.scenario import Scenario, Suite
from expertbank.settings import Settings
from expertbank.targets.hosted import HostedTarget
from expertbank.targets.kinds import read_target
from expertbank.targets.target import Target
from expertbank.trials.protocol import EVIDENCE_TO_FAIL

_BROKEN_BASE = "Reviewed as a new prompt, since the base version cannot be used."


def plan_review(
    comparison: Comparison, settings: Settings, endpoints: Endpoints, options: Options | None = None
) -> ReviewPlan:
    """Raises `UserError` for bad rules."""
    options, library = options or Options(), Library(comparison.rules, settings, holds_the_rules=True)
    edits = rule_edits(comparison, library)
    if not comparison.untrusted and (problems := [edit.problem for edit in edits if edit.problem]):
        raise UserError("\n".join(problems))
    if options.expert:
        library.require_domain(options.expert, "--expert")
    scope = scope_of(comparison, library, edits, options.paths)
    scope, move = _with_move(scope, comparison, library, endpoints, options)
    apps = changed_apps(comparison, library, options.paths, is_move=bool(move))
    # An app that calls a model of its own shows nothing of the new one.
    covering = [app for app in apps if not move or (app.head and app.head.uses_model)]
    covered = {
        it: app.name for app in covering for it in (*scope.changes, *scope.unexamined) if app.covers(it, library)
    }
    changes, gaps, past_the_cap = [it for it in scope.changes if it not in covered], scope.gaps, 0
    of_apps = [
        _with_advice(
            _plan_app(it, comparison, library, options, move), covered, comparison, library, endpoints, options
        )
        for it in apps
    ]
    plans = [each for each in of_apps if isinstance(each, TargetPlan)]
    settled = [Settled(it, Verdict.INCONCLUSIVE, why) for it, why in scope.unexamined.items() if it not in covered]
    settled += [each for each in of_apps if isinstance(each, Settled)]
    reached = {it.path for it in (*scope.changes, *scope.unexamined)} | {path for app in apps for path in app.changed}
    untested = untested_resources(reached, comparison, library, options.paths)
    settled += [Settled(it, Verdict.SKIPPED, why) for it, why in untested.items()]
    for seen, change in enumerate(changes):
        # Files that turn out to need no model still cost requests to read, so they have a cap too.
        if len(plans) >= settings.max_prompts or seen >= 10 * settings.max_prompts:
            past_the_cap = len(changes) - seen
            gaps.append(
                f"{counted(past_the_cap, 'more changed prompt')} went unreviewed, past the cap of "
                f"{settings.max_prompts} in one run. Split the change, or raise max-prompts in the settings."
            )
            break
        planned = _plan_target(change, comparison, library, endpoints, options, move)
        if move and isinstance(planned, Settled) and planned.verdict == Verdict.SKIPPED and planned.plan:
            stays = "It names its own model, and stays on it. " * bool(planned.plan.head.named_model)
            planned = replace(planned, reason=stays + planned.reason)
        for part in _with_hosting(planned, library):
            if isinstance(part, Settled):
                settled.append(part)
            elif part.scenarios or part.is_legacy or part.derived == "decide":
                plans.append(part)
            else:
                settled.append(Settled(change, not_covered(settings), no_scenarios(part), part, had_checks_to_run=True))
    # All targets draw on one error bound, so each needs that much more evidence.
    plans = [
        replace(
            plan,
            evidence_to_fail=EVIDENCE_TO_FAIL * len(plans),
            depth=settings.depth,
            limits_growth=bool(settings.max_growth.limits),
        )
        for plan in plans
    ]
    return ReviewPlan(comparison, library, options, plans, settled, edits, gaps, past_the_cap)


def _with_move(
    scope: Scope, comparison: Comparison, library: Library, endpoints: Endpoints, options: Options
) -> tuple[Scope, Move | None]:
    """A change of model reaches every prompt. A submission may choose only a model that one of its prompts could."""
    if not (move := move_in(comparison, library.settings, options.base_model, options.fixed_model)):
        return scope, None
    wider = with_every_prompt(scope, comparison, library, options.paths)
    reaches_any = wider.changes or any(library.promptfoo.with_code())
    is_submitted = comparison.untrusted and not options.base_model and reaches_any
    if is_submitted and (why := obstacle_to(str(move.head), Model.parse(library.settings.model), endpoints, False)):
        gap = f"Not examined: the change of model to {move.head}, since {why.replace('a prompt', 'a submission')}."
        return replace(scope, gaps=[*scope.gaps, gap]), None
    return wider, move


def _plan_target(
    change: Change, comparison: Comparison, library: Library, endpoints: Endpoints, options: Options, move: Move | None
) -> TargetPlan | Settled:
    sides = _read_both(change, comparison, library)
    if isinstance(sides, Settled):
        return sides
    before, after, own, notes = sides
    route, settings = library.route(before or after, options.expert), library.settings
    suites = without_queries(library.suites_naming(change.path, change.old_path, partner_of(change.path)) + own)
    if not suites and (legacy := library.legacy_expert(route.domain)):
        base, head, _ = choose_models(before, after, settings, endpoints, fixed=True)
        plan = TargetPlan(change, head, base, route, legacy, [], [], notes)
        if move:
            plan = replace(plan, notes=[*notes, "The change of model was not tested, as a legacy expert runs on one."])
        if move and base and base.text == head.text:
            return Settled(change, Verdict.INCONCLUSIVE, "Not examined: a legacy expert cannot compare models.", plan)
        # It is handed the text as it stands.
        return _if_unchanged(plan, options.force, comparison.untrusted) if base and base.text == head.text else plan
    suites = suites or [*filter(None, [library.files.for_domain(route.domain)])]
    base, head, model_notes = choose_models(before, after, settings, endpoints, options.fixed_model)
    if move:
        base, head = on_both_models(base, head, move, named_too=bool(options.base_model or model_notes))
        model_notes = [] if options.base_model else model_notes
    notes += [*model_notes, *untested_settings(base, head), *(note for suite in suites for note in suite.notes)]
    plan = TargetPlan(change, head, base, route, library.expert(route.domain), suites, scenarios_of(suites), notes)
    if settings.probes and base and not any(map(_has_own_tests, suites)):
        plan = replace(plan, derived="decide")
    elif (
        settings.probes and base and options.advice and not Model.parse(settings.judge_model or settings.model).is_local
    ):
        plan = replace(plan, derived="advise")
    try:
        return _checked(plan, comparison, options, settings)
    except UserError as error:
        return Settled(change, Verdict.INCONCLUSIVE, str(error), plan)


def _with_hosting(planned: TargetPlan | Settled, library: Library) -> list[TargetPlan | Settled]:
    """Scenarios for a skill's text cannot show who reaches it or what it may do, so those get plans of their own."""
    plan = planned.plan if isinstance(planned, Settled) else planned
    is_idle = isinstance(planned, Settled) and planned.verdict == Verdict.SKIPPED
    if not plan or plan.is_legacy or (isinstance(planned, Settled) and not is_idle):
        return [planned]
    is_new = plan.change.status == "added" and isinstance(plan.head, HostedTarget)
    # Without its front matter, a new one is not there to be chosen.
    base = plan.base or (plan.head.with_text(plan.head.body) if is_new else None)
    hosting = hosting_of(base or plan.head, plan.head, library)
    bare = replace(plan, suites=[], scenarios=[], notes=hosting.notes, derived=None)
    header = [each for each in hosting.header if plan.base or (each.key == DESCRIPTION and hosting.rivals)]
    parts: dict[str, TargetPlan] = {}
    if not plan.base and (own := queries_in(library.suites_naming(plan.change.path))):
        parts["queries"] = replace(bare, suites=own, scenarios=scenarios_of(own))
    if hosting.queries:
        parts["triggers"] = replace(bare, base=base, suites=hosting.queries, scenarios=scenarios_of(hosting.queries))
    unseen = [each for each in header if each.acts and (is_idle or not each.is_sent)]
    if not is_idle and plan.derived == "decide":
        planned = replace(plan, header=header, rivals=hosting.rivals, notes=[*plan.notes, *hosting.notes])
    elif (library.settings.probes and (unseen or hosting.rivals)) or any(each.widens for each in header):
        header = [each for each in header if each in unseen or not each.acts]
        parts["header"] = replace(
            bare, base=base, derived="decide", header_only=True, header=header, rivals=hosting.rivals
        )
    elif not is_idle:
        planned = replace(plan, header=header)
    named = [
        replace(it, change=replace(plan.change, path=f"{plan.change.path}{SEPARATOR}({name})"))
        for name, it in parts.items()
    ]
    if not is_idle or not named:
        return [planned, *named]
    unrun = [f"Its text is unchanged, so {listed([it.path for it in plan.suites])} did not have to run."]
    notes = [*named[0].notes, *unrun * bool(plan.scenarios and not plan.is_bundled)]
    return [replace(named[0], change=plan.change, notes=notes), *named[1:]]


def _with_advice(
    app: TargetPlan | Settled,
    covered: dict[Change, str],
    comparison: Comparison,
    library: Library,
    endpoints: Endpoints,
    options: Options,
) -> TargetPlan | Settled:
    settings = library.settings
    judge = Model.parse(settings.judge_model or settings.model)
    if isinstance(app, Settled) or judge.is_local or not (options.advice and endpoints.can_reach(judge)):
        return app
    own = [change for change, name in covered.items() if name == app.change.path][: settings.max_prompts]
    advised = [
        replace(each, derived="advise", scenarios=app.scenarios, suites=app.suites)
        for each in (_plan_target(change, comparison, library, endpoints, options, None) for change in own)
        if isinstance(each, TargetPlan) and each.derived == "decide"
    ]
    return replace(app, advised=advised)


def _has_own_tests(suite: Suite) -> bool:
    """A promptfoo config may only lay answers out side by side, and check nothing."""
    return not suite.bundled and bool(suite.scenarios or suite.unsupported)


def _plan_app(
    app: ChangedApp, comparison: Comparison, library: Library, options: Options, move: Move | None
) -> TargetPlan | Settled:
    change, settings = Change(app.name, "modified"), library.settings
    if not app.head:
        is_waived = app.pairing and settings.unsupported == "skip"
        return Settled(change, Verdict.SKIPPED if is_waived else Verdict.INCONCLUSIVE, app.obstacle, app=app)
    route = library.route(replace(app.head, text=""), options.expert)
    route = Route(route.domain, "it is an app") if route.guessed else route
    model = Model.parse(settings.model)
    base, head = (side and replace(side, model=model, max_tokens=settings.max_tokens) for side in (app.base, app.head))
    assert head
    if move and head.uses_model:
        base, head = base and replace(base, model=move.base), replace(head, model=move.head)
    notes = [note for suite in app.suites for note in suite.notes]
    if not base:
        notes.append("One address serves one version, so it was held to the pass rate. Add `start` or `base-url`.")
    plan = TargetPlan(
        change, head, base, route, library.expert(route.domain), app.suites, scenarios_of(app.suites), notes
    )
    if not plan.scenarios:
        advice = f"Not covered: it has no scenarios. Add `targets: [{app.name}]` to a file in test-scenarios/."
        reason = no_scenarios(plan) if app.pairing else advice
        return Settled(change, not_covered(settings), reason, plan, had_checks_to_run=True)
    if app.changed or not base or base.model != head.model:
        return plan
    return _if_unchanged(replace(plan, head=replace(head, other=None)), options.force, comparison.untrusted)


def _read_both(
    change: Change, comparison: Comparison, library: Library
) -> tuple[Target | None, Target, list[Suite], list[str]] | Settled:
    """Both versions, the tests that the file itself holds, and notes."""
    if change.status == "deleted":
        return Settled(change, Verdict.SKIPPED, "It was deleted.")
    before, notes = None, []
    try:
        try:
            before = None if change.status == "added" else read_target(comparison.base, change.old_path or change.path)
        except NotText:
            pass  # What was no prompt before is a new one now.
        except BadPrompt as error:
            notes.append(f"{_BROKEN_BASE} {error}")
        after = read_target(comparison.head, change.path)
        # An edit must not be able to loosen the tests that judge it.
        with_tests = before or (None if comparison.untrusted else after)
        own = [suite for source in library.sources if with_tests for suite in source.suites_in(with_tests)]
    except UserError as error:
        never_a_prompt = isinstance(error, NotText) and before is None
        return Settled(change, Verdict.SKIPPED if never_a_prompt else Verdict.INCONCLUSIVE, str(error))
    if after is None:
        return Settled(change, Verdict.INCONCLUSIVE if before else Verdict.SKIPPED, "It is a broken link or a folder.")
    notes += [note for source in library.sources if before for note in source.notes_on(before, after)]
    return before, after, own, notes + notes_on_tests(change, comparison, library)


def _checked(plan: TargetPlan, comparison: Comparison, options: Options, settings: Settings) -> TargetPlan | Settled:
    """Finds what is broken, missing or unchanged before any call is made."""
    (plan.base or plan.head).require_input(plan.scenarios)
    _require_tools(plan)
    after = plan.head.preflight(plan.scenarios)
    # Scenarios that are yet to be written will give each variable a value.
    is_derived = plan.derived == "decide"
    plan = replace(plan, notes=[*plan.notes, *(plan.head.preflight([]) if is_derived else after).notes])
    try:
        same = plan.base and plan.base.preflight(plan.scenarios).fingerprint == after.fingerprint
    except BadPrompt as error:
        plan, same = replace(plan, base=None, derived=None, notes=[*plan.notes, f"{_BROKEN_BASE} {error}"]), False
    if plan.base and same and plan.base.model == plan.head.model:
        if not options.force and (unseen := plan.head.unseen_change(plan.base, plan.scenarios)):
            return Settled(plan.change, Verdict.INCONCLUSIVE, unseen, plan)
        # A branch of a template is sent only with some values.
        in_a_branch = plan.base.body != plan.head.body or plan.base.included() != plan.head.included()
        if is_derived and after.unfilled and in_a_branch:
            return plan
        if not options.force and after.unfilled and in_a_branch:
            reason = "Not covered: the edit shows only with values that no scenario gives. Add 'vars' for"
            return Settled(plan.change, not_covered(settings), f"{reason} {listed(after.unfilled)}.", plan)
        return _if_unchanged(plan, options.force, comparison.untrusted)
    return plan


def _require_tools(plan: TargetPlan) -> None:
    """A tool that only one side has is a change to find, and no mistake."""
    for scenario in (each for each in plan.scenarios if each.tools):
        offered = {tool.name for side in plan.sides.values() for tool in side.tools(scenario)}
        try:
            if offered:
                scenario.require_tools(sorted(offered))
        except ValueError as error:
            raise UserError(f"{plan.change.path}: {error}") from error


def _if_unchanged(plan: TargetPlan, force: bool, untrusted: bool) -> TargetPlan | Settled:
    if force:
        return replace(plan, base=None, derived=None, forced=True)
    is_untouched = plan.base and (plan.base.path, plan.base.text) == (plan.head.path, plan.head.text)
    what = "It has not changed" if is_untouched else "Nothing that reaches the model has changed"
    hint = "" if untrusted else " To run its scenarios anyway, add --force."
    keys = [each.key for each in header_changes(plan.base, plan.head)] if plan.base else []
    unseen = f" Not examined: the change to {listed(keys)}." if keys else ""
    return Settled(plan.change, Verdict.SKIPPED, f"{what}.{unseen}{hint}", plan)


def scenarios_of(suites: list[Suite]) -> list[Scenario]:
    merged: dict[str, Scenario] = {}
    for suite in suites:
        for scenario in suite.scenarios:
            if scenario.name in merged:
                scenario = scenario.model_copy(update={"name": f"{scenario.name} ({suite.path})"})
            merged[scenario.name] = scenario
    return list(merged.values())
