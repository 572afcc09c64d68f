"""Checking all of a repository's rules at once."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from expertbank.errors import UserError
from expertbank.experts.library import DEFINITIONS, Library
from expertbank.files.tree import Tree
from expertbank.scenarios.files import SCENARIOS, suite_name
from expertbank.settings import SETTINGS_PATHS, load_settings


@dataclass
class RulesCheck:
    valid: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def check_rules(tree: Tree) -> RulesCheck:
    check, library = RulesCheck(), Library(tree)

    @contextlib.contextmanager
    def noting_problems() -> Iterator[None]:
        try:
            yield
        except UserError as error:
            check.problems += [line for line in str(error).splitlines() if line not in check.problems]

    with noting_problems():
        settings = load_settings(tree)
        library = Library(tree, settings)
        for pattern, domain in settings.domains.items():
            library.require_domain(domain, f"{SETTINGS_PATHS[0]}, at domains.{pattern}")
        check.valid += [f"{path}: valid" for path in tree.files_in(".github") if path.lower() in SETTINGS_PATHS]
    with noting_problems():
        for domain, definition in library.own_definitions.items():
            with noting_problems():
                check.valid.append(f"{definition.path}: valid, {type(library.expert(domain)).__name__}")
                if library.files.for_domain(domain) is None:
                    check.warnings.append(f"{definition.path}: has no scenarios. Add {SCENARIOS}/{domain}-tests.json.")
        check.warnings += _idle_code(library)
    with noting_problems():
        for name, suite in library.files.suites.items():
            check.valid.append(f"{suite.path}: valid, scenarios: {len(suite.scenarios)}")
            if not suite.prompts and name not in library.definitions:
                check.warnings.append(f"{suite.path}: never runs, as there is no '{name}' expert. Give it 'prompts'.")
    with noting_problems():
        _check_older_kinds(library, check)
    for path in tree.files_in(SCENARIOS):
        if path.lower().endswith((".json", ".yml", ".yaml", ".csv")) and not suite_name(path):
            check.warnings.append(f"{path}: is not read as scenarios. For that, name it NAME-tests.json or .yml.")
    return check


def _idle_code(library: Library) -> list[str]:
    used = set(map(library.code_of, library.own_definitions))
    idle = [path for path in library.tree.files_in(DEFINITIONS) if path.lower().endswith(".py") and path not in used]
    return [
        f"{path}: never runs, as no definition has its name. Name it after the .md file beside it." for path in idle
    ]


def _check_older_kinds(library: Library, check: RulesCheck) -> None:
    check.valid += [f"{each.path}: a legacy expert, not run here" for each in library.legacy_definitions.values()]
    for suite in (suite for source in library.sources if source is not library.files for suite in source.all_suites()):
        path = suite.path
        check.valid.append(f"{path}: valid, scenarios: {len(suite.scenarios)}, unsupported: {len(suite.unsupported)}")
        check.warnings += [f"{path}: '{each.name}' cannot be run: {each.reason}." for each in suite.unsupported]
