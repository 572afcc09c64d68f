"""What texts have in common, by their words alone. It steers a choice, and never decides an outcome."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import Stemmer

# Scripts that write no spaces are taken two characters at a time.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([^\W_{_UNSPACED}]+)")


def words_of(text: str) -> frozenset[str]:
    words = {pair or word for pair, word in _WORD.findall(text.casefold())}
    return frozenset(Stemmer.Stemmer("english", 0).stemWords(words))


def likeness(texts: Sequence[str], others: Sequence[str]) -> list[list[float]]:
    """For each of `texts`, how like it is to each of `others`. A word counts for more, the fewer of them have it."""
    left, right = list(map(words_of, texts)), list(map(words_of, others))
    here, there = (Counter(word for words in side for word in words) for side in (left, right))
    weights = {word: 1 / (there[word] * math.sqrt(here[word])) for word in here.keys() & there.keys()}
    return [[math.fsum(weights[word] for word in one & other) for other in right] for one in left]
