"""Finding a repository's promptfoo configs, wherever they are, and which prompts each of them tests."""

import contextlib
import functools
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from expertbank.errors import UserError
from expertbank.files.tree import Change, Tree
from expertbank.processes.code import CodeReader
from expertbank.prompts.engines.references import readable_text, references
from expertbank.prompts.locations import Patterns, ancestors, file_of
from expertbank.prompts.parts import CONFIG_NAME, Entry, readable_parts
from expertbank.prompts.prompt import source_of
from expertbank.safety.escaping import counted, listed
from expertbank.scenarios.scenario import Scenario, ScenarioSource, Suite, TargetFile, describe_edit, matches_a_file
from expertbank.settings import Settings

if TYPE_CHECKING:
    from expertbank.scenarios.promptfoo.config import PromptfooConfig

USUAL_FOLDERS = ("", "evals", "promptfoo")

_WILDCARD = re.compile(r"[*?]")
_READS_HISTORY = re.compile(r"\{[{%][^{}]{0,200}\b_conversation\b")
_MAY_BE_ONE = re.compile(r"^(?!\.github/workflows/).*(promptfoo|eval(?<![a-z]eval)).*\.ya?ml$", re.IGNORECASE)
_SIGNS = (r"(?m)^(providers|targets):", r"(?m)^(tests|defaultTest):", r"(?m)^prompts:|promptfoo\.dev")
_IN_CODE = re.compile(r"(^|/)promptfooconfig(\.[\w.-]+)?\.[cm]?[jt]s$", re.IGNORECASE)
_READ_SUFFIXES = (
    ".jsonl",
    ".csv",
    ".tsv",
    ".xml",
    ".html",
    ".py",
    ".js",
    ".cjs",
    ".mjs",
    ".ts",
    ".png",
    ".jpg",
    ".pdf",
)
_PROMPT_SUFFIXES = (".txt", ".md", ".json", ".yml", ".yaml", ".j2", ".jinja", ".jinja2", ".njk", ".prompt", ".prompty")


