"""A promptfoo config as a source of scenarios, and of the apps that its own code makes."""

import contextlib
import fnmatch
import functools
import hashlib
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from expertbank.errors import UserError
from expertbank.files.authored import parse
from expertbank.files.paths import resolve
from expertbank.files.tree import Tree, text_at
from expertbank.processes.code import CodeReader
from expertbank.processes.functions import Function
from expertbank.processes.imports import needed_by
from expertbank.prompts.engines.references import readable_text, references
from expertbank.prompts.locations import SEPARATOR, Patterns, file_of
from expertbank.prompts.parts import Entry, entries, readable_parts
from expertbank.prompts.prompt import load_prompt, read_prompt
from expertbank.prompts.reading import mapping
from expertbank.safety.escaping import shorten
from expertbank.scenarios.imported import Import
from expertbank.scenarios.promptfoo.files import CannotRun, ConfigFiles
from expertbank.scenarios.promptfoo.providers import Provider, read_provider
from expertbank.scenarios.promptfoo.scenario import PromptfooScenario, Shape, Slot, with_history
from expertbank.scenarios.promptfoo.tests import CaseReader
from expertbank.scenarios.scenario import MAX_FILE_BYTES, Scenario, Suite

_MADE_BY = re.compile(r"[^\s:]+\.(?:py|[cm]?[jt]s|sh|bash|rb|pl|ps1|go|csv|jsonl)(?=:[\w.]+$|\s|$)", re.IGNORECASE)
_READ = ("prompts", "providers", "targets", "tests", "scenarios", "defaultTest", "assertionTemplates")
_ONLY_THERE = ("extensions", "redteam", "nunjucksFilters")
# These shape promptfoo's own reports or its pace, and decide no test.
_IDLE = (
    *("$schema", "description", "tags", "metadata", "outputPath", "sharing", "derivedMetrics", "writeLatestResults"),
    *("evaluateOptions", "commandLineOptions", "tracing"),
)


@dataclass(frozen=True)
class Pairing:
    """A prompt and a provider, of which at least one is a team's own code."""

    config: str
    name: str
    entry: Entry
    prompt: str | Function
    """An address, a function, or `exec:` and a command. Empty where the config lists none."""
    provider: Provider
    stands_for_its_prompt: bool
    """No model in the config gets that prompt, so there is no use in sending it to ours."""

    @property
    def is_built(self) -> bool:
        return isinstance(self.prompt, Function) or self.prompt.startswith("exec:")

    @property
    def is_inline(self) -> bool:
        return self.entry.text is not None

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr((self.prompt, self.provider.id, self.provider.config)).encode()).hexdigest()


