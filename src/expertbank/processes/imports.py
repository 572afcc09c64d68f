"""The files of a repository that a program needs, as far as reading it can tell."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from expertbank.errors import UserError
from expertbank.files.paths import resolve
from expertbank.files.tree import Tree, text_at

MOST_FILES = 300

_CODE = re.compile(r"\.(py|[cm]?[jt]sx?|sh)$", re.IGNORECASE)
_QUOTED = re.compile(r"""["'`](?:[@~]/)?([\w./-][\w./ -]{0,200})["'`]""")
_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]+) +import +(\([^)]*|.*)|import +([\w., ]+))", re.MULTILINE)
_ENDINGS = ("", ".js", ".ts", ".tsx", ".mjs", ".cjs", ".json", "/index.js", "/index.ts")


def needed_by(tree: Tree, programs: Iterable[str]) -> list[str]:
    """Themselves, what they import, and the files that they name, through any number of hops."""
    present, found = tree.all_files().paths, list(dict.fromkeys(programs))
    by_name: dict[str, list[str]] = {}
    for path in present:
        by_name.setdefault(posixpath.basename(path), []).append(path)
    for path in found:
        if found.index(path) > min(MOST_FILES, tree.all_files().most_reads // 5):
            break
        try:
            text = (_CODE.search(path) and text_at(tree, path)) or ""
        except UserError:
            continue
        quoted = _QUOTED.findall(text)
        near = {each for each in _candidates(path, text, quoted) if each in present}
        # A path is often joined from pieces, of which the last is a file's name.
        named = (by_name.get(posixpath.basename(each), []) for each in quoted if "." in each)
        found += sorted((near | {path for each in named if len(each) <= 2 for path in each}) - {*found})
    return found


def _candidates(path: str, text: str, quoted: list[str]) -> Iterator[str | None]:
    steps = path.split("/")[:-1]
    folders = ["/".join([*steps[:count], *inner, "_"]) for count in range(len(steps) + 1) for inner in ([], ["src"])]
    for name in quoted:
        stems = {name, name.removesuffix(".js")}  # TypeScript imports a.ts as a.js.
        for folder in folders if "/" in name or "." in name else ():
            yield from (resolve(folder, stem + ending) for stem in stems for ending in _ENDINGS)
    for package, members, plain in _IMPORT.findall(text) if path.lower().endswith(".py") else ():
        dots = len(package) - len(package.lstrip("."))
        for member in re.findall(r"[\w.]+", members or plain):
            parts = [*filter(None, package.split(".")), *member.split(".")]
            stems = {"../" * max(dots - 1, 0) + "/".join(parts[: count + 1]) for count in range(len(parts))}
            for folder in [path] if dots else folders:
                yield from (resolve(folder, stem + ending) for stem in stems for ending in (".py", "/__init__.py"))
