"""Our own scenario files, in test-scenarios/: a repository's, and the bundled ones."""

import contextlib
import functools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import Field, ValidationInfo, field_validator

from expertbank.errors import UserError
from expertbank.files.authored import Authored, OneOrMany, Version, fold, line_of, parse, validate
from expertbank.files.tree import Change, Folder, Tree, bundled_root, exists_in, text_at
from expertbank.processes.code import CodeReader
from expertbank.prompts.locations import Patterns, file_of
from expertbank.scenarios.expected import ACTIONS, ExpectedDecision, ExpectedNumber, kind_of
from expertbank.scenarios.scenario import (
    MAX_FILE_BYTES,
    MAX_SCENARIOS,
    Scenario,
    ScenarioSource,
    Suite,
    TargetFile,
    Tools,
    as_dialogue,
    describe_edit,
    matches_a_file,
    read_each,
    turns_of,
)
from expertbank.scenarios.var_files import files_of, with_files
from expertbank.settings import Globs

SCENARIOS = "test-scenarios"

_SUITE_NAME = re.compile(rf"{SCENARIOS}/([^./][^/]*)[-_]tests?\.(?:jsonl?|ya?ml|[ct]sv)", re.IGNORECASE)


class ScenarioFile(Authored):
    """Scenarios for expertbank, in test-scenarios/NAME-tests.json or .yml. A .csv holds one a row."""

    version: Version = 1
    """The version of this format."""
    description: str = ""
    """For people. No model sees it."""
    prompts: Globs = []
    """The prompts that these scenarios are for, as .gitignore patterns. Without it, NAME is the domain they serve."""
    targets: Annotated[list[str], OneOrMany] = []
    """The apps that they are for, by their names in the settings."""
    tools: Tools = []
    """The tools of each scenario that lists none of its own."""
    scenarios: Annotated[list[Scenario], Field(max_length=MAX_SCENARIOS)]

    @field_validator("scenarios", mode="before")
    @classmethod
    def _share_tools(cls, written: Any, info: ValidationInfo) -> Any:
        if not (tools := info.data.get("tools")) or not isinstance(written, list):
            return written
        return [
            each | {"tools": tools} if isinstance(each, dict) and "tools" not in map(fold, map(str, each)) else each
            for each in written
        ]

    @field_validator("scenarios")
    @classmethod
    def _some_and_distinct(cls, scenarios: list[Scenario]) -> list[Scenario]:
        if not scenarios:
            raise ValueError("is empty, so it could not show anything. Add a scenario, or delete the file.")
        seen = set()
        for scenario in scenarios:
            if scenario.name in seen:
                raise ValueError(f"two scenarios are named '{scenario.name}'. Rename one.")
            seen.add(scenario.name)
        return scenarios