class PromptfooConfig:
    """Its tests are read only once a prompt needs them."""

    def __init__(self, tree: Tree, path: str, code: CodeReader | None = None) -> None:
        self.path, self._files, self._is_tried = path, ConfigFiles(tree, path, code or CodeReader(tree)), False
        if (text := text_at(tree, path, MAX_FILE_BYTES)) is None:
            raise UserError(f"{path}: the settings name this promptfoo config, but there is none. Correct the path.")
        self._tree, self._text, self._config = tree, text, parse(text, path)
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
    def _made(self) -> dict[Entry, str]:
        """As they are written: the prompts that are neither text nor a file of text."""
        items = list(self._written) if isinstance(self._written, list | dict) else [self._written]
        return {
            entry: str(mapping(item).get("raw") or mapping(item).get("id") or item).strip().removeprefix("file://")
            for item, entry in zip(items, self._entries, strict=False)
            if entry.file is None and entry.text is None
        }

    def _builders(self, written: str) -> list[str | Function]:
        """None for a prompt from a table, a service or a missing file."""
        if written.startswith("exec:"):
            return [written]
        if written.endswith((".sh", ".bash")):
            return [f"exec:./{written}"]
        if not (function := Function.at(written)) or not (pattern := resolve(self.path, function.place)):
            return []
        paths = sorted(filter(Patterns([f"/{pattern}"]).match, self._tree.all_files().paths))
        if function.language == "python" and not function.name:  # It is then a script.
            return [f"exec:python '{posixpath.relpath(path, posixpath.dirname(self.path) or '.')}'" for path in paths]
        return [replace(function, place=path) for path in paths]

    def _programs_in(self, command: str) -> list[str]:
        command = command.removeprefix("exec:").replace("'", "")
        return [*filter(None, (resolve(self.path, each) for each in _MADE_BY.findall(command) or command.split()[:1]))]

    @functools.cached_property
    def out_of_reach(self) -> Patterns:
        """The files behind those of its prompts that no review can build."""
        written = [each for each in self._made.values() if not self._builders(each)]
        return Patterns(f"/{path}" for each in written for path in self._programs_in(each))

    @functools.cached_property
    def providers(self) -> list[Provider]:
        written, found = self._config.get("providers") or self._config.get("targets") or [], list[Any]()
        for each in written if isinstance(written, list) else [written]:
            try:
                each = self._files.without_refs(each, self.path, self._config)
                is_data = isinstance(each, str) and re.fullmatch(r"file://.*\.(ya?ml|json)", each)
                found += self._files.listed(each) if is_data else [each]
            except (UserError, CannotRun):
                found.append("file:")  # Such a file often holds keys, and so is not committed.
        return [read_provider(each, number, self._files) for number, each in enumerate(found, 1)]

    @functools.cached_property
    def pairings(self) -> list[Pairing]:
        usable = [each for each in self.providers if not each.obstacle]
        models, custom = ([each for each in usable if (each.kind == "model") == wanted] for wanted in (True, False))
        built = [(entry, each) for entry, written in self._made.items() for each in self._builders(written)]
        prompts = [*self._addresses(), *built] if custom else []
        prompts += [(Entry(""), "")] * (not self._entries)
        found = []
        for entry, prompt in built if models or not self.providers else ():
            is_one_of_many = isinstance(prompt, Function) and sum(self._name(it) == prompt.place for _, it in built) > 1
            name = self._name(prompt) + (f":{prompt.name}" if is_one_of_many and isinstance(prompt, Function) else "")
            found.append(Pairing(self.path, name, entry, prompt, [*models, Provider("")][0], False))
        for provider in custom:
            for number, (entry, prompt) in enumerate(prompts, 1):
                name = f"{self.path}{SEPARATOR}{provider.name}" + f", prompt {number}" * (len(prompts) > 1)
                found.append(Pairing(self.path, name, entry, prompt, provider, not models))
        return found

    def _name(self, builder: str | Function) -> str:
        return builder.place if isinstance(builder, Function) else [*self._programs_in(builder), self.path][0]

    def _addresses(self) -> Iterator[tuple[Entry, str]]:
        yield from ((each, f"{self.path}{SEPARATOR}{each.name}") for each in self._entries if each.text)
        for entry, pattern in self._files_named.items():
            for path in sorted(filter(pattern.match, self._tree.all_files().paths)):
                parts = (readable_parts(self._tree, path) or {}) if path.lower().endswith(".txt") else {}
                names = [f"{path}{SEPARATOR}{name}" for name in parts] if len(parts) > 1 else [path]
                yield from ((entry, name) for name in names)

    def files_of(self, pairing: Pairing, head: Tree | None) -> set[str]:
        """Those that its answers depend on, as far as reading can tell."""
        prompt, provider, programs, texts = pairing.prompt, pairing.provider, list[str](), set[str]()
        programs += [provider.function.place] if provider.function else []
        programs += self._programs_in(provider.command) if provider.kind == "command" else []
        if isinstance(prompt, Function) or pairing.is_built:
            programs += [prompt.place] if isinstance(prompt, Function) else self._programs_in(prompt)
        elif prompt:
            file = file_of(prompt)
            texts = {file, *references(self._tree, file, readable_text(self._tree, file)).paths}
        if programs:  # Such code is often told by a variable or a setting which file to load.
            words = set(re.findall(r"[\w./-]{1,200}\.\w{1,8}\b", self._text.replace("file://", " file:")))
            named = {
                resolve(origin, word)
                for word in words
                if f"file://{word}" not in self._text
                for origin in (self.path, "")
            }
            texts |= self._tree.all_files().paths & named
        texts |= self.prompts_in_vars
        return {*texts, *needed_by(self._tree, programs), *(needed_by(head, programs) if head and programs else ())}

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

    def suite_for(self, entry: Entry, suite: Suite | None = None) -> Suite:
        suite = suite or self.suite
        labels = (entry.name, entry.file or self._made.get(entry, entry.name))
        return replace(suite, scenarios=[it for it in suite.scenarios if _fits(getattr(it, "only_for", None), labels)])

    @functools.cached_property
    def prompts_in_vars(self) -> set[str]:
        with contextlib.suppress(UserError):  # Whatever needs its tests will report that.
            cases = (each.case for each in self._tests.scenarios if isinstance(each, PromptfooScenario))
            return {path for case in cases for path in case.prompts.values()}
        return set()

    def suite_around(self, path: str) -> Suite:
        """The tests that take that file as a variable, with the place for each side's version of it left open."""
        frames = [(entry, read_prompt(self._tree, address)) for entry, address in self._addresses()]
        frames += [(Entry(""), load_prompt("prompt.txt", "{{prompt}}"))] * (not self._entries)
        scenarios = list[Scenario]()
        for number, (entry, frame) in enumerate(frames, 1):
            for each in self.suite_for(entry).scenarios:
                assert isinstance(each, PromptfooScenario)
                if frame and (name := next((it for it, file in each.case.prompts.items() if file == path), None)):
                    values, title = each.vars | {name: ""}, each.name + f" (prompt {number})" * (len(frames) > 1)
                    own = {"vars": values, "case": replace(each.case, vars=values), "slot": Slot(name, frame)}
                    scenarios.append(each.model_copy(update=own | {"name": title}))
        return replace(self.suite, scenarios=scenarios)

    def suite_of(self, pairing: Pairing) -> Suite:
        provider, suite = pairing.provider, self.suite
        if provider.kind != "model":
            own = [
                it for it in self._tests.scenarios if _fits(getattr(it, "only_on", None), (provider.name, provider.id))
            ]
            suite = replace(suite, scenarios=_shaped(own, provider.shape), notes=self._tests.notes)
        suite = self.suite_for(pairing.entry, suite)
        reads_history = any("_conversation" in readable_text(self._tree, it) for it in self.files_of(pairing, None))
        return with_history(suite) if reads_history else suite

    @functools.cached_property
    def suite(self) -> Suite:
        """As this review's model is asked: once for each way in which the config's models are."""
        tests, shapes = self._tests, list[tuple[str, Shape]]()
        for each in self.providers:
            if each.kind == "model" and not each.obstacle and all(each.shape != shape for _, shape in shapes):
                shapes.append((each.name, each.shape))
        scenarios = [
            scenario
            for name, shape in shapes or [("", Shape())]
            for scenario in _shaped(tests.scenarios, shape, f" ({name})" * (len(shapes) > 1))
        ]
        note = f"The models in {self.path} were not used: its tests ran on this review's model and judge."
        return replace(tests, scenarios=scenarios, notes=[note, *tests.notes])

    @functools.cached_property
    def _tests(self) -> Suite:
        tests, unknown = Import(self.path, PromptfooScenario), set[str]()
        try:
            default = mapping([*self._files.listed(self._section("defaultTest")), {}][0])
            reader = CaseReader(self._files, default, tests, unknown)
            for test in self._cases(reader, tests):
                reader.read(test)
        except CannotRun as error:
            tests.add("the shared tests", [], [str(error)])
        for key in filter(self._config.get, _ONLY_THERE):
            tests.add(f"the config's {key}", [], ["only promptfoo can run them"])
        for provider in (each for each in self.providers if each.obstacle):
            tests.add(provider.name, [], [provider.obstacle])
        unknown |= {*map(str, self._config)} - {*_READ, *_ONLY_THERE, *_IDLE}
        written = self._written if isinstance(self._written, list) else []
        unknown |= {f"prompts.{key}" for each in written for key in mapping(each).keys() - {"id", "label", "raw"}}
        notes = (
            [f"These keys in {self.path} had no effect here: {shorten(', '.join(sorted(unknown)), 300)}."]
            if unknown
            else []
        )
        if names := [entry.name for entry, written in self._made.items() if not self._builders(written)]:
            why = "they come from a table, a service or a file that is missing"
            notes.append(f"Not reviewed, as {why}: prompts {', '.join(names)} of {self.path}.")
        return tests.suite([], notes)

    def _section(self, key: str) -> Any:
        return self._files.without_refs(self._config.get(key), self.path, self._config)

    def _cases(self, reader: CaseReader, into: Import) -> list[Any]:
        written, found = self._section("tests"), []
        for number, source in enumerate(written if isinstance(written, list) else [written], 1):
            try:
                found += self._files.generated(source) or self._files.listed(mapping(source).get("path") or source)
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


def _fits(wanted: list[str] | None, labels: tuple[str, str]) -> bool:
    patterns = [form for each in wanted or () for form in (each.removeprefix("file://"), f"{each}:*")]
    return wanted is None or any(fnmatch.fnmatchcase(label, form) for label in labels for form in patterns)


def _shaped(scenarios: list[Scenario], shape: Shape, suffix: str = "") -> list[Scenario]:
    def shaped(scenario: Scenario) -> Scenario:
        own = shape.under(getattr(scenario, "shape", shape))
        return scenario.model_copy(update={"name": scenario.name + suffix, "shape": own, "tools": list(own.tools)})

    return list(map(shaped, scenarios))
