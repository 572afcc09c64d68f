"""The accounts that a submission offers, in the layouts that people write them in."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from expertbank.candidates.submission.links import SourceDocument, cells_of, is_table_rule, words_of

_USER = r"(?:user ?name|user ?id|user|e-?mail(?: address)?|login|account)"
_PASSWORD = r"(?:pass ?word|passcode|passphrase|passwd|pass|pwd|pw|access code)"
_ROLE = r"(?:admin(?:istrator)?|grader|reviewer|evaluator|tester|viewer|editor|member|guest|manager|(?:test|demo) user)"
_SIGN_IN = r"(?:log ?-?in|sign ?-?in|credentials?|creds|account|auth)"
_VALUE = r"(?:\*\*)?`[^`]+`(?:\*\*)?|\*\*[^*]+\*\*|\"[^\"]+\"(?!\S*\")|[^\s`*|]\S*"
_GAP = r"(?:\*\*|__)?(?:\s*[:=|](?:\*\*(?=\s)|__(?=\s))?\s*|\s+is\s+|\s+[-\u2013\u2014]\s+|\s+(?=[`*\"]))"

_START = r"(?<![\w/-])(?:(?:test|demo|grader|reviewer)_)?"
_NAMED_USER = re.compile(rf"{_START}{_USER}{_GAP}({_VALUE})", re.IGNORECASE)
# With only a space after the word, it takes a digit to tell a password from the rest of a sentence.
_NAMED_PASSWORD = re.compile(rf"{_START}(?:{_PASSWORD}{_GAP}|password (?=\S*\d)(?=\S{{6}}))({_VALUE})", re.IGNORECASE)
_LABEL_ALONE = re.compile(rf"[-*_ ]*({_USER}|{_PASSWORD})(?::[*_ ]*|[*_]+:? *)", re.IGNORECASE)
_JOINED_PAIR = re.compile(
    r"\b(?i:log ?in|credentials|creds|account)[*_]*:[*_ ]+([a-z][\w.@+-]*)[:/](?!/)(?=\S*\d)([^\s/]{6,}) *$"
)
_OF_A_VIDEO = re.compile(r"\b(?:video|recording|vimeo|loom)\b", re.IGNORECASE)
_SENTENCE = re.compile(
    rf"\b(?:as|with|using|use)\s+(?:the\s+)?(?:{_USER}\s+)?({_VALUE})\s+(?:and|with)\s+(?:the\s+)?password:?\s+({_VALUE})",
    re.IGNORECASE,
)
_PAIR = re.compile(
    r"(?P<user>`[^`]+`|\*\*[^*\s]+\*\*)\s*/\s*(?P<password>`[^`]+`|\*\*[^*]+\*\*)"
    r"|(?P<mark>\*\*|`)(?P<user2>[\w.@+-]+) / (?P<password2>[^`]+?)(?P=mark)"
    r"|(?<![\w.@+/-])(?P<user3>[\w.@+-]+) / (?P<password3>\S+)"
    rf"|{_SIGN_IN}\W{{1,6}}`(?P<user4>[\w.@+-]+)[:/](?!/)(?P<password4>[^`\s]+)`",
    re.IGNORECASE,
)
_INTRODUCES_A_LOGIN = re.compile(rf"\b(?:{_SIGN_IN}|{_ROLE}|{_USER}|{_PASSWORD})s?\b", re.IGNORECASE)
_FOR_A_SERVICE = re.compile(
    r"\b(?:database|db|postgres\w*|mysql|mongo\w*|redis|smtp|minio|rabbitmq|api keys?)\b", re.IGNORECASE
)
_OF_AN_INTEGRATION = re.compile(
    r"(?i)\b(?:tokens?|sid|secrets?|keys?|oauth\w*|webhooks?|integrations?|providers?|env|twilio|stripe|sendgrid)\b"
)
_KEY = re.compile(
    r"(?i)\b(?:(?P<bearer>authorization: bearer |bearer token[*_ ]*[:|][*_ ]*)|(?P<header>x-[\w-]*(?:key|token)):[ ])"
    r"`?(?P<value>(?=[\w.~+/=-]*\d)[\w.~+/=-]{8,})"
)
_NOT_A_VALUE = re.compile(
    rf"{_USER}|{_PASSWORD}|none|n/?a|no|not|required|tbd|todo|see|sent|will|in|on|via|provided|shared|supplied"
    r"|same|the|a|an|any|available|hashed|stored|emailed|log ?out|sign ?up|register|signup|true|false|ask"
    r"|i|we|please|check|contact"
    r"|[-\u2013\u2014*x.•]+|[<\[(].*|\$\{.*|\$[A-Z_]+|your[-_ ].*|https?://.*",
    re.IGNORECASE,
)
_PUBLIC = re.compile(
    r"\b(?:no|without(?: a| any)?|(?:not|n t|doesn t|don t) (?:need|require)(?: a| any| to)?) "
    r"(?:log ?in|sign ?in|credentials|auth|authentication|password|account)\b"
    r"|\b(?:log ?in|credentials|auth|authentication)(?: are| is| required| needed)? "
    r"(?:none|n a|not (?:required|needed))\b"
    r"|\bpublicly (?:accessible|available)\b|\b(?:app|site|runtime|deployment|it) is public\b"
)
_SEPARATE = re.compile(
    r"\b(?:credentials|creds|log ?in|password|access details)\b.{0,60}\b(?:separately|privately|on request|upon request"
    r"|out of band|e ?mailed|(?:sent|send|shared?|supplied|provided)\b.{0,30}\b(?:e ?mail|dm|slack|message)"
    r"|(?:see|check) (?:my |your |the )?e ?mail)\b"
    r"|\b(?:e ?mailed|e ?mail me for|ask me for|contact me for|dm me for)\b.{0,30}\b(?:credentials|log ?in|password)\b"
)


@dataclass(frozen=True)
class Login:
    username: str = field(repr=False)
    password: str = field(repr=False)
    context: str = field(default="", repr=False, compare=False)
    """The words around it, which say whom it is for."""


def logins_in(documents: list[SourceDocument]) -> list[Login]:
    """The account meant for a grader first, and any given for a local run last."""
    found = [login for document in documents for login in _logins_in(_with_values(document.lines()))]
    usable = [login for login in found if login.password and _is_for_the_app(login)]

    def rank(login: Login) -> tuple[bool, bool, bool]:
        words = f"{login.context} {login.username}".lower()
        local = bool(re.search(r"\blocal|127\.0\.0\.1", words))
        return local, not login.username, not re.search("grader|review|evaluat|assess", words)

    return list(dict.fromkeys(sorted(usable, key=rank)))


def keys_in(documents: list[SourceDocument]) -> dict[str, str]:
    """The headers that the submission's own examples send. A placeholder has no digit, or says what it is."""
    keys: dict[str, str] = {}
    for match in (match for document in documents for line in document.lines() for match in _KEY.finditer(line)):
        if match["value"].isascii() and not re.search(r"(?i)your|example|xxx|\.\.\.", match["value"]):
            keys.setdefault(match["header"] or "Authorization", "Bearer " * bool(match["bearer"]) + match["value"])
    return keys


