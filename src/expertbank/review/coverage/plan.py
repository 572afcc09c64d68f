"""Which prompts to measure, the team's scenarios for each, and the rough cost. No model is called here."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from expertbank.errors import UserError
from expertbank.experts.expert import BaseExpert
from expertbank.experts.library import Library
from expertbank.files.tree import Folder
from expertbank.llm.models import Endpoints, Model, Tokens
from expertbank.prompts.locations import partner_of
from expertbank.review.derived.instructions import MOST_SECTIONS, sections_of
from expertbank.review.derived.sentences import Sentence, sentences_of, text_of
from expertbank.review.estimate import ANSWER_TOKENS, INPUT_TOKENS, JUDGEMENT_TOKENS, SCENARIO_TOKENS, Calls, tokens_in
from expertbank.review.finding.changes import all_prompts
from expertbank.review.hosting import without_queries
from expertbank.review.model_choice import choose_models
from expertbank.review.planning import scenarios_of
from expertbank.safety.escaping import counted, listed
from expertbank.scenarios.scenario import Scenario, Suite
from expertbank.settings import Settings
from expertbank.targets.kinds import read_target
from expertbank.targets.target import Target

# What the benchmark takes for each scenario of the team's, each protected instruction and each of the others.
_SAMPLES_A_SCENARIO, _SAMPLES_IF_PROTECTED, _SAMPLES_IF_NOT = 5, 10, 9


@dataclass(frozen=True)
class PromptPlan:
    target: Target
    sentences: list[Sentence]
    expert: BaseExpert
    scenarios: list[Scenario]
    notes: list[str]


@dataclass(frozen=True)
class CoveragePlan:
    library: Library
    judge_model: Model
    prompts: list[PromptPlan]


def plan_coverage(
    root: Path,
    settings: Settings,
    paths: Sequence[str],
    endpoints: Endpoints,
    expert: str | None = None,
    fixed_model: bool = False,
) -> CoveragePlan:
    """`paths` are from the root. A folder stands for its prompts that have scenarios. Raises `UserError`."""
    library, prompts = Library(Folder(root), settings), []
    judge = Model.parse(settings.judge_model or settings.model)
    names = list(dict.fromkeys(name for path in paths or ["."] for name in _prompts_at(path, root, library)))
    if len(names) > settings.max_prompts:
        raise UserError(f"{len(names)} prompts have scenarios. Name fewer, or raise max-prompts in the settings.")
    for name in names:
        if not (read := read_target(library.tree, name)) or not (sentences := sentences_of(read)):
            raise UserError(f"{name}: holds no prompt. Name a file, or a constant as in app.py::SYSTEM_PROMPT.")
        _, target, notes = choose_models(None, read, settings, endpoints, fixed_model)
        domain = library.route(target, expert).domain
        suites = _suites_of(name, library)
        suites = suites or [each for each in [library.files.for_domain(domain)] if each and not each.bundled]
        scenarios = scenarios_of(suites)
        if unsupported := [each.name for suite in suites for each in suite.unsupported]:
            notes.append(f"These tests cannot be run here, so what they protect is not seen: {listed(unsupported)}.")
        if judge.is_local and (judged := [each.name for each in scenarios if each.needs_judge]):
            notes.append(f"A small local judge is too often wrong, so only code's checks count in: {listed(judged)}.")
            scenarios = [*filter(None, (each.without_judge() for each in scenarios))]
        target.require_input(scenarios)
        notes += [*target.preflight(scenarios).notes, *["It has no scenarios of its own."] * (not suites)]
        prompts.append(PromptPlan(target, sentences, library.expert(domain), scenarios, notes))
    return CoveragePlan(library, judge, prompts)


def _prompts_at(path: str, root: Path, library: Library) -> list[str]:
    if not (root / path).is_dir():
        return [path]
    folder = "" if path == "." else f"{path}/"
    found = (each for each in all_prompts(root) if each.startswith(folder))
    if not (tested := [each for each in found if _suites_of(each, library)]):
        raise UserError(f"No prompt {f'in {path}' if folder else 'here'} has scenarios. Give the prompt's own path.")
    return tested


def _suites_of(path: str, library: Library) -> list[Suite]:
    suites = library.suites_naming(path, partner_of(path))
    with contextlib.suppress(UserError):  # It is reported if the prompt is measured.
        target = read_target(library.tree, path)
        suites += [suite for source in library.sources if target for suite in source.suites_in(target)]
    return without_queries(suites)  # Whether a skill is chosen does not depend on its text.


def described(plan: CoveragePlan) -> str:
    scenarios = sum(len(each.scenarios) for each in plan.prompts)
    return f"{listed([each.target.path for each in plan.prompts])}, with {counted(scenarios, 'scenario')}"


def expected_calls(plan: PromptPlan, judge: Model) -> Iterator[Calls]:
    """As if two sentences in three were instructions, and each scenario protected one, up to half of them."""
    sections = sections_of(plan.sentences, judge)[:MOST_SECTIONS]
    whole, standards = tokens_in(text_of(plan.sentences)), tokens_in(plan.expert.definition.standards)
    instructions = min(math.ceil(sections[-1].stop * 2 / 3), 60 * len(sections))
    protected = min(len(plan.scenarios), instructions // 2)
    own = _SAMPLES_A_SCENARIO * len(plan.scenarios) + _SAMPLES_IF_PROTECTED * protected
    derived = _SAMPLES_IF_NOT * (instructions - protected)
    judged = sum(each.needs_judge for each in plan.scenarios) / max(len(plan.scenarios), 1)
    yield Calls(judge, Tokens(INPUT_TOKENS + whole // len(sections), whole // len(sections)), len(sections))
    yield Calls(judge, Tokens(3 * INPUT_TOKENS + whole + standards, SCENARIO_TOKENS), instructions - protected)
    yield Calls(plan.target.model, Tokens(INPUT_TOKENS + whole, ANSWER_TOKENS), own + derived)
    yield Calls(judge, Tokens(standards + INPUT_TOKENS + ANSWER_TOKENS, JUDGEMENT_TOKENS), own * judged + derived / 2)
