"""A rule file that is broken on the base branch must not block the change that repairs it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from expertbank.errors import UserError
from expertbank.experts.validation import check_file, holds_tests, is_checked
from expertbank.files.tree import Change, Listing, Tree, text_at
from expertbank.prompts.locations import file_of
from expertbank.prompts.prompt import source_of
from expertbank.scenarios.scenario import MAX_FILE_BYTES

MOST_REPAIRS = 50

_LAYOUT = re.compile(r"""[\s{}\[\],:"'-]+""")


@dataclass(frozen=True)
class Repaired:
    """The base branch, but for its broken files that head repairs."""

    rules: Tree
    head: Tree
    adopted: frozenset[str]
    """Tests in which only the punctuation was mended. They say what base's said, so head's version is read."""
    set_aside: frozenset[str]
    """Head could have written anything in these, so they count as absent."""

    def all_files(self) -> Listing:
        listing = self.rules.all_files()
        return replace(listing, paths=listing.paths - self.set_aside) if self.set_aside else listing

    def files_in(self, folder: str) -> list[str]:
        return [path for path in self.rules.files_in(folder) if path not in self.set_aside]

    def read(self, path: str, limit: int) -> bytes | None:
        return None if path in self.set_aside else (self.head if path in self.adopted else self.rules).read(path, limit)

    def leaves_alone(self, path: str) -> bool:
        """Whether this is a prompt inside a repaired config, which looks new only as base's cannot be read."""
        if file_of(path) not in self.adopted | self.set_aside:
            return False
        try:
            part, before = source_of(self.head, path), text_at(self.rules, file_of(path), MAX_FILE_BYTES)
        except UserError:
            return False
        return bool(part and part.text and _words(part.text) in _words(before or ""))


def with_repairs(rules: Tree, head: Tree, changes: Sequence[Change]) -> Tree:
    edited = [each.old_path or each.path for each in changes if each.status != "added"]
    checked = list(filter(is_checked, edited))[:MOST_REPAIRS]
    repaired = frozenset(path for path in checked if _is_broken(rules, path) and not _is_broken(head, path))
    adopted = frozenset(path for path in repaired if holds_tests(path) and _says_the_same(rules, head, path))
    return Repaired(rules, head, adopted, repaired - adopted) if repaired else rules


def _is_broken(tree: Tree, path: str) -> bool:
    try:
        check_file(tree, path)
    except UserError:
        return True
    return False


def _says_the_same(rules: Tree, head: Tree, path: str) -> bool:
    try:
        old, new = (_words(text_at(tree, path, MAX_FILE_BYTES) or "") for tree in (rules, head))
    except UserError:
        return False
    return bool(new.strip()) and old == new


def _words(text: str) -> str:
    return _LAYOUT.sub(" ", f" {text} ".replace("\\n", " "))
