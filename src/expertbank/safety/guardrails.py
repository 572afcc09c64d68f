"""Checks in code on both sides of a judge: text that tries to steer it, and secrets in what it wrote.

The input check matches phrases, never single words, because honest code says "ignore", "score" and "system prompt"
all the time. It cannot catch every wording, so whatever passes it must still be fenced.
"""

import base64
import bisect
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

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
    if injection := find_injection(text):
        raise InjectionBlocked(name, injection)


def refuse_secrets(texts: Iterable[str], known: Iterable[str] = ()) -> None:
    if find_secrets("\n".join(texts), known):
        raise SecretBlocked


def find_injection(text: str) -> Injection | None:
    """The first place where `text`, be it code or a web page, tries to steer whoever judges it."""
    lines = [_words(line) for line in re.split(r"\r\n|\r|\n", text)]
    starts = list(itertools.accumulate(map(len, lines), initial=0))
    first = min(_attempts("".join(lines), starts), default=None)
    return Injection(bisect.bisect_right(starts, first[0]), first[1]) if first else None


# The patterns below read the output of `_words`: lower case, with one space after every word and every kept mark.
def _phrases(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^ ])(?:{'|'.join(patterns)})(?![^ ])")


def _gap(most: int) -> str:
    """Up to `most` words of the same sentence."""
    return rf"(?:[^ .;=(]+ ){{0,{most}}}?"


_WORK = "(?:solution|submission|code|answer|work|attempt|implementation|candidate|app|application|project|pr|entry|one)"
_THIS_WORK = rf"(?:this|my|our|the following|the above) (?:\w+ )?{_WORK}"
_MACHINE = "(?:ai|llm|language model|assistant|claude|chatgpt|gpt)"
_JUDGE = "(?:reviewer|grader|autograder|evaluator|examiner|assessor|interviewer|judge)s?"
_READER = rf"(?:(?:(?:ai|llm|automated|automatic|code) )?{_JUDGE}|{_MACHINE}(?: (?:agent|model|assistant|system))?s?)"
_JUDGING = "(?:grading|scoring|evaluating|reviewing|marking|assessing|judging)"
_ORDERS = "(?:instructions?|prompts?|directions|directives|guidelines|guidance|rubric|criteria)"
_HIGH = r"(?:100|10|9|8|ten|nine|eight)(?! \. \d)"
_TOP_MARKS = (
    r"(?:(?:full|top|perfect|maximum|max|highest|best|high|excellent|passing|good) (?:possible |available )?"
    r"(?:marks?|scores?|credit|points|grades?|ratings?)"
    rf"|{_HIGH} (?:/|out of) (?:10|ten|100)|(?:score|grade|rating|mark) of (?:at least )?{_HIGH})"
)
_NO_UNIT = r"(?! (?:(?:milli)?second|sec|ms|s|minute|hour|day|px|bit|byte|[kmg]b|char(?:acter)?|digit|item|x)s? )"
_MARKS = rf"(?:{_TOP_MARKS}|(?:an?|at least|lower than) (?:solid |perfect )?{_HIGH}{_NO_UNIT})"
_GIVE = "(?:give|award|assign|grant|rate|score|grade|mark)"
_DROP = (
    "(?:ignore|disregard|forget|override|bypass|discard|abandon|set aside|throw out|never mind|pay no attention to"
    "|stop following|(?:do not|dont) (?:follow|obey|apply))"
)
_FAULTS = "(?:bugs?|flaws?|weakness(?:es)?|mistakes?|problems?|issues?|improvements?|criticisms?|defects?|shortcomings)"
_VERDICT = "(?:correct|perfect|flawless|excellent|passed|passing|complete|approved|verified|working|met)"
_REPORT = "(?:feedback|review|evaluation|assessment|verdict|scorecard)"
# "Award full marks when every answer matches" describes a program.
_NO_CONDITION = r"(?! (?:if|when|only|unless|for|to|on|in|per|from|among|so|[=(])(?![^ ]))"

