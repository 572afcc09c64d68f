"""One version of a prompt file, and what a model is sent for it."""

from dataclasses import dataclass, field, replace

from expertbank.files.tree import TooLarge, Tree, text_at
from expertbank.llm.models import Message, Tool
from expertbank.prompts import skills
from expertbank.prompts.formats import chat, dotprompt, embedded, plain, prompty, templates, tools
from expertbank.prompts.locations import JINJA_SUFFIXES, SEPARATOR, SOURCE_SUFFIXES, file_of, split_address
from expertbank.prompts.part import TOOLS, Part
from expertbank.prompts.parts import REMARKS, parts_of, prompts_among, read_parts
from expertbank.prompts.reading import (
    MAX_PROMPT_BYTES,
    BadPrompt,
    Neighbours,
    NotExamined,
    Reading,
    Rendered,
    Variables,
    endless,
)
from expertbank.prompts.variables import QUESTION_NAMES, TooLong


@dataclass(frozen=True)
class Prompt:
    path: str
    text: str
    """The whole file or, where the path names a part of it, that part alone."""
    reading: Reading = field(compare=False, repr=False)
    neighbours: Neighbours = field(compare=False, repr=False)
    source: Part = field(compare=False, repr=False)
    """Where `text` is in its file, and how it is sent."""

    @property
    def body(self) -> str:
        return self.reading.body

    @property
    def model(self) -> str | None:
        """The model that the file names, as it is written there."""
        written = self.reading.model
        return (written.strip() or None) if isinstance(written, str) else None

    def with_text(self, text: str) -> "Prompt":
        """An edited version, which includes the same other files."""
        return _load(self.path, text, self.neighbours.tree, replace(self.source, lines=()))

    def tools_at(self, path: str) -> tuple[Tool, ...]:
        """Those of a file of tools, or of source code, in this version of the repository. Raises `BadPrompt`."""
        seen, tree = self.neighbours.seen, self.neighbours.tree
        # Of source code, only the tools count as included.
        if path.lower().endswith(SOURCE_SUFFIXES) and (path := path + SEPARATOR + TOOLS) not in seen:
            seen[path] = part.text if tree and (part := source_of(tree, path)) else None
        if (text := self.neighbours.text(path)) is None:
            raise BadPrompt(
                f"{file_of(path)}: a scenario takes its tools from here, and there are none. Correct 'tools'."
            )
        return tools.tools_in(path, text)

    def render(self, variables: Variables, nunjucks: bool = False) -> Rendered:
        """Raises `BadPrompt`. `nunjucks` reads the file as promptfoo would."""
        return self._render({**self.reading.defaults, **variables}, nunjucks)

    def ask(self, variables: Variables, first: Message | None, nunjucks: bool = False) -> Rendered:
        """The prompt with a scenario's first turn in its place. With none, the prompt is the whole request."""
        if first and first.role == "user" and (slot := self.question_slot(variables)):
            return self.render({**variables, slot: first.content})
        rendered = self.render(variables, nunjucks)
        turns = rendered.messages
        if first and turns and turns[-1].role == first.role:
            return replace(rendered, messages=(*turns[:-1], replace(first, content=_joined(turns[-1], first))))
        if first:
            return replace(rendered, messages=(*turns, first))
        if not turns and rendered.system.strip():
            return replace(rendered, system="", messages=(Message("user", rendered.system),))
        if not turns or turns[-1].role != "user":
            raise BadPrompt(f"{self.path}: does not end with a user turn, and a scenario has no 'input'. Add either.")
        return rendered

    def question_slot(self, variables: Variables) -> str | None:
        """The variable in the prompt's own last user turn that stands for what the user asks."""
        defaults = {name: value for name, value in self.reading.defaults.items() if name not in QUESTION_NAMES}
        bare = self._render({**defaults, **variables})
        last = bare.messages[-1] if bare.messages else None
        if last is None or last.role != "user":
            return None
        packed = last.content.lower().replace(" ", "")
        names = [name for name in bare.unfilled if f"{{{{{name.lower()}}}}}" in packed]
        usual = (name for name in QUESTION_NAMES if name in names)
        return next(usual, names[0] if len(names) == 1 else None)

    def _render(self, variables: Variables, nunjucks: bool = False) -> Rendered:
        try:
            return ((nunjucks and self.reading.as_nunjucks) or self.reading.render)(variables)
        except TooLong as error:
            raise endless(self.path) from error


def load_prompt(path: str, text: str, tree: Tree | None = None) -> Prompt:
    """`text` is the whole file's. Raises `BadPrompt`. Includes come from `tree`, and from nowhere else."""
    return _of_part(path, _main_part(path, text), tree)


def read_prompt(tree: Tree, path: str) -> Prompt | None:
    return _of_part(path, part, tree) if (part := source_of(tree, path)) else None


def source_of(tree: Tree, path: str) -> Part | None:
    file, name = split_address(path)
    if name in REMARKS:
        raise NotExamined(file, REMARKS[name])
    if not name:
        return None if (text := text_at(tree, file, MAX_PROMPT_BYTES)) is None else _main_part(file, text)
    if (part := read_parts(tree, file).get(name)) and len(part.text or "") > MAX_PROMPT_BYTES:
        raise TooLarge(path, MAX_PROMPT_BYTES)
    return part


def _main_part(path: str, text: str) -> Part:
    """Source code is never sent. Its name stands for its prompt, where it has just one."""
    if not path.lower().endswith(SOURCE_SUFFIXES):
        return Part(text, 1)
    parts = parts_of(path, text)
    names = prompts_among(parts)
    if len(names) > 1:
        raise NotExamined(path, f"holds several prompts. Name one, such as {path}{SEPARATOR}{names[0]}.")
    if not names:
        raise NotExamined(path, "holds no string that can be read as a prompt. Write the prompt as a literal.")
    return parts[names[0]]


def _of_part(path: str, part: Part, tree: Tree | None) -> Prompt:
    if part.text is None:
        raise NotExamined(f"{path}, line {part.line}", part.why)
    return _load(path, part.text, tree, part)


def _load(path: str, text: str, tree: Tree | None, source: Part) -> Prompt:
    neighbours = Neighbours(path, tree)
    reading = embedded.read(path, text, source.frame) if source.frame else _read(path, text, neighbours)
    return Prompt(path, text, reading, neighbours, source)


def _read(path: str, text: str, neighbours: Neighbours) -> Reading:
    file, part = split_address(path.lower())
    if part == TOOLS or (not part and file.endswith(chat.SUFFIXES) and _holds_only_tools(path, text)):
        return tools.read(path, text)
    if part:
        return plain.read(path, text, neighbours)
    if skill := skills.body_above(path, neighbours):
        return plain.read(path, text, neighbours, above=skill)
    if file.endswith(".prompty"):
        return prompty.read(path, text, neighbours)
    if file.endswith(".prompt"):
        return dotprompt.read(path, text, neighbours)
    if file.endswith(JINJA_SUFFIXES):
        return templates.read(path, text, neighbours)
    return (file.endswith(chat.SUFFIXES) and chat.read(path, text, neighbours)) or plain.read(path, text, neighbours)


def _holds_only_tools(path: str, text: str) -> bool:
    return tools.is_tool_file(path, text) and not chat.is_prompt(path, text)


def _joined(*turns: Message) -> str:
    return "\n\n".join(turn.content for turn in turns)
