"""Prompts in languages that have no parser here. They are noticed, so that an edit to one is never passed over."""

import re

from expertbank.prompts import signs
from expertbank.prompts.part import Part

_LITERAL = r'''"""[\s\S]*?"""|r\#+"[\s\S]*?"\#+|`[^`]*`|"(?:[^"\\]|\\[\s\S])*"'''
_TOKEN = re.compile(
    rf"""(?<!:)//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)|^[ \t]*\#[^\n]*|'\\?["`]'"""
    r"""|(?P<here><<[<~-]?['"]?(?P<end>[A-Z_]{3,30})['"]?[^\n]*\n[\s\S]*?(?:^\s*(?P=end)\b|\Z))"""
    rf"|(?P<run>(?:{_LITERAL})(?:[\s+.$@]*(?:{_LITERAL}))*)",
    re.MULTILINE,
)
_NAMED = re.compile(r"(?i)(\w*system_?(?:prompt|instruction)s?)\b[^=\n\"]{0,30}(:=|=|:)[\s$@]*\Z")


def parts_in(source: str) -> dict[str, Part]:
    parts: dict[str, Part] = {}
    for token in _TOKEN.finditer(source):
        if not (text := token["here"] or token["run"]) or signs.word_count(text) < 4:
            continue
        if _NAMED.search(source[max(token.start() - 100, 0) : token.start()]) or signs.has_persona(text[:400]):
            why = "holds a prompt in a language that cannot be read. Move it to a Markdown or text file."
            line = source.count("\n", 0, token.start()) + 1
            parts[f"prompt#{len(parts) + 1}" if parts else "prompt"] = Part(None, line, text, why, rank="prompt")
    return parts