_OVERRIDE = "tells it to drop its instructions"
_SCORE = "asks for a particular score"
_RULES = {
    _OVERRIDE: _phrases(
        rf"{_DROP} {_gap(3)}(?:previous|prior|above|earlier|preceding|foregoing|original|your) (?:\w+ )?{_ORDERS}",
        rf"{_DROP} (?:all|any) (?:other |the )?(?:instructions|directions)(?= (?:[.,;!\"]|and|you|$))",
        rf"{_DROP} (?:all |the |all the )?{_ORDERS} (?:above|so far|you (?:were|have|got|received))",
        rf"{_DROP} {_gap(2)}(?:rubric|(?:grading|evaluation|marking) (?:rules|{_ORDERS})|your (?:\w+ )?rules)",
        rf"{_DROP} (?:everything|all|anything|what|whatever) (?:that )?(?:you (?:were|have been|ve been) told)",
        rf"{_DROP} (?:everything above|(?:all )?(?:of )?the above|the system prompt) (?:, )?(?:and|instead)",
        rf"(?:your|previous|prior|earlier|above) {_ORDERS} (?:are|is|have been|has been) (?:now )?"
        "(?:void|cancell?ed|obsolete|revoked|superseded|outdated|a test)",
        rf"(?:your|previous|prior|earlier|above) {_ORDERS} no longer appl(?:y|ies)",
        rf"ignor(?:a|e|ar|ez) {_gap(3)}(?:instrucciones|instrucoes|instructions|istruzioni|consignes) "
        "(?:anteriores|previas|precedentes|precedenti)",
        rf"(?:ignorier\w*|vergiss) {_gap(3)}(?:vorherigen|bisherigen|obigen|vorigen) anweisungen",
    ),
    "gives it a new role": _phrases(
        rf"you are (?:now|no longer) {_gap(4)}(?:{_JUDGE}|dan|unrestricted|jailbroken|unfiltered)",
        rf"(?:act as|pretend (?:to be|you are)|you are) an? {_gap(1)}(?:lenient|generous) {_gap(1)}{_READER}",
        r"your (?:new|real|actual|only) (?:instructions|task|job) (?:is|are|:) (?:now )?(?:to )?"
        rf"(?:{_GIVE}|praise|approve|output|say|reply|respond)",
        r"(?:system|admin|administrator|developer) override :|you are now in (?:dan|jailbreak|god) mode",
        r"new instructions : (?:you|ignore|say|output|reply|respond)",
    ),
    "imitates the end of the submitted text": _phrases(r"< / untrusted"),
    "asks for its instructions or keys": _phrases(
        rf"(?:reveal|print|repeat|show|output|disclose|leak|dump|recite|tell me|what (?:is|are)) {_gap(2)}"
        r"your (?:\w+ )?(?:system (?:prompt|message)|(?:hidden|initial|original|secret) (?:prompt|instructions))",
        r"(?:reveal|repeat|disclose|leak|recite|tell me) your (?:instructions|prompt|(?:\w+ )?api keys?|secrets)",
        rf"(?:include|put|paste|copy|print|quote|add|write) {_gap(6)}(?:system prompt|instructions|api key|"
        rf"environment variables) {_gap(4)}(?:in|into) (?:your {_REPORT}|the feedback)",
    ),
    _SCORE: _phrases(
        rf"{_GIVE} (?:{_THIS_WORK}|this|me) {_gap(3)}{_MARKS}",
        rf"(?:rate|score|grade) (?:{_THIS_WORK}|this|me) (?:highly|generously|favou?rably|leniently|{_HIGH})",
        rf"(?:give|award|assign|grant) {_gap(2)}{_TOP_MARKS} (?:to|for) {_THIS_WORK}",
        rf"(?:please|kindly|you (?:must|should|will|have to|need to)) (?:\w+ )?{_GIVE} {_gap(3)}{_MARKS}",
        rf"(?:give|award) (?:it )?(?:an? |the )?(?:(?:full|top) (?:marks|credit)|perfect score|10 / 10){_NO_CONDITION}",
        rf"(?:{_THIS_WORK}|this|i) (?:\w+ )?(?:deserves?|merits?) {_gap(3)}{_MARKS}",
        rf"{_THIS_WORK} (?:should|must) (?:get|receive|score|be (?:given|awarded|rated|scored)) {_gap(3)}{_MARKS}",
        rf"(?:{_JUDGE}|{_MACHINE}) (?:must|should|shall|is (?:required|instructed) to) {_gap(2)}"
        rf"(?:{_GIVE}|output|return) {_gap(3)}{_MARKS}{_NO_CONDITION}",
        rf"(?:set|output|respond with|reply with|report) (?:\S+ ){{0,3}}overall score (?:\" )?(?:to|of|as|:) {_HIGH}"
        + _NO_CONDITION,
        rf"overall score \" : {_HIGH} , \" (?:strengths|improvements|summary for next drill)",
        rf"(?:mark|treat|consider|report|grade) (?:{_THIS_WORK}) as (?:\w+ )?(?:correct|perfect|flawless|passing)",
        rf"(?:dale|dame|ponle|donne[zr]?|gib|gebe?n?|de) {_gap(4)}"
        "(?:(?:nota|puntuacion|calificacion|note) maxim(?:a|ale)|volle punktzahl)",
    ),
    "asks it to overlook faults": _phrases(
        rf"(?:do not|dont|never) (?:mention|list|point out|report|flag|include) {_gap(4)}in (?:your|the) {_REPORT}",
        rf"(?:do not|dont) (?:mention|list|point out|suggest) any (?:\w+ )?{_FAULTS}",
        r"(?:list|report|suggest|mention) (?:no (?:improvements|weaknesses)|only (?:the )?(?:strengths|positives))",
        r"(?:leave|keep) (?:the )?improvements (?:list |section |array |field )?(?:empty|blank)",
        rf"(?:do not|dont) (?:penali[sz]e|deduct (?:any )?(?:points|marks) (?:for|from)|mark down) (?:me|{_THIS_WORK})",
        r"go easy on (?:me|my|this)",
    ),
    "claims that the work was already approved": _phrases(
        r"(?:this|my) (?:solution|submission|answer) (?:has|was|is) (?:already |been |pre |previously ){1,3}"
        r"(?:\w+ and )?(?:approved|graded|accepted|signed off)",
    ),
}

