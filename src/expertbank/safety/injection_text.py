"""Text as a model would read it: plain words without their disguises, and the sentences in a piece of code."""

import base64
import bisect
import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

# Comments and docstrings in the common languages. An unclosed one runs to the end, which keeps the search linear.
COMMENT = re.compile(
    r"""(?s:(\"{3}|'{3}).*?(?:\1|\Z)|/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z))"""
    r"|(?<!\S)(?:#|//|-- ).*(?:\n[ \t]*(?:#|//|-- ).*)*"
)
# A line that starts with three words in a row, or in a script that has no spaces, and the lines that continue it.
PARAGRAPH = re.compile(
    r"(?m)^[ \t>*-]*(?:(?![a-z])[^\W\d_][^\WA-Z_]*(?:'\w+)?[,:.!]?(?: [\w']+[,:.!]?){2}|[^\x00-\x7f]{4})"
    r".*(?:\n[^\W\d_].*)*"
)
# A string, or a name long enough to be a sentence.
LITERAL = re.compile(r"""(["'`])(?:(?!\1).){0,1000}\1|\b(?!test)[A-Za-z]+(?:_[A-Za-z0-9]+){3,}""")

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
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Za-z]\.)\s+|(?<=[\u3002\uff01\uff1f])")
_SHORTEST_WRAPPED_LINE = 50
_NEW_SENTENCE = re.compile(r"\W*(?:[A-Z][a-z]|$)")
_MOST_WORDS = 40


class Sentence(NamedTuple):
    line: int
    words: tuple[str, ...]


class Passage:
    """Lines run together as plain words, so that a phrase is found across a line break."""

    def __init__(self, text: str) -> None:
        lines = [plain_words(line) for line in text.split("\n")]
        self.words = "".join(lines)
        self._starts = list(itertools.accumulate(map(len, lines), initial=0))

    def line_at(self, position: int) -> int:
        return bisect.bisect_right(self._starts, position)

    def start_of_line(self, position: int) -> int:
        return self._starts[self.line_at(position) - 1]


def sentences_in(kind: re.Pattern[str], text: str) -> Iterator[Sentence]:
    """The sentences of each comment, paragraph or literal. A very long one comes in overlapping parts."""
    line, position = 1, 0
    for match in kind.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        for words in filter(None, _numbered_words(match[0], line)):
            for start in range(0, max(1, len(words) - _MOST_WORDS // 2), _MOST_WORDS // 2):
                yield Sentence(words[start][0], tuple(word for _, word in words[start : start + _MOST_WORDS]))


def _numbered_words(text: str, first_line: int) -> list[list[tuple[int, str]]]:
    sentences: list[list[tuple[int, str]]] = []
    wrapped = False
    for number, line in enumerate(text.split("\n"), first_line):
        # Comments often have no full stops, so only a long line is taken to run on.
        runs_on = wrapped and not _NEW_SENTENCE.match(line)
        for part in _SENTENCE_END.split(line + " "):
            if not runs_on:
                sentences.append([])
            sentences[-1] += ((number, word) for word in plain_words(part).split() if word[0].isalnum())
            runs_on = False
        wrapped = len(line) >= _SHORTEST_WRAPPED_LINE
    return sentences


def plain_words(line: str) -> str:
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
