"""What the readers of every format build: one test at a time, with its checks, its files and what cannot be run."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from expertbank.errors import UserError
from expertbank.files.authored import fold, parse
from expertbank.files.paths import resolve
from expertbank.files.tree import Tree, text_at
from expertbank.prompts.reading import mapping
from expertbank.prompts.variables import as_text
from expertbank.safety.escaping import shorten
from expertbank.scenarios.imported import Import, name_from
from expertbank.scenarios.scenario import MAX_FILE_BYTES, Scenario
from expertbank.scorers.assertions import CHOOSES, Assertion

MOST_FILES = 200


class Eval(Scenario):
    """Its author expects a share of its criteria to be met, and not every one."""


@dataclass
class Case:
    name: str
    prompt: str
    assertions: list[Assertion] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    is_runnable: bool = True
    triggers: bool | None = None
    """Whether the prompt should reach the skill, if the test says."""

    def check(self, kind: str, value: Any = None) -> None:
        try:
            self.assertions.append(Assertion(type=kind, value=value))
        except ValidationError as error:
            self.obstacles.append(error.errors()[0]["msg"].removeprefix("Value error, ").rstrip("."))

    def give_up(self, reason: str) -> None:
        self.obstacles.append(reason)
        self.is_runnable = False

    def attach(self, tree: Tree, written: Any, folders: Iterable[str]) -> None:
        """A file or a folder, which is looked for in each of `folders`, or a path with its content."""
        entry = keys_of(written)
        name = as_text(entry.get("path") or entry.get("name") or "input.txt") if entry else as_text(written)
        shown = posixpath.normpath(name.replace("\\", "/")).lstrip("./") or "."
        if entry.get("content") is not None:
            self.files[shown] = as_text(entry["content"])
            return
        paths = tree.all_files().paths
        for place in filter(None, (resolve(posixpath.join(folder, "_"), name) for folder in folders)):
            if found := [place] if place in paths else sorted(it for it in paths if it.startswith(f"{place}/")):
                self._read(tree, {shown + path[len(place) :]: path for path in found if resolve("", path)})
                return
        self.give_up(f"its file {shorten(name, 100)} is not in the repository")

    def _read(self, tree: Tree, paths: dict[str, str]) -> None:
        if len(self.files) + len(paths) > MOST_FILES:
            self.give_up(f"it has more than {MOST_FILES} files")
            return
        for name, path in paths.items():
            try:
                self.files[name] = text_at(tree, path) or ""
            except UserError:
                if len(paths) == 1:  # A whole project can do without its pictures.
                    self.give_up(f"its file {shorten(name, 100)} is not text of up to 1 MB")

    def add_to(self, found: Import) -> None:
        if not self.prompt.strip():
            self.give_up("it has no prompt")
        name = shorten(self.name, 120) or quoted(self.prompt)
        if self.triggers is not None and self.prompt.strip():
            choice = Assertion(type=CHOOSES if self.triggers else f"not-{CHOOSES}")
            found.add(
                f"{'takes' if self.triggers else 'leaves'} {quoted(self.prompt)}", [choice], [], input=self.prompt
            )
        if self.assertions or self.obstacles or self.triggers is None:
            found.add(name, self.assertions * self.is_runnable, self.obstacles, input=self.prompt, files=self.files)


def quoted(prompt: str) -> str:
    """To name a test by."""
    return f'"{shorten(name_from({"": prompt}), 55)}"'


def load(tree: Tree, path: str) -> Any:
    """Raises `UserError`."""
    return parse(text_at(tree, path, MAX_FILE_BYTES) or "", path)


def keys_of(value: Any) -> dict[str, Any]:
    """With keys that match however they are spelt: `should_trigger` is `shouldtrigger`."""
    return {fold(key): item for key, item in mapping(value).items() if item is not None}


def first_of(fields: dict[str, Any], *keys: str) -> Any:
    return next((fields[key] for key in keys if fields.get(key) not in (None, "", [])), None)


def text_in(fields: dict[str, Any], *keys: str) -> str:
    return "" if (value := first_of(fields, *keys)) is None else as_text(value).strip()


def items_of(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def truth_of(value: Any) -> bool | None:
    return {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}.get(str(value).lower())
