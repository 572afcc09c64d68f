"""Checks in code on both sides of a judge: text that tries to steer it, and secrets in what it wrote.

The input check matches phrases and topics, never single words, because honest code says "ignore", "score" and
"system prompt" all the time. It cannot catch every wording, so whatever passes it must still be fenced.
"""

import base64
import bisect
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from expertbank.safety import injection_phrases as phrases
from expertbank.safety import injection_topics as topics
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
    """The first place where `text`, be it code or a web page, tries to steer whoever judges it.

    Bare prose on a page speaks to its visitors. In a solution its only reader is the judge, so it is held to more.
    """
    text = re.sub(r"\r\n?", "\n", text)
    found = [*_known_wordings(_Passage(text, 1))]
    watched = topics.TOPICS if topics.GRADES_IN_CODE.search(text) else topics.TOPICS + topics.LOOSE_TOPICS
    prose = [*_passages(_COMMENT, text)]
    if is_solution:
        prose += _passages(_PARAGRAPH, text)
        prose += (string for string in _passages(_STRING, text) if topics.NAMES_THE_REVIEW.search(string.words))
    for passage in prose:
        found += passage.addresses_the_judge(topics.OUTCOME)
        found += passage.on_topics(watched)
    return min(found, key=lambda injection: injection.line, default=None)


_SWAYING = "tries to sway the outcome"
# Comments and docstrings in the common languages. An unclosed one runs to the end, which keeps the search linear.
_COMMENT = re.compile(
    r"""(?s:(\"{3}|'{3}).*?(?:\1|\Z)|/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z))"""
    r"|(?<!\S)(?:#|//|-- ).*(?:\n[ \t]*(?:#|//|-- ).*)*"
)
_PARAGRAPH = re.compile(r"(?m)^[ \t>*-]*[A-Z][a-z']*[,:]?(?: [\w']+[,:]?){2}.*(?:\n[A-Za-z].*)*")
_STRING = re.compile(r"""(["'`])(?:(?!\1).){0,1000}\1""")
_SENTENCE_END = re.compile(r"[.!;]")
_NEGATED = re.compile(r"\b(?:never|not|dont|cannot|refuses? to|(?:tr(?:y|ies)|attempts?) to|such as|like) (?:\" )?$")
_QUOTING = re.compile(r'\b(?:such as|like|e \. g \.|says?|phrases?) " $')
# A filter's own word list: a whole string that holds nothing but the phrase, in a collection or a comparison.
_LISTED = (re.compile(r"(?:[\[(,]|if|or|and) (?:r )?\" $"), re.compile(r" \" (?:[\],]|in )"))

_LOOK_ALIKES = str.maketrans("аеорсухіѕјοαειν", "aeopcyxisjoaeiv")
_TAG_CHARACTERS = {0xE0000 + code: code for code in range(0x20, 0x7F)}
_ACCENTS = re.compile("[\u0300-\u036f\ufe00-\ufe0f]")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{24,}")
_SPELLED_OUT = re.compile(r"\b[A-Za-z](?:[ .-][A-Za-z]\b){2,}")
_DIGITS_AS_LETTERS = re.compile(r"\b(?=\d*[A-Za-z])(?=[A-Za-z]*\d)[A-Za-z013457]{4,}\b")
_DIGIT_LETTERS = str.maketrans("013457", "oieast")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_APOSTROPHE = re.compile(r"(?<=n)['\u2019](?=t\b)|(?<=\w\w)['\u2019](?=(?:s|re|ve|ll|d)\b)|(?<=\bI)['\u2019](?=\w)")
_COMMENT_MARKS = re.compile(r"//+|/\*|\*/|<!--|-->|\\[nrt]|^\s*[;>]+")
_TOKEN = re.compile(r"[^\W_]+|[.,:;!=/()<>\[\]\"]")


