"""Changes to the rules themselves: settings, experts and scenarios. They are validated and summed up, never run."""

import contextlib
from collections.abc import Iterator

from expertbank.errors import UserError
from expertbank.experts.library import DEFINITIONS, Library, is_definition, legacy_domain
from expertbank.experts.validation import check_file
from expertbank.files.tree import Change, exists_in
from expertbank.review.comparison import Comparison
from expertbank.review.result import RuleEdit
from expertbank.safety.escaping import counted, listed
from expertbank.scenarios.files import SCENARIOS, suite_name
from expertbank.scenarios.scenario import ScenarioSource
from expertbank.settings import SETTINGS_PATHS, load_settings

MOST_EDITS = 100


def is_rule_file(path: str) -> bool:
    return path.lower() in SETTINGS_PATHS or path.startswith((f"{DEFINITIONS}/", f"{SCENARIOS}/"))


def rule_edits(comparison: Comparison, library: Library) -> list[RuleEdit]:
    own = _edited(comparison, library)
    described = (_describe(change, comparison, library) for change in own[:MOST_EDITS])
    others = (change for change in comparison.changes if change not in own)
    read = (edit for change in others for edit in _through_readers(change, comparison, library))
    # Many files can feed one suite, and each would repeat what the first said.
    return [*filter(None, described), *{(edit.summary, edit.problem): edit for edit in read}.values()]


def rule_gaps(comparison: Comparison, library: Library, edits: list[RuleEdit]) -> list[str]:
    """Why the edits to the rules keep a review from passing, however the prompts do."""
    broken = [edit.problem.splitlines()[0] for edit in edits if edit.problem]
    gaps = [f"The rules would not load after this change. {problem}" for problem in broken[:1]]
    if unchecked := [change.path for change in _edited(comparison, library)[MOST_EDITS:]]:
        gaps.append(
            f"Not examined: {counted(len(unchecked), 'edited rule file')} ({listed(unchecked)}), past the limit of "
            f"{MOST_EDITS} in one run. Split the change."
        )
    return gaps


def notes_on_tests(change: Change, comparison: Comparison, library: Library) -> list[str]:
    """The tests of a changed target that are not run now, or that will not be from now on."""
    notes = [note for source in library.sources for note in source.notes_for(change.path, comparison.head)]
    if change.old_path and (had := library.suites_naming(change.old_path)):
        with contextlib.suppress(UserError):  # Reported with the edits to the rules.
            on_head = Library(comparison.head, load_settings(comparison.head))
            kept = {suite.path for suite in on_head.suites_naming(change.path)}
            notes += [
                f"{suite.path} names {change.old_path} and not {change.path}, so after this change its scenarios "
                "will no longer run on this prompt. Correct its 'prompts'."
                for suite in had
                if suite.path not in kept and exists_in(comparison.head, suite.path)
            ]
    return notes


def _edited(comparison: Comparison, library: Library) -> list[Change]:
    return [each for each in comparison.changes if _kind(each.path, library) or _kind(each.old_path or "", library)]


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
            check_file(comparison.head, change.path)
    except UserError as error:
        return RuleEdit(path=change.path, summary=summary, problem=str(error))
    return RuleEdit(path=change.path, summary=summary)


def _through_readers(change: Change, comparison: Comparison, library: Library) -> Iterator[RuleEdit]:
    """A file that holds a scenario file's tests or values is a part of the rules too."""
    path = change.old_path or change.path
    for source in library.sources:
        with contextlib.suppress(UserError):  # Whatever is broken gets reported by its own edit.
            for reader in source.readers_of(path):
                if comparison.touches(reader) or not exists_in(comparison.head, reader):
                    continue
                summary = f"changes what {reader} reads"
                try:
                    if said := source.describe(Change(reader, "modified"), comparison.base, comparison.head):
                        yield RuleEdit(path=path, summary=f"{summary}: {said}")
                except UserError as error:
                    yield RuleEdit(path=path, summary=summary, problem=str(error))
