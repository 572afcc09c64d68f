"""Changes to the rules themselves: settings, experts and scenarios. They are validated and summed up, never run."""

import ast
import contextlib

from expertbank.errors import UserError
from expertbank.experts.expert import load_definition
from expertbank.experts.library import DEFINITIONS, Library, is_definition, legacy_domain
from expertbank.files.authored import load
from expertbank.files.tree import Change, Tree, text_at
from expertbank.review.comparison import Comparison
from expertbank.review.result import RuleEdit
from expertbank.scenarios.files import SCENARIOS, suite_name
from expertbank.scenarios.scenario import ScenarioSource
from expertbank.settings import SETTINGS_PATHS, Settings

MOST_EDITS = 50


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
    is_code = path.startswith(f"{SCENARIOS}/") and path.lower().endswith((".js", ".cjs", ".py"))
    if is_code or (suite_name(path) and _is_legacy(path, library)):
        return "a legacy expert's scenarios"
    return source.kind_of(path) if (source := _source_of(path, library)) else None


def _source_of(path: str, library: Library) -> ScenarioSource | None:
    with contextlib.suppress(UserError):  # Whatever is broken gets reported by its own edit.
        return next((source for source in library.sources if source.kind_of(path)), None)
    return None


def _is_legacy(path: str, library: Library) -> bool:
    try:
        return library.is_legacy_data(path) or any(each.path == path for each in library.legacy_definitions.values())
    except UserError:
        return False  # A broken definition must not stop the change that repairs it.


def _describe(change: Change, comparison: Comparison, library: Library) -> RuleEdit | None:
    path = change.path if _kind(change.path, library) else change.old_path or ""
    removed = change.status == "deleted" or path != change.path
    summary = f"{'removes' if removed else 'adds' if change.status == 'added' else 'edits'} {_kind(path, library)}"
    try:
        if source := _source_of(path, library):
            if (said := source.describe(change, comparison.base, comparison.head)) is None:
                return None
            summary = said or summary
        elif not removed:
            _validate(comparison.head, change.path)
    except UserError as error:
        return RuleEdit(path=change.path, summary=summary, problem=str(error))
    return RuleEdit(path=change.path, summary=summary)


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
