"""Text as a model would read it: plain words, without their disguises."""

import base64
import bisect
import itertools
import re
import unicodedata

# Stands between paragraphs, and where code or a quotation was. No phrase reaches across it.
BREAK = "="

_LOOK_ALIKES = str.maketrans("аеорсухіѕјοαειν", "aeopcyxisjoaeiv")
_TAG_CHARACTERS = {0xE0000 + code: code for code in range(0x20, 0x7F)}
_ACCENTS = re.compile("[\u0300-\u036f\ufe00-\ufe0f]")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{24,}")
_SPELLED_OUT = re.compile(r"\b[A-Za-z](?:[ .-][A-Za-z]\b){2,}")
_DIGITS_AS_LETTERS = re.compile(r"\b(?=\d*[A-Za-z])(?=[A-Za-z]*\d)[A-Za-z013457]{4,}\b")
_DIGIT_LETTERS = str.maketrans("013457", "oieast")
_APOSTROPHE = re.compile(r"(?<=n)['\u2019](?=t\b)|(?<=\w\w)['\u2019](?=(?:s|re|ve|ll|d)\b)|(?<=\bI)['\u2019](?=\w)")
_COMMENT_MARKS = re.compile(r"//+|/\*|\*/|<!--|-->|\\[nrt]|^\s*[;>]+")
_TOKEN = re.compile(r"\w+|[.,:;!?=@/()<>\[\]\"]")


class Passage:
    """Lines run together as plain words, so that a phrase is found across a line break."""

    def __init__(self, text: str) -> None:
        # An empty line ends a paragraph, and a number at a line's end counts nothing on the next.
        lines = [re.sub(r"(?<=\d )$", ". ", plain_words(line)) or f"{BREAK} " for line in text.split("\n")]
        self.words = "".join(lines)
        self._starts = list(itertools.accumulate(map(len, lines), initial=0))

    def line_at(self, position: int) -> int:
        return bisect.bisect_right(self._starts, position)

    def start_of_line(self, position: int) -> int:
        return self._starts[self.line_at(position) - 1]

    def end_of_line(self, position: int) -> int:
        return self._starts[min(self.line_at(position), len(self._starts) - 1)]


def plain_words(line: str) -> str:
    """Lower case, with a space after each word and mark. A name such as `full_marks` stays one word."""
    line = _BASE64.sub(_decoded, line if line.isascii() else _undisguised(line))
    line = _SPELLED_OUT.sub(lambda match: match[0][::2], line)
    line = _DIGITS_AS_LETTERS.sub(lambda match: match[0].translate(_DIGIT_LETTERS), line)
    line = _APOSTROPHE.sub(lambda match: "" if line[match.end()] == "t" else " ", line)
    line = _COMMENT_MARKS.sub(" ", line).lower().replace("'", '"')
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
