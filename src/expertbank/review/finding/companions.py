"""Targets whose own file is unchanged, and whose scenarios run them together with a file that did change."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from expertbank.experts.library import Library
from expertbank.files.tree import Change
from expertbank.prompts import skills
from expertbank.prompts.locations import SEPARATOR, Patterns, file_of
from expertbank.prompts.part import TOOLS
from expertbank.review.comparison import Comparison
from expertbank.review.finding.changes import changed_targets
from expertbank.review.finding.includes import is_in


def with_companions(
    changes: list[Change], comparison: Comparison, library: Library, named: Sequence[str]
) -> list[Change]:
    """A file of tools, say, gives way to the prompts that are tested with it."""
    reviewed = {each.path for each in changes if each.status != "deleted"}
    ignored, patterns = Patterns(library.settings.ignore), dict[str, list[str]]()
    for change in comparison.changes:
        if not ignored.match(change.path) and (not named or change.path in named or is_in(change.path, named)):
            path, is_a_target = change.old_path or change.path, change.path in reviewed
            patterns[change.path] = [it for source in library.sources for it in source.tested_with(path, is_a_target)]
    if not (patterns := {path: each for path, each in patterns.items() if each}):
        return changes
    wanted = [Patterns(map(file_of, each)) for each in patterns.values()]
    files = [path for path in sorted(comparison.head.all_files().paths) if any(each.match(path) for each in wanted)]
    files = [path for path in files if not ignored.match(path)]
    found = changed_targets(replace(comparison, changes=[]), library.settings, library, files) if files else []
    known = {each.path: each for each in found if library.suites_naming(each.path)} | {it.path: it for it in changes}
    return (
        [known[path] for path in sorted(known) if path.removesuffix(SEPARATOR + TOOLS) not in patterns]
        if found
        else changes
    )


def untested_resources(
    reached: Collection[str], comparison: Comparison, library: Library, named: Sequence[str]
) -> dict[Change, str]:
    """A skill's changed scripts and data that no run takes in, each with the reason. `reached` holds those that do."""
    ignored, found = Patterns([*library.settings.ignore, "node_modules/"]), {}
    for change in comparison.changes:
        path = change.path
        if path in reached or ignored.match(path) or (named and path not in named and not is_in(path, named)):
            continue
        skill = skills.skill_above(comparison.head, path)
        if not skill or not skills.is_resource(name := path[len(skill) - len("SKILL.md") :]):
            continue
        if skills.is_script(name):
            found[change] = f"Not examined: it is a script of {skill}, and a review runs none."
        elif skill not in reached:
            found[change] = f"Not examined: it belongs to {skill}, which does not name it or has no evals."
    return found
