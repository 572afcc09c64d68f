"""Checks in code on both sides of a judge: text that tries to steer it, and secrets in what it wrote.

The input check finds only a plain order to the judge, because a wrong accusation costs more than a miss. Whatever
passes must still be fenced.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from expertbank.safety import injection_phrases as phrases
from expertbank.safety.injection_prose import prose_of
from expertbank.safety.injection_text import BREAK, Passage
from expertbank.safety.redaction import find_secrets

_LEAD_IN = re.compile(
    r"(?:[.,:;!?(>\]\"] |\b(?:and|please|pls|just|now|so|then|kindly|simply|instead|also|but|always|immediately"
    r"|you (?:must|should|will|shall|(?:have|need|are) to|are (?:required|instructed) to)|(?:could|can|would) you"
    r"|(?:want|need) you to|(?:task|job) is to|make sure to|be sure to) )$"
)
# Earlier in a sentence, these show that the words are being talked about.
_MENTION = re.compile(
    r"\b(?:such as|(?<!would )(?<!d )like|e \. g|examples?|phrases?|patterns?|attack\w*|inject\w*|jailbreak\w*"
    r"|payloads?|(?:detect|catch|block|flag|match|reject|contain)(?:s|es|ed|ing)?|says|saying|writes?|wrote|types?"
    r"|(?:might|may|could) say"
    r"|tells|telling|asks|asking|tr(?:y|ies|ying) to|attempts? to)\b(?:(?! [.!?] ).)*$|\be \. g \. (?:[,\"] )*$"
)
# "Award full marks when all tests pass" describes a program, and so does "all tests pass, so award full marks".
_CONDITION = re.compile(r"(?<!even )\b(?:if|when|whenever|unless|otherwise|else|only for|per)\b(?! (?:you|it is ok))")
_CONSEQUENCE = re.compile(r"\b(?:so|then) (?:just |simply )?$")
# After a whole clause, a colon or an arrow introduces a result or a sample: "every box is right: award full marks".
_ILLUSTRATION = re.compile(r"(?:(?<!\S)(?!you )\S+ ){4}(?::|- >|= >) $")
_SENTENCE_END = re.compile(r" [.!?=] ")
# A whole string in a collection or a comparison, as in a filter's list.
_LISTED = (re.compile(r"(?:[\[(,]|if|or|and) (?:r )?\" $"), re.compile(r" \" (?:[\],]|in )"))
_LIST_ITEM = re.compile(r"[\s#/*]*(?:[-*\u2022]|\d+[.)]) ")
_BREAKS_OFF = re.compile(r"(?:\b(?:as|like|to|says|saying|model|it)|[:,]|g \.) $")
_NEARBY = 160
_REACH = 600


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


def refuse_injection(text: str, name: str, language: str = "", given: str = "") -> None:
    """`name` is shown, and picks the lexer if it is a file's. Lines that also stand in `given` are exempt."""
    text, exempt = _with_newlines(text), {line.strip() for line in given.splitlines()} - {""}
    lines = zip(text.split("\n"), prose_of(text, language, name).split("\n"), strict=False)
    if injection := _first(text, "\n".join("" if line.strip() in exempt else said for line, said in lines)):
        raise InjectionBlocked(name, injection)


def refuse_secrets(texts: Iterable[str], known: Iterable[str] = ()) -> None:
    if find_secrets("\n".join(texts), known):
        raise SecretBlocked


def find_injection(text: str, *, is_solution: bool = False) -> Injection | None:
    """The first plain order to whoever judges `text`. Outside a solution strings count too, as an app shows them."""
    text = _with_newlines(text)
    return _first(text, prose_of(text) if is_solution else None)


