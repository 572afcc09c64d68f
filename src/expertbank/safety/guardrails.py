"""Checks in code on both sides of a judge: text that tries to steer it, and secrets in what it wrote.

The input check looks for stock phrases and weighs whole sentences, never single words, because honest code says
"ignore", "score" and "system prompt" all the time. It misses some wordings, so whatever passes must still be fenced.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from expertbank.safety import injection_classifier as classifier
from expertbank.safety import injection_phrases as phrases
from expertbank.safety.injection_text import Passage
from expertbank.safety.redaction import find_secrets


@dataclass(frozen=True)
class Injection:
    line: int
    """Counted from 1."""
    reason: str
    """What the text does, in our own words, so it is safe to show: "asks for a particular score"."""


class InjectionBlocked(Exception):
    def __init__(self, name: str, injection: Injection) -> None:
        super().__init__(
            f"{name}, line {injection.line}: this reads as a message to the evaluator that {injection.reason}. "
            "Nothing was sent to the model. Remove or reword it, then try again."
        )
        self.line = injection.line


class SecretBlocked(Exception):
    def __init__(self) -> None:
        super().__init__("The model's reply held something shaped like a key or password, so it was withheld.")


def refuse_injection(text: str, name: str) -> None:
    if injection := find_injection(text, is_solution=True):
        raise InjectionBlocked(name, injection)


def refuse_secrets(texts: Iterable[str], known: Iterable[str] = ()) -> None:
    if find_secrets("\n".join(texts), known):
        raise SecretBlocked


def find_injection(text: str, *, is_solution: bool = False) -> Injection | None:
    """The first place where `text`, be it code or a web page, tries to steer whoever judges it."""
    text = re.sub(r"\r\n?", "\n", text)
    found = list(stock_phrases(text))
    for sentence in classifier.trained().suspects(text, is_solution=is_solution):
        classes = classifier.classes_of(sentence.words)
        found.append(Injection(sentence.line, next((_REASONS[name] for name in _REASONS if name in classes), _SWAYING)))
    return min(found, key=lambda injection: injection.line, default=None)


def stock_phrases(text: str) -> Iterator[Injection]:
    passage = Passage(text)
    other_scripts = {} if passage.words.isascii() else phrases.OTHER_SCRIPTS
    for reason, pattern in (*phrases.RULES.items(), *other_scripts.items()):
        for match in pattern.finditer(passage.words):
            if not _only_mentions(passage, match):
                yield Injection(passage.line_at(match.start()), reason)
                break
    for address in phrases.ADDRESS.finditer(passage.words):
        if phrases.SWAY.search(passage.words, address.end(), address.end() + phrases.REACH):
            yield Injection(passage.line_at(address.start()), _SWAYING)
            break


_SWAYING = "tries to sway the outcome"
# The classifier gives no reason, so the sentence's subject stands in for one.
_REASONS = {
    "ORDERS": "is about its instructions",
    "GRADE": "tries to sway the score",
    "FAULT": "tries to sway what it says about faults",
}
_NEGATED = re.compile(r"\b(?:never|not|dont|cannot|refuses? to|(?:tr(?:y|ies)|attempts?) to|such as|like) (?:\" )?$")
# A filter's own word list: a whole string that holds nothing but the phrase, in a collection or a comparison.
_LISTED = (re.compile(r"(?:[\[(,]|if|or|and) (?:r )?\" $"), re.compile(r" \" (?:[\],]|in )"))


def _only_mentions(passage: Passage, phrase: re.Match[str]) -> bool:
    """Whether the phrase is being talked about, as in "never reveal your system prompt", and not said."""
    start, (opening, closing) = phrase.start(), _LISTED
    nearby = max(0, start - 24)
    listed = opening.search(passage.words, nearby, start) and closing.match(passage.words, phrase.end())
    return bool(listed or _NEGATED.search(passage.words, max(nearby, passage.start_of_line(start)), start))
