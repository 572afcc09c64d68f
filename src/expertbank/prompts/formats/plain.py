"""Markdown and text: the file is the system prompt. So it is for skills, agents, rules and instruction files."""

import posixpath
import re
from collections.abc import Iterator

from expertbank.files import front_matter
from expertbank.files.paths import resolve
from expertbank.llm.sampling import settings_among
from expertbank.prompts import variables as placeholders
from expertbank.prompts.formats.chat import nunjucks_prompt
from expertbank.prompts.reading import MAX_PROMPT_BYTES, Neighbours, Reading, Rendered, Variables, endless, from_turns

IMPORTING_FILES = ("claude.md", "claude.local.md", "agents.md", "gemini.md")
MOST_HOPS = 5

_CHATML_TURN = re.compile(r"<\|im_start\|>(\w+)[ \t]*\n?")
_MENTION = re.compile(r"`[^`]*`|(?<!\S)@([\w./~-]*\w)")


def read(path: str, text: str, neighbours: Neighbours, above: str = "") -> Reading:
    """`above` is sent before it."""
    document = front_matter.split(text)
    fields, body, refused = front_matter.loose_fields(document.header), document.body, list[str]()
    if posixpath.basename(path).lower() in IMPORTING_FILES:
        body = _with_imports(body, [path], {path}, neighbours, refused)
    body = above + body

    def render(variables: Variables) -> Rendered:
        unfilled = placeholders.unfilled(body, variables)
        if not body.lstrip().startswith("<|im_start|>"):
            return Rendered(placeholders.fill(body, variables), unfilled=frozenset(unfilled))
        pieces = _CHATML_TURN.split(body)[1:]
        contents = [piece.partition("<|im_end|>")[0].strip() for piece in pieces[1::2]]
        filled = placeholders.fill_each(contents, variables)
        return from_turns(path, zip(pieces[::2], filled, strict=True), unfilled)

    return Reading(
        render,
        document.body,
        fields,
        fields.get("model"),
        settings=settings_among(fields),
        as_nunjucks=lambda variables: nunjucks_prompt(path, body, variables, neighbours),
        notes=tuple(f"@{target} was not imported: it is outside the repository, or private." for target in refused[:3]),
    )


def _with_imports(text: str, chain: list[str], taken: set[str], neighbours: Neighbours, refused: list[str]) -> str:
    """An import on a line of its own is replaced. One inside a sentence follows the file. Each comes in once."""
    lines, appended = text.split("\n"), []
    for number, target in list(_mentions(lines)) if len(chain) <= MOST_HOPS else ():
        if (path := resolve(chain[-1], target)) is None:
            refused.append(target)
        elif path not in taken and (imported := neighbours.text(path)) is not None:
            taken.add(path)
            imported = _with_imports(imported, [*chain, path], taken, neighbours, refused).rstrip("\n")
            if lines[number].strip() == f"@{target}":
                lines[number] = imported
            else:
                appended.append(f"\n{imported}\n")
    if len(whole := "\n".join(lines + appended)) > MAX_PROMPT_BYTES:
        raise endless(chain[0])
    return whole


def _mentions(lines: list[str]) -> Iterator[tuple[int, str]]:
    in_code = False
    for number, line in enumerate(lines):
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        for target in () if in_code else _MENTION.findall(line):
            # @someone and @scope/package are not worth a look, which can cost a request.
            if "." in target or target.startswith("README") or (target and line.strip() == f"@{target}"):
                yield number, target
