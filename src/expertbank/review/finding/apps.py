"""Which apps a change touches, and both versions of each. One that must not run here is named instead."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.files.tree import Change, Tree
from expertbank.processes.checkout import version_of
from expertbank.prompts.locations import SOURCE_SUFFIXES, Patterns, file_of
from expertbank.prompts.prompt import source_of
from expertbank.review.comparison import Comparison
from expertbank.review.finding.includes import is_in
from expertbank.review.finding.rule_edits import is_rule_file
from expertbank.safety.escaping import listed
from expertbank.scenarios.scenario import Suite
from expertbank.settings import App
from expertbank.targets.app import edits, trust
from expertbank.targets.app.instances import Build
from expertbank.targets.app.target import AppTarget

if TYPE_CHECKING:
    from expertbank.scenarios.promptfoo.config import Pairing

_MOST_FILES_TO_BLAME = 200
_HOSTED = Patterns(["SKILL.md", "**/agents/**/*.md", "**/commands/**/*.md"])
# Another version of a library can change the answers, so the cache must not outlast one.
_LOCKS = Patterns(
    ["requirements*.txt", "pyproject.toml", "package.json", "*.lock", "package-lock.json", "pnpm-lock.yaml", "go.sum"]
)


@dataclass(frozen=True)
class ChangedApp:
    name: str
    app: App
    files: Patterns
    changed: list[str]
    suites: list[Suite] = field(default_factory=list)
    pairing: "Pairing | None" = None
    """Where it comes from a promptfoo config."""
    is_deployed: bool = False
    """The change is to code that runs elsewhere."""
    moved: Sequence[str] = ()
    """The files whose prompts it sends to another model."""
    base: AppTarget | None = None
    head: AppTarget | None = None
    obstacle: str = ""
    """Why it has no `head`."""

    def depends_on(self, path: str) -> bool:
        return bool(_is_among(path, self.files) or _LOCKS.match(path)) and not is_rule_file(path)

    def covers(self, change: Change, library: Library) -> bool:
        """The app's own tests show what an edit does to it better than its prompt could, sent alone."""
        is_tested = self.head and any(suite.scenarios for suite in self.suites)
        path, pairing = change.old_path or change.path, self.pairing
        # An app that depends on every file does not for that use every prompt, and no app shows who reaches a skill.
        if ("*" in self.app.paths and not file_of(path).endswith(SOURCE_SUFFIXES)) or _HOSTED.match(path):
            return False
        # Each of the prompts that are written in a config has an app of its own.
        is_its_own = pairing and (path == pairing.prompt or file_of(path) == pairing.config)
        is_run = pairing and path == pairing.prompt if is_its_own else file_of(path) in (*self.changed, *self.moved)
        if not is_tested or not is_run:
            return False
        own = {suite.path for suite in library.suites_naming(change.path, change.old_path)}
        return own <= ({pairing.config} if pairing and pairing.stands_for_its_prompt else set())


def changed_apps(
    comparison: Comparison, library: Library, named: Sequence[str], is_move: bool = False
) -> list[ChangedApp]:
    """A change of model reaches those whose code only builds the prompt. Raises `UserError` for bad rules."""
    found = [*_declared(comparison, library, named), *_imported(comparison, library, named, is_move)]
    return [_with_versions(each, comparison) for each in found]


def _declared(comparison: Comparison, library: Library, named: Sequence[str]) -> Iterator[ChangedApp]:
    for name, app in library.settings.targets.items():
        files = Patterns([*_files_named_in(app), *app.paths])
        changed = _changed_paths(comparison, files)
        if not app.promptfoo and _is_wanted([name], changed, named):
            yield ChangedApp(name, app, files, changed, library.files.suites_for_app(name), None, app.is_deployed)


