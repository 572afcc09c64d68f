"""The files behind a promptfoo config: its $ref and file:// references, and its tests in other files."""

import fnmatch
import posixpath
import re
from typing import Any
from urllib.parse import unquote

from expertbank.errors import UserError
from expertbank.files.authored import MAX_DEPTH, MAX_VALUES, parse
from expertbank.files.paths import follow, resolve
from expertbank.files.table import read_table
from expertbank.files.tree import Tree
from expertbank.prompts.reading import mapping
from expertbank.scenarios.promptfoo.assertions import from_cell
from expertbank.scenarios.scenario import MAX_FILE_BYTES

DATA_SUFFIXES = (".json", ".jsonl", ".yaml", ".yml")

_CODE = re.compile(r"\.(py|[cm]?[jt]s|rb|sh)(:[\w.]+)?$|^(?!file:)\w+://|^(package|exec):", re.IGNORECASE)
_NOT_TEXT = re.compile(r"\.(pdf|xlsx?(#.*)?|png|jpe?g|gif|webp|bmp|svg|wav|mp[34]|m4a|ogg|webm|mov)$", re.IGNORECASE)
_OPTION_COLUMNS = ("__prefix", "__suffix")
_FIELD_COLUMNS = ("__description", "__threshold", "__providerOutput")


class CannotRun(Exception):
    """Something that promptfoo does and we do not. The message never holds a value from a provider's settings."""


class ConfigFiles:
    def __init__(self, tree: Tree, path: str) -> None:
        self._tree, self.path = tree, path
        self._texts: dict[tuple[str, str], tuple[str, str]] = {}
        self._parsed: dict[str, Any] = {}
        self._steps = 0
        self.asked: set[str | None] = set()
        """The paths and patterns that were looked for so far, whether or not they were there."""

    def spend(self, steps: int) -> None:
        """A few references can stand for more work than any review has time for."""
        self._steps += steps
        if self._steps > MAX_VALUES:
            raise UserError(f"{self.path}: expands to more than {MAX_VALUES:,} values. Split it.")

    def matching(self, reference: str) -> list[str]:
        """The references that a pattern stands for."""
        target = reference.removeprefix("file://")
        if _CODE.search(reference):
            raise CannotRun("it comes from code or a service")
        if _NOT_TEXT.search(target) or "{{" in target:
            raise CannotRun("it needs a file that is not text, or whose path is a template")
        if not re.search(r"[*?]", target):
            return [target]
        folder, pattern = posixpath.split(target)
        if re.search(r"[*?]", folder) or "{" in pattern:
            raise CannotRun("its pattern spans folders or has braces")
        self.asked.add(inside := resolve(self.path, target))
        names = map(posixpath.basename, self._tree.files_in(posixpath.dirname(inside)) if inside else [])
        if not (found := [posixpath.join(folder, name) for name in names if fnmatch.fnmatch(name, pattern)]):
            raise UserError(f"{self.path}: no file in the repository matches {target}. Correct the pattern.")
        return found

    def text(self, target: str, origin: str | None = None) -> tuple[str, str]:
        key = (origin or self.path, target)
        if key not in self._texts:
            self.asked.add(resolve(*key))
            self._texts[key] = follow(self._tree, *key, MAX_FILE_BYTES)
        self.spend(len(self._texts[key][1]) // 200)
        return self._texts[key]

    def content(self, reference: str) -> Any:
        """Data from a JSON or YAML file, and trimmed text from any other."""
        path, text = self.text(self.matching(reference)[0])
        return self.without_refs(self._data(path, text), path) if path.lower().endswith(DATA_SUFFIXES) else text.strip()

    def listed(self, written: Any, depth: int = 0) -> list[Any]:
        """The items of a list, any of which may stand in other files."""
        if depth > 10:
            raise UserError(f"{self.path}: its files refer to one another in a circle. Break the circle.")
        self.spend(1)
        if isinstance(written, list):
            return [item for each in written for item in self.listed(each, depth + 1)]
        if not isinstance(written, str):
            return [] if written is None else [written]
        items = []
        for target in self.matching(written):
            if target.lower().endswith((".csv", ".tsv")):
                path, text = self.text(target)
                self.spend(text.count("\n"))
                if not (rows := read_table(text, path, lambda name: name.startswith("__"))):
                    raise UserError(f"{path}: has no tests under its row of column names. Add some.")
                items += [csv_test(row.cells) for row in rows]
            elif target.lower().endswith(DATA_SUFFIXES):
                items += self.listed(self.content(target), depth + 1)
            else:
                raise CannotRun("it is in a file that is not YAML, JSON, JSON Lines or CSV")
        return items

    def without_refs(self, value: Any, origin: str, root: Any = None, depth: int = 0, in_value: bool = False) -> Any:
        root = value if root is None else root
        self.spend(1)
        if depth > MAX_DEPTH:
            raise UserError(f"{origin}: a $ref leads in a circle. Write that part in place.")
        if isinstance(value, list):
            return [self.without_refs(each, origin, root, depth + 1, in_value) for each in value]
        if not isinstance(value, dict):
            return value
        fields = {
            key: self.without_refs(each, origin, root, depth + 1, in_value or key == "value")
            for key, each in value.items()
        }
        # A JSON Schema's own references are for its validator.
        if not isinstance(ref := value.get("$ref"), str) or re.match(r"#(/definitions/|/\$defs/|$)", ref):
            return fields
        file, _, pointer = ref.partition("#")
        if file:
            origin, text = self.text(file.removeprefix("file://"), origin)
            root = self._data(origin, text)
        try:
            target = self.without_refs(_at(root, pointer), origin, root, depth + 1, in_value)
        except (LookupError, ValueError, TypeError) as error:
            if in_value:
                return fields
            raise UserError(f"{origin}: the $ref '{ref}' leads nowhere. Correct it.") from error
        del fields["$ref"]
        return mapping(target) | fields if fields else target

    def _data(self, path: str, text: str) -> Any:
        if path not in self._parsed:
            self._parsed[path] = parse(text, path)
        return self._parsed[path]


def csv_test(cells: dict[str, str]) -> dict[str, Any]:
    cells = {name.lower() if name.startswith("__") else name: cell for name, cell in cells.items()}
    checks = [from_cell(cell.strip()) for name, cell in cells.items() if name.startswith("__expected") and cell.strip()]
    for name, cell in cells.items():
        setting = re.fullmatch(r"__config:__expected(\d*):threshold", name)
        if setting and cell.strip() and 0 < int(setting[1] or 1) <= len(checks):
            checks[int(setting[1] or 1) - 1]["threshold"] = cell
    return {
        "vars": {name: cell for name, cell in cells.items() if not name.startswith("__")},
        "assert": checks,
        "options": {name[2:]: cells[name] for name in _OPTION_COLUMNS if cells.get(name)},
        **{name[2:]: cell for name in _FIELD_COLUMNS if (cell := cells.get(name.lower(), "").strip())},
    }


def _at(root: Any, pointer: str) -> Any:
    for step in unquote(pointer).split("/")[1:]:
        root = root[int(step)] if isinstance(root, list) else root[step.replace("~1", "/").replace("~0", "~")]
    return root