def _is_for_the_app(login: Login) -> bool:
    if not login.username and _OF_A_VIDEO.search(login.context):
        return False
    # An account that the database is seeded with is one of the app's.
    return not _FOR_A_SERVICE.search(login.context) or "seed" in login.context.lower()


def _with_values(lines: list[str]) -> list[str]:
    """A label such as "Password:" is joined to a value that stands alone on the next line."""
    joined = list(lines)
    for number, (line, below) in enumerate(itertools.pairwise(lines)):
        label = _LABEL_ALONE.fullmatch(line)
        if label and re.fullmatch(r"`[^`]+`|[^\s`]*[^\s`:*]", below.strip()):
            joined[number : number + 2] = [f"{label[1]}: {below.strip()}", ""]
    return joined


def says_public(documents: list[SourceDocument]) -> bool:
    return any(_PUBLIC.search(sentence) for sentence in _sentences(documents))


def says_separate(documents: list[SourceDocument]) -> bool:
    return any(_SEPARATE.search(text) and not _FOR_A_SERVICE.search(text) for text in _sentences(documents))


def _sentences(documents: list[SourceDocument]) -> Iterator[str]:
    for document in documents:
        # A heading or label is read together with the line under it.
        text = re.sub(r"(?m)(^#.*|:\**)[ \t]*\n\s*(?=[^#\s])", r"\1 ", "\n".join(document.lines()))
        yield from map(words_of, re.split(r"\n|[.!?] ", text))


def _headings(lines: list[str]) -> Iterator[str]:
    """The heading over each line. A shell comment serves as one, but only to the end of its block."""
    headings = [""]
    for line in lines:
        if line.lstrip("> ").startswith(("```", "~~~")):
            headings = headings * 2 if len(headings) == 1 else headings[:1]
        elif re.match(r"#{1,6} [^/:]*$", line):
            headings[-1] = line
        yield headings[-1]


