"""Every expert and scenario file that a repository can use: its own, over the bundled ones."""

import functools
import json
import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import TypeVar

from expertbank.errors import UserError
from expertbank.experts.base import BaseExpert, ExpectedNumber, kind_of
from expertbank.experts.definition import Definition, load_definition
from expertbank.experts.detection import Guess, Profile, guess_domain
from expertbank.experts.imported.discovery import PromptfooConfigs
from expertbank.experts.imported.spreadsheet import load_sheet
from expertbank.experts.legacy.adapter import LEGACY, LegacyExpertAdapter, legacy_definition, legacy_domain
from expertbank.experts.scenarios import MAX_FILE_BYTES, Suite, load_suite, transcript, turns_of
from expertbank.experts.security import ACTIONS, ExpectedDecision, SecurityExpert
from expertbank.experts.subclasses import load_subclass
from expertbank.files.authored import line_of, suggest, validate
from expertbank.files.tree import Folder, Tree, bundled_root, text_at
from expertbank.prompts.locations import Patterns
from expertbank.settings import Settings

DEFINITIONS = "expert-definitions"
SCENARIOS = "test-scenarios"

_DEFINITION_NAME = re.compile(rf"{DEFINITIONS}/(?!readme\.)([^./][^/]*?)(?:[-_]expert)?\.md", re.IGNORECASE)
_SUITE_NAME = re.compile(rf"{SCENARIOS}/([^./][^/]*)[-_]tests?\.(?:jsonl?|ya?ml|[ct]sv)", re.IGNORECASE)
_BUILT_IN_RULES: dict[str, type[BaseExpert]] = {"security": SecurityExpert}

Loaded = TypeVar("Loaded")


def is_definition(path: str) -> bool:
    return _DEFINITION_NAME.fullmatch(path) is not None


def suite_name(path: str) -> str | None:
    match = _SUITE_NAME.fullmatch(path)
    return match[1].lower() if match else None


def read_suite(tree: Tree, path: str, bundled: bool = False) -> Suite:
    return check_suite(text_at(tree, path, MAX_FILE_BYTES) or "", path, bundled)


def check_suite(text: str, path: str, bundled: bool = False) -> Suite:
    suite = load_sheet(text, path) if path.lower().endswith((".csv", ".tsv")) else load_suite(text, path, bundled)
    for index, scenario in enumerate(suite.scenarios):
        kind = kind_of(scenario.expected)
        if shape := ExpectedNumber if kind == "number" else ExpectedDecision if kind in ACTIONS else None:
            try:
                validate(shape, scenario.expected, f"in 'expected' of '{scenario.name}'")
            except UserError as error:
                raise UserError(f"{path}, line {line_of(text, ['scenarios', index, 'expected'])}, {error}") from error
    return suite


