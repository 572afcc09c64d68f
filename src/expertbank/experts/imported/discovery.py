"""Finding a repository's promptfoo configs, without listing all of the repository."""

import posixpath
from collections.abc import Iterator
from typing import TYPE_CHECKING

from expertbank.files.tree import Tree
from expertbank.prompts.locations import Patterns
from expertbank.prompts.parts import file_of
from expertbank.prompts.promptfoo_entries import CONFIG_NAME, Entry
from expertbank.settings import Settings

if TYPE_CHECKING:
    from expertbank.experts.imported.promptfoo import PromptfooConfig

USUAL_FOLDERS = ("", "evals", "promptfoo")
# On GitHub each listing is a request.
MOST_FOLDERS = 60

_PROMPT_SUFFIXES = (".txt", ".md", ".json", ".yml", ".yaml", ".j2", ".jinja", ".jinja2", ".njk", ".prompt", ".prompty")


class PromptfooConfigs:
    def __init__(self, tree: Tree, settings: Settings) -> None:
        self._tree, self._ignored = tree, Patterns(settings.ignore)
        self._named = [path.lstrip("/") for path in settings.promptfoo]
        self._listings: dict[str, list[str]] = {}
        self._configs: dict[str, PromptfooConfig] = {}
        self._adopted: dict[str, dict[PromptfooConfig, Entry]] = {}

    def is_config(self, path: str) -> bool:
        return path in self._named or (CONFIG_NAME.search(path) is not None and not self._ignored.match(path))

    def paths(self, near: str = "", thorough: bool = True) -> list[str]:
        """Those in the settings, in the usual folders, and in the folders above `near`."""
        above = [each for each in ancestors(near) if thorough or len(self._listings) < MOST_FOLDERS]
        for folder in (*USUAL_FOLDERS, *above):
            if folder not in self._listings:
                self._listings[folder] = [path for path in self._tree.files_in(folder) if self.is_config(path)]
        found = [path for folder in (*USUAL_FOLDERS, *ancestors(near)) for path in self._listings.get(folder, ())]
        return list(dict.fromkeys(self._named + found))

    def get(self, path: str) -> "PromptfooConfig":
        if path not in self._configs:
            self._configs[path] = read_config(self._tree, path)
        return self._configs[path]

    def adopt(self, file: str, config: "PromptfooConfig", entry: Entry) -> None:
        """Holds a file to a config's tests, though only a later version of the config lists it."""
        self._adopted.setdefault(file, {})[config] = entry

    def naming(self, path: str, thorough: bool = True) -> list[tuple["PromptfooConfig", Entry]]:
        configs = map(self.get, self.paths(path, thorough)) if file_of(path).lower().endswith(_PROMPT_SUFFIXES) else ()
        listing = {config: entry for config in configs if (entry := config.entry_for(path))}
        return list((self._adopted.get(file_of(path), {}) | listing).items())


def read_config(tree: Tree, path: str) -> "PromptfooConfig":
    from expertbank.experts.imported.promptfoo import PromptfooConfig  # Most repositories have none.

    return PromptfooConfig(tree, path)


def ancestors(path: str) -> Iterator[str]:
    """The folders that hold a file, from its own up to the root."""
    folder = file_of(path)
    while folder.strip("/"):
        yield (folder := posixpath.dirname(folder))
