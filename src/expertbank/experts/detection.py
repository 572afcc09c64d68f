"""Guesses a prompt's domain from its words. All knowledge of the domains comes from the experts' own files.

An expert's terms are its name and keywords, and more weakly the words of its description, body and scenarios, which
fade as its keywords grow. A mention counts most where the prompt states its purpose, less when it comes late or again,
and little in code or a prohibition. The highest score wins if it clears a minimum that grows with the length.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import Stemmer

from expertbank.files import front_matter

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


FALLBACK_DOMAIN = "general"

_MAX_CHARACTERS = 16_000
_MAX_HEADER_CHARACTERS = 2_000
_MAX_HEADER_LINE = 400
_MAX_WORDS = 1_000

# What a term is worth, by where its expert's files have it.
_NAME = 2.0
_KEYWORD = 1.0
_RELATED = 0.35
_DESCRIPTION = 1.0
_BODY = 0.5
_EXAMPLE = 0.3
_OTHER_FORM = 0.4
_KEYWORDS_THAT_HALVE_PROSE = 15

# What a mention is worth, by where the prompt has it.
_PURPOSE = 4.0
_FIRST_SENTENCE = 2.0
_OPENING = 2.0
_LATER = 0.25
_ASIDE = 0.2
_PURPOSE_WORDS = 25
_OPENING_WORDS = 60
_ROLE_WITHIN_WORDS = 300

# What it takes to win.
_MIN_SCORE = 1.0
_MIN_SCORE_PER_WORD = 0.003
_UNANNOUNCED_SHARE = 0.6
_MIN_WEIGHT_TO_ANNOUNCE = 0.25
_FALLBACK_SHARE = 0.8

_PURPOSE_FIELDS = ("name", "title", "description", "role", "tags")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_ROLE = re.compile(r"(?i)\b(?:you(?: are|['\u2019]re)|act(?:ing)? as|your (?:job|role|task|goal|purpose) is)\b")
_PROHIBITION = re.compile(
    r"(?i)(?:\b(?:never|(?:do|must|should|are) not|don['\u2019]t)"
    r"|(?:^|^[-*] |: )(?:avoid|beware|decline|ignore|refuse))\b"
)


@dataclass(frozen=True)
class Profile:
    """What an expert's files say about its subject. `examples` are the inputs of its scenarios."""

    domain: str
    name: str
    description: str
    keywords: tuple[str, ...]
    related: tuple[str, ...]
    body: str
    examples: tuple[str, ...]


@dataclass(frozen=True)
class Guess:
    domain: str
    reason: str


@dataclass(frozen=True)
class _Term:
    domain: str
    words: Phrase
    weight: float


@dataclass(frozen=True)
class _Passage:
    words: Phrase
    weight: float
    announces: float = 0
    """1 where one term is enough to announce the prompt's subject, 0.5 where it takes two."""


class _Mentions:
    """One expert's terms, as a prompt mentions them."""

    def __init__(self) -> None:
        self._mentions: dict[_Term, float] = defaultdict(float)
        self._wording: dict[_Term, str] = {}
        self._announced = 0.0

    def add(self, term: _Term, written: Phrase, passage: _Passage) -> None:
        if term.weight >= _MIN_WEIGHT_TO_ANNOUNCE and (passage.announces == 1 or term not in self._mentions):
            self._announced += passage.announces
        self._mentions[term] += passage.weight
        self._wording.setdefault(term, " ".join(written))

    def score(self) -> float:
        points = [points for points, _ in self._ranked()]
        # A subject that the prompt does not announce has to rest on more than one term.
        return sum(points) if self._announced >= 1 else sum(points[1:]) * _UNANNOUNCED_SHARE

    def reason(self) -> str:
        ranked = self._ranked()
        telling = [f'"{wording}"' for points, wording in ranked[:3] if points >= ranked[0][0] / 10]
        return f"its content mentions {', '.join(telling)}"

    def _ranked(self) -> list[tuple[float, str]]:
        # The logarithm makes several different terms worth more than one term repeated.
        points = ((term.weight * math.log1p(count), self._wording[term]) for term, count in self._mentions.items())
        return sorted(points, reverse=True)


