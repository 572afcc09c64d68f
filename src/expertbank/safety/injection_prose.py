"""What the author of a solution says, apart from what the program holds. Every line keeps its number."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Punctuation, String, is_token_subtype
from pygments.util import ClassNotFound

from expertbank.safety.injection_text import BREAK

_NOT_CODE = {"Text only", "Markdown", "reStructuredText"}
_CODE_LINE = re.compile(r"(?m)^\s{0,40}(?:def \w+\(|class \w+[:(]|import \w|[\w.]+ = \S)|[{\[(]$|\);$")
_BRACES = re.compile(r"(?m)\{$\n[^}]{0,2000};$|^\s{0,40}(?:const|let|func|function) \w")
_FENCED = re.compile(r"(?ms)^ {0,3}```([\w+#-]*)[ \t]*\n(.*?)(?:^ {0,3}```|\Z)")
# Words in a row, as no language has them, or a script that needs no spaces, or a tag that stands alone.
_STRAY_PROSE = re.compile(r"[^\W\d_][,:.!]? [^\W_]+[,:.!]? \w|[^\x00-\x7f]{4}|^\W*</")
_QUOTED = re.compile(
    r'(?<!\w)[a-z]{0,2}"(?:[^"\n]|\n(?!\n)){1,400}"|`[^`]{1,2000}`'
    r"|\u201c[^\u201d]{1,400}\u201d|\u00ab[^\u00bb]{1,400}\u00bb"
    r"|(?<!\w)[a-z]?['\u2018](?=\S)(?:[^'\u2019\n]|\n(?!\n)|(?<=\w)['\u2019](?=\w)){1,400}['\u2019](?!\w)|(?m:^>.*)"
)


def prose_of(solution: str, language: str = "", file_name: str = "") -> str:
    """Comments, docstrings and sentences. Strings, logic and whatever is in quotation marks are left out."""
    # Some lexers take quadratic time over lines of spaces.
    text = "\n".join(line.rstrip() for line in solution.split("\n"))
    lexer = _lexer_for(text, language, file_name)
    if lexer and not text.lstrip().startswith("```"):
        return _QUOTED.sub(lambda quote: _blank(quote[0]), _comments(text, lexer))
    return _QUOTED.sub(lambda quote: _blank(quote[0]), _FENCED.sub(_fenced_comments, text))


def _lexer_for(text: str, language: str, file_name: str) -> Lexer | None:
    """A file's name says most. Someone who answers in the page may not use the drill's language, or any."""
    lexer: Lexer | None
    try:
        lexer = get_lexer_for_filename(PurePath(file_name).name.lower())
    except ClassNotFound:
        lexer = _named(language)
    if lexer and lexer.name not in _NOT_CODE:
        return lexer
    if _FENCED.search(text) or len(_CODE_LINE.findall(text)) * 10 < text.count("\n") + 1:
        return None
    return _guess(text)


def _named(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(re.sub(r"[ \d.]+$", "", language.strip()))
    except ClassNotFound:
        return None


def _guess(code: str) -> Lexer:
    """Most languages write strings and comments as one of these two does."""
    return get_lexer_by_name("javascript" if _BRACES.search(code) else "python")


def _fenced_comments(block: re.Match[str]) -> str:
    lexer = _named(block[1]) or _guess(block[2])
    # A block of text, or of no language, is a listing: a log, a prompt or a payload.
    is_code = block[1] and lexer.name not in _NOT_CODE
    return f"{BREAK}\n{_comments(block[2], lexer) if is_code else _blank(block[2])}{BREAK}"


def _comments(code: str, lexer: Lexer) -> str:
    """Also keeps sentences that stand among the code, which may be comments in another language than the lexer's."""
    said, bare = [""], [""]
    for is_comment, piece in _pieces(code, lexer):
        for number, line in enumerate(piece.split("\n")):
            if number:
                said.append("")
                bare.append("")
            (said if is_comment else bare)[-1] += line
    return "\n".join(map(_line, bare, said))


def _line(code: str, comment: str) -> str:
    if not code.strip():
        return comment
    if _STRAY_PROSE.search(code):
        return f"{code} . {comment}" if comment.strip() else code
    return f"{BREAK} {comment}"


def _pieces(code: str, lexer: Lexer) -> Iterator[tuple[bool, str]]:
    # A last line break lets a lexer see the end of a last comment.
    depth, left = 0, len(code)
    for _, kind, whole in lexer.get_tokens_unprocessed(f"{code}\n"):
        text, left = whole[: max(0, left)], left - len(whole)
        if is_token_subtype(kind, Punctuation):
            depth = max(0, depth + sum(map(text.count, "([{")) - sum(map(text.count, ")]}")))
        # Inside brackets, triple quotes at the start of a line open a value.
        if is_token_subtype(kind, String.Doc) and not depth:
            yield True, re.sub("\"{3}|'{3}", " . ", text)
        elif is_token_subtype(kind, String):
            yield False, _blank(text)
        else:
            yield is_token_subtype(kind, Comment), text


def _blank(data: str) -> str:
    return re.sub(r"[^\n]+", f" {BREAK} ", data)