class Promptfoo(ScenarioSource):
    def __init__(self, tree: Tree, settings: Settings, is_foreign: Callable[[str], bool]) -> None:
        super().__init__(tree, settings, is_foreign)
        self._ignored = Patterns([*settings.ignore, "node_modules/"])
        self._named = [path.lstrip("/") for path in settings.promptfoo]
        self._named += [app.promptfoo.lstrip("/") for app in settings.targets.values() if app.promptfoo]
        self._configs: dict[str, PromptfooConfig] = {}
        self._adopted: dict[str, dict[PromptfooConfig, Entry]] = {}

    def names(self, path: str) -> bool:
        return bool(self._naming(path) or self._around(path))

    def suites_for(self, *paths: str) -> list[Suite]:
        configs = {config: entry for path in paths for config, entry in self._naming(path)}
        around = {config: path for path in paths for config in self._around(path) if config not in configs}
        listing = [self._runnable(config.suite_for(entry), paths) for config, entry in configs.items()]
        return listing + [suite for it, path in around.items() if (suite := it.suite_around(path)).scenarios]

    def all_suites(self) -> Iterator[Suite | UserError]:
        for path in self.paths:
            try:
                config = self.get(path)
                files = filter(Patterns(f"/{each}" for each in config.listed).match, self.tree.all_files().paths)
                yield self._runnable(config.suite, [*files, *(f"{path}::{name}" for name in config.inline)])
            except UserError as error:
                yield error

    def warnings(self) -> list[str]:
        started = {app.promptfoo for app in self.settings.targets.values()}
        served = [
            f"{config.path}: tests a server. For a change to its code to start a review, add it under `targets`."
            for config in self.with_code()
            if config.path not in started and any(each.kind == "http" for each in config.providers)
        ]
        return [*served, *(f"{path}: is not run, since it is a program." for path in self._in_code)] + [
            f"{config.path}: lists {path}, which matches no file. If the prompt has moved, correct 'prompts'."
            for config in self._readable[0]
            for path in config.listed
            if not matches_a_file(self.tree, f"/{path}")
        ]

    def notes_for(self, path: str, head: Tree) -> list[str]:
        name = posixpath.basename(file_of(path))
        naming = [each for each in self._in_code if name in readable_text(self.tree, each)]
        return [f"The tests in {each} were not run, since that config is a program." for each in naming]

    def cannot_examine(self, path: str) -> str | None:
        if configs := [config.path for config in self._readable[0] if config.out_of_reach.match(path)]:
            return f"{listed(configs)} gets a prompt from this file, which only promptfoo can turn into one."
        return None

    def with_code(self) -> list["PromptfooConfig"]:
        """Those that make an app."""
        return [config for config in self._readable[0] if config.pairings]

    def tested_with(self, path: str, is_a_target: bool) -> list[str]:
        return [
            pattern
            for config in (self._readable[0] if path.lower().endswith((".json", ".yml", ".yaml")) else ())
            if any(f"file://{path}" in provider.shape.tools for provider in config.providers)
            for pattern in [*(f"/{each}" for each in config.listed), *(f"/{config.path}::{it}" for it in config.inline)]
        ]

    def readers_of(self, path: str) -> list[str]:
        return [config.path for config in self._reading(path) if path not in config.prompts_in_vars]

    def _around(self, path: str) -> list["PromptfooConfig"]:
        """Those that take a prompt from this file into a variable."""
        return [config for config in self._reading(path) if path in config.prompts_in_vars]

    def _reading(self, path: str) -> list["PromptfooConfig"]:
        if not path.lower().endswith((*_PROMPT_SUFFIXES, *_READ_SUFFIXES)):
            return []
        # Asking a config reads all of its tests.
        folders, name = set(ancestors(path)), posixpath.basename(path)
        return [
            config
            for config in self._readable[0]
            if (posixpath.dirname(config.path) in folders or config.may_name(name)) and config.reads(path)
        ]

    def kind_of(self, path: str) -> str | None:
        is_found = CONFIG_NAME.search(path) or (_MAY_BE_ONE.search(path) and path in self._under_other_names)
        is_config = path in self._named or (is_found and not self._ignored.match(path))
        return "a promptfoo suite" if is_config else None

    def describe(self, change: Change, base: Tree, head: Tree) -> str | None:
        after = None if change.status == "deleted" or not self.kind_of(change.path) else read_config(head, change.path)
        old, new = [], after.suite.scenarios if after else []
        with contextlib.suppress(UserError):  # The change may be the repair.
            before = read_config(base, change.old_path or change.path)
            old = [] if change.status == "added" else before.suite.scenarios
        if not old or not after:
            return describe_edit(old, new)
        groups = {
            "now lists": {*after.listed} - {*before.listed},
            "no longer lists": {*before.listed} - {*after.listed},
        }
        listing = [f"{verb} {listed(sorted(files))}" for verb, files in groups.items() if files]
        own = [[(it.id, it.config) for it in side.providers if it.kind != "model"] for side in (before, after)]
        listing += ["changes a provider's settings, which both sides of a review share"] * (own[0] != own[1])
        # With neither, the edit is to its inline prompts or its models.
        return "; ".join(filter(None, [*listing, describe_edit(old, new)])) if listing or old != new else None

    def has_parts(self, change: Change, base: Tree, head: Tree) -> bool:
        if CONFIG_NAME.search(change.path) or self.kind_of(change.path):
            return True
        sides = ((base, change.old_path or change.path), (head, change.path))
        is_listed_text = change.path.lower().endswith(".txt") and self._naming(change.old_path or change.path)
        return bool(is_listed_text) and any(len(readable_parts(*side) or ()) > 1 for side in sides)

    def templates(self, paths: Collection[str]) -> Iterable[str]:
        configs = self._readable[0]
        inline = [config.path for config in configs if config.inline]
        listing = Patterns(f"/{each}" for config in configs for each in config.listed)
        able = (path for path in paths if path.lower().endswith(_PROMPT_SUFFIXES)) if configs else ()
        return [*inline, *filter(listing.match, able)]

    def gaps(self) -> list[str]:
        most = self.tree.all_files().most_reads
        unread = self.paths[most:]
        past_the_limit = (
            f"Not examined: {counted(len(unread), 'promptfoo config')} ({listed(unread)}), past the limit of {most:,}. "
            "List those that test no prompt of yours under `ignore` in .github/expertbank.yml."
        )
        return [past_the_limit] if unread else []

    def newly_named(self, changes: Sequence[Change], base: Tree, head: Tree, untrusted: bool) -> list[Change]:
        """They are held to the tests that the config had. One that takes another's place is compared with it."""
        found = []
        for change in changes:
            old_path = change.old_path or change.path
            if change.status in ("added", "deleted") or not self.kind_of(old_path):
                continue
            try:
                before, after = read_config(base, old_path), read_config(head, change.path)
                judging = self.get(old_path if untrusted else change.path)
            except UserError:
                continue  # Reported with the other edits to the rules.
            files = [path for path in _new_files(before, after, head) if not before.entry_for(path)]
            entries = {path: entry for path in files if path != after.path and (entry := after.entry_for(path))}
            dropped = [path for path in before.listed if not after.entry_for(path)]
            is_swap = len(entries) == len(dropped) == 1 and not _WILDCARD.search(dropped[0])
            for path, entry in entries.items():
                self._adopted.setdefault(path, {})[judging] = entry
                found.append(Change(path, "renamed", dropped[0]) if is_swap else Change(path, "added"))
        return found

    def proposed(
        self, target: TargetFile, domain: str, suites: Sequence[Suite], changes: Sequence[Change], head: Tree
    ) -> Iterator[Scenario]:
        for path in (each.path for each in suites if self.kind_of(each.path)):
            with contextlib.suppress(UserError):
                config = read_config(head, path, CodeReader(head, vouched=self.code))
                if pairings := [each for each in config.pairings if each.name == target.path]:
                    yield from config.suite_of(pairings[0]).scenarios
                elif entry := config.entry_for(target.path):
                    yield from self._runnable(config.suite_for(entry), [target.path]).scenarios
                else:
                    yield from config.suite_around(target.path).scenarios

    @functools.cached_property
    def paths(self) -> list[str]:
        """Those in the settings, and then all that have a config's name, from the top down."""
        # One that holds keys may be kept out of git, and so out of the listing.
        files = {*self.tree.all_files().paths, *(path for each in USUAL_FOLDERS for path in self.tree.files_in(each))}
        found = sorted((path for path in files if self.kind_of(path)), key=lambda path: (path.count("/"), path))
        return list(dict.fromkeys(self._named + found))

    @functools.cached_property
    def _under_other_names(self) -> set[str]:
        listing = self.tree.all_files()
        likely = (it for it in listing.paths if _MAY_BE_ONE.search(it) and not CONFIG_NAME.search(it))
        read = sorted(likely, key=lambda path: ("promptfoo" not in path, path.count("/"), path))[
            : listing.most_reads // 10
        ]
        if preload := getattr(self.tree, "preload", None):
            preload(read)
        texts = {path: readable_text(self.tree, path) for path in read}
        return {path for path, text in texts.items() if all(re.search(each, text) for each in _SIGNS)}

    def get(self, path: str) -> "PromptfooConfig":
        if path not in self._configs:
            self._configs[path] = read_config(self.tree, path, self.code)
        return self._configs[path]

    @functools.cached_property
    def _readable(self) -> tuple[list["PromptfooConfig"], dict[str, UserError]]:
        """The configs, and what is wrong with each of the others."""
        configs, broken = [], {}
        for path in self.paths[: self.tree.all_files().most_reads]:
            try:
                configs.append(self.get(path))
            except UserError as error:
                broken[path] = error
        return configs, broken

    @functools.cached_property
    def _in_code(self) -> list[str]:
        return sorted(
            path for path in self.tree.all_files().paths if _IN_CODE.search(path) and not self._ignored.match(path)
        )

    def _runnable(self, suite: Suite, prompts: Iterable[str]) -> Suite:
        for path in prompts:
            with contextlib.suppress(UserError):
                text = ((part := source_of(self.tree, path)) and part.text) or ""
                included = references(self.tree, file_of(path), text).paths
                if any(map(_READS_HISTORY.search, [text, *(readable_text(self.tree, each) for each in included)])):
                    from expertbank.scenarios.promptfoo.scenario import with_history

                    return with_history(suite)
        return suite

    def _configs_for(self, file: str) -> list["PromptfooConfig"]:
        """Raises `UserError` for a broken config that may list the file. One in a far corner stops nothing else."""
        configs, broken = self._readable
        folder, name = posixpath.split(file)
        for path, error in broken.items():
            is_near = path in self._named or posixpath.dirname(path) in (*USUAL_FOLDERS, *ancestors(file))
            text = readable_text(self.tree, path)
            if is_near or name in text or (folder and f"{posixpath.basename(folder)}/*" in text):
                raise error
        return configs

    def _naming(self, path: str) -> list[tuple["PromptfooConfig", Entry]]:
        file = file_of(path)
        configs = self._configs_for(file) if file.lower().endswith(_PROMPT_SUFFIXES) else ()
        listing = {config: entry for config in configs if (entry := config.entry_for(path))}
        return list((self._adopted.get(file, {}) | listing).items())


def read_config(tree: Tree, path: str, code: CodeReader | None = None) -> "PromptfooConfig":
    from expertbank.scenarios.promptfoo.config import PromptfooConfig  # Most repositories have none.

    return PromptfooConfig(tree, path, code)


def _new_files(before: "PromptfooConfig", after: "PromptfooConfig", head: Tree) -> list[str]:
    new = [path for path in after.listed if path not in before.listed]
    files = [path for path in new if not _WILDCARD.search(path)]
    if patterns := [f"/{path}" for path in new if _WILDCARD.search(path)]:
        files += sorted(filter(Patterns(patterns).match, head.all_files().paths))
    return list(dict.fromkeys(files))
