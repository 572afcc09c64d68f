"""Finding the evals of a skill, or of the plugin that holds a skill, agent or command."""

import contextlib
import functools
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from expertbank.errors import UserError
from expertbank.files.tree import Change, Tree, text_at
from expertbank.prompts import catalogue, skills
from expertbank.prompts.engines.references import readable_text
from expertbank.prompts.locations import Patterns, ancestors
from expertbank.scenarios.imported import Import
from expertbank.scenarios.scenario import Scenario, ScenarioSource, Suite, TargetFile, Unsupported, describe_edit
from expertbank.scenarios.skill_evals import creator, plugins, waza
from expertbank.scenarios.skill_evals.cases import Eval

_MANIFEST = ".claude-plugin/plugin.json"
_CREATOR = re.compile(r"(?i)(evals?/)?(evals|eval[-_]set|[\w-]*(trigger|quer)[\w-]*)\.json")
_WAZA = re.compile(r"(?i)((evals?|tests)/)?(eval|trigger[-_]tests)\.ya?ml")
_COMPONENT = re.compile(r"(?i)skills/[^/]+/skill\.md|(agents|commands)/.+\.md")

Reader = Callable[[Import], None]


class SkillEvals(ScenarioSource):
    def names(self, path: str) -> bool:
        return False  # What these are for is found by its place.

    def suites_for(self, *paths: str) -> list[Suite]:
        return [suite for suite in self._found_for(*paths) if suite.scenarios or suite.unsupported]

    def notes_for(self, path: str, head: Tree) -> list[str]:
        return [note for it in self._found_for(path) if not it.scenarios and not it.unsupported for note in it.notes]

    def _found_for(self, *paths: str) -> list[Suite]:
        """A file that cannot be read is a test that cannot be run: it was not written for expertbank."""
        for path in (path for path in paths if path in self._paths):
            suites, owner = [], skills.skill_of(self.tree, path) or path
            for origin, read in self._readers(owner).items():
                try:
                    suites.append(_suite(origin, read, owner))
                except UserError as error:
                    suites.append(Suite(origin, [], [owner], unsupported=[Unsupported(origin, str(error).rstrip("."))]))
            if owner != path:  # A reference has no description.
                suites = [
                    replace(it, scenarios=[each for each in it.scenarios if not each.is_trigger]) for it in suites
                ]
            return suites
        return []

    def all_suites(self) -> Iterator[Suite | UserError]:
        ignored = Patterns([*self.settings.ignore, "node_modules/"])
        for owner in (path for path in self._owners if not ignored.match(path) and not self.is_test_material(path)):
            for origin, read in self._readers(owner).items():
                try:
                    yield _suite(origin, read, owner)
                except UserError as error:
                    yield error

    def tested_with(self, path: str, is_a_target: bool) -> list[str]:
        """A template that a skill reads, say, or a reference that is gone. No review runs a script."""
        skill = None if is_a_target else skills.skill_above(self.tree, path)
        if not skill or skill == path or not self._readers(skill):
            return []
        name, text = path[len(skill) - len("SKILL.md") :], readable_text(self.tree, skill)
        is_named = name in text or ("/" in skill and f"{name.split('/')[0]}/" in text)
        is_read = is_named and skills.is_readable(name) and not skills.is_script(name)
        return [f"/{skill}"] if is_read and any(not it.is_trigger for it in self._scenarios(skill)) else []

    def is_test_material(self, path: str) -> bool:
        above = path.rpartition("/evals/")[0] if "/evals/" in path else "" if path.startswith("evals/") else None
        return above is not None and any(posixpath.join(above, it) in self._paths for it in ("SKILL.md", _MANIFEST))

    def kind_of(self, path: str) -> str | None:
        return "a skill's evals" if self._owners_of(path) else None

    def describe(self, change: Change, base: Tree, head: Tree) -> str:
        before, after, owners = list[Scenario](), list[Scenario](), self._owners_of(change.old_path or change.path)
        for owner in owners or self._owners_of(change.path):
            after += self._in(head)._strictly(owner)
            with contextlib.suppress(UserError):  # The change may be the repair.
                before += self._in(base)._strictly(owner)
        return describe_edit(before, after)

    def proposed(
        self, target: TargetFile, domain: str, suites: Sequence[Suite], changes: Sequence[Change], head: Tree
    ) -> Iterator[Scenario]:
        on_head = self._in(head)
        if any(on_head._owners_of(each.path) for each in changes):
            are_triggers = any(each.is_trigger for suite in suites for each in suite.scenarios)
            yield from (each for each in on_head._scenarios(target.path) if each.is_trigger == are_triggers)

    def _in(self, tree: Tree) -> "SkillEvals":
        return self if tree is self.tree else SkillEvals(tree, self.settings, self.is_foreign)

    def _scenarios(self, path: str) -> list[Scenario]:
        return [each for suite in self.suites_for(path) for each in suite.scenarios]

    def _strictly(self, owner: str) -> list[Scenario]:
        return [each for origin, read in self._readers(owner).items() for each in _suite(origin, read, owner).scenarios]

    @property
    def _paths(self) -> frozenset[str]:
        return self.tree.all_files().paths

    @functools.cached_property
    def _tests(self) -> list[str]:
        """Every file that could hold evals, so that few are looked at for each skill."""
        return sorted(path for path in self._paths if re.search(r"(?i)eval|trigger|quer", path))

    @functools.cached_property
    def _owners(self) -> list[str]:
        found = (path for path in self._paths if path.lower().endswith(".md") and re.search(_COMPONENT.pattern, path))
        return sorted({*filter(skills.is_skill, self._paths), *filter(self._plugin_of, found)})

    def _owners_of(self, path: str) -> list[str]:
        """Those whose evals this file helps to define. Their input files do not count."""
        name, folder = posixpath.basename(path), posixpath.basename(posixpath.dirname(path))
        is_a_case = name in plugins.CASE_FILES or folder == "graders"
        if not (_CREATOR.fullmatch(name) or _WAZA.fullmatch(name) or is_a_case or folder == "tasks"):
            return []
        owners = (each for each in self._owners if not self.is_test_material(each))
        if is_a_case:
            return [it for it in owners if "evals/" in path and path.startswith(self._cases_folder(it) or "\0")]
        if folder == "tasks":
            spec = posixpath.join(posixpath.dirname(posixpath.dirname(path)), "eval.y")
            return [it for it in owners if any(origin.startswith(spec) for origin in self._readers(it))]
        return [each for each in owners if skills.is_skill(each) and self._reader(each, path)]

    def _plugin_of(self, path: str) -> str | None:
        """The folder of the plugin that this is a part of, with its last slash."""
        root = next((it for it in ancestors(path) if posixpath.join(it, _MANIFEST) in self._paths), None)
        inside = "" if root is None else path.removeprefix(f"{root}/")
        return posixpath.join(root or "", "") if _COMPONENT.fullmatch(inside) else None

    def _cases_folder(self, owner: str) -> str | None:
        root = self._plugin_of(owner)
        own = posixpath.join(posixpath.dirname(owner), "evals/") if skills.is_skill(owner) else None
        return f"{root}evals/" if root is not None and not (own and self._cases(own)) else own

    def _cases(self, folder: str) -> list[str]:
        files = (
            path for path in self._tests if path.startswith(folder) and posixpath.basename(path) in plugins.CASE_FILES
        )
        return sorted({posixpath.dirname(path) for path in files if "/results/" not in path[len(folder) - 1 :]})

    def _readers(self, owner: str) -> dict[str, Reader]:
        """By the file or folder that each reads."""
        found = {path: self._reader(owner, path) for path in self._tests} if skills.is_skill(owner) else {}
        if (folder := self._cases_folder(owner)) and (cases := self._cases(folder)):
            found[folder.rstrip("/")] = functools.partial(self._read_cases, owner, folder, cases)
        return {origin: read for origin, read in found.items() if read}

    def _reader(self, skill: str, path: str) -> Reader | None:
        folder = posixpath.dirname(skill)
        # waza also keeps them apart from the skill, in evals/NAME/.
        apart = (posixpath.join(above, "evals", posixpath.basename(folder)) for above in ancestors(folder))
        homes = [posixpath.join(each, "") for each in (folder, *apart)]
        for inside in (path.removeprefix(home) for home in homes if path.startswith(home)):
            if _WAZA.fullmatch(inside):
                return functools.partial(
                    waza.read_triggers if "trigger" in inside.lower() else waza.read, self.tree, path
                )
            if _CREATOR.fullmatch(inside) and ("eval" in inside.lower() or "trigger" in inside.lower()):
                return functools.partial(creator.read, self.tree, path, folder)
        return None

    def _read_cases(self, owner: str, folder: str, cases: list[str], found: Import) -> None:
        root = folder.removesuffix("evals/")
        names = [catalogue.name_of(each, {}) for each in self._owners if self._cases_folder(each) == folder]
        manifest = re.search(r'"name"\s*:\s*"([^"]*)"', text_at(self.tree, root + _MANIFEST) or "")
        for case in cases:
            plugins.read(self.tree, case, catalogue.name_of(owner, {}), names, manifest[1] if manifest else "", found)


def _suite(origin: str, read: Reader, owner: str) -> Suite:
    read(found := Import(origin, kind=Eval))
    return found.suite([owner])
