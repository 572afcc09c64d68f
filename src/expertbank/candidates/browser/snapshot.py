"""Cutting an accessibility snapshot down to what a model can read, without losing the controls around a long list."""

import re
from dataclasses import dataclass, field

from expertbank.candidates.masking import excerpt

MAX_CHARACTERS = 24_000
_KEPT_FIRST, _KEPT_LAST = 10, 2
_MOST_MATCHES = 25


@dataclass
class _Node:
    line: str
    children: list["_Node"] = field(default_factory=list)

    @property
    def shape(self) -> tuple[str, ...]:
        return tuple(re.split(r"[\s:]", node.line.lstrip(" -'"))[0] for node in (self, *self.children[:3]))


def condense(snapshot: str) -> str:
    """A run of like siblings, such as rows, keeps its first and last few."""
    lines: list[str] = []
    waiting = [_tree(snapshot)]
    while waiting:
        node = waiting.pop()
        lines.append(node.line[:400])
        waiting += reversed(_thinned(node.children))
    return excerpt("\n".join(lines[1:]), MAX_CHARACTERS)


def matches(snapshot: str, wanted: str) -> str:
    """The parts of the whole snapshot that hold `wanted`, each with the controls beside it."""
    lines = snapshot.split("\n")
    found = [number for number, line in enumerate(lines) if wanted.casefold() in line.casefold()]
    near = sorted({near for number in found[:_MOST_MATCHES] for near in range(max(0, number - 2), number + 8)})
    shown = "\n".join(lines[number][:400] for number in near if number < len(lines))
    return excerpt(f"{len(found):,} lines match.\n{shown}", MAX_CHARACTERS // 3)


def _tree(snapshot: str) -> _Node:
    open_nodes = [(-1, root := _Node(""))]
    for line in filter(str.strip, snapshot.split("\n")):
        depth = len(line) - len(line.lstrip(" "))
        while open_nodes[-1][0] >= depth:
            open_nodes.pop()
        open_nodes[-1][1].children.append(node := _Node(line))
        open_nodes.append((depth, node))
    return root


def _thinned(siblings: list[_Node]) -> list[_Node]:
    kept: list[_Node] = []
    start = 0
    for end in range(1, len(siblings) + 1):
        if end == len(siblings) or siblings[end].shape != siblings[start].shape:
            run, start = siblings[start:end], end
            if (left_out := len(run) - _KEPT_FIRST - _KEPT_LAST) > _KEPT_FIRST:
                indent = run[0].line[: len(run[0].line) - len(run[0].line.lstrip(" "))]
                note = _Node(f"{indent}- ({left_out:,} more like these are left out; use find to reach one)")
                run = [*run[:_KEPT_FIRST], note, *run[-_KEPT_LAST:]]
            kept += run
    return kept
