"""The experts and scenarios that a repository can use, its own over the bundled ones, and who gets which expert."""

import functools
import hashlib
import re
import sys
import traceback
from dataclasses import dataclass
from pathlib import PurePosixPath
from types import ModuleType

from expertbank.errors import UserError
from expertbank.experts.detection import Guess, Profile, guess_domain
from expertbank.experts.expert import BaseExpert, Definition, load_definition
from expertbank.experts.legacy.adapter import LegacyExpertAdapter, legacy_definition
from expertbank.experts.security import SecurityExpert
from expertbank.files.authored import suggest
from expertbank.files.tree import Folder, Tree, bundled_root, text_at
from expertbank.prompts.locations import Patterns
from expertbank.scenarios.files import ScenarioFiles, suite_name
from expertbank.scenarios.promptfoo.source import Promptfoo
from expertbank.scenarios.scenario import MAX_FILE_BYTES, Suite, read_each
from expertbank.scenarios.sources import SOURCES
from expertbank.settings import SETTINGS_PATHS, Settings
from expertbank.targets.target import Target

DEFINITIONS = "expert-definitions"
LEGACY = "experts"

_DEFINITION_NAME = re.compile(rf"{DEFINITIONS}/(?!readme\.)([^./][^/]*?)(?:[-_]expert)?\.md", re.IGNORECASE)
_LEGACY_NAME = re.compile(rf"{LEGACY}/([^\W_][\w-]{{0,49}})[-_]expert\.(?:c?js|py)", re.IGNORECASE)
_BUILT_IN_RULES: dict[str, type[BaseExpert]] = {"security": SecurityExpert}


@dataclass(frozen=True)
class Route:
    domain: str
    reason: str
    guessed: bool = False


def legacy_domain(path: str) -> str | None:
    match = _LEGACY_NAME.fullmatch(path)
    return match[1].lower().replace("_", "-") if match else None


def is_definition(path: str) -> bool:
    return _DEFINITION_NAME.fullmatch(path) is not None


class Library:
    """`tree` must be trusted, since an expert's Python runs. Files are read when they are first needed."""

    def __init__(self, tree: Tree, settings: Settings | None = None, holds_the_rules: bool = False) -> None:
        """The code in its suites can run only if it `holds_the_rules`, or is the user's own working tree."""
        self.tree, self.settings = tree, settings or Settings()
        self.sources = [kind(tree, self.settings, self.is_legacy_data) for kind in SOURCES]
        for source in self.sources:
            source.code.is_trusted = holds_the_rules or isinstance(tree, Folder)
        self.files = next(source for source in self.sources if isinstance(source, ScenarioFiles))
        self.promptfoo = next(source for source in self.sources if isinstance(source, Promptfoo))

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
                    path, domain, text_at(self.tree, path) or "", _bundled_definitions().get(domain)
                )
        definitions = {path: each for path, each in found.items() if each}
        return read_each(list(definitions), lambda path: (definitions[path].header.domain, definitions[path]))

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

    def suites_naming(self, *paths: str | None) -> list[Suite]:
        return [suite for source in self.sources for suite in source.suites_for(*filter(None, paths))]

    def route(self, target: Target, asked: str | None = None) -> Route:
        """Give the base version where there is one, so that an edit cannot pick an easier expert."""
        if asked:
            return Route(self.require_domain(asked, "--expert"), "it was asked for with --expert")
        for pattern, domain in self.settings.domains.items():
            if Patterns([pattern]).match(target.path):
                known = self.require_domain(domain, f"{SETTINGS_PATHS[0]}, at domains.{pattern}")
                return Route(known, f"the settings give it to {pattern}")
        declared = written.strip().lower() if isinstance(written := target.header.get("domain"), str) else ""
        if declared in self.definitions:
            return Route(declared, "its front matter says so")
        guess = self.guess(target.text)
        # Other tools use the key too, so an unknown domain is not an error.
        unknown = f"; its front matter's domain, '{declared}', has no expert" if declared else ""
        return Route(guess.domain, guess.reason + unknown, guessed=True)

    def guess(self, text: str) -> Guess:
        return guess_domain(text, self.profiles)

    @functools.cached_property
    def profiles(self) -> list[Profile]:
        return [
            _profile(definition, self.files.questions_of(domain)) for domain, definition in self.definitions.items()
        ]


def _profile(definition: Definition, examples: tuple[str, ...]) -> Profile:
    header = definition.header
    terms = tuple(header.keywords), tuple(header.related)
    return Profile(header.domain, header.name, header.description, *terms, definition.standards, examples)


def _definitions_in(tree: Tree) -> dict[str, Definition]:
    def read(path: str) -> tuple[str, Definition]:
        definition = load_definition(text_at(tree, path) or "", path)
        return definition.header.domain, definition

    return read_each([path for path in tree.files_in(DEFINITIONS) if is_definition(path)], read)


def _folded_stem(path: str) -> str:
    return PurePosixPath(path).stem.lower().replace("_", "-")


@functools.cache
def _bundled_definitions() -> dict[str, Definition]:
    return _definitions_in(Folder(bundled_root()))


def load_subclass(source: str, path: str, definition: Definition, rules: type[BaseExpert]) -> BaseExpert:
    """Runs `source`, which may come from a commit and so cannot be imported. Its `super()` leads to `rules`."""
    module = ModuleType(f"expertbank_expert_{hashlib.sha256(source.encode()).hexdigest()[:12]}")
    sys.modules[module.__name__] = module  # Dataclasses and pydantic look a class's module up there.
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        defined = [
            each
            for each in vars(module).values()
            if isinstance(each, type) and issubclass(each, BaseExpert) and each.__module__ == module.__name__
        ]
        leaves = {each for each in defined if not set(each.__subclasses__()) & set(defined)}
        expert = _on_top_of(rules, leaves.pop())(definition) if len(leaves) == 1 else None
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
        line = error.lineno if isinstance(error, SyntaxError) else lines[-1] if lines else 1
        raise UserError(f"{path}, line {line}: {type(error).__name__}: {error}. Fix it, or delete the file.") from error
    if expert is None:
        raise UserError(f"{path}: must define exactly one subclass of expertbank.experts.BaseExpert.")
    if getattr(expert, "definition", None) is not definition:
        raise UserError(f"{path}: its __init__ must call super().__init__(definition).")
    return expert


def _on_top_of(rules: type[BaseExpert], own: type[BaseExpert]) -> type[BaseExpert]:
    return own if issubclass(own, rules) else type(own.__name__, (own, rules), {})
