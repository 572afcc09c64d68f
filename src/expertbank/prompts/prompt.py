"""One version of a prompt file, and what a model is sent for it."""

from dataclasses import dataclass, field, replace

from expertbank.files.tree import TooLarge, Tree, text_at
from expertbank.llm.models import Message
from expertbank.prompts.formats import chat, dotprompt, plain, prompty, templates
from expertbank.prompts.locations import JINJA_SUFFIXES, SEPARATOR
from expertbank.prompts.parts import Part, read_parts
from expertbank.prompts.reading import MAX_PROMPT_BYTES, BadPrompt, Neighbours, Reading, Rendered, Variables, endless
from expertbank.prompts.variables import TooLong

QUESTION_NAMES = ("input", "question", "query", "user_input", "user_query", "user_message", "message", "text")


@dataclass(frozen=True)
class Prompt:
    path: str
    text: str
    """The whole file or, where the path names a part of it, that part alone."""
    reading: Reading = field(compare=False, repr=False)
    neighbours: Neighbours = field(compare=False, repr=False)
    first_line: int = field(default=1, compare=False)
    """The line of the file on which `text` starts."""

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
        return replace(load_prompt(self.path, text, self.neighbours.tree), first_line=self.first_line)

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
    """Raises `BadPrompt`. Includes come from `tree`, and from nowhere else."""
    neighbours = Neighbours(path, tree)
    return Prompt(path, text, _read(path, text, neighbours), neighbours)


def read_prompt(tree: Tree, path: str) -> Prompt | None:
    if (part := source_of(tree, path)) is None:
        return None
    if part.text is None:
        raise BadPrompt(f"{path}, line {part.line}: only running the file would tell its text. Write it as a literal.")
    return replace(load_prompt(path, part.text, tree), first_line=part.line)


def source_of(tree: Tree, path: str) -> Part | None:
    file, _, name = path.partition(SEPARATOR)
    if not name:
        return None if (text := text_at(tree, file, MAX_PROMPT_BYTES)) is None else Part(text, 1)
    if (part := read_parts(tree, file).get(name)) and len(part.text or "") > MAX_PROMPT_BYTES:
        raise TooLarge(path, MAX_PROMPT_BYTES)
    return part


def _read(path: str, text: str, neighbours: Neighbours) -> Reading:
    file, _, part = path.lower().partition(SEPARATOR)
    if part:
        return plain.read_python_constant(text) if file.endswith(".py") else plain.read(path, text, neighbours)
    if file.endswith(".prompty"):
        return prompty.read(path, text, neighbours)
    if file.endswith(".prompt"):
        return dotprompt.read(path, text, neighbours)
    if file.endswith(JINJA_SUFFIXES):
        return templates.read(path, text, neighbours)
    return (file.endswith(chat.SUFFIXES) and chat.read(path, text, neighbours)) or plain.read(path, text, neighbours)


def _joined(*turns: Message) -> str:
    return "\n\n".join(turn.content for turn in turns)
