"""Checking a repository's rules: all of them at once, or one file."""

import ast
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from expertbank.errors import UserError
from expertbank.experts.expert import load_definition
from expertbank.experts.library import DEFINITIONS, Library, is_definition
from expertbank.files.tree import Tree, exists_in, text_at
from expertbank.prompts.parts import CONFIG_NAME
from expertbank.scenarios.files import SCENARIOS, read_suite, suite_name
from expertbank.scenarios.promptfoo.source import read_config
from expertbank.scenarios.var_files import with_files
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
            with noting_problems():
                check.valid.append(f"{suite.path}: valid, scenarios: {len(with_files(suite, tree).scenarios)}")
            if suite.is_for_a_domain and name not in {*library.definitions, *map(str.lower, library.settings.targets)}:
                check.warnings.append(f"{suite.path}: never runs, as there is no '{name}' expert. Give it 'prompts'.")
    with noting_problems():
        _check_older_kinds(library, check)
    for source in library.sources:
        with noting_problems():
            check.warnings += source.warnings()
    with noting_problems():
        check.warnings += _unread_files(library)
    return check


def _unread_files(library: Library) -> list[str]:
    data = (
        path for path in library.tree.files_in(SCENARIOS) if path.lower().endswith((".json", ".yml", ".yaml", ".csv"))
    )
    return [
        f"{path}: is not read as scenarios. For that, name it {'-tests.'.join(path.rsplit('.', 1))}."
        for path in data
        if not suite_name(path) and not library.files.readers_of(path)
    ]


def holds_tests(path: str) -> bool:
    return bool(suite_name(path) or CONFIG_NAME.search(path))


def is_checked(path: str) -> bool:
    """Whether its name alone says that it is a rule file."""
    is_code = path.startswith(f"{DEFINITIONS}/") and path.lower().endswith(".py")
    return path.lower() in SETTINGS_PATHS or is_definition(path) or is_code or holds_tests(path)


def check_file(tree: Tree, path: str) -> None:
    """Raises `UserError`. No code is run, so `tree` can be a submission."""
    if not exists_in(tree, path):
        return
    if path.lower() in SETTINGS_PATHS:
        load_settings(tree)
    elif is_definition(path):
        load_definition(text_at(tree, path) or "", path)
    elif CONFIG_NAME.search(path):
        _ = read_config(tree, path).suite
    elif suite_name(path) and not _is_legacy_data(tree, path):
        read_suite(tree, path)
    elif path.lower().endswith(".py"):
        try:
            ast.parse(text_at(tree, path) or "")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise UserError(f"{path}, line {getattr(error, 'lineno', 1)}: not valid Python ({error}).") from error


def _is_legacy_data(tree: Tree, path: str) -> bool:
    with contextlib.suppress(UserError):  # A broken definition is another file's fault.
        return Library(tree).is_legacy_data(path)
    return False


def _idle_code(library: Library) -> list[str]:
    used = set(map(library.code_of, library.own_definitions))
    idle = [path for path in library.tree.files_in(DEFINITIONS) if path.lower().endswith(".py") and path not in used]
    return [
        f"{path}: never runs, as no definition has its name. Name it after the .md file beside it." for path in idle
    ]


def _check_older_kinds(library: Library, check: RulesCheck) -> None:
    check.valid += [f"{each.path}: a legacy expert, not run here" for each in library.legacy_definitions.values()]
    for suite in (suite for source in library.sources if source is not library.files for suite in source.all_suites()):
        if isinstance(suite, UserError):
            check.problems.append(str(suite))
            continue
        path = suite.path
        check.valid.append(f"{path}: valid, scenarios: {len(suite.scenarios)}, unsupported: {len(suite.unsupported)}")
        check.warnings += [note for note in suite.notes if note.startswith(("These keys", "Not reviewed"))]
        check.warnings += [f"{path}: '{each.name}' cannot be run: {each.reason}." for each in suite.unsupported]
