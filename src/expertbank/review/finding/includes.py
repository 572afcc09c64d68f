"""Which prompts are made of a changed file: an include, a partial or a `file://` reference."""

import contextlib
import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.files.tree import Change, Folder, Listing, Tree
from expertbank.prompts.engines.references import References, readable_text, references
from expertbank.prompts.formats import chat, plain
from expertbank.prompts.locations import (
    DEFAULT_PATTERNS,
    JINJA_SUFFIXES,
    SEPARATOR,
    UNSEARCHED_PATTERNS,
    Patterns,
    ancestors,
    file_of,
    partner_of,
)
from expertbank.review.comparison import Comparison, GitFailed, GitTree, git
from expertbank.review.finding.changes import changed_targets
from expertbank.review.finding.rule_edits import is_rule_file
from expertbank.safety.escaping import counted, listed
from expertbank.targets.kinds import read_target

_TEMPLATES = (*JINJA_SUFFIXES, ".prompt", ".prompty")
# An application sends its main prompt alone, even where variants of it include it.
_MAIN_PROMPT = re.compile(r"(^|/)(system|prompt|system[-_.]?prompt)\.\w+$", re.IGNORECASE)
_FEW = 20
_PROMPT_LIKE = re.compile(r"prompt|chat|agent|assistant|llm", re.IGNORECASE)
_REFERS = re.compile(
    r"file://|\$\{file:|\{%[-+]?\s*(include|extends|import|from)\b|\{\{~?>|^sample:|(?<!\S)@\S", re.MULTILINE
)


def with_includers(
    changes: list[Change], comparison: Comparison, library: Library, named: Sequence[str] = ()
) -> tuple[list[Change], list[str]]:
    """The changed targets, with each fragment replaced by the prompts that use it, and the gaps in that search."""
    chosen = {change.path: change for change in changes}
    asked_for = {path for path in chosen if {path, file_of(path)} & {*named}}
    folders = [name for name in named if not any(name in (path, file_of(path)) for path in asked_for)]
    if not comparison.changes or (named and not folders):
        return changes, []
    search = _Search(comparison, library)
    users = search.users()
    for change, pieces in users.items():
        is_wanted = not named or any(is_in(path, folders) for path in (change.path, *pieces))
        if is_wanted and not {change.path, partner_of(change.path)} & chosen.keys():
            chosen[change.path] = change
    reviewed = [chosen[path] for each in users for path in (each.path, partner_of(each.path)) if path in chosen]
    fragments = {change.path for change in chosen.values() if search.is_fragment(change, reviewed)} - asked_for
    return [chosen[path] for path in sorted(chosen.keys() - fragments)], search.gaps


def is_in(path: str, folders: Sequence[str]) -> bool:
    return any(folder == "." or path.startswith(f"{folder}/") for folder in folders)


def _worth_reading(tree: Tree, paths: list[str]) -> list[str]:
    """Of the many data files that nothing marks as prompts. Git can search them all at once, and GitHub cannot."""
    if len(paths) <= _FEW:
        return paths
    if not isinstance(tree, GitTree | Folder):
        return [path for path in paths if _PROMPT_LIKE.search(path)]
    where, prefix = (tree.commit, f"{tree.commit}:") if isinstance(tree, GitTree) else ("--untracked", "")
    kinds = [f":(icase)*{suffix}" for suffix in {posixpath.splitext(path)[1] for path in paths}]
    try:
        found = git(tree.root, "grep", "-lzE", "-e", r"file://|\{%|\{\{~?>", where, "--", *kinds)
    except GitFailed:
        return []  # That is how it says that nothing matches.
    return sorted({os.fsdecode(each).removeprefix(prefix) for each in found.split(b"\0")} & {*paths})


class _Spent(Exception):
    """The search has read as many files as it may."""


@dataclass
class _Metered:
    """A tree that counts the different files read from it."""

    tree: Tree
    paths: set[str] = field(default_factory=set)

    def all_files(self) -> Listing:
        return self.tree.all_files()

    def files_in(self, folder: str) -> list[str]:
        return self.tree.files_in(folder)

    def read(self, path: str, limit: int) -> bytes | None:
        if path not in self.paths and path in self.all_files().paths:
            if len(self.paths) >= self.all_files().most_reads:
                raise _Spent
            self.paths.add(path)
        return self.tree.read(path, limit)


