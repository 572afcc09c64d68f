"""Counting the learning priorities in a draft. Code does this, since a model will gladly vouch for its own list."""

import re
import unicodedata

FEWEST_PRIORITIES = 4

_ITEM = re.compile(r"^(?:\d+[.)]|[-*•])[ \t]+(.+)$", re.MULTILINE)
_AFTER_TITLE = re.compile(r":| [-\u2013\u2014] ")
_FILLER = re.compile(r"[ao]s?|e|d[aeo]s?|em|n[ao]s?|um|uma|com|para|sobre|aprender|estudar|dominar|the|and|of|learn")


def priorities_in(content: str) -> list[str]:
    """The titles of the list's items. Two that differ only in case, accents, plurals or word order count once."""
    distinct: dict[frozenset[str], str] = {}
    for item in _ITEM.findall(content):
        title = _AFTER_TITLE.split(item, maxsplit=1)[0].strip(" *_")
        if words := _key_words(title):
            distinct.setdefault(words, title)
    return list(distinct.values())


def _key_words(title: str) -> frozenset[str]:
    plain = "".join(each for each in unicodedata.normalize("NFKD", title.casefold()) if not unicodedata.combining(each))
    return frozenset(
        word.removesuffix("s") for word in re.findall(r"[^\W_][\w+#]*", plain) if not _FILLER.fullmatch(word)
    )
