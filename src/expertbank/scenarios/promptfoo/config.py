"""A promptfoo config as a source of scenarios. Of its providers only the kind is ever looked at, and never shown."""

import contextlib
import fnmatch
import functools
import re
from dataclasses import replace
from typing import Any

from expertbank.errors import UserError
from expertbank.files.authored import parse
from expertbank.files.paths import resolve
from expertbank.files.tree import Tree, text_at
from expertbank.prompts.locations import Patterns, file_of
from expertbank.prompts.parts import Entry, entries
from expertbank.prompts.reading import mapping
from expertbank.scenarios.imported import Import
from expertbank.scenarios.promptfoo.files import CannotRun, ConfigFiles
from expertbank.scenarios.promptfoo.tests import CaseReader
from expertbank.scenarios.scenario import MAX_FILE_BYTES, Scenario, Suite

_CUSTOM_PROVIDER = re.compile(
    r"(https?|wss?|webhook|exec|python|golang|ruby|package|file|browser|mcp|sequence|echo|promptfoo)(:|$)"
    r"|.*\.(py|[cm]?[jt]s)(:\w+)?$",
    re.IGNORECASE,
)
_MADE_BY = re.compile(r"[^\s:]+\.(?:py|[cm]?[jt]s|sh|bash|rb|pl|ps1|go|csv|jsonl)(?=:[\w.]+$|\s|$)", re.IGNORECASE)


class PromptfooConfig:
    """Its tests are read only once a prompt needs them."""

    def __init__(self, tree: Tree, path: str) -> None:
        self.path, self._files, self._is_tried = path, ConfigFiles(tree, path), False
        if (text := text_at(tree, path, MAX_FILE_BYTES)) is None:
            raise UserError(f"{path}: the settings name this promptfoo config, but there is none. Correct the path.")
        self._text, self._config = text, parse(text, path)
        if not isinstance(self._config, dict):
            raise UserError(f"{path}: should be keys with values, among them 'prompts' and 'tests'.")
        self._written = self._section("prompts")
        self._entries = entries({"prompts": self._written})
        paths = {entry: resolve(path, entry.file) for entry in self._entries if entry.file}
        self.listed = list(dict.fromkeys(filter(None, paths.values())))
        """Its prompt files and patterns, from the repository's root."""
        self._files_named = {entry: Patterns([f"/{found}"]) for entry, found in paths.items() if found}

    @property
    def inline(self) -> list[str]:
        """The names of the prompts that are written in it."""
        return [entry.name for entry in self._entries if entry.text]

    def may_name(self, name: str) -> bool:
        """Whether a file of that name, outside the config's folder, could be one of its own."""
        return name in self._text or bool(re.search(r"\.\./\S*\*", self._text))

    @functools.cached_property
    def makers(self) -> Patterns:
        """The programs and tables that its prompts come from."""
        items = list(self._written) if isinstance(self._written, list | dict) else [self._written]
        files: list[str] = []
        for item, entry in zip(items, self._entries, strict=False):
            if entry.file is None and entry.text is None:
                written = str(mapping(item).get("raw") or mapping(item).get("id") or item).strip()
                command = written.removeprefix("file://").removeprefix("exec:")
                files += _MADE_BY.findall(command) or command.split()[:1]
        return Patterns(f"/{path}" for file in files if (path := resolve(self.path, file)))

    def reads(self, path: str) -> bool:
        """Whether its tests, or a value in them, come from that file."""
        if not self._is_tried:
            self._is_tried = True
            with contextlib.suppress(UserError):  # What it had asked for by then still counts.
                _ = self.suite
        return path in self._files.asked or any(fnmatch.fnmatch(path, each) for each in self._files.asked if each)

    def entry_for(self, path: str) -> Entry | None:
        file = file_of(path)
        if file == self.path:
            # A prompt that a change adds to the config is held to its tests too.
            name = path.rpartition("::")[2]
            return next((entry for entry in self._entries if entry.name == name), Entry(name))
        return next((entry for entry, pattern in self._files_named.items() if pattern.match(file)), None)

    def suite_for(self, entry: Entry) -> Suite:
        def applies(scenario: Scenario) -> bool:
            wanted: list[str] | None = getattr(scenario, "only_for", None)
            labels = (entry.name, entry.file or entry.name)
            patterns = [form for each in wanted or () for form in (each.removeprefix("file://"), f"{each}:*")]
            return wanted is None or any(fnmatch.fnmatchcase(label, form) for label in labels for form in patterns)

        return replace(self.suite, scenarios=list(filter(applies, self.suite.scenarios)))

    @functools.cached_property
    def suite(self) -> Suite:
        tests = Import(self.path)
        try:
            reader = CaseReader(self._files, mapping([*self._files.listed(self._section("defaultTest")), {}][0]), tests)
            for test in self._tests(reader, tests):
                reader.read(test)
        except CannotRun as error:
            tests.add("the shared tests", [], [str(error)])
        for key in ("extensions", "redteam"):
            if self._config.get(key):
                tests.add(f"the config's {key}", [], ["only promptfoo can run them"])
        for number, provider in enumerate(self._providers(), 1):
            if obstacle := _obstacle(provider):
                tests.add(f"provider {number}", [], [obstacle])
        notes = [f"The providers in {self.path} were not used: its tests ran on this review's model."]
        if by_code := [entry.name for entry in self._entries if entry.file is None and entry.text is None]:
            names = ", ".join(by_code)
            notes.append(f"Not reviewed, as they come from code, a table or a service: prompts {names} of {self.path}.")
        return tests.suite([], notes)

    def _section(self, key: str) -> Any:
        return self._files.without_refs(self._config.get(key), self.path, self._config)

    def _tests(self, reader: CaseReader, into: Import) -> list[Any]:
        written, found = self._section("tests"), []
        for number, source in enumerate(written if isinstance(written, list) else [written], 1):
            try:
                found += self._files.listed(source)
            except CannotRun as error:
                into.add(f"entry {number} of 'tests'", [], [str(error)])
        for group in map(mapping, self._files.listed(self._section("scenarios"))):
            for shared in map(mapping, self._files.listed(group.get("config"))):
                for test in map(mapping, self._files.listed(group.get("tests")) or [{}]):
                    merged = {
                        "vars": reader.variables(shared.get("vars")) | reader.variables(test.get("vars")),
                        "options": mapping(shared.get("options")) | mapping(test.get("options")),
                        "assert": [shared.get("assert"), test.get("assert")],
                    }
                    self._files.spend(50)
                    found.append(shared | test | merged)
        return found if found or written else [{}]  # With no tests, defaultTest runs once.

    def _providers(self) -> list[Any]:
        written = self._config.get("providers") or self._config.get("targets") or []
        providers = []
        for each in written if isinstance(written, list) else [written]:
            try:
                each = self._files.without_refs(each, self.path, self._config)
                is_data = isinstance(each, str) and re.fullmatch(r"file://.*\.(ya?ml|json)", each)
                providers += self._files.listed(each) if is_data else [each]
            except (UserError, CannotRun):
                providers.append("file:")  # Such a file often holds keys, and so is not committed.
        return providers


def _obstacle(provider: Any) -> str | None:
    fields = mapping(provider)
    name = fields.get("id") or next(iter(fields), provider)
    fields |= mapping(fields.get(str(name)))
    if _CUSTOM_PROVIDER.match(str(name)):
        return "it is a custom provider, which only promptfoo can call"
    settings = fields | mapping(fields.get("config"))
    shaping = [key for key in ("transform", "tools", "functions", "response_format") if settings.get(key)]
    return f"it sets '{shaping[0]}', which was not applied" if shaping else None
