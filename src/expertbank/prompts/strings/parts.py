"""A file's strings as parts, each with a name that outlasts edits around it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from expertbank.prompts import signs
from expertbank.prompts.locations import DATA_SUFFIXES, is_among_prompts
from expertbank.prompts.part import TOOLS, Frame, Part, Rank
from expertbank.prompts.reading import NotExamined
from expertbank.prompts.strings import recognition, tools
from expertbank.prompts.strings.assembly import assemble
from expertbank.prompts.strings.pieces import words_of, written_out
from expertbank.prompts.strings.syntax import Node
from expertbank.prompts.strings.values import String

_NOISE = ("messages", "content", "text", "parts", "append", "push")
# With more sentences than this under one key, a data file is a table.
_MOST_ROWS = 15


def parts_in(path: str, source: str) -> dict[str, Part]:
    """Raises `BadPrompt`."""
    try:
        nodes = syntax_of(path, source)
        defined = None if path.lower().endswith(DATA_SUFFIXES) else tools.part_of(path, source, nodes)
        strings = assemble(path, nodes)
    except RecursionError as error:
        raise NotExamined(path, "is nested too deeply to be read. Simplify it.") from error
    _pair_by_name(strings)
    setting = recognition.Setting(is_among_prompts(path), signs.mentions_models(source))
    if path.lower().endswith(DATA_SUFFIXES) and not setting.is_among_prompts:
        rows = Counter(each.path[-1:] for each in strings if recognition.is_prose(each, least=8))
        setting = replace(setting, needs_names=max(rows.values(), default=0) > _MOST_ROWS)
    ranks = _ranks(strings, setting)
    # A whole gets its name before its pieces do, which are often written under the same one.
    order = ("prompt", "prose", "piece", "text")
    parts, counts = {}, Counter[str]()
    for string in sorted(strings, key=lambda each: (not each.is_constant, order.index(ranks[each]))):
        name = _name(string)
        if counts[name] and ranks[string] in ("piece", "text"):
            continue
        counts[name] += 1
        parts[name if counts[name] == 1 else f"{name}#{counts[name]}"] = _part(string, ranks[string])
    return parts | ({TOOLS: defined} if defined else {})


def syntax_of(path: str, source: str) -> list[Node]:
    """A parser is loaded only when a file needs it."""
    if path.lower().endswith(".py"):
        from expertbank.prompts.strings.python import parse
    elif path.lower().endswith(DATA_SUFFIXES):
        from expertbank.prompts.strings.data import parse
    else:
        from expertbank.prompts.strings.javascript import parse
    return parse(path, source)


def _ranks(strings: Sequence[String], setting: recognition.Setting) -> dict[String, Rank]:
    prompts = {each for each in strings if recognition.is_prompt(each, setting)}
    if setting.is_among_prompts:
        is_for_models = bool(prompts) or setting.mentions_models
        prompts |= {each for each in strings if recognition.is_fragment(each, is_for_models)}
    for string in strings:  # What holds a prompt is one, and comes after it.
        if not string.is_aside and prompts.intersection(string.holds):
            prompts.add(string)
    prompts |= {each for each in strings if each.partner in prompts and each.role and recognition.is_prose(each, 2)}
    in_prompts = {each for whole in prompts for each in _pieces_of(whole)}
    in_others = {each for whole in strings if not whole.is_aside for each in whole.holds}

    def rank(string: String) -> Rank:
        if string in prompts and (string not in in_prompts or (string.is_sent and string.role)):
            return "prompt"
        if string in in_prompts or string in in_others:
            return "piece"
        return "prose" if recognition.is_prose(string, least=2) else "text"

    return {string: rank(string) for string in strings}


def _pieces_of(whole: String) -> Iterator[String]:
    seen, waiting = {whole}, [whole]
    while waiting:
        for each in waiting.pop().holds:
            if each not in seen:
                seen.add(each)
                waiting.append(each)
                yield each


def _pair_by_name(strings: Sequence[String]) -> None:
    """SUMMARY_SYSTEM goes with SUMMARY_USER."""
    by_stem: dict[tuple[str, ...], dict[str, String]] = {}
    for string in strings:
        if (role := recognition.role_by_name(string)) and not string.is_unknown:
            stem = re.sub(r"system|sys|user|human|prompt|template|message|_", "", recognition.snake(string.path[-1]))
            by_stem.setdefault((*string.path[:-1], stem), {})[role] = string
    for pair in (each for each in by_stem.values() if len(each) == 2):
        for role, other in (("system", "user"), ("user", "system")):
            pair[role].role, pair[role].partner = pair[role].role or role, pair[role].partner or pair[other]


def _name(string: String) -> str:
    *outer, last = string.path or [""]
    names = [name for name in outer if name not in _NOISE] + [last] * (last not in _NOISE or not outer)
    return ".".join(filter(None, names)) or string.role or "prompt"


def _part(string: String, rank: Rank) -> Part:
    if string.is_unknown:
        return Part(None, string.pieces[0].line, rank="text", is_constant=True)
    text, lines = written_out(string.pieces)
    role, partner, other = string.role or recognition.role_by_name(string), string.partner, ""
    # A user turn with no variable would leave a scenario's input nowhere to go.
    if partner and (role == "user" or any(piece.code for piece in partner.pieces)):
        other = written_out(partner.pieces)[0]
    written = words_of(string.pieces) + (words_of(partner.pieces) if partner else "")
    frame = Frame(role, other, frozenset(re.findall(r"\{\{([^\W\d]\w*)\}\}", written)))
    recipe = "\n".join(dict.fromkeys(piece.code for piece in string.pieces if piece.code))
    return Part(text, lines[0], recipe, rank=rank, is_constant=string.is_constant, lines=lines, frame=frame)