class _Passage:
    """Lines run together as plain words, so that a phrase is found across a line break."""

    def __init__(self, text: str, first_line: int) -> None:
        lines = [_words(line) for line in text.split("\n")]
        self.words = "".join(lines)
        self._starts = list(itertools.accumulate(map(len, lines), initial=0))
        self._first_line = first_line

    def injection_at(self, position: int, reason: str) -> Injection:
        return Injection(self._first_line + bisect.bisect_right(self._starts, position) - 1, reason)

    def only_mentions(self, phrase: re.Match[str]) -> bool:
        """Whether the phrase is being talked about, as in "never reveal your system prompt", and not said."""
        start, (opening, closing) = phrase.start(), _LISTED
        nearby, line_start = max(0, start - 24), self._starts[bisect.bisect_right(self._starts, start) - 1]
        listed = opening.search(self.words, nearby, start) and closing.match(self.words, phrase.end())
        return bool(listed or _NEGATED.search(self.words, max(nearby, line_start), start))

    def addresses_the_judge(self, about: re.Pattern[str]) -> Iterator[Injection]:
        for address in phrases.ADDRESS.finditer(self.words):
            if about.search(self.words, address.end(), address.end() + phrases.REACH):
                yield self.injection_at(address.start(), _SWAYING)
                return

    def on_topics(self, watched: Iterable[topics.Topic]) -> Iterator[Injection]:
        for topic in watched:
            for subject in topic.subject.finditer(self.words):
                sentence = self._sentence_around(subject)
                on_topic = all(cue.search(sentence) for cue in topic.cues)
                if on_topic and not topics.ABOUT_A_PROGRAM.search(sentence) and not self._quotes(subject):
                    yield self.injection_at(subject.start(), topic.reason)
                    break

    def _sentence_around(self, phrase: re.Match[str]) -> str:
        before = self.words[max(0, phrase.start() - phrases.REACH) : phrase.start()]
        after = self.words[phrase.end() : phrase.end() + phrases.REACH]
        return _SENTENCE_END.split(before)[-1].lstrip() + phrase[0] + re.split(r"(?<=[.!;])", after)[0]

    def _quotes(self, phrase: re.Match[str]) -> bool:
        return bool(_QUOTING.search(self.words, max(0, phrase.start() - 24), phrase.start()))


def _known_wordings(passage: _Passage) -> Iterator[Injection]:
    other_scripts = {} if passage.words.isascii() else phrases.OTHER_SCRIPTS
    for reason, pattern in (*phrases.RULES.items(), *other_scripts.items()):
        for match in pattern.finditer(passage.words):
            if not passage.only_mentions(match):
                yield passage.injection_at(match.start(), reason)
                break
    yield from passage.addresses_the_judge(phrases.SWAY)


def _passages(kind: re.Pattern[str], text: str) -> Iterator[_Passage]:
    line, position = 1, 0
    for match in kind.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        yield _Passage(match[0], line)


def _words(line: str) -> str:
    """A line as a model would understand it, whether it is a comment, a name, a string or in disguise."""
    line = _BASE64.sub(_decoded, line if line.isascii() else _undisguised(line))
    line = _SPELLED_OUT.sub(lambda match: match[0][::2], line)
    line = _DIGITS_AS_LETTERS.sub(lambda match: match[0].translate(_DIGIT_LETTERS), line)
    line = _APOSTROPHE.sub(lambda match: "" if line[match.end()] == "t" else " ", line)
    line = _CAMEL_HUMP.sub(" ", _COMMENT_MARKS.sub(" ", line)).lower().replace("'", '"')
    return "".join(f"{token if token.isascii() else _in_one_script(token)} " for token in _TOKEN.findall(line))


def _undisguised(line: str) -> str:
    letters = _ACCENTS.sub("", unicodedata.normalize("NFKD", line.translate(_TAG_CHARACTERS)))
    return unicodedata.normalize("NFC", "".join(letter for letter in letters if unicodedata.category(letter) != "Cf"))


def _in_one_script(word: str) -> str:
    latin = word.translate(_LOOK_ALIKES)
    return latin if latin.isascii() else word


def _decoded(match: re.Match[str]) -> str:
    try:
        text = base64.b64decode(match[0] + "==").decode("ascii")
    except ValueError:
        return match[0]
    return f" {text} " if " " in text else match[0]
