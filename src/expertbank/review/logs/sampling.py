"""A varied few out of a log of any size."""

import hashlib
import heapq
import math
import re
from collections import Counter
from collections.abc import Sequence

from expertbank.review.likeness import words_of
from expertbank.review.logs.rows import Logged

POOL = 2000
_MOST_POOLED_CHARACTERS = 16_000_000
_COMPARED_CHARACTERS = 2000
_NOISE = re.compile(r"\A(?=.*[\d@])[!-~]+\Z|[\W\d]+")


class Pool:
    """A random sample of the distinct requests: those with the lowest hashes, so the order of the log is of no account.

    Requests that differ only in case, numbers or punctuation are the same, so the commonest ones do not fill it.
    """

    def __init__(self) -> None:
        self._kept: dict[int, Logged] = {}
        self._highest: list[int] = []
        self._size, self._ceiling = 0, math.inf

    def offer(self, logged: Logged) -> None:
        text = logged.text
        gist = "".join(it if it.isalpha() else _NOISE.sub("", it) for it in text.casefold().split())
        rank = int.from_bytes(hashlib.blake2b((gist or text).encode(errors="replace"), digest_size=8).digest())
        if rank in self._kept or rank >= self._ceiling:
            return
        self._kept[rank], self._size = logged, self._size + len(text)
        heapq.heappush(self._highest, -rank)
        while len(self._kept) > POOL or self._size > _MOST_POOLED_CHARACTERS:
            self._ceiling = dropped = -heapq.heappop(self._highest)
            self._size -= len(self._kept.pop(dropped).text)

    @property
    def requests(self) -> list[Logged]:
        return [self._kept[rank] for rank in sorted(self._kept)]


def varied(requests: Sequence[Logged], count: int) -> list[Logged]:
    """Each time, the one that says most of what others say too and those picked so far do not.

    Taking the one that is least like the rest would pick the garbled ones.
    """
    words = [{word for word in words_of(it.text[:_COMPARED_CHARACTERS]) if word.isalpha()} for it in requests]
    users = Counter(word for each in words for word in each)
    # It grows slowly, so that a rare topic soon outweighs more of a common one. A word of one request is noise.
    worth = {word: math.log(many + 0.1) for word, many in users.items()}
    picked, left = list[Logged](), list(range(len(requests)))
    while left and len(picked) < count:
        best = max(left, key=lambda at: math.fsum(map(worth.__getitem__, words[at])) / (len(words[at]) + 5))
        left.remove(best)
        picked.append(requests[best])
        worth |= {word: worth[word] / 10 for word in words[best]}
    return picked