class _Vocabulary:
    """Every expert's terms, looked up by their stems."""

    def __init__(self, profiles: Sequence[Profile]) -> None:
        self._terms: dict[Phrase, list[_Term]] = defaultdict(list)
        self._longest: dict[str, int] = {}
        for term in sorted(_terms_of(profiles), key=lambda term: term.weight):
            stems = stems_of(term.words)
            self._terms[stems].append(term)
            self._longest[stems[0]] = max(len(stems), self._longest.get(stems[0], 0))

    def find(self, words: Phrase) -> Iterator[tuple[_Term, Phrase]]:
        """Each term mentioned, with its wording. The longest phrase wins: "SQL injection" is not about SQL."""
        stems = stems_of(words)
        start = 0
        while start < len(words):
            ends = range(min(start + self._longest.get(stems[start], 0), len(words)), start, -1)
            end = next((end for end in ends if stems[start:end] in self._terms), start + 1)
            if candidates := self._terms.get(stems[start:end]):
                yield from ((term, words[start:end]) for term in _closest(candidates, words[start:end]))
            start = end


def guess_domain(text: str, profiles: Sequence[Profile]) -> Guess:
    """Picks the expert whose vocabulary best matches a whole prompt file, or the fallback if none does."""
    vocabulary = _vocabulary(tuple(profiles))
    document = front_matter.split(text[:_MAX_CHARACTERS].removeprefix("\ufeff"))
    evidence: dict[str, _Mentions] = defaultdict(_Mentions)
    length = 0
    for passage in chain(_header_passages(document.header), _body_passages(document.body)):
        length += len(passage.words)
        for term, written in vocabulary.find(passage.words):
            evidence[term.domain].add(term, written, passage)

    best = Guess(FALLBACK_DOMAIN, "its content matches no specialist")
    to_beat = _MIN_SCORE + _MIN_SCORE_PER_WORD * length
    for domain, found in sorted(evidence.items()):
        score = found.score() * (_FALLBACK_SHARE if domain == FALLBACK_DOMAIN else 1)
        if score > to_beat:
            best, to_beat = Guess(domain, found.reason()), score
    return best


def _header_passages(header: str) -> Iterator[_Passage]:
    """Only the fields that describe the prompt. The names of its tools and model say little about its subject."""
    # The time to parse a line of YAML can grow with the square of its length.
    header = "\n".join(line[:_MAX_HEADER_LINE] for line in header.splitlines())
    fields = front_matter.loose_fields(header[:_MAX_HEADER_CHARACTERS])
    for value in map(fields.get, _PURPOSE_FIELDS):
        items = value if isinstance(value, list) else [value]
        words = split_words(" ".join(item for item in items[:_OPENING_WORDS] if isinstance(item, str)))
        yield _Passage(words[:_PURPOSE_WORDS], _PURPOSE, announces=1)
        yield _Passage(words[_PURPOSE_WORDS:_OPENING_WORDS], 1)


def _body_passages(body: str) -> Iterator[_Passage]:
    """Clauses weigh less the later they come. The first sentence and the first "You are..." state the purpose."""
    read, role_stated, opened = 0, False, False
    for clause, aside in _clauses(body):
        words = split_words(clause)[: _MAX_WORDS - read]
        weight = _LATER + _OPENING / (1 + (read + len(words) / 2) / _OPENING_WORDS)
        states_role = not role_stated and read < _ROLE_WITHIN_WORDS and _ROLE.search(clause) is not None
        if aside:
            yield _Passage(words, weight * _ASIDE)
        elif states_role or not opened:
            yield _Passage(words[:_PURPOSE_WORDS], weight + (_PURPOSE if states_role else _FIRST_SENTENCE), announces=1)
            yield _Passage(words[_PURPOSE_WORDS:], weight)
            role_stated |= states_role
            opened |= states_role or (len(words) > 2 and not clause.startswith("#"))
        else:
            opening_prose = read < _OPENING_WORDS and clause[:1].isalpha()
            yield _Passage(words, weight, announces=0.5 if opening_prose else 0)
        read += len(words)
        if read >= _MAX_WORDS:
            return


