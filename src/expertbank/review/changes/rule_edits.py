"""Changes to the rules themselves: settings, experts and scenarios. They are validated and summed up, never run."""

import ast

from expertbank.errors import UserError
from expertbank.experts.definition import load_definition
from expertbank.experts.imported.discovery import read_config
from expertbank.experts.legacy.adapter import legacy_domain
from expertbank.experts.library import DEFINITIONS, SCENARIOS, Library, is_definition, read_suite, suite_name
from expertbank.experts.scenarios import Scenario, Suite
from expertbank.files.authored import load
from expertbank.files.tree import Change, Tree, text_at
from expertbank.review.comparison import Comparison
from expertbank.review.result import RuleEdit
from expertbank.review.wording import counted, listed
from expertbank.settings import SETTINGS_PATHS, Settings

MOST_EDITS = 50

_SCENARIOS = "a scenario file"
_PROMPTFOO = "a promptfoo suite"


def is_rule_file(path: str) -> bool:
    return path.lower() in SETTINGS_PATHS or path.startswith((f"{DEFINITIONS}/", f"{SCENARIOS}/"))


def rule_edits(comparison: Comparison, library: Library) -> list[RuleEdit]:
    edits = [each for each in comparison.changes if _kind(each.path, library) or _kind(each.old_path or "", library)]
    described = (_describe(change, comparison, library) for change in edits[:MOST_EDITS])
    return [edit for edit in described if edit]


def _kind(path: str, library: Library) -> str | None:
    if path.lower() in SETTINGS_PATHS:
        return "the settings"
    if is_definition(path):
        return "an expert's definition"
    if path.startswith(f"{DEFINITIONS}/") and path.lower().endswith(".py"):
        return "an expert's code"
    if legacy_domain(path) and (not path.lower().endswith(".py") or _is_legacy(path, library)):
        return "a legacy expert"
    if library.promptfoo.is_config(path):
        return _PROMPTFOO
    is_code = path.startswith(f"{SCENARIOS}/") and path.lower().endswith((".js", ".cjs", ".py"))
    if is_code or (suite_name(path) and _is_legacy(path, library)):
        return "a legacy expert's scenarios"
    return _SCENARIOS if suite_name(path) else None


def _is_legacy(path: str, library: Library) -> bool:
    try:
        return library.is_legacy_data(path) or any(each.path == path for each in library.legacy_definitions.values())
    except UserError:
        return False  # A broken definition must not stop the change that repairs it.


def _describe(change: Change, comparison: Comparison, library: Library) -> RuleEdit | None:
    kind, old_path = (
        _kind(change.path, library) or _kind(change.old_path or "", library),
        change.old_path or change.path,
    )
    removed = change.status == "deleted" or not _kind(change.path, library)
    summary = f"{'removes' if removed else 'adds' if change.status == 'added' else 'edits'} {kind}"
    try:
        if kind in (_SCENARIOS, _PROMPTFOO):
            after = [] if removed else _read_suite(comparison.head, change.path, library).scenarios
            before = [] if change.status == "added" else _usable_scenarios(comparison.base, old_path, library)
            is_edited_config = kind == _PROMPTFOO and before and not removed
            listing = _listing_changes(comparison, old_path, change.path) if is_edited_config else ""
            if is_edited_config and before == after and not listing:
                return None  # The edit is to its inline prompts or its providers.
            summary = "; ".join(filter(None, [listing, _scenario_changes(before, after)])) or summary
        elif not removed:
            _validate(comparison.head, change.path)
    except UserError as error:
        return RuleEdit(path=change.path, summary=summary, problem=str(error))
    return RuleEdit(path=change.path, summary=summary)


def _read_suite(tree: Tree, path: str, library: Library) -> Suite:
    return read_config(tree, path).suite if library.promptfoo.is_config(path) else read_suite(tree, path)


def _validate(tree: Tree, path: str) -> None:
    text = text_at(tree, path) or ""
    if path.lower() in SETTINGS_PATHS:
        load(Settings, text, path)
    elif is_definition(path):
        load_definition(text, path)
    elif path.lower().endswith(".py"):
        try:
            ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise UserError(f"{path}, line {getattr(error, 'lineno', 1)}: not valid Python ({error}).") from error


def _usable_scenarios(tree: Tree, path: str, library: Library) -> list[Scenario]:
    try:
        return _read_suite(tree, path, library).scenarios
    except UserError:
        return []  # The change may be the repair.


def _listing_changes(comparison: Comparison, old_path: str, path: str) -> str:
    old, new = set(read_config(comparison.base, old_path).listed), set(read_config(comparison.head, path).listed)
    groups = {"now lists": new - old, "no longer lists": old - new}
    return "; ".join(f"{verb} {listed(sorted(files))}" for verb, files in groups.items() if files)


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
