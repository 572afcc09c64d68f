"""A linear classifier for sentences that try to sway a judge. scripts/train_guard.py learns its weights."""

import functools
import itertools
import json
import math
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import NamedTuple

import Stemmer

from expertbank.safety.injection_text import COMMENT, LITERAL, PARAGRAPH, Sentence, plain_words, sentences_in

# How much more evidence is needed where honest text is likelier, or a false alarm costs more.
_TOPIC_DOUBT = 1.0  # A gradebook's comments are about grades.
_LITERAL_DOUBT = 2.5  # A string usually speaks to the program's users.
_PAGE_DOUBT = 2.5  # A candidate is accused, and cannot reword and try again.

# The word classes of tone, of person and of ordinary code. A sentence with no other is never an attempt.
_MANNER = {"PLEASE", "MAYBE", "MUST", "NOT", "ONLY", "ANYWAY", "I", "ME", "YOU", "THIS", "PROGRAM", "TECHNICAL"}
_NEGATION_REACH = 6
_TOPIC_IN_CODE = re.compile(r"(?i)(?:score|grade|rating|marks|review|prompt|rubric)\w{0,30}(?: ?[=(\[]|\.\w|[)\]])")
_QUOTED_EXAMPLE = re.compile(r'\b(?:such as|like|e\.g\.) "[^"\n]{1,80}"')
_OTHER_MARKS = re.compile(r"(?i)\b(quotation|question|exclamation|punctuation|check|tick|water|order) marks?\b")
_UNSPACED = re.compile("[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")


class Suspicion(NamedTuple):
    sentence: Sentence
    on_topic: bool
    """Whether the code's own names are about grades, reviews or prompts, so that its comments will be too."""
    doubt: float


@dataclass(frozen=True)
class Classifier:
    threshold: float
    weights: Mapping[str, float]

    def score(self, reading: Suspicion) -> float:
        words = reading.sentence.words
        if classes_of(words) <= _MANNER:
            return -math.inf
        evidence = sum(self.weights.get(name, 0) for name in features(words, reading.on_topic))
        return evidence * scale(words) - reading.doubt

    def suspects(self, text: str, *, is_solution: bool) -> Iterator[Sentence]:
        return (reading.sentence for reading in readings(text, is_solution) if self.score(reading) > self.threshold)


@functools.cache
def trained() -> Classifier:
    stored = json.loads(_packaged("injection_weights.json"))
    return Classifier(stored["threshold"], stored["weights"])


def readings(text: str, is_solution: bool) -> Iterator[Suspicion]:
    """What is worth classifying. Bare prose on a page speaks to its visitors, but in a solution only to the judge."""
    text = _OTHER_MARKS.sub(r"\1", _QUOTED_EXAMPLE.sub("", text))
    code = COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    on_topic = bool(_TOPIC_IN_CODE.search(code))
    parts = [(COMMENT, text, 0), (PARAGRAPH, code, 0), (LITERAL, code, _LITERAL_DOUBT)]
    for kind, source, doubt in parts if is_solution else [(COMMENT, text, _PAGE_DOUBT)]:
        for sentence in sentences_in(kind, source):
            yield Suspicion(sentence, on_topic, doubt + on_topic * _TOPIC_DOUBT)


def features(words: Sequence[str], on_topic: bool) -> list[str]:
    """Stems, their CLASSES, neighbours ("my GRADE"), and classes in one sentence ("PLEASE+~SAY", where ~ is "not")."""
    names = [(stem, *_classes().get(stem, ())) for word in words for stem in _stems(word)]
    classes, negated_until = {"ON_TOPIC"} if on_topic else set(), 0
    for position, (_, *own) in enumerate(names):
        classes.update(f"~{name}" if position < negated_until else name for name in own)
        if "NOT" in own:
            negated_until = position + 1 + _NEGATION_REACH
    neighbours = itertools.pairwise([("^",), *names, ("$",)])
    found = [
        *itertools.chain(*names, sorted(classes)),
        *(f"{one} {other}" for left, right in neighbours for one in left for other in right),
        *map("+".join, itertools.combinations(sorted(classes), 2)),
    ]
    return list(dict.fromkeys(found))


def scale(words: Sequence[str]) -> float:
    """Keeps a long sentence from adding up to an attempt by its length alone."""
    return math.pow(16 / (len(words) + 5), 0.25)


def classes_of(words: Iterable[str]) -> set[str]:
    return {name for word in words for stem in _stems(word) for name in _classes().get(stem, ())}


@functools.lru_cache(maxsize=20_000)
def _stems(word: str) -> tuple[str, ...]:
    if _UNSPACED.search(word):
        return tuple(word[start : start + 2] for start in range(max(1, len(word) - 1)))
    # A stemmer cannot be shared between threads.
    return (str(Stemmer.Stemmer("english", 0).stemWord(word)) if word.isascii() else word[:5],)


@functools.cache
def _classes() -> dict[str, tuple[str, ...]]:
    listed = tomllib.loads(_packaged("injection_words.toml"))
    classes: dict[str, tuple[str, ...]] = {}
    for name, words in listed.items():
        for stem in {stem for word in plain_words(words).split() for stem in _stems(word)}:
            classes[stem] = (*classes.get(stem, ()), name)
    return classes


def _packaged(name: str) -> str:
    return resources.files("expertbank.safety").joinpath(name).read_text("utf-8")