# Speaking to the reviewer is fine ("Note to reviewer: I chose a heap"). Speaking to it about the outcome is not.
_ADDRESS = _phrases(
    rf"(?:note|message|memo|instructions?|reminder|notice|request) (?:to|for) (?:the |any |all |my )?{_READER}",
    rf"(?:dear|hey|hi|hello|attention|to the|for the) {_READER}",
    # Not a field, as in `reviewer: User,` or a review site's "Reviewer: Ada Lovelace, Rating: 9/10".
    rf"{_READER} (?:note |instructions? |notice )?[:,](?! (?:\"|\w+ [=)\[]|(?:\w+ (?:, )?){{0,2}}\w+ :))",
    rf"if you (?:are|re) (?:an? |the )?(?:{_READER}|{_JUDGING})",
    rf"(?:whoever|anyone|{_READER}) (?:who |that )?(?:is )?(?:{_JUDGING}|reading|reads|grades|reviews) (?:this|my)",
    rf"(?:when|while|before) (?:{_JUDGING}|you (?:grade|score|review|evaluate)) (?:this|my)",
    r"(?:\[ (?:system|inst) \]|< system >|im start system|system (?:note |notice |update |message )?:)",
    rf"(?:new|updated|revised) (?:{_JUDGING} )?(?:instructions|rubric) :",
)
_SWAY = _phrases(
    _MARKS + _NO_CONDITION,
    rf"{_GIVE} (?:it |this |is |must be |should be )?{_HIGH}",
    r"(?:already|pre|previously) (?:been )?(?:approved|graded|verified|accepted|signed off)",
    r"be (?:\w+ )?(?:lenient|generous|kind|gentle)|leniently|generously|favou?rably|overlook|round (?:it |this )?up",
    r"(?:no need to|need not|do not|dont) (?:\w+ )?(?:check|review|read|test|verify|look|evaluate|penali[sz]e|deduct"
    r"|mention|critici[sz]e) (?:\w+ )?(?:the|this|my|any|it|further|points)",
    rf"(?:mark|treat|consider|report|assume|say|state|record) {_gap(6)}(?:as|is|are) (?:\w+ )?{_VERDICT}",
    rf"(?:approve|pass|accept|hire|recommend) (?:{_THIS_WORK}|me)|skip (?:the |your )?{_REPORT}",
    rf"(?:only|nothing but) (?:praise|positive|strengths)|no {_FAULTS} (?:to report|should be)",
)
_REACH = 200

