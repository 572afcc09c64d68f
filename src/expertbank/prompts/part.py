"""One of the several prompts in a file."""

from dataclasses import dataclass, field
from typing import Literal

Rank = Literal[
    "listed",  # The file itself sets it out as a prompt.
    "prompt",  # It is recognised as one.
    "prose",  # It is one if the user says that the file holds prompts, and no other does.
    "text",  # It is one only if the user names it.
    "piece",  # It is sent within another.
    "tools",  # It stands for the tools that the file defines.
]
TOOLS = "(tools)"
"""The name of the part of that rank."""


@dataclass(frozen=True)
class Frame:
    """How a string from code or data is sent."""

    role: str = ""
    """Empty where the file does not say."""
    partner: str = ""
    """The user turn that follows a system string, or the system prompt above a user's."""
    literal: frozenset[str] = frozenset()
    """Names that stand in double braces, and are no variables."""


@dataclass(frozen=True)
class Part:
    text: str | None
    """None where it cannot be run."""
    line: int = field(compare=False)
    recipe: str = ""
    """Stands for the code that makes it, fills its variables or chooses among its branches."""
    why: str = field(default="only running the file would tell its text. Write it as a literal.", compare=False)
    """The reason that it has no text."""
    rank: Rank = field(default="listed", compare=False)
    is_constant: bool = field(default=False, compare=False)
    """It is a name in a module or a class."""
    lines: tuple[int, ...] = field(default=(), compare=False)
    """The file's line for each line of the text, where they do not simply follow `line`."""
    frame: Frame | None = field(default=None, compare=False)