class Library:
    """`tree` must be trusted, since an expert's Python runs. Files are read when they are first needed."""

    def __init__(self, tree: Tree, settings: Settings | None = None) -> None:
        self.tree = tree
        self.promptfoo = PromptfooConfigs(tree, settings or Settings())

    @functools.cached_property
    def own_definitions(self) -> dict[str, Definition]:
        return _definitions_in(self.tree)

    @functools.cached_property
    def legacy_definitions(self) -> dict[str, Definition]:
        """Those that no new-style expert of the repository's own replaces."""
        found = {}
        for path in self.tree.files_in(LEGACY):
            if (domain := legacy_domain(path)) and domain not in self.own_definitions:
                found[path] = legacy_definition(
                    path, text_at(self.tree, path) or "", _bundled_definitions().get(domain)
                )
        definitions = {path: each for path, each in found.items() if each}
        return _by_name(list(definitions), lambda path: (definitions[path].header.domain, definitions[path]))

    @functools.cached_property
    def own_suites(self) -> dict[str, Suite]:
        paths = [path for path in self.tree.files_in(SCENARIOS) if suite_name(path) and not self.is_legacy_data(path)]
        return _by_name(paths, lambda path: (suite_name(path) or "", read_suite(self.tree, path)))

    def is_legacy_data(self, path: str) -> bool:
        """A legacy expert may keep its tests under the name of a scenario file, in a shape of its own."""
        if (suite_name(path) or "").replace("_", "-") not in self.legacy_definitions:
            return False
        text = text_at(self.tree, path, MAX_FILE_BYTES) or ""
        return not re.search(r"""(?im)(^|["',;\t])prompts(["']? *:|[,;\t]|$)""", text)

    @property
    def definitions(self) -> dict[str, Definition]:
        return dict(sorted((_bundled_definitions() | self.legacy_definitions | self.own_definitions).items()))

    def legacy_expert(self, domain: str) -> LegacyExpertAdapter | None:
        definition = self.legacy_definitions.get(domain)
        return LegacyExpertAdapter(definition, self.tree) if definition else None

    def expert(self, domain: str) -> BaseExpert:
        """The one that judges scenarios. For a legacy domain, that is only for those that name a prompt."""
        definition = self.definitions[domain]
        rules = _BUILT_IN_RULES.get(domain, BaseExpert)
        if path := self.code_of(domain):
            return load_subclass(text_at(self.tree, path) or "", path, definition, rules)
        return rules(definition)

    def code_of(self, domain: str) -> str | None:
        """The Python file beside the repository's own definition."""
        if domain not in self.own_definitions:
            return None
        stem = _folded_stem(self.own_definitions[domain].path)
        files = (path for path in self.tree.files_in(DEFINITIONS) if path.lower().endswith(".py"))
        return next((path for path in files if _folded_stem(path) == stem), None)

    def require_domain(self, domain: str, place: str) -> str:
        if (wanted := domain.strip().lower()) not in self.definitions:
            raise UserError(f"{place}: there is no '{domain}' expert. {suggest(wanted, list(self.definitions))}")
        return wanted

    def suite_of(self, domain: str) -> Suite | None:
        own = self.own_suites.get(domain)
        return own if own and not own.prompts else _bundled_suite(domain)

    def suites_naming(self, *paths: str | None) -> list[Suite]:
        suites = [suite for suite, patterns in self._path_suites if patterns.match(*paths)]
        configs = {config: entry for path in filter(None, paths) for config, entry in self.promptfoo.naming(path)}
        return suites + [config.suite_for(entry) for config, entry in configs.items()]

    def is_named(self, path: str) -> bool:
        """Like `suites_naming`, but cheap enough to ask of every changed file."""
        by_suite = any(patterns.match(path) for _, patterns in self._path_suites)
        return by_suite or bool(self.promptfoo.naming(path, thorough=False))

    def guess(self, text: str) -> Guess:
        return guess_domain(text, self.profiles)

    @functools.cached_property
    def _path_suites(self) -> list[tuple[Suite, Patterns]]:
        return [(suite, Patterns(suite.prompts)) for suite in self.own_suites.values() if suite.prompts]

    @functools.cached_property
    def profiles(self) -> list[Profile]:
        return [_profile(definition, self._examples(domain)) for domain, definition in self.definitions.items()]

    def _examples(self, domain: str) -> tuple[str, ...]:
        own = self.own_suites.get(domain)
        if own and not own.prompts:
            return tuple(scenario.question for scenario in own.scenarios[:100])
        return _bundled_questions(domain) if domain in _bundled_definitions() else ()


def _profile(definition: Definition, examples: tuple[str, ...]) -> Profile:
    header = definition.header
    terms = tuple(header.keywords), tuple(header.related)
    return Profile(header.domain, header.name, header.description, *terms, definition.standards, examples)


def _definitions_in(tree: Tree) -> dict[str, Definition]:
    def read(path: str) -> tuple[str, Definition]:
        definition = load_definition(text_at(tree, path) or "", path)
        return definition.header.domain, definition

    return _by_name([path for path in tree.files_in(DEFINITIONS) if is_definition(path)], read)


def _by_name(paths: list[str], read: Callable[[str], tuple[str, Loaded]]) -> dict[str, Loaded]:
    """Reads every file before it complains, so that one run shows all that is wrong."""
    loaded, origins, problems = {}, dict[str, str](), []
    for path in paths:
        try:
            name, item = read(path)
        except UserError as error:
            problems.append(str(error))
            continue
        if name in origins:
            problems.append(f"{origins[name]} and {path} are both for '{name}'. Keep one of them, or rename one.")
        loaded[name], origins[name] = item, path
    if problems:
        raise UserError("\n".join(problems))
    return loaded


def _folded_stem(path: str) -> str:
    return PurePosixPath(path).stem.lower().replace("_", "-")


@functools.cache
def _bundled_definitions() -> dict[str, Definition]:
    return _definitions_in(Folder(bundled_root()))


@functools.cache
def _bundled_questions(domain: str) -> tuple[str, ...]:
    """Validating five suites just for their questions would be the slowest step of a cached run."""
    written = json.loads((bundled_root() / SCENARIOS / f"{domain}-tests.json").read_bytes())
    return tuple(transcript(turns_of(scenario["input"])) for scenario in written["scenarios"])


@functools.cache
def _bundled_suite(domain: str) -> Suite | None:
    if domain not in _bundled_definitions():
        return None
    return read_suite(Folder(bundled_root()), f"{SCENARIOS}/{domain}-tests.json", bundled=True)
