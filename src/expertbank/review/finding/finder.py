"""Whether a changed file is a prompt or holds some: by the user's word, by its place, or by what it says."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from expertbank.errors import UserError
from expertbank.experts.library import Library
from expertbank.files.tree import Change, Tree
from expertbank.prompts import documents, signs, skills
from expertbank.prompts.formats import chat, tools
from expertbank.prompts.locations import (
    DATA_SUFFIXES,
    DEFAULT_PATTERNS,
    SEPARATOR,
    SOURCE_SUFFIXES,
    UNSEARCHED_PATTERNS,
    Patterns,
    file_of,
    is_among_prompts,
)
from expertbank.prompts.parts import CONFIG_NAME, UNREAD, readable_parts
from expertbank.prompts.strings.tools import may_define_tools
from expertbank.review.comparison import Comparison
from expertbank.review.finding.contents import Contents
from expertbank.review.finding.holders import Wanted, changed_parts
from expertbank.review.finding.rule_edits import is_rule_file
from expertbank.settings import Settings, load_settings

_HOLDERS = (*SOURCE_SUFFIXES, *DATA_SUFFIXES)


class Finder:
    def __init__(
        self, comparison: Comparison, settings: Settings, library: Library | None, named: Sequence[str] = ()
    ) -> None:
        self._comparison, self._sources, self._named = comparison, library.sources if library else [], named
        self._library = library
        self._by_default = settings.prompts is None
        self._prompts = Patterns(DEFAULT_PATTERNS if settings.prompts is None else settings.prompts)
        self._ignored, self._unsearched = Patterns(settings.ignore), Patterns(UNSEARCHED_PATTERNS)
        self._python = [(Patterns([pattern]), names) for pattern, names in settings.python_prompts.items()]

    @functools.cached_property
    def _with_named_parts(self) -> Patterns:
        suites = self._library.files.suites.values() if self._library else ()
        patterns = [each for suite in suites for each in suite.prompts]
        return Patterns(file_of(each) for each in patterns if file_of(each) != each)

    @functools.cached_property
    def _contents(self) -> Contents:
        return Contents(self._comparison, [each for each in self._comparison.changes if self._is_searched(each.path)])

    def targets_of(self, change: Change, is_asked_for: bool = False, is_listed: bool = False) -> list[Change]:
        """The command line asks for a file, changed or not. A changed scenario source lists one anew."""
        paths = [path for path in (change.path, change.old_path) if path and self._may_count(path)]
        is_vouched_for = is_asked_for or is_listed or any(map(self._is_vouched_for, paths))
        is_placed, name = any(map(self._is_placed, paths)), change.path.lower()
        base, head = self._comparison.base, self._comparison.head
        is_named = functools.partial(self._names_part, [change.path, *paths])
        if is_vouched_for and any(source.has_parts(change, base, head) for source in self._sources):
            return self._parts(change, Wanted(is_named, listed=True), is_asked_for)
        constants = [each for path in paths for each in self._constants_in(path)]
        recognised = is_placed or bool(constants) or any(map(self._is_searched, paths))
        may_hold_several = name.endswith(_HOLDERS) and not name.endswith(chat.GITHUB_SUFFIXES)
        is_known = is_vouched_for or (is_placed and not may_hold_several)
        if not (is_known or constants or self._with_named_parts.match(*paths)):
            if not recognised or change.path in self._contents.passed_over:
                return []
            if change.path in self._contents.unread:
                return [_unread(change)]
        if (is_known and not may_hold_several) or self._is_whole(change, is_placed, is_vouched_for):
            return [Change(change.path, "added") if not is_listed and self._is_promoted(change) else change]
        wanted = Wanted(is_named, constants, recognised, vouched_for=is_vouched_for and not constants)
        return self._parts(change, wanted, is_asked_for) if may_hold_several else []

    def _is_whole(self, change: Change, is_placed: bool, is_vouched_for: bool) -> bool:
        name, sides = change.path.lower(), self._sides(change)
        if not name.endswith(DATA_SUFFIXES):
            return any(self._is_document(*side) for side in sides)
        may_be_chat = name.endswith(chat.SUFFIXES) and (is_placed or is_vouched_for)
        if may_be_chat and any(chat.is_prompt(path, self._contents.text(tree, path)) for tree, path in sides):
            return True
        if change.status in ("modified", "renamed") and tools.is_tool_file(
            sides[-1][1], self._contents.text(*sides[-1])
        ):
            return True
        values = (part for side in sides for part in (readable_parts(*side) or {}).values())
        return is_vouched_for and not any(part.rank == "prompt" for part in values)

    def _is_document(self, tree: Tree, path: str) -> bool:
        if not self._by_default or not path.lower().endswith(documents.SUFFIXES):
            return False
        return bool(skills.skill_of(tree, path)) or documents.is_prompt(path, self._contents.text(tree, path))

    def _sides(self, change: Change) -> list[tuple[Tree, str]]:
        """Head first. An edit must not be able to hide a prompt by making it look like none."""
        head, base = (self._comparison.head, change.path), (self._comparison.base, change.old_path or change.path)
        return [head] * (change.status != "deleted") + [base] * (change.status != "added")

    def _parts(self, change: Change, wanted: Wanted, is_asked_for: bool) -> list[Change]:
        texts = {tree is self._comparison.head: self._contents.text(tree, path) for tree, path in self._sides(change)}
        sources = texts.get(False, ""), texts.get(True, "")
        is_declared = wanted.is_declared or self._with_named_parts.match(change.path)
        is_likely = is_declared or is_among_prompts(change.path) or any(map(signs.may_hold_prompts, sources))
        is_likely = is_likely or all(map(may_define_tools, sources))
        if not is_likely or (sources[0] == sources[1] and sources[0] and not is_declared):
            return []
        if change.path in self._contents.unusable and not (wanted.listed and sources[1]):
            had_some = wanted.among(readable_parts(self._comparison.base, change.old_path or change.path) or {})
            is_one = is_declared or had_some or is_among_prompts(change.path) or signs.has_persona(sources[1])
            return [_unread(change)] if is_one else []
        parts = changed_parts(change, sources, wanted, unchanged_too=is_asked_for)
        if not parts and wanted.vouched_for:
            if not wanted.among(readable_parts(*self._sides(change)[0]) or {}):
                return [change]  # Its own review will say that there is nothing in it to send.
            if change.path.lower().endswith(DATA_SUFFIXES):
                parts = changed_parts(change, sources, replace(wanted, any_prose=True), unchanged_too=False)
        return [part for part in parts if is_asked_for or not self._ignored.match(part.path)]

    def _may_count(self, path: str) -> bool:
        return not self._ignored.match(path) and not is_rule_file(path)

    def _is_vouched_for(self, path: str) -> bool:
        return any(source.names(path) for source in self._sources) or (not self._by_default and self._is_placed(path))

    def _is_placed(self, path: str) -> bool:
        return self._prompts.match(path) and not CONFIG_NAME.search(path)

    def _is_searched(self, path: str) -> bool:
        is_readable = path.lower().endswith((*_HOLDERS, *documents.SUFFIXES)) and not CONFIG_NAME.search(path)
        if not self._by_default or not is_readable or not self._may_count(path):
            return False
        if not self._unsearched.match(path):
            return True
        # A skill can be about tests or docs, and be named for them.
        skill = skills.skill_of(self._comparison.head, path)
        return skill is not None and self._is_placed(skill)

    def _constants_in(self, path: str) -> list[str]:
        is_python = path.lower().endswith(".py")
        return [name for files, names in self._python if is_python and files.match(path) for name in names]

    def _names_part(self, files: list[str], name: str) -> bool:
        """A pattern that fits a file fits all its strings, and so names none of them."""
        for file in files:
            address = f"{file}{SEPARATOR}{name}"
            if address in self._named or any(each.names(address) and not each.names(file) for each in self._sources):
                return True
        return False

    def _is_promoted(self, change: Change) -> bool:
        """Moved in from a place where it was no prompt, so that its old text was never reviewed."""
        if change.status != "renamed" or not change.old_path or self._was_a_prompt(change.old_path):
            return False
        if self._comparison.untrusted:
            return True
        try:  # The rules come from head here, and may have followed the move.
            settings = load_settings(self._comparison.base)
            on_base = Finder(self._comparison, settings, Library(self._comparison.base, settings))
            return not on_base._was_a_prompt(change.old_path)
        except UserError:
            return False

    def _was_a_prompt(self, path: str) -> bool:
        if not self._may_count(path):
            return False
        is_known = self._is_vouched_for(path) or self._is_placed(path)
        return is_known or (self._is_searched(path) and self._is_document(self._comparison.base, path))


def _unread(change: Change) -> Change:
    return Change(f"{change.path}{SEPARATOR}{UNREAD}", "modified")