def _clauses(body: str) -> Iterator[tuple[str, bool]]:
    """Each clause, and whether it is an aside: a fenced sample, or something that the model is told not to do."""
    fenced = False
    # A prompt stored as JSON has its line breaks escaped.
    for line in body.replace("\\n", "\n").splitlines():
        fenced ^= line.count("```") % 2 == 1
        for sentence in _SENTENCE_END.split(line):
            wanted, *forbidden = _PROHIBITION.split(sentence, maxsplit=1)
            yield wanted, fenced
            yield from ((clause, True) for clause in forbidden)


def _closest(candidates: list[_Term], written: Phrase) -> list[_Term]:
    """Of the terms that share a stem, given lightest first, at most one for each expert."""
    exact = {term.domain: term for term in candidates if same_but_for_number(term.words, written)}
    if exact or all(map(is_everyday, written)):
        return list(exact.values())
    # Another form of the word is weaker evidence: an "account" is not always a matter of "accounting".
    heaviest = {term.domain: term for term in candidates}
    return [_Term(term.domain, term.words, term.weight * _OTHER_FORM) for term in heaviest.values()]


@lru_cache(maxsize=8)
def _vocabulary(profiles: tuple[Profile, ...]) -> _Vocabulary:
    return _Vocabulary(profiles)


def _terms_of(profiles: Sequence[Profile]) -> Iterator[_Term]:
    experts = [(profile, _declared(profile), _inferred(profile)) for profile in profiles]
    claimed = {
        stems_of(words) for profile, declared, _ in experts if profile.domain != FALLBACK_DOMAIN for words in declared
    }
    users = Counter(root for _, _, inferred in experts for root in set(map(stem, inferred)))
    for profile, declared, inferred in experts:
        for words, weight in declared.items():
            # The fallback gives up a subject once a specialist covers it.
            if profile.domain != FALLBACK_DOMAIN or stems_of(words) not in claimed:
                yield _Term(profile.domain, words, weight)
        # Prose stands in for keywords, so it fades as an expert lists more of them.
        trust = 1 / (1 + (len(profile.keywords) / _KEYWORDS_THAT_HALVE_PROSE) ** 2)
        own = set(map(stems_of, declared))
        for word, weight in inferred.items():
            if (stems := stems_of((word,))) not in own:
                yield _Term(profile.domain, (word,), weight * trust / (users[stem(word)] + (stems in claimed)))


def _declared(profile: Profile) -> dict[Phrase, float]:
    """The terms that the expert lists or is named for."""
    terms = {split_words(term): _RELATED for term in profile.related}
    for name in (profile.domain, profile.name) if profile.domain != FALLBACK_DOMAIN else ():
        words = tuple(word for word in split_words(name) if word != "expert")
        terms[words] = _RELATED if len(words) == 1 and is_everyday(words[0]) else _NAME
    terms |= {words: max(_KEYWORD, terms.get(words, 0)) for words in map(split_words, profile.keywords)}
    terms.pop((), None)
    return terms


def _inferred(profile: Profile) -> dict[str, float]:
    """The less common words of the expert's prose, and those that several of its scenarios share."""
    examples = Counter(word for text in profile.examples for word in dict.fromkeys(split_words(text[:_MAX_CHARACTERS])))
    words = {word: _EXAMPLE for word, count in examples.items() if count > 1}
    words |= dict.fromkeys(split_words(profile.body[:_MAX_CHARACTERS]), _BODY)
    words |= dict.fromkeys(split_words(f"{profile.domain} {profile.name} {profile.description}"), _DESCRIPTION)
    return {word: weight for word, weight in words.items() if not is_everyday(word)}
