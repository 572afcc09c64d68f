"""Importing the part of Anthropic's SDK that is used.

Its packages re-export some 3,700 modules as they load, which takes longer than a whole review of 50 scenarios otherwise
would. Here a re-export is imported when it is first asked for. Only the `expertbank` process turns this on, and only
for the SDK version that the tests have seen work with it.
"""

import importlib
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

TESTED_VERSION = "2.25."

_RE_EXPORT = re.compile(r"^from (\.[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def defer_sdk_exports() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def __init__(self) -> None:
        self._tested = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "anthropic" and not (self._tested and name.startswith(("anthropic.types", "anthropic.resources"))):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and spec.submodule_search_locations:
            if name == "anthropic":
                version = Path(spec.origin).with_name("_version.py")
                self._tested = version.is_file() and f'"{TESTED_VERSION}' in version.read_text(encoding="utf-8")
            if self._tested:
                spec.loader = _DeferringLoader(name, spec.origin)
        return spec


class _DeferringLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        exports = _RE_EXPORT.findall(self.get_source(self.name) or "")
        homes = {name: home for home, names in exports for name in re.findall(r"(\w+)(?: as \w+)?", names)}

        def load(name: str) -> Any:
            if name in homes:
                setattr(module, name, getattr(importlib.import_module(homes[name], self.name), name))
            elif name.startswith("__") and name != "__all__":
                raise AttributeError(name)
            elif PathFinder.find_spec(f"{self.name}.{name}", module.__path__):
                importlib.import_module(f"{self.name}.{name}")
            else:  # Something that only running the package's own code defines.
                del module.__getattr__
                SourceFileLoader.exec_module(self, module)
            return getattr(module, name)

        module.__getattr__ = load  # type: ignore[method-assign]
