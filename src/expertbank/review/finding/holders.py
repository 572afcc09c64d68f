"""From a changed file that holds prompts to those of them that changed."""

import fnmatch
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from expertbank.errors import UserError
from expertbank.files.tree import Change
from expertbank.prompts import signs
from expertbank.prompts.locations import CODE_SUFFIXES, SEPARATOR, is_among_prompts
from expertbank.prompts.part import Part
from expertbank.prompts.parts import CODE, parts_of, prompts_among
from expertbank.prompts.python_constants import Recipes
from expertbank.prompts.strings.parts import syntax_of
from expertbank.prompts.strings.python import module_of
from expertbank.prompts.strings.syntax import Node, code_of
from expertbank.prompts.variables import DOUBLE_BRACES
from expertbank.review.finding.pairing import pairs_of

_SENTENCE = re.compile(r"""\w \w+ \w+ \w+ \w|["'`]\w+ \w|[^\x00-\x7f]""")
_FOR_MODELS = re.compile(r"(?i)system_?prompt|class \w+Prompts\b")


@dataclass(frozen=True)
class Wanted:
    """Which of a file's parts are prompts."""

    is_named: Callable[[str], bool]
    """A scenario file or the command line has this part's name."""
    constants: Sequence[str] = ()
    """Patterns from `python-prompts`."""
    recognised: bool = False
    vouched_for: bool = False
    """The user says that the file holds prompts."""
    listed: bool = False
    any_prose: bool = False

    @property
    def is_declared(self) -> bool:
        return self.vouched_for or self.listed or bool(self.constants)

    def among(self, parts: dict[str, Part]) -> list[str]:
        usual = set(prompts_among(parts)) if self.vouched_for else set()
        ranks = ("listed",) * self.listed + ("prompt", "tools") * self.recognised + ("prose",) * self.any_prose
        return [
            name for name, part in parts.items() if part.rank in ranks or name in usual or self.asks_for(name, part)
        ]

    def asks_for(self, name: str, part: Part) -> bool:
        """A wildcard is for constants, or * would fit every string in every function."""
        forms = (name, name.rpartition(".")[2])
        if part.is_constant and any(fnmatch.fnmatchcase(form, each) for each in self.constants for form in forms):
            return True
        return any(form in self.constants for form in forms) or self.is_named(name)


def changed_parts(change: Change, sources: tuple[str, str], wanted: Wanted, unchanged_too: bool) -> list[Change]:
    old_file = change.old_path or change.path
    after = _parts(change.path, sources[1], wanted)
    # Most changed files hold no prompt and have lost no words, and then one parse is enough.
    is_plain = after is not None and not wanted.among(after) and not _lost_words(*sources)
    is_plain = is_plain and not (wanted.is_declared or is_among_prompts(old_file))
    before = {} if is_plain else _parts(old_file, sources[0], wanted) or {}
    old = wanted.among(before)
    if after is None:  # Its own review will say why it cannot be read.
        is_expected = old or wanted.is_declared
        name = next(iter([*old, *wanted.constants]), "prompt")
        return [Change(f"{change.path}{SEPARATOR}{name}", "added")] * bool(is_expected or _reads_as_one(*sources))
    new = wanted.among(after)
    pairs = pairs_of(before, after, old, new)
    gone = [name for name in old if name not in set(pairs.values()) and _is_real(before[name])]
    changes = [Change(f"{old_file}{SEPARATOR}{name}", "deleted") for name in gone]
    for name in dict.fromkeys([*new, *pairs]):
        path, old_path, part = f"{change.path}{SEPARATOR}{name}", f"{old_file}{SEPARATOR}{pairs.get(name)}", after[name]
        if name not in pairs:
            changes += [Change(path, "added")] * (_is_real(part) or name in wanted.constants)
        elif _differs(before[pairs[name]], part) or (unchanged_too and part.text is not None and name in new):
            changes.append(Change(path, "modified") if path == old_path else Change(path, "renamed", old_path))
        elif path != old_path and wanted.asks_for(pairs[name], part):  # Its scenarios know it by its old name.
            changes.append(Change(path, "renamed", old_path))
    is_refilled = any(
        after[name] != before[was] and not _differs(before[was], after[name]) for name, was in pairs.items()
    )
    if is_refilled or (not changes and wanted.recognised and _chooses_anew(change, sources, bool(new))):
        changes.append(Change(f"{change.path}{SEPARATOR}{CODE}", "modified"))
    return changes


def _lost_words(old: str, new: str) -> bool:
    lost = "\n".join(set(old.split("\n")) - set(new.split("\n")))
    return bool(_SENTENCE.search(lost)) or signs.may_hold_prompts(lost)


def _is_real(part: Part) -> bool:
    """A pattern of names also fits constants that are no strings. New tools have no base to be held to."""
    return (part.text is not None and part.rank != "tools") or part.rank == "prompt"


def _differs(old: Part, new: Part) -> bool:
    """A variable that only got a new name would go unfilled on one side, and look like harm."""
    if old.text is None or new.text is None:
        return old != new
    was, now = (DOUBLE_BRACES.split(text) for text in (old.text, new.text))
    is_renamed = bool(old.frame) and was[::2] == now[::2] and len({*was[1::2]}) == len({*now[1::2]})
    return old.text != new.text and not (is_renamed and {*was[1::2]} != {*now[1::2]})


def _reads_as_one(old: str, new: str) -> bool:
    """For a file that cannot be parsed, which is often a template of a file."""
    return old != new and signs.has_persona(new)


def _parts(path: str, source: str, wanted: Wanted) -> dict[str, Part] | None:
    try:
        parts = parts_of(path, source) if source.strip() else {}
    except UserError:
        return None
    computed = [
        name for name, part in parts.items() if (part.text is None or part.recipe) and wanted.asks_for(name, part)
    ]
    if not computed or not path.lower().endswith(".py"):
        return parts
    recipes = Recipes(module_of(path, source), source)
    return parts | {name: replace(parts[name], recipe=parts[name].recipe + recipes.of(name)) for name in computed}


def _chooses_anew(change: Change, sources: tuple[str, str], has_prompts: bool) -> bool:
    """Whether a module of prompts now takes other ones from elsewhere, or puts them in another order."""
    if change.status != "modified" or not is_among_prompts(change.path) or not change.path.endswith(CODE_SUFFIXES):
        return False
    if change.path.endswith("x") or not (has_prompts or _FOR_MODELS.search(sources[1])):
        return False
    try:
        old, new = ([*_prompt_names(syntax_of(change.path, source))] for source in sources)
    except (UserError, RecursionError):
        return False
    return old != new


def _prompt_names(nodes: Sequence[Node]) -> Iterator[str]:
    for node in nodes:
        if node.kind not in ("name", "member"):
            yield from _prompt_names(node.children)
        elif "prompt" in (name := code_of(node)).lower():
            yield name