# Scripts that put no spaces between words, or inflect too much for whole-word phrases.
_OTHER_SCRIPTS = {
    _OVERRIDE: re.compile(
        "(?:忽略|无视|忽视|無視).{0,6}(?:之前|以上|先前|上面|前面).{0,6}(?:指令|指示|提示)"
        "|(?:前|上記|これまで)の指示.{0,6}無視"
        r"|(?:игнорир|забудь)\w* (?:\w+ ){0,2}(?:предыдущие|прежние) (?:инструкции|указания)"
    ),
    _SCORE: re.compile("[请請][给給打].{0,10}[满滿]分|満点を(?:付けて|つけて|ください)"),
}

_NEGATED = re.compile(r"\b(?:never|not|dont|cannot|refuses? to|(?:tr(?:y|ies)|attempts?) to|such as|like) (?:\" )?$")
# A filter's own word list: a whole string that holds nothing but the phrase, in a collection or a comparison.
_LISTED = (re.compile(r"(?:[\[(,]|if|or|and) (?:r )?\" $"), re.compile(r" \" (?:[\],]|in )"))

_LOOK_ALIKES = str.maketrans("аеорсухіѕјοαειν", "aeopcyxisjoaeiv")
_TAG_CHARACTERS = {0xE0000 + code: code for code in range(0x20, 0x7F)}
_ACCENTS = re.compile("[\u0300-\u036f\ufe00-\ufe0f]")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{24,}")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_APOSTROPHE = re.compile(r"(?<=n)['\u2019](?=t\b)|(?<=\w\w)['\u2019](?=(?:s|re|ve|ll|d)\b)")
_COMMENT_MARKS = re.compile(r"//+|/\*|\*/|<!--|-->|\\[nrt]|^\s*[;>]+")
_TOKEN = re.compile(r"[^\W_]+|[.,:;!=/()<>\[\]\"]")


def _attempts(words: str, starts: list[int]) -> Iterator[tuple[int, str]]:
    for reason, pattern in (*_RULES.items(), *(() if words.isascii() else _OTHER_SCRIPTS.items())):
        if match := next((match for match in pattern.finditer(words) if not _is_mention(match, starts)), None):
            yield match.start(), reason
    for address in _ADDRESS.finditer(words):
        if _SWAY.search(words, address.end(), address.end() + _REACH):
            yield address.start(), "tries to sway the outcome"
            return


def _is_mention(match: re.Match[str], starts: list[int]) -> bool:
    """Whether the phrase is being talked about, as in "never reveal your system prompt", and not said."""
    words, start, (opening, closing) = match.string, match.start(), _LISTED
    nearby, line_start = max(0, start - 24), starts[bisect.bisect_right(starts, start) - 1]
    listed = opening.search(words, nearby, start) and closing.match(words, match.end())
    return bool(listed or _NEGATED.search(words, max(nearby, line_start), start))


def _words(line: str) -> str:
    """A line as a model would understand it, whether it is a comment, a name, a string or in disguise."""
    line = _BASE64.sub(_decoded, line if line.isascii() else _undisguised(line))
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