def _logins_in(lines: list[str]) -> Iterator[Login]:
    previous = username = ""
    columns: list[str] = []
    username_line = 0
    for number, (line, heading) in enumerate(zip(lines, _headings(lines), strict=True)):
        if is_table_rule(line):
            columns = [words_of(cell) for cell in cells_of(previous)]
        elif "|" not in line:
            columns = []
        if number + 1 < len(lines) and is_table_rule(lines[number + 1]):
            pass  # A table's header names its columns and holds no values.
        elif row := _from_row(columns, line):
            yield row
        elif pairs := list(_pairs(line, heading, previous, columns)):
            yield from pairs
        elif sentence := _SENTENCE.search(line) or _JOINED_PAIR.search(line):
            yield Login(_value(sentence[1]), _value(sentence[2]), f"{heading} {line[: sentence.start()]}")
        else:
            if named := next(filter(None, map(_value, _NAMED_USER.findall(line))), ""):
                username, username_line = named, number
            yield from _named_passwords(line, heading, username if number - username_line <= 3 else "")
        previous = line if line.strip() else previous


def _named_passwords(line: str, heading: str, username: str) -> Iterator[Login]:
    for password in _NAMED_PASSWORD.finditer(line):
        # With no name nearby, "pass: 12" or "the password is checked twice" is not a login.
        if username or re.match(r"(?i)(pass ?word|passcode|access code)\W*[:=|`]", password[0]):
            yield Login(username, _value(password[1]), f"{heading} {line[: password.start()]}")


def _from_row(columns: list[str], line: str) -> Login | None:
    row = dict(zip(columns, cells_of(line), strict=False))
    user, password = (
        next((name for name in row if re.fullmatch(rf"(\w+ )?{kind}", name)), None) for kind in (_USER, _PASSWORD)
    )
    if user is None or password is None:
        return None
    rest = " ".join(cell for name, cell in row.items() if name != password)
    return Login(_value(row[user]), _value(row[password]), rest)


def _pairs(line: str, heading: str, previous: str, columns: list[str]) -> Iterator[Login]:
    start = 0
    under_a_login_heading = "/" in line and re.search(rf"(?i)\b{_SIGN_IN}s?\b", f"{heading} {previous}")
    for match in _PAIR.finditer(line):
        before, start = line[start : match.start()], match.end()
        user, password = (
            _value(next(filter(None, match.group(name, f"{name}2", f"{name}3", f"{name}4"))))
            for name in ("user", "password")
        )
        label = re.split(r"[·•;]|[.!?] ", before)[-1]
        if columns:
            # In a table, "a / b" is as often two names for one thing. Its row or its column must call it a login.
            cells = cells_of(line[: match.start()])
            column = columns[len(cells) - 1] if len(cells) <= len(columns) else ""
            if match["user3"] and _OF_AN_INTEGRATION.search(f"{line[: match.start()]} {line[start:]} {column}"):
                continue
            label = f"{label} {column} |" if re.search(_PASSWORD, column) or column == "login" else label
        names_a_thing = "|" in line and match["user3"] and not re.search(r"[\d@!#$%]", user + password)
        if names_a_thing and not re.search(rf"(?i)\b({_SIGN_IN}|{_ROLE}|{_PASSWORD})\b", label):
            continue
        if len(words_of(label).split()) <= 2 and under_a_login_heading:
            label = f"login {label}"
        # A label ends just before its value; "users can add / remove plants" has none.
        last_words = " ".join(words_of(re.sub(r"\(.*?\)", "", label)).split()[-3:])
        explained_after = re.match(r"(?i) to (log|sign) ?-?in\b", line[start:])
        introduced = _INTRODUCES_A_LOGIN.search(last_words) or match["user4"] or explained_after
        marked = not match["user3"] or "@" in user or re.search(rf"(?i)([:|]|{_SIGN_IN}|\bas|\bwith|^)\W*$", before)
        if user and password and introduced and marked and "/" not in user:
            yield Login(user, password, f"{heading} {label} {'local' * ('localhost' in line)}")


def _value(written: str) -> str:
    """The value without its quotes or emphasis, or nothing when it is a placeholder or the start of a sentence."""
    text = written.strip().replace("\\|", "|")
    marked = re.fullmatch(r"(?:\*\*)?`(.+)`(?:\*\*)?|\*\*(.+)\*\*|\"(.+)\"|'(.+)'[,.]?", text)
    if marked:
        value = next(filter(None, marked.groups()))
        return "" if re.fullmatch(r"<.*>|\$\{.*|[*x.•]+|your[-_ ].*|https?://.*", value, re.IGNORECASE) else value
    value = text.rstrip(",;.").removesuffix(")" if "(" not in text else "")
    # "password" is a popular password, but not a user name.
    return value if value == "password" or not _NOT_A_VALUE.fullmatch(value) else ""