def _imported(comparison: Comparison, library: Library, named: Sequence[str], is_move: bool) -> Iterator[ChangedApp]:
    declared = {
        app.promptfoo.strip("/"): (name, app) for name, app in library.settings.targets.items() if app.promptfoo
    }
    for config in library.promptfoo.with_code():
        alias, app = declared.get(config.path, ("", App(promptfoo=config.path, paths=[])))
        for pairing in config.pairings:
            needed = config.files_of(pairing, comparison.head if version_of(comparison.head) else None)
            files = Patterns([*_files_named_in(app), *app.paths, f"/{config.path}", *(f"/{it}" for it in needed)])
            is_edited = pairing.is_inline and len({_text(it, pairing) for it in (comparison.base, comparison.head)}) > 1
            changed = [path for path in _changed_paths(comparison, files) if path != config.path or is_edited]
            moved = [config.path, *needed] if is_move and pairing.provider.kind == "model" else []
            if not _is_wanted([alias, config.path, pairing.name], changed + moved, named):
                continue
            url = re.sub(r"\{\{ *env\.(\w+) *\}\}", r"${\1}", pairing.provider.url)
            its = app.model_copy(update={"url": url}) if app.start else app
            is_deployed = pairing.provider.kind == "http" and not app.start and not {*changed} <= {config.path, *needed}
            yield ChangedApp(pairing.name, its, files, changed, [config.suite_of(pairing)], pairing, is_deployed, moved)


def _text(tree: Tree, pairing: "Pairing") -> str | None:
    with contextlib.suppress(UserError):
        return part.text if (part := source_of(tree, str(pairing.prompt))) else None
    return None


def _is_wanted(names: list[str], changed: list[str], named: Sequence[str]) -> bool:
    return bool({*names} & {*named}) or any(not named or path in named or is_in(path, named) for path in changed)


def _files_named_in(app: App) -> list[str]:
    words = re.findall(r"[\w./-]+", " ".join(filter(None, [app.command, app.start, app.setup, app.python])))
    paths = [word.removeprefix("./") for word in words]
    modules = [f"{folder}/{word.replace('.', '/')}.py" for word in paths for folder in ("", "/src")]
    return [*(f"/{path}" for path in paths if "." in path.strip(".")), *modules]


def _changed_paths(comparison: Comparison, files: Patterns) -> list[str]:
    paths = (path for change in comparison.changes for path in (change.old_path, change.path) if path)
    return sorted({path for path in paths if not is_rule_file(path) and _is_among(path, files)})


def _is_among(path: str, files: Patterns) -> bool:
    """A submodule changes as one path with no suffix, which stands for all that is in it."""
    return bool(files.match(path, None if "." in path else f"{path}/_"))


def _with_versions(found: ChangedApp, comparison: Comparison) -> ChangedApp:
    app, changed, old, new = found.app, found.changed, version_of(comparison.base), version_of(comparison.head)
    if (why := trust.why_not(new)) or not old or not new:
        touched = f"the change to {listed(changed)} shows only by running the app" if changed else "it is an app"
        return replace(found, obstacle=f"Not examined: {touched}, and {why}")

    try:
        can_blame = len(changed) <= _MOST_FILES_TO_BLAME and not found.is_deployed
        edited = [edits.EditedFile.read(path, comparison.base, comparison.head) for path in changed if can_blame]
        before, after = old.hashes(found.depends_on), new.hashes(found.depends_on)
    except (UserError, OSError) as error:
        return replace(found, obstacle=f"Not examined: {error}")
    builds = Build(old, app.base_url or app.url or ""), Build(new, app.url or "")

    def side(is_base: bool) -> AppTarget:
        text, (own, other) = edits.joined(edited, is_base), builds if is_base else builds[::-1]
        target = AppTarget(
            path=found.name,
            text=text,
            body=text,
            app=app,
            edited=edited,
            build=own,
            other=other,
            hashes=before if is_base else after,
            base_hashes=before,
            is_remote=app.is_deployed,
        )
        if not found.pairing:
            return target
        from expertbank.targets.app.promptfoo import PromptfooApp  # Most repositories have no config.

        return PromptfooApp.of(target, found.pairing, comparison.base if is_base else comparison.head)

    if found.is_deployed and not app.base_url:
        return replace(found, head=replace(side(False), other=None))
    return replace(found, base=side(True), head=side(False))
