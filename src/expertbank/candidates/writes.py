"""Telling a read from a write and from a deletion, by the words around it. Searches and chats are often POSTs too."""

import re
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import urlsplit

from expertbank.candidates.submission.links import words_of


class Effect(StrEnum):
    READ = "read"
    WRITE = "write"
    DELETION = "deletion"

    @property
    def held_back(self) -> str:
        return f"a {self} was held back, since the point does not have `{_KEYS[self]}: true`"


_KEYS = {Effect.WRITE: "writes", Effect.DELETION: "deletes"}
_DELETES = re.compile(r"\b(delete|remove|destroy|erase|purge|trash|wipe|truncate|(clear|reset|drop) (all|every\w+))\b")
_EMPTIES = re.compile(r"\b(clear|reset|drop)$")
_WRITES = re.compile(
    r"\b(save|add|create|insert|write|update|edit|set|rename|move|archive|publish|upload|import|ingest|pay|buy|checkout"
    r"|approve|reject|invite|register|signup|sign up|seed|commit|cancel|subscribe"
    r"|(send|post) (\w+ )?(e ?mail|sms|text|payment|tweet|reply|order|invoice)s?)\b"
)
_READS = re.compile(
    r"\b(search|find|filters?|query|lookup|look up|ask|question|chat|sort|next|previous|more|list|show|view|preview"
    r"|export|download|refresh|graphql|log ?in|sign ?in|token|session|agent|assistant|completions?|conversations?"
    r"|threads?|answer|generate|predict|analy[sz]e|summari[sz]e|translate|calculate|compare|explain|recommend|rag|mcp)\b"
    # Gradio, Dash and Socket.IO carry every event this way, so only the control's label can tell.
    r"|\b(queue join|gradio api (call|run)|dash update component|socket io)\b"
)
_SENDS = re.compile(r"send( (a )?(message|prompt|question))?|(type |enter )?(a |your )?(message|prompt)( here)?")
_REACHES_PEOPLE = re.compile(r"\b(contact|e?mails?|sms|tweets?|orders?|payments?|feedback|comments?|posts?)\b")
# What these change is the view or the grader's own conversation, not the app's records.
_OF_THE_VIEW = re.compile(
    r"\b(add|create|remove|clear|reset|set|update) (all |a |new )?(filter|search|selection|sort|zoom|view|chat|session"
    r"|thread|conversation)s?\b|\b(chat|session|thread|conversation)s? create\b|\bdash update component\b"
)
_ALWAYS_READS = re.compile(r"/Listen/channel$|:(runQuery|runAggregationQuery|batchGet|lookup)$|/(v1/token|heartbeat)\b")
_MUTATION = re.compile(r'"query"\s*:\s*"(?:\s|\\[nrt])*mutation\b([^"]{0,200})')
_TOOL_CALL = re.compile(r'"tools/call".*?"name"\s*:\s*"([^"]+)"', re.DOTALL)
_OVERRIDE = re.compile(r'(?i)\b(?:_method|_?action|intent|op)(?:=|"\s*:\s*")(?:delete|remove|destroy)')
_ASKS = re.compile(r'"(messages|prompt|question)"\s*:')


@dataclass(frozen=True)
class Permissions:
    writes: bool = False
    deletes: bool = False

    def allow(self, effect: Effect) -> bool:
        return {Effect.WRITE: self.writes, Effect.DELETION: self.deletes}.get(effect, True)


def effect_of_label(text: str) -> Effect:
    """Of a control, a dialog's question, a path or a tool's name."""
    words = _OF_THE_VIEW.sub("", _words(text))
    if _DELETES.search(words):
        return Effect.DELETION
    return Effect.WRITE if _WRITES.search(words) else Effect.READ


def effect_of_request(method: str, url: str, body: str, control: str | None) -> Effect:
    """`control` is the label of what was just used, or None while a page loads by itself."""
    path = urlsplit(url).path
    if method in ("HEAD", "OPTIONS") or (method == "POST" and _ALWAYS_READS.search(path)):
        return Effect.READ
    if method == "GET":
        # Small apps delete through a plain link.
        deletes = control is not None and re.search(r"\b(delete|remove|destroy)\b", _words(path))
        return Effect.DELETION if deletes else Effect.READ
    if "/_stcore/upload_file/" in path:  # To replace the grader's own upload, Streamlit deletes the one before.
        return Effect.WRITE
    mutation, tool = _MUTATION.search(body), _TOOL_CALL.search(body)
    named = [path, control or "", mutation[1] if mutation else "", tool[1] if tool else ""]
    effects = set(map(effect_of_label, named))
    empties = _EMPTIES.search(_OF_THE_VIEW.sub("", _words(path))) and "chat" not in path
    if method == "DELETE" or Effect.DELETION in effects or empties or _OVERRIDE.search(body):
        return Effect.DELETION
    if method != "POST" or mutation or Effect.WRITE in effects:
        return Effect.WRITE
    return Effect.READ if control is None or _is_a_question(_words(path), _words(control), body) else Effect.WRITE


def effect_of_tool(name: str, read_only: bool | None, destructive: bool | None) -> Effect:
    """A server's own hints can make a tool count for more than its name says, but cannot hide a deletion."""
    named = effect_of_label(name)
    if named is Effect.DELETION or (destructive and not read_only):
        return Effect.DELETION
    return named if read_only is None else Effect.READ if read_only else Effect.WRITE


def _is_a_question(path: str, label: str, body: str) -> bool:
    if _READS.search(f"{label} {path}") or _ASKS.search(body):
        return True
    return bool(_SENDS.fullmatch(label)) and not _REACHES_PEOPLE.search(path)


def _words(text: str) -> str:
    return words_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))
