"""A model's Markdown, kept to paragraphs, lists, emphasis and code. HTML, links and images stay as they were typed."""

from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from expertbank.safety.escaping import markdown_block, markdown_text, printable

# Nothing is on unless it is named here. Block quotes are off because `>>>` opens a Python example.
_PARSER = MarkdownIt("zero", {"breaks": True, "maxNesting": 100}).enable(
    ["list", "heading", "fence", "code", "newline", "escape", "backticks", "emphasis"]
)
_MARKS = {"strong": "**", "em": "*"}


def to_html(text: str) -> Markup:
    return Markup(_PARSER.renderer.render(_parse(text), _PARSER.options, {}))


def to_plain(text: str) -> str:
    """One line with no marks, for a title."""
    [line] = _PARSER.parseInline(" ".join(printable(text).split()))
    return "".join(token.content for token in _tidy(line.children or [])) or text


def code_in(text: str) -> list[str]:
    tokens = (each for token in _parse(text) for each in token.children or [token])
    return [token.content for token in tokens if token.type in ("code_inline", "code_block", "fence")]


@dataclass
class _List:
    number: int | None
    """Of the next item. None for bullets."""
    marker: str = ""
    is_marked: bool = False
    """Whether the current item's marker has been written."""
    has_items: bool = False


def to_markdown(text: str) -> str:
    """Written anew from what was parsed, so that GitHub too finds no link, mention or tag in it.

    It starts with a blank line unless it opens with a paragraph, which may then follow other words on their line.
    """
    written = ""
    lists: list[_List] = []
    for token in _parse(text):
        if token.type in ("bullet_list_open", "ordered_list_open"):
            lists.append(_List(int(token.attrs.get("start", 1)) if token.tag == "ol" else None))
        elif token.type in ("bullet_list_close", "ordered_list_close"):
            lists.pop()
        elif token.type == "list_item_open":
            _start_item(lists[-1])
        elif token.type in ("inline", "fence", "code_block") and (block := _block(token)):
            if written or lists or token.type != "inline":
                written += "\n" if written and _needs_no_gap(lists) else "\n\n"
            written += _inside(lists, block)
    return written


def _start_item(items: _List) -> None:
    # Not "-", or the model's list would run on into the report's own.
    items.marker, items.is_marked = "* " if items.number is None else f"{min(items.number, 10**8)}. ", False
    if items.number is not None:
        items.number += 1


def _needs_no_gap(lists: list[_List]) -> bool:
    """A new item can follow a line of text at once, unless it opens a list at another number than 1."""
    new = [each for each in lists if not each.is_marked]
    return bool(new) and (new[0].has_items or new[0].marker in ("* ", "1. "))


def _inside(lists: list[_List], block: str) -> str:
    margin = " " * sum(len(each.marker) for each in lists)
    markers = "".join(" " * len(each.marker) if each.is_marked else each.marker for each in lists)
    for each in lists:
        each.is_marked = each.has_items = True
    return markers + block.replace("\n", f"\n{margin}")


def _block(token: Token) -> str:
    if token.type != "inline":
        return markdown_block(token.content, token.info or "text")
    lines, previous = [""], ""
    for each in token.children or []:
        if each.type in ("softbreak", "hardbreak"):
            lines.append("")
        else:
            # Two spans side by side would read as one with a double backtick in it.
            lines[-1] += " " * (each.type == previous == "code_inline") + _inline(each)
        previous = each.type
    # A line such as ":-:" would make a table of the one above it.
    return "  \n".join("\\" * line.startswith(":") + line for line in map(str.strip, lines) if line)


def _inline(token: Token) -> str:
    if token.tag in _MARKS:
        return _MARKS[token.tag]
    words = " ".join(token.content.split())
    if token.type == "code_inline" and words and "`" not in words:
        return f"`{words}`"
    before, after = (" " * edge.isspace() for edge in (token.content[:1], token.content[-1:]))
    return f"{before}{markdown_text(words)}{after}" if words else before


def _parse(text: str) -> list[Token]:
    tokens, in_heading = _PARSER.parse(printable(text)), False
    for token in tokens:
        if token.type == "inline":
            children = token.children or []
            if in_heading and children:  # Bold stands in for a heading, which would break the outline around it.
                children = [Token("strong_open", "strong", 1), *children, Token("strong_close", "strong", -1)]
            token.children = _tidy(children)
        elif token.type == "fence":
            token.info = token.info.strip() if token.info.strip().isalnum() and token.info.isascii() else ""
        in_heading = token.type == "heading_open"
        if token.type.startswith("heading"):
            token.tag = "p"
    return tokens


def _tidy(tokens: list[Token]) -> list[Token]:
    """Neighbouring texts are joined, or an address could be escaped in halves."""
    tidy: list[Token] = []
    for token in _real_emphasis(tokens):
        if token.type == "text" and tidy and tidy[-1].type == "text":
            tidy[-1].content += token.content
        elif token.type != "text" or token.content:
            tidy.append(token)
    return tidy


def _real_emphasis(tokens: list[Token]) -> Iterator[Token]:
    """Among programmers, `__init__` and `2**n` are not emphasis. Emphasis inside its own kind adds nothing."""
    opened: list[str] = []
    before = ""
    for token in tokens:
        if token.nesting > 0:
            is_code = token.markup == "__" or before.isalnum()
            opened.append("code" if is_code else "repeat" if token.tag in opened else token.tag)
        role = opened.pop() if token.nesting < 0 else opened[-1] if token.nesting else ""
        if role == "code":
            yield Token("text", "", 0, content=token.markup)
        elif role != "repeat":
            yield token
        if token.type != "text" or token.content:
            before = token.content[-1:] if token.type == "text" else ""
