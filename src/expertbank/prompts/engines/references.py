"""Where an include, a partial or a `file://` reference leads, and which of them a text holds."""

import contextlib
import fnmatch
import functools
import glob
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from expertbank.errors import UserError
from expertbank.files.paths import resolve
from expertbank.files.tree import Tree, text_at
from expertbank.prompts.reading import MOST_LOOKUPS, Neighbours

_COMMENT = re.compile(r"\{#(?:(?!\{#).)*?#\}|\{\{!--(?:(?!\{\{!--).)*?--\}\}", re.DOTALL)
_INCLUDE = re.compile(r"\{%[-+]?\s*(?:include|extends|import|from)\b([^%]{1,500})%\}")
_MODIFIERS = re.compile(r"\s(?:ignore\s+missing|with(?:out)?\s+context|import|as)\s[^'\"]*$|[-+]$")
_QUOTED = re.compile(r"""\\?["']([^"'\\]*)\\?["']""")
_PARTIAL = re.compile(r"""\{\{~?>\s*["']?([^\s"'}~]+)""")
_CONTENT = re.compile(r"""\b(?:content|text|system)\\?["']?\s*:[\s|>-]{0,99}\\?["']?file://([^"'\\\n}]+)""", re.I)
_PROMPTY_FILE = re.compile(r"\$\{file:([^}\n]{1,300})\}")


@dataclass
class References:
    paths: set[str] = field(default_factory=set)
    """The files that are named, and the empty places where a new file would take their part."""
    patterns: set[str] = field(default_factory=set)
    """For names that a variable completes."""

    def may_reach(self, path: str) -> bool:
        return path in self.paths or any(fnmatch.fnmatchcase(f"/{path}", each) for each in self.patterns)


def partial_file(name: str) -> str:
    folder, slash, stem = name.strip("\"'").rpartition("/")
    return f"{folder}{slash}_{stem}.prompt"


def locate(neighbours: Neighbours, origins: Sequence[str], name: str) -> str | None:
    """The file that `name` means. `origins` holds the prompt, and then the included file that the name is in."""
    for path in _places(origins, name):
        if neighbours.text(path) is not None:
            return path
    far = neighbours.tree and _elsewhere(neighbours.tree.all_files().paths, origins[0], name)
    return far if far and neighbours.text(far) is not None else None


def references(tree: Tree, path: str, text: str, known: frozenset[str] | None = None) -> References:
    """All that a text refers to, through any number of hops, whichever branches a rendering would take."""
    found, waiting, entered = References(), [(path, text)], {path}
    while waiting:
        origin, source = waiting.pop()
        for name in _names(source, origin, found.patterns):
            known = tree.all_files().paths if known is None else known
            for place in (*_places((path, origin), name), *filter(None, [_elsewhere(known, path, name)])):
                found.paths.add(place)
                if place in known:
                    waiting += [] if place in entered else [(place, readable_text(tree, place))]
                    entered.add(place)
                    break
    return found


def preload(neighbours: Neighbours, path: str, text: str) -> None:
    """Makes a prompt depend on the files behind a condition too, which a rendering may never ask for."""
    if (tree := neighbours.tree) and (paths := references(tree, path, text).paths):
        with contextlib.suppress(UserError):  # A rendering that needs the file will say what is wrong.
            for each in sorted(paths & tree.all_files().paths)[: MOST_LOOKUPS // 2]:
                neighbours.text(each)


def readable_text(tree: Tree, path: str) -> str:
    try:
        return text_at(tree, path) or ""
    except UserError:
        return ""  # A review of whatever needs the file will say what is wrong with it.


def _names(source: str, origin: str, patterns: set[str]) -> set[str]:
    source = _COMMENT.sub("", source)
    names = {*map(partial_file, _PARTIAL.findall(source)), *(each.strip() for each in _CONTENT.findall(source))}
    names.update(_PROMPTY_FILE.findall(source))
    for written in _INCLUDE.findall(source):
        expression = _MODIFIERS.sub("", f"{written.rstrip('-+')} ").strip()
        literals = _QUOTED.findall(expression)
        if re.fullmatch(r"[\s\[\](),]*", _QUOTED.sub("", expression)) or (literals and " if " in expression):
            names.update(literals)
        elif literals:
            pieces = (glob.escape(re.sub(r"\.\.?/", "", each)) for each in literals)
            patterns.add(f"*{'*'.join(pieces)}*")
        else:
            patterns.add(posixpath.join("/", glob.escape(posixpath.dirname(origin)), "*"))
    return names


def _places(origins: Sequence[str], name: str) -> Iterator[str]:
    """The application's loader root is unknown: it is the prompt's own folder, or one above it."""
    for origin in dict.fromkeys(reversed(origins) if name.startswith(("./", "../")) else origins):
        while origin:
            if path := resolve(origin, name):
                yield path
            origin = posixpath.dirname(origin).rstrip("/")


@functools.lru_cache(maxsize=256)
def _elsewhere(known: frozenset[str], origin: str, name: str) -> str | None:
    """A loader can have further roots, such as partials/. The nearest file of that name counts, if just one is."""
    ending = f"/{name}"
    found = [path for path in known if path.endswith(ending) and resolve("", path)]
    nearness = {path: os.path.commonprefix([path, origin]).count("/") for path in found}  # noqa: RUF071
    best = max(nearness.values(), default=0)
    nearest = [path for path in found if nearness[path] == best]
    return nearest[0] if len(nearest) == 1 else None
