"""Changes to the rules themselves: settings, experts and scenarios. They are validated and summed up, never run."""

import ast

from expertbank.errors import UserError
from expertbank.experts.definition import load_definition
from expertbank.experts.library import DEFINITIONS, SCENARIOS, is_definition, read_suite, suite_name
from expertbank.experts.scenarios import Scenario
from expertbank.files.authored import load
from expertbank.files.tree import Change, Tree, text_at
from expertbank.github.failures import GitHubError
from expertbank.review.comparison import Comparison
from expertbank.review.result import RuleEdit
from expertbank.review.wording import counted, listed
from expertbank.settings import SETTINGS_PATHS, Settings

MOST_EDITS = 50


def is_rule_file(path: str) -> bool:
    return path.lower() in SETTINGS_PATHS or path.startswith((f"{DEFINITIONS}/", f"{SCENARIOS}/"))


def rule_edits(comparison: Comparison) -> list[RuleEdit]:
    edits = [each for each in comparison.changes if _kind(each.path) or _kind(each.old_path or "")]
    return [_describe(change, comparison) for change in edits[:MOST_EDITS]]


def _kind(path: str) -> str | None:
    if path.lower() in SETTINGS_PATHS:
        return "the settings"
    if is_definition(path):
        return "an expert's definition"
    if path.startswith(f"{DEFINITIONS}/") and path.lower().endswith(".py"):
        return "an expert's code"
    return "a scenario file" if suite_name(path) else None


def _describe(change: Change, comparison: Comparison) -> RuleEdit:
    kind, old_path = _kind(change.path) or _kind(change.old_path or ""), change.old_path or change.path
    removed = change.status == "deleted" or not _kind(change.path)
    summary = f"{'removes' if removed else 'adds' if change.status == 'added' else 'edits'} {kind}"
    try:
        if kind == "a scenario file":
            after = [] if removed else read_suite(comparison.head, change.path).scenarios
            before = [] if change.status == "added" else _usable_scenarios(comparison.base, old_path)
            summary = _scenario_changes(before, after) or summary
        elif not removed:
            _validate(comparison.head, change.path)
    except GitHubError:
        raise
    except UserError as error:
        return RuleEdit(path=change.path, summary=summary, problem=str(error))
    return RuleEdit(path=change.path, summary=summary)


def _validate(tree: Tree, path: str) -> None:
    text = text_at(tree, path) or ""
    if path.lower() in SETTINGS_PATHS:
        load(Settings, text, path)
    elif is_definition(path):
        load_definition(text, path)
    else:
        try:
            ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise UserError(f"{path}, line {getattr(error, 'lineno', 1)}: not valid Python ({error}).") from error


def _usable_scenarios(tree: Tree, path: str) -> list[Scenario]:
    try:
        return read_suite(tree, path).scenarios
    except GitHubError:
        raise
    except UserError:
        return []  # The change may be the repair.


def _scenario_changes(before: list[Scenario], after: list[Scenario]) -> str:
    old, new = ({scenario.name: scenario for scenario in side} for side in (before, after))
    groups = {
        "adds": [name for name in new if name not in old],
        "rewrites": [name for name in new if name in old and new[name] != old[name]],
        "removes": [name for name in old if name not in new],
    }
    return "; ".join(
        f"{verb} {counted(len(names), 'scenario')} ({listed(names)})" for verb, names in groups.items() if names
    )
