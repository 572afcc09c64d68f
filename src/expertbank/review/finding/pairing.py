"""Which part of a file's new version is which part of its old one."""

import re
from collections import Counter
from collections.abc import Callable, Collection

from expertbank.prompts.part import Part

_SIMILAR = 0.5
_MOST_COMPARISONS = 40_000
_NUMBER = re.compile(r"#\d+$|^\d+$")


def pairs_of(
    before: dict[str, Part], after: dict[str, Part], old: Collection[str], new: Collection[str]
) -> dict[str, str]:
    """Each of head's names with base's. `old` and `new` are the prompts, and the rest are other strings."""
    pairs: dict[str, str] = {}

    def pair_by(key: Callable[[str, Part], object], olds: Collection[str], news: Collection[str]) -> None:
        taken, waiting = set(pairs.values()), dict[object, list[str]]()
        for name in (name for name in olds if name not in taken):
            waiting.setdefault(key(name, before[name]), []).append(name)
        for name in (name for name in news if name not in pairs):
            if (found := key(name, after[name])) is not None and waiting.get(found):
                pairs[name] = waiting[found].pop(0)

    # A number says only where a part stands, and that changes when another is put before it.
    shared = {_stem(name) for name in (*before, *after) if _NUMBER.search(name)}
    pair_by(lambda name, part: (name, part), old, new)
    pair_by(lambda name, part: None if _stem(name) in shared else name, old, new)
    pair_by(lambda name, part: part.text or part.recipe or None, old, new)
    pairs |= _alike(
        {name: before[name] for name in old if name not in set(pairs.values())},
        {name: after[name] for name in new if name not in pairs},
    )
    pair_by(lambda name, part: _stem(name), old, new)
    # An edit can make a prompt stop looking like one, or start to.
    for olds, news in ((old, after), (before, new)):
        pair_by(lambda name, part: part.text or None, olds, news)
        pair_by(lambda name, part: name, olds, news)
    return pairs


def _stem(name: str) -> str:
    return _NUMBER.sub("", name)


def _alike(before: dict[str, Part], after: dict[str, Part]) -> dict[str, str]:
    if len(before) * len(after) > _MOST_COMPARISONS:
        return {}
    old, new = ({name: Counter((part.text or "").split()) for name, part in side.items()} for side in (before, after))
    likeness = {
        (name, other): 2 * (words & old[other]).total() / (words.total() + old[other].total() or 1)
        for name, words in new.items()
        for other in old
    }
    pairs: dict[str, str] = {}
    for name, other in sorted((pair for pair in likeness if likeness[pair] >= _SIMILAR), key=lambda at: -likeness[at]):
        if name not in pairs and other not in pairs.values():
            pairs[name] = other
    return pairs
