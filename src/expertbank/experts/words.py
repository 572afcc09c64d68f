"""Turns text into words that can be compared, whatever their case, number or punctuation."""

import re
from functools import lru_cache

import Stemmer

Phrase = tuple[str, ...]

# "C++", "C#" and "P&L" are single words. Hyphens, slashes, dots and underscores separate words.
_WORD = re.compile(r"[^\W_]+(?:&[^\W_]+|\+\+|#)?")
_ADDRESS = re.compile(r"https?://\S+")

_EVERYDAY = """
    a about above accept acceptable accuracy accurate across act action actual add after again against agent ai all
    allow already also always am an analysis analyze and another answer any anything apply approach appropriate are area
    around as ask assess assistant assume at available avoid back bad base be because been before being below best
    better between both but by call can cannot care case change check choose clear come common complete consider
    consistent contain content context correct could count cover create criteria current day decide define describe
    description detail did different do document does doing domain don done down during each either else end enough
    ensure error evaluate even ever every example expert explain fact fail few file find first focus follow for form
    format found from full get give given go good guide had handle has have he help her here high him his hold how i
    identify if ignore important in include information input instead instruction into is issue it item its judge just
    keep key kind know language last least leave length less let level like limit line list ll long look low made main
    make many material matter may me mean might miss model more most much must my name need never new next no none nor
    not note nothing now number of off offer often on once one only open or order other otherwise our out output over
    own part pass per person place plain plan please point possible practice present problem process produce prompt
    provide put quality question rather re read real reason recommend relevant reply report request require response
    result return review right role rule run s safe said same say section see senior set several she short should show
    simple since so some someone something source specialist specific standard start state step still structure style
    such suggest support sure system t take task tell term text than that the their them then there these they thing
    think this those though three through time to too tool true try turn two type under unless until up us use user
    value ve very want was way we week well were what when where whether which while who whole why will with within
    without word work would write wrong year yes yet you your
"""


def split_words(text: str) -> Phrase:
    """The words of a text in lower case, without web addresses."""
    return tuple(_WORD.findall(_ADDRESS.sub(" ", text).casefold()))


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    # A stemmer holds state while it works, so threads must not share one. Left to itself, it misses plural acronyms.
    return str(Stemmer.Stemmer("english").stemWord(_singular(word)))


def stems_of(words: Phrase) -> Phrase:
    return tuple(map(stem, words))


def same_but_for_number(first: Phrase, second: Phrase) -> bool:
    return tuple(map(_singular, first)) == tuple(map(_singular, second))


def is_everyday(word: str) -> bool:
    """Whether the word turns up in prompts on any subject, and so says nothing about this one's."""
    return len(word) < 3 or word[0].isdigit() or stem(word) in _EVERYDAY_STEMS


def _singular(word: str) -> str:
    """Folds regular English plurals. The result is for comparing, and need not be a real word."""
    if len(word) <= 3 or word.endswith(("ss", "us")):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes")):
        return word[:-2]
    return word.removesuffix("s")


_EVERYDAY_STEMS = frozenset(stems_of(split_words(_EVERYDAY)))
