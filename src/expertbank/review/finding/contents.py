"""Reading changed files to see what is in them, within what that costs on GitHub."""

import contextlib
import re
from collections.abc import Sequence

from expertbank.errors import UserError
from expertbank.files.tree import MEGABYTE, Change, Tree, decode
from expertbank.github.commits import CommitTree
from expertbank.prompts import signs
from expertbank.prompts.locations import is_among_prompts
from expertbank.review.comparison import Comparison, GitTree

# Up to this many are all read. In a larger change on GitHub, a file is read only if its diff shows some prose.
ALL_READ = 100

_LARGEST = 20 * MEGABYTE
_COMMENT = re.compile(r"(?m)^@@.*|^.\s*(//|/?\*|import\b|from \S+ import\b).*")
_PROSE = re.compile(r"(?i)(?:\b[^\W\d_]{1,30}[,.:]? ){4}[^\W\d_]|[^\x00-\x7f]{4}|prompt|system|instruction")
_QUOTED_WORDS = re.compile(r"""["'`][^\W\d_]+ \w+ \w""")


class Contents:
    def __init__(self, comparison: Comparison, changes: Sequence[Change]) -> None:
        """`changes` are those that only their contents can tell about."""
        self._texts: dict[tuple[int, str], str] = {}
        self.unusable: set[str] = set()
        """Too large to parse, no text, or a link out of the repository."""
        self.passed_over: set[str] = set()
        """Their diffs show no prose."""
        self.unread: set[str] = set()
        if isinstance(comparison.head, CommitTree) and len(changes) > ALL_READ:
            self._ration(comparison, changes)
        for tree in (comparison.base, comparison.head):
            if isinstance(tree, GitTree):
                tree.preload([path for each in changes for path in (each.path, each.old_path) if path])

    def _ration(self, comparison: Comparison, changes: Sequence[Change]) -> None:
        def promise(change: Change) -> int:
            shown = _COMMENT.sub("", comparison.patches.get(change.path, ""))
            if is_among_prompts(change.path) or signs.may_hold_prompts(shown):
                return 2
            is_blind = change.path not in comparison.patches and change.status != "renamed"
            return int(is_blind or bool(_PROSE.search(shown) or _QUOTED_WORDS.search(shown)))

        promises = {change.path: promise(change) for change in changes}
        self.passed_over = {path for path, each in promises.items() if not each}
        wanted = sorted((path for path, each in promises.items() if each), key=lambda path: -promises[path])
        # Each has two versions.
        self.unread = set(wanted[comparison.head.all_files().most_reads * 2 // 3 :])

    def text(self, tree: Tree, path: str) -> str:
        """Empty for what is not there."""
        if (id(tree), path) not in self._texts:
            self._texts[id(tree), path] = self._read(tree, path)
        return self._texts[id(tree), path]

    def _read(self, tree: Tree, path: str) -> str:
        data = b""
        with contextlib.suppress(UserError):
            data = tree.read(path, _LARGEST) or b""
            if len(data) <= MEGABYTE:
                # Guessing an encoding is slow, and nearly every file is plain UTF-8.
                text = data.decode("utf-8-sig", errors="replace")
                return decode(data, path) if re.search("[\0\r\ufffd]", text) else text
        self.unusable.add(path)
        return data.decode(errors="replace")
