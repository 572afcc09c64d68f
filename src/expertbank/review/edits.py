"""An edit as parts that can be undone one by one: each changed, added or deleted line."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

_ALIKE = 0.5
_MOST_COMPARISONS = 2500
# Finding the most lines in common takes a bit of memory for each pair of lines. Past this, the fewest edits will do.
_MOST_PAIRS = 10**9


@dataclass(frozen=True)
class Span:
    """Lines of the old text, and the lines of the new one that took their place. Both count from 0."""

    old: range
    new: range

    def through(self, last: "Span") -> "Span":
        return Span(range(self.old.start, last.old.stop), range(self.new.start, last.new.stop))

    def touches(self, following: "Span") -> bool:
        return (self.old.stop, self.new.stop) == (following.old.start, following.new.start)


class Edit:
    def __init__(self, old: str, new: str) -> None:
        # A last line with no line end would run into a line that is put back after it.
        self.old, self.new = lines_of(old), lines_of(new)
        self._endings = ("\n" * old.endswith("\n"), "\n" * new.endswith("\n"))
        self.hunks = _hunks(self.old, self.new)
        self.parts: list[Span] = []
        for part in (part for hunk in self.hunks for part in self._lines_in(hunk)):
            # A blank line is not worth a suspect of its own.
            if self.parts and self.parts[-1].touches(part) and (self._is_blank(part) or self._is_blank(self.parts[-1])):
                part = self.parts.pop().through(part)
            self.parts.append(part)

    def without(self, undone: Collection[int]) -> str:
        """The new text, with the parts of these numbers undone."""
        lines = list(self.new)
        for part in (self.parts[number] for number in sorted(undone, reverse=True)):
            lines[part.new.start : part.new.stop] = self.old_lines(part)
        return "\n".join(lines) + self._endings[len(undone) < len(self.parts)]

    def old_lines(self, part: Span) -> list[str]:
        return self.old[part.old.start : part.old.stop]

    def new_lines(self, part: Span) -> list[str]:
        return self.new[part.new.start : part.new.stop]

    def _is_blank(self, part: Span) -> bool:
        return not "".join(self.old_lines(part) + self.new_lines(part)).strip()

    def _lines_in(self, hunk: Span) -> Iterator[Span]:
        """Pairs each line with its rewording, where there is one, and the rest in order."""
        old, new = hunk.old, hunk.new
        if 1 < len(old) * len(new) <= _MOST_COMPARISONS and len(old) != len(new):
            likeness, i, j = max((self._likeness(i, j), i, j) for i in old for j in new)
            if likeness >= _ALIKE:
                yield from self._lines_in(Span(range(old.start, i), range(new.start, j)))
                yield Span(range(i, i + 1), range(j, j + 1))
                yield from self._lines_in(Span(range(i + 1, old.stop), range(j + 1, new.stop)))
                return
        for at in range(max(len(old), len(new))):
            yield Span(old[at : at + 1], new[at : at + 1])

    def _likeness(self, old: int, new: int) -> float:
        before, after = (set(line.lower().split()) for line in (self.old[old], self.new[new]))
        return 2 * len(before & after) / (len(before) + len(after) or 1)


def _hunks(old: list[str], new: list[str]) -> list[Span]:
    """Not difflib, whose time grows with the cube of the length when lines repeat."""
    from rapidfuzz.distance import Indel, Levenshtein  # A harmless edit with scenarios of its own needs no diff.

    hunks: list[Span] = []
    for step in (Indel if len(old) * len(new) <= _MOST_PAIRS else Levenshtein).opcodes(old, new):
        if step.tag != "equal":
            span = Span(range(step.src_start, step.src_end), range(step.dest_start, step.dest_end))
            hunks.append(hunks.pop().through(span) if hunks and hunks[-1].touches(span) else span)
    return hunks


def lines_of(text: str) -> list[str]:
    """As git and editors count them. `str.splitlines` would also break at form feeds and the like."""
    return text.removesuffix("\n").split("\n") if text else []


def unified_diff(old: str, new: str, path: str, context: int = 3) -> str:
    """In the form that `git apply` reads."""

    def ended(text: str) -> list[str]:
        lines = [f"{line}\n" for line in lines_of(text)]
        if lines and not text.endswith("\n"):
            lines[-1] += "\\ No newline at end of file\n"
        return lines

    before, after, groups = ended(old), ended(new), list[list[Span]]()
    for hunk in _hunks(before, after):
        if not groups or hunk.old.start - groups[-1][-1].old.stop > 2 * context:
            groups.append([])
        groups[-1].append(hunk)
    out = [f"--- a/{path}\n+++ b/{path}\n"] * bool(groups)
    for group in groups:
        whole = group[0].through(group[-1])
        above, below = min(context, whole.old.start), min(context, len(before) - whole.old.stop)
        shown = (range(side.start - above, side.stop + below) for side in (whole.old, whole.new))
        out.append("@@ -{} +{} @@\n".format(*(f"{side.start + bool(side)},{len(side)}" for side in shown)))
        at = whole.old.start - above
        for hunk in group:
            out += [f" {line}" for line in before[at : hunk.old.start]]
            out += [f"-{before[index]}" for index in hunk.old] + [f"+{after[index]}" for index in hunk.new]
            at = hunk.old.stop
        out += [f" {line}" for line in before[at : at + below]]
    return "".join(out)
