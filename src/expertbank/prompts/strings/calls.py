"""What a call does with strings: joins, trims or fills them, sends them to a model, or shows them to a person."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from expertbank.prompts.strings.pieces import Pieces, dedented, joined, stripped, words_of
from expertbank.prompts.strings.placeholders import with_positions
from expertbank.prompts.strings.syntax import Node, code_of, variable
from expertbank.prompts.strings.values import Maker, Site, Value, as_message, pair_keys, pair_turns, role_named

_TIDIERS: dict[str, Callable[[Pieces], Pieces]] = {
    **dict.fromkeys(("strip", "trim"), stripped),
    **dict.fromkeys(("lstrip", "trimStart"), lambda pieces: stripped(pieces, right=False)),
    **dict.fromkeys(("rstrip", "trimEnd"), lambda pieces: stripped(pieces, left=False)),
    "dedent": dedented,
    "cleandoc": lambda pieces: stripped(dedented(pieces, from_line=1)),
    **dict.fromkeys(("stripIndent", "outdent", "codeBlock"), lambda pieces: stripped(dedented(pieces))),
}
_KEEPS_ITS_RECEIVER = ("filter", "flat", "replace", "replaceAll", "render", "substitute", "safe_substitute", "copy")
_WRAPS = re.compile(r"\w*Template|from_?[tT]emplate|from_string|raw|str|String|freeze")
_MESSAGE = re.compile(r"(?i)_?(?:create|add|make)?_?(system|human|user|ai|assistant)_?(?:chat)?_?(?:message|prompt)\w*")
_MODEL = "(llm|gpt|claude|openai|anthropic|gemini|ollama)"
_TO_A_MODEL = re.compile(
    r"(?i)(completions?|messages|responses)\.(a?create|stream|parse)$|(generate|stream)_?(text|object|content)\w*$"
    rf"|{_MODEL}\w*\.a?(invoke|call|chat|complete|predict|generate|ask)\w*$|(call|ask|query|invoke|run)_?{_MODEL}$|\bllm$"
    r"|chat_?completion\w*$|(model|chat)\.a?(invoke|predict|generate)$|\ba?completion$"
)
_TO_A_PERSON = re.compile(
    r"(?i)(^|[._])(log|logger|logging|console|warnings|click|typer|inquirer|questionary|toast|re|st|gr|i18n)(\(\))?\."
    r"|(^|[._])(print\w*|echo|debug|info|warn|warning|error|exception|critical|input|confirm\w*|alert|getpass|gettext"
    r"|execute\w*|add_argument|add_parser|option|argument|describe|it|test|expect|t|_|sql|css|html|gql|styled|regexp"
    r"|show\w*message|argumentparser|addhelptext)$|(error|exception|warning)$|^prompt\.ask$"
)
AnySite = TypeVar("AnySite", bound=Site)


@dataclass(frozen=True)
class Call:
    callee: Node
    receiver: Value
    function: Value | None
    """Where the file itself defines it."""
    nodes: Sequence[Node]
    values: Sequence[Value]
    named: dict[str, Value]


def site_inside(callee: Node, site: AnySite) -> AnySite:
    name = _dotted(callee)
    if _TO_A_MODEL.search(name):
        # The variable takes the model's answer, and so is no name for the question.
        return replace(site, is_aside=False, label=() if site.scope else site.label)
    return replace(site, is_aside=True) if _TO_A_PERSON.search(name) else site


def site_of_argument(callee: Node, argument: Node, site: AnySite) -> AnySite:
    passes = callee.name in (*_TIDIERS, "join") or _WRAPS.fullmatch(callee.name)
    return site if passes or argument.kind in ("record", "list") else site.under(callee.name)


def as_items(values: Sequence[Value], nodes: Sequence[Node]) -> list[Value]:
    """A list in a list was spread, and an item that is not known is a variable."""
    items: list[Value] = []
    for value, node in zip(values, nodes, strict=True):
        is_known = value.strings or value.fields or value.number
        items += value.items or [value if is_known else Value(unknown=[variable(node)])]
    return items[:10_000]


def note_message(fields: Mapping[str, Value]) -> None:
    written = fields.get("role", Value())
    content = fields.get("content") or fields.get("parts") or fields.get("text")
    if content and (role := role_named("".join(words_of(string.pieces) for string in written.strings))):
        as_message(content, role)


def note_crew(fields: Mapping[str, Value], site: Site, maker: Maker) -> None:
    """CrewAI sends an agent's fields as one system prompt, and a task's as one user turn."""
    for role, keys in (("system", ("role", "backstory", "goal")), ("user", ("description", "expected_output"))):
        if all(key in fields for key in keys) and any(fields[key].has_words for key in keys):
            runs = [stripped(fields[key].as_text(Node("name", 1, key))) for key in keys]
            as_message(maker.make(site, joined(runs, "\n"), [fields[key] for key in keys]), role)


def result_of(call: Call, site: Site, maker: Maker) -> Value:
    if call.function and call.function.returns:
        _note_sending(call)
        given = dict(zip(call.function.parameters, call.values, strict=False)) | call.named
        for name, value in given.items():
            value.label(name)
        returned = call.function.returns()
        if _only_formats(returned):
            return Value(unknown=[variable(node) for node in call.nodes[:1]])
        return _filled(returned, given, site, maker)
    if call.callee.name == "forEach" and call.values and call.values[0].returns:
        call.values[0].returns()
    note_crew(call.named, site, maker)
    return _on_text(call, site, maker) or _on_list(call, site, maker) or _note_sending(call)


def _only_formats(returned: Value) -> bool:
    """A helper that hands back its argument, or that shortened, would only clutter the prompt."""
    return returned.is_open and all(len(words_of(string.pieces).split()) < 5 for string in returned.strings)


def _on_text(call: Call, site: Site, maker: Maker) -> Value | None:
    name = call.callee.name
    subject = call.receiver if call.receiver.strings or not call.values else call.values[0]
    if name in _TIDIERS and subject.strings:
        made = [maker.make(site, _TIDIERS[name](each.pieces), [Value([each])]) for each in subject.strings]
        # Trimming a constant where it is used makes no new prompt.
        if any(each.path != site.path for each in subject.strings) and site.scope:
            del maker.strings[-len(made) :]
            return subject
        return replace(subject, strings=[string for value in made for string in value.strings])
    if name == "format" and call.receiver.strings:
        if call.values:
            texts = [value.as_text(node) for value, node in zip(call.values, call.nodes, strict=True)]
            pieces = with_positions(call.receiver.as_text(call.callee), texts)
            return _filled(maker.make(site, pieces, [call.receiver, *call.values]), call.named, site, maker)
        return _filled(call.receiver, call.named, site, maker)
    if name in _KEEPS_ITS_RECEIVER and (call.receiver.strings or call.receiver.items):
        return call.receiver
    if _WRAPS.fullmatch(name) and (wrapped := next(iter(call.values), call.named.get("template"))):
        wrapped.label(*[name] * ("Prompt" in name))
        _note_sending(call)
        return wrapped
    return None


def _on_list(call: Call, site: Site, maker: Maker) -> Value | None:
    name, items, first = call.callee.name, call.receiver.items, next(iter(call.values), Value())
    if name in ("append", "push", "extend", "unshift") and items is not None:
        at = 0 if name == "unshift" else len(items)
        items[at:at] = as_items(call.values, call.nodes)
        pair_turns(items)
        return Value()
    if name in ("map", "flatMap") and first.returns and (each := first.returns()).has_words:
        slot = next(iter(first.parameters), "")
        return Value(items=[_filled(each, {slot: item}, site, maker) for item in items or [Value()]])
    listed, separator = (call.receiver, first) if items is not None else (first, call.receiver)
    if name != "join" or not listed.items or not any(item.has_words for item in listed.items):
        return None
    between = "".join(words_of(string.pieces) for string in separator.strings[:1]) if separator.strings else "\n"
    runs = [item.as_text(call.callee) for item in listed.items]
    return maker.make(site, joined(runs, between), listed.items)


def _filled(template: Value, given: Mapping[str, Value], site: Site, maker: Maker) -> Value:
    """With the arguments whose text is known put in. The others stay variables."""
    known = {name: value for name, value in given.items() if value.has_words}
    strings = []
    for string in template.strings:
        pieces: Pieces = []
        for piece in string.pieces:
            pieces += known[piece.code].as_text(Node("other", piece.line)) if piece.code in known else [piece]
        used = [known[name] for name in dict.fromkeys(piece.code for piece in string.pieces) if name in known]
        strings += maker.make(site, pieces, [Value([string]), *used]).strings if used else [string]
    return replace(template, strings=strings)


def _note_sending(call: Call) -> Value:
    dotted = _dotted(call.callee)
    note_message(call.named)
    pair_keys(call.named)
    content = call.named.get("content") or next(iter(call.values), Value())
    content = content.fields.get("content", content)
    if message := next(filter(None, map(_MESSAGE.fullmatch, dotted.split("."))), None):
        as_message(content, role_named(message[1]))
    elif _TO_A_MODEL.search(dotted):
        options = {key: value for each in call.values for key, value in each.fields.items()} | call.named
        wanted = (value for key, value in options.items() if re.match(r"(?i)system|prompt|input|instr|content", key))
        for string in (string for value in (*call.values[:2], *wanted) for string in value.strings):
            string.is_sent = True
    else:
        return Value()
    return Value(fields={"content": content}) if message else Value()


def _dotted(callee: Node) -> str:
    if callee.kind == "member":
        return f"{_dotted(callee.children[0])}.{callee.name}"
    return f"{_dotted(callee.children[0])}()" if callee.kind == "call" else code_of(callee) * (callee.kind == "name")