class ScenarioFiles(ScenarioSource):
    @functools.cached_property
    def suites(self) -> dict[str, Suite]:
        paths = [path for path in self.tree.files_in(SCENARIOS) if self.kind_of(path)]
        return read_each(paths, lambda path: (suite_name(path) or "", read_suite(self.tree, path)))

    @functools.cached_property
    def _patterns(self) -> list[tuple[Suite, Patterns]]:
        return [(suite, Patterns(suite.prompts)) for suite in self.suites.values() if suite.prompts]

    @functools.cached_property
    def _readers(self) -> list[tuple[str, set[str]]]:
        return [(suite.path, files_of(suite)) for suite in self.suites.values()]

    def names(self, path: str) -> bool:
        return any(patterns.match(path) for _, patterns in self._patterns)

    def suites_for(self, *paths: str) -> list[Suite]:
        return [self._ready(suite) for suite, patterns in self._patterns if patterns.match(*paths)]

    def suites_for_app(self, name: str) -> list[Suite]:
        """A file that names nothing is for the app whose name it has."""
        return [
            self._ready(suite)
            for own, suite in self.suites.items()
            if fold(name) in map(fold, suite.targets or [own] * suite.is_for_a_domain)
        ]

    def _ready(self, suite: Suite) -> Suite:
        return with_files(suite, self.tree, self.code)

    def readers_of(self, path: str) -> list[str]:
        return [reader for reader, files in self._readers if path in files]

    @functools.cached_property
    def _tool_files(self) -> list[tuple[Suite, set[str]]]:
        return [(it, {path for each in it.scenarios for path in each.toolbox.files}) for it, _ in self._patterns]

    def tested_with(self, path: str, is_a_target: bool) -> list[str]:
        return [pattern for suite, files in self._tool_files if path in files for pattern in suite.prompts]

    def warnings(self) -> list[str]:
        return [
            f"{suite.path}: names {pattern}, which matches no file. If the prompt has moved, correct 'prompts'."
            for suite in self.suites.values()
            for pattern in suite.prompts
            if not pattern.startswith("!") and not matches_a_file(self.tree, file_of(pattern))
        ] + [
            f"{suite.path}: names the target {name}, which the settings do not declare. Correct 'targets'."
            for suite in self.suites.values()
            for name in suite.targets
            if fold(name) not in map(fold, self.settings.targets)
        ]

    def for_domain(self, domain: str) -> Suite | None:
        own = self.suites.get(domain)
        return self._ready(own) if own and own.is_for_a_domain else _bundled_suite(domain)

    def questions_of(self, domain: str) -> tuple[str, ...]:
        own = self.suites.get(domain)
        if own and own.is_for_a_domain:
            return tuple(scenario.question for scenario in own.scenarios[:100])
        return _bundled_questions(domain)

    def kind_of(self, path: str) -> str | None:
        return "a scenario file" if suite_name(path) and not self.is_foreign(path) else None

    def describe(self, change: Change, base: Tree, head: Tree) -> str:
        is_gone = change.status == "deleted" or not self.kind_of(change.path)
        before, after = [], [] if is_gone else _whole(head, change.path).scenarios
        with contextlib.suppress(UserError):  # The change may be the repair.
            before = [] if change.status == "added" else _whole(base, change.old_path or change.path).scenarios
        return describe_edit(before, after)

    def proposed(
        self, target: TargetFile, domain: str, suites: Sequence[Suite], changes: Sequence[Change], head: Tree
    ) -> Iterator[Scenario]:
        paths = (
            path for each in changes if each.status != "deleted" for path in (each.path, *self.readers_of(each.path))
        )
        for path in filter(suite_name, dict.fromkeys(paths)):
            with contextlib.suppress(UserError):
                suite = with_files(read_suite(head, path), head, CodeReader(head, vouched=self.code))
                is_named = Patterns(suite.prompts).match(target.path) or fold(target.path) in map(fold, suite.targets)
                if suite_name(path) in (domain, target.path.lower()) if suite.is_for_a_domain else is_named:
                    yield from suite.scenarios


def suite_name(path: str) -> str | None:
    match = _SUITE_NAME.fullmatch(path)
    return match[1].lower() if match else None


def read_suite(tree: Tree, path: str, bundled: bool = False) -> Suite:
    return check_suite(text_at(tree, path, MAX_FILE_BYTES) or "", path, bundled)


def _whole(tree: Tree, path: str) -> Suite:
    return with_files(read_suite(tree, path), tree)


def check_suite(text: str, path: str, bundled: bool = False) -> Suite:
    if path.lower().endswith((".csv", ".tsv")):
        from expertbank.scenarios.spreadsheet import load_sheet  # It builds on ScenarioFile.

        suite = load_sheet(text, path)
    else:
        data = parse(text, path)
        file = validate(ScenarioFile, {"scenarios": data} if isinstance(data, list) else data, path, text)
        suite = Suite(path, file.scenarios, file.prompts, bundled, targets=file.targets)
    for index, scenario in enumerate(suite.scenarios):
        kind = scenario.expected and kind_of(scenario.expected)
        if shape := ExpectedNumber if kind == "number" else ExpectedDecision if kind in ACTIONS else None:
            try:
                validate(shape, scenario.expected, f"in 'expected' of '{scenario.name}'")
            except UserError as error:
                raise UserError(f"{path}, line {line_of(text, ['scenarios', index, 'expected'])}, {error}") from error
    return suite


@functools.cache
def _bundled_questions(domain: str) -> tuple[str, ...]:
    """Validating five suites just for their questions would be the slowest step of a cached run."""
    written = text_at(Folder(bundled_root()), f"{SCENARIOS}/{domain}-tests.json")
    scenarios = json.loads(written)["scenarios"] if written else []
    return tuple(as_dialogue(turns_of(scenario["input"])) for scenario in scenarios)


@functools.cache
def _bundled_suite(domain: str) -> Suite | None:
    bundled, path = Folder(bundled_root()), f"{SCENARIOS}/{domain}-tests.json"
    return read_suite(bundled, path, bundled=True) if exists_in(bundled, path) else None
