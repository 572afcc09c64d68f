"""A skill's evals/evals.json. They cannot be run here, and must not go unmentioned."""

import posixpath

from expertbank.files.tree import Tree
from expertbank.prompts.locations import Patterns, ancestors
from expertbank.scenarios.scenario import ScenarioSource


class SkillEvals(ScenarioSource):
    def notes_for(self, path: str, head: Tree) -> list[str]:
        """A skill's references and scripts are tested by its evals too."""
        for folder in ancestors(path):
            if found := _evals_of(folder, self.tree) or _evals_of(folder, head):
                return [f"The tests in {found} were not run, since expertbank cannot run a skill's evals."]
        return []

    def warnings(self) -> list[str]:
        ignored, paths = Patterns([*self.settings.ignore, "node_modules/"]), self.tree.all_files().paths
        skills = {posixpath.dirname(path) for path in paths if _is_skill(path) and not ignored.match(path)}
        found = filter(None, (_evals_of(folder, self.tree) for folder in sorted(skills)))
        return [f"{path}: is not run, since expertbank cannot run a skill's evals." for path in found]


def _is_skill(path: str) -> bool:
    return posixpath.basename(path).lower() == "skill.md"


def _evals_of(folder: str, tree: Tree) -> str | None:
    path = posixpath.join(folder, "evals/evals.json")
    return path if path in tree.all_files().paths and any(map(_is_skill, tree.files_in(folder))) else None
