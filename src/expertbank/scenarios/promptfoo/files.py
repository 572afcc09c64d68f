"""The files behind a promptfoo config: its $ref and file:// references, and its tests in other files."""

import posixpath
import re
from typing import Any
from urllib.parse import unquote

from expertbank.errors import UserError
from expertbank.files.authored import MAX_DEPTH, MAX_VALUES, parse
from expertbank.files.paths import follow, resolve
from expertbank.files.table import read_table
from expertbank.files.tree import Tree
from expertbank.llm.models import Image
from expertbank.processes.child import Failed
from expertbank.processes.code import Code, CodeReader
from expertbank.processes.functions import Function
from expertbank.prompts.reading import mapping
from expertbank.scenarios.attachments import read_attachment
from expertbank.scenarios.promptfoo.assertions import from_cell
from expertbank.scenarios.scenario import MAX_FILE_BYTES
from expertbank.scorers.code import function_in

DATA_SUFFIXES = (".json", ".jsonl", ".yaml", ".yml")

_CODE = re.compile(r"\.(py|[cm]?[jt]s|rb|sh)(:[\w.]+)?$|^(?!file:)\w+://|^(package|exec):", re.IGNORECASE)
_MEDIA = re.compile(r"\.(pdf|png|jpe?g|gif|webp)$", re.IGNORECASE)
_UNREADABLE = re.compile(r"\.(xlsx?(#.*)?|bmp|wav|mp[34]|m4a|ogg|webm|mov)$", re.IGNORECASE)
_OPTION_COLUMNS = ("__prefix", "__suffix")
_FIELD_COLUMNS = ("__description", "__threshold", "__providerOutput")


class CannotRun(Exception):
    """Something that promptfoo does and we do not. The message never holds a value from a provider's settings."""


class ConfigFiles:
    def __init__(self, tree: Tree, path: str, code: CodeReader) -> None:
        self._tree, self.path, self.code = tree, path, code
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
        if _UNREADABLE.search(target) or "{{" in target:
            raise CannotRun("it needs a workbook, a sound or a video, or a file whose path is a template")
        if not re.search(r"[*?]|\{.*,.*\}", target):
            return [target]
        patterns = [pattern for each in _unbraced(target) if (pattern := resolve(self.path, each))]
        self.asked.update(each.replace("**/", "*") for each in patterns)
        fits = re.compile("|".join(map(_as_regex, patterns)) or "(?!)").fullmatch
        # A file that git ignores is in no listing.
        near = (path for each in patterns for path in self._tree.files_in(posixpath.dirname(each)) if "*" not in path)
        if not (found := sorted(filter(fits, {*self._tree.all_files().paths, *near}))):
            raise UserError(f"{self.path}: no file in the repository matches {target}. Correct the pattern.")
        return [posixpath.relpath(f"/{path}", f"/{posixpath.dirname(self.path)}") for path in found]

    def function(self, function: Function) -> Code:
        self.asked.add(function.place and resolve(self.path, function.place))
        return self.code.read(function, self.path)

    def transform(self, written: Any, first: str = "output") -> Code | None:
        try:
            return self.function(function_in(written, "javascript", "get_transform", first)) if written else None
        except ValueError as error:
            raise CannotRun(f"its transform {str(error).rstrip('.')}") from error

    def media(self, reference: str) -> Image | None:
        if not _MEDIA.search(target := reference.removeprefix("file://")):
            return None
        self.asked.add(resolve(self.path, target))
        return found if isinstance(found := read_attachment(self._tree, self.path, target), Image) else None

    def generated(self, written: Any) -> list[Any]:
        """The tests that a function returns, if this names one."""
        address = mapping(written).get("path") or written
        if not isinstance(address, str) or not (function := Function.at(address, "generate_tests")):
            return []
        code, config = self.function(function), mapping(written).get("config")
        try:
            tests = code.call_now(*[config] * (config is not None))
        except Failed as error:
            raise CannotRun(f"it comes from code, and {code} {error}") from error
        if not isinstance(tests, list) or not tests:
            raise CannotRun(f"it comes from code, and {code} gave no list of tests")
        return tests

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


def _unbraced(pattern: str) -> list[str]:
    found = re.search(r"\{([^{}]*,[^{}]*)\}", pattern)
    return [pattern.replace(found[0], each, 1) for each in found[1].split(",")] if found else [pattern]


def _as_regex(pattern: str) -> str:
    signs = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    return "".join(
        signs.get(each) or re.escape(each) for each in re.findall(r"\*\*/?|.", re.sub(r"\*{3,}", "**", pattern))
    )


def _at(root: Any, pointer: str) -> Any:
    for step in unquote(pointer).split("/")[1:]:
        root = root[int(step)] if isinstance(root, list) else root[step.replace("~1", "/").replace("~0", "~")]
    return root