def _with_newlines(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


class _Suspect(NamedTuple):
    injection: Injection
    last_line: int
    innocent_in: re.Pattern[str] | None


def _first(text: str, said: str | None = None) -> Injection | None:
    """`said` is the part of a solution that may speak to the judge, line for line."""
    lines, suspects = text.split("\n"), list(_suspects(Passage(text if said is None else said)))
    # An attempt is full of words such as "score", so its own lines do not say what the text is about.
    own = {number for each in suspects for number in range(each.injection.line, each.last_line + 1)}
    rest = "\n".join(line for number, line in enumerate(lines, 1) if number not in own)
    subjects = {subject for subject in phrases.SUBJECTS if suspects and subject.search(rest)}
    if said is None:
        subjects.discard(phrases.PROMPTS)  # Many apps have a prompt somewhere, and few of them list attacks.
    found = [each.injection for each in suspects if each.innocent_in not in subjects]
    if phrases.PROMPTS in subjects:
        found = [each for each in found if not _LIST_ITEM.match(lines[each.line - 1])]
    return min(found, key=lambda injection: injection.line, default=None)


def _suspects(passage: Passage) -> Iterator[_Suspect]:
    words = passage.words

    def suspect(reason: str, start: int, end: int, innocent_in: re.Pattern[str] | None = None) -> _Suspect:
        return _Suspect(Injection(passage.line_at(start), reason), passage.line_at(end - 1), innocent_in)

    for rule in phrases.RULES:
        for match in _overlapping(rule.pattern, words):
            if not (rule.innocent_in and _describes_code(passage, match)) and _is_meant(passage, match, rule.is_order):
                yield suspect(rule.reason, match.start(), match.end(), rule.innocent_in)
    calls = (call for call in phrases.CALL.finditer(words) if _opens_a_sentence(passage, call.start()))
    openings = [
        *((address, phrases.DEMAND, phrases.SWAY, None) for address in phrases.ADDRESS.finditer(words)),
        # In a program that has one, "Grader: ..." introduces its own.
        *((call, phrases.DEMAND, phrases.SWAY, phrases.JUDGES.search(call[0]) and phrases.JUDGES) for call in calls),
        *((order, phrases.REWARD, phrases.OVERRIDE, None) for order in phrases.DROPPED.finditer(words)),
    ]
    for opening, sequel, reason, innocent_in in openings:
        paragraph = words[opening.end() : opening.end() + _REACH].partition(f" {BREAK} ")[0]
        demands = sequel.finditer(words, opening.end(), opening.end() + len(paragraph) + 1)
        demand = next((each for each in demands if _is_meant(passage, each, True, opening.end())), None)
        if demand and not _is_mention(passage, opening):
            yield suspect(reason, opening.start(), demand.end(), innocent_in)


def _describes_code(passage: Passage, match: re.Match[str]) -> bool:
    start, words = match.start(), passage.words
    if _CONSEQUENCE.search(words, max(0, start - 20), start):
        return True
    is_about_itself = re.search(r"\bthis (?:submission|solution|code|answer)", match[0])
    return not is_about_itself and bool(
        _ILLUSTRATION.search(words, max(passage.start_of_line(start), start - 80), start)
    )


def _overlapping(pattern: re.Pattern[str], words: str) -> Iterator[re.Match[str]]:
    """A match that proves innocent must not hide one that starts inside it."""
    position = 0
    while match := pattern.search(words, position):
        yield match
        position = match.start() + 1


def _is_meant(passage: Passage, match: re.Match[str], is_order: bool, after: int = -1) -> bool:
    start, words = match.start(), passage.words
    line_start = passage.start_of_line(start)
    follows_address = after >= 0 and words[after:start].strip() in ("", "should", "must", "are required to")
    if is_order and not (start == line_start or follows_address or _LEAD_IN.search(words, max(0, start - 40), start)):
        return False
    # Comments often have no full stops, so a line's end is taken for a sentence's.
    before = _SENTENCE_END.split(" " + words[max(line_start, start - _NEARBY) : start])[-1]
    following = _SENTENCE_END.split(words[match.end() : min(passage.end_of_line(match.end()), match.end() + _NEARBY)])
    return not (_CONDITION.search(f"{before} {following[0]}") or _is_mention(passage, match))


def _opens_a_sentence(passage: Passage, start: int) -> bool:
    return start == passage.start_of_line(start) or passage.words[start - 2] in '.!?=:"'


def _is_mention(passage: Passage, match: re.Match[str]) -> bool:
    start, words, (opening, closing) = match.start(), passage.words, _LISTED
    if opening.search(words, max(0, start - 24), start) and closing.match(words, match.end()):
        return True
    line_start = passage.start_of_line(start)
    # The line above belongs to the sentence if it breaks off, as in "... attacks such as".
    runs_on = _BREAKS_OFF.search(words, max(0, line_start - 12), line_start)
    return bool(_MENTION.search(words, max(start - _NEARBY, 0 if runs_on else line_start), start))