class _Search:
    def __init__(self, comparison: Comparison, library: Library) -> None:
        self._comparison, self._library = comparison, library
        self._changed = {path for each in comparison.changes for path in (each.path, each.old_path) if path}
        self._listing = comparison.head.all_files()
        # A reference to a file that the change deletes must still be seen to lead there.
        self._known = self._listing.paths | self._changed
        self._uses: dict[tuple[bool, str], References] = {}
        shortfall = self._listing.shortfall or library.tree.all_files().shortfall
        self.gaps = [*filter(None, [shortfall]), *(gap for source in library.sources for gap in source.gaps())]

    def users(self) -> dict[Change, list[str]]:
        """Each target that refers to changed files, with those files."""
        by_place, by_content = self._candidates()
        candidates, tree, hits = [*by_place, *by_content], _Metered(self._comparison.head), set()
        for done, path in enumerate(candidates):
            try:
                self._uses[False, path] = self._read(tree, path)
            except _Spent:
                self.gaps.append(
                    f"Not examined: whether {counted(len(candidates) - done, 'more file')} include a changed one "
                    f"({listed(candidates[done:])}). The search reads at most {self._listing.most_reads:,} files. "
                    "Narrow `prompts`, or add to `ignore`, in .github/expertbank.yml."
                )
                break
            hits |= {path} if self._pieces(path) else set()
        sure = {*by_place, *(path for path in hits if self._holds_messages(path))} & hits
        found = self._targets([], sorted(sure))
        found += self._targets([Change(path, "modified") for path in sorted(hits - sure)], [])
        return {each: pieces for each in found if each.status != "deleted" and (pieces := self._pieces(each.path))}

    def is_fragment(self, change: Change, reviewed: list[Change]) -> bool:
        """Whether reviewing what includes it leaves nothing to learn from reviewing it alone."""
        path, old_path = change.path, change.old_path or change.path
        users = [
            user
            for user in reviewed
            if path not in (user.path, partner_of(user.path))
            and path in self._uses_of(user.path).paths
            and user.path not in self._uses_of(path).paths
            # Being included by something new must not free a prompt from its comparison with base.
            and (change.status == "added" or old_path in self._uses_of(user.old_path or user.path, True).paths)
        ]
        if not users or (_MAIN_PROMPT.search(path) and path.lower().endswith(_TEMPLATES)):
            return False
        shared = self._library.suites_naming(*(name for user in users for name in (user.path, user.old_path)))
        return all(
            suite.path in {each.path for each in shared} and suite.prompts and path not in suite.prompts
            for suite in self._library.suites_naming(path, old_path)
        )

    def _candidates(self) -> tuple[list[str], list[str]]:
        """The files that can include others: those that are prompts for their place, and those that may be one."""
        settings, sources = self._library.settings, self._library.sources
        placed = Patterns(DEFAULT_PATTERNS if settings.prompts is None else settings.prompts)
        ignored, unsearched = Patterns([*settings.ignore, "node_modules/"]), Patterns(UNSEARCHED_PATTERNS)
        texts = [path for path in self._changed if path.lower().endswith((*_TEMPLATES, ".md", ".txt"))]
        near = {folder for path in texts for folder in ancestors(path)}
        any_template = any(path.lower().endswith(_TEMPLATES) for path in texts)
        rendered = {path for source in sources for path in source.templates(self._listing.paths)}
        by_place, by_content, far = list[str](), list[str](), list[str]()
        for path in self._listing.paths:
            name = posixpath.basename(path).lower()
            is_able = name.endswith((*_TEMPLATES, *chat.SUFFIXES)) or name in plain.IMPORTING_FILES
            if not (is_able or path in rendered) or ignored.match(path) or is_rule_file(path):
                continue
            if path in rendered or placed.match(path) or self._library.files.names(path):
                by_place.append(path)
            elif settings.prompts is None and texts and not unsearched.match(path):
                is_likely = posixpath.dirname(path) in near or (any_template and name.endswith(_TEMPLATES))
                (by_content if is_likely else far).append(path)
        by_content += _worth_reading(self._comparison.head, far)
        # If the search is cut short, the likeliest have been read.
        above = {folder for path in self._changed for folder in ancestors(path)}

        def nearest_first(path: str) -> tuple[int, str]:
            return -sum(folder in above for folder in ancestors(path)), path

        return sorted(by_place, key=nearest_first), sorted(by_content, key=nearest_first)

    def _holds_messages(self, path: str) -> bool:
        """Its text is in another file, so nothing in its own words would mark it as a prompt."""
        return path.lower().endswith(chat.SUFFIXES) and chat.is_prompt(path, readable_text(self._comparison.head, path))

    def _targets(self, changes: list[Change], named: list[str]) -> list[Change]:
        if not changes and not named:
            return []
        comparison = replace(self._comparison, changes=changes)
        return changed_targets(comparison, self._library.settings, self._library, named)

    def _pieces(self, path: str) -> list[str]:
        uses = self._uses_of(path)
        return sorted(each for each in self._changed - {file_of(path), partner_of(path)} if uses.may_reach(each))

    def _uses_of(self, path: str, on_base: bool = False) -> References:
        if (on_base, path) not in self._uses:
            self._uses[on_base, path] = self._read(self._comparison.base if on_base else self._comparison.head, path)
        return self._uses[on_base, path]

    def _read(self, tree: Tree, path: str) -> References:
        text, target = readable_text(tree, file_of(path)), None
        if not _REFERS.search(text):
            return References()
        with contextlib.suppress(UserError):
            target = read_target(tree, path)
        found = references(tree, file_of(path), target.text if target and SEPARATOR in path else text, self._known)
        found.paths |= target.depends_on() if target else set()
        return found
