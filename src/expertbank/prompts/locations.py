"""Where prompts live, and how one is addressed: by its file, or as `file::name` where a file holds several."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from pathspec import GitIgnoreSpec

SEPARATOR = "::"
JINJA_SUFFIXES = (".jinja", ".jinja2", ".j2", ".njk")

_ROLE_IN_NAME = re.compile(r"(?<![^._-])(system|user)(?=[._-])", re.IGNORECASE)

# A JSON or YAML file that these find is a prompt only if it holds messages.
_SUFFIXES = ("md", "txt", "json", "yml", "yaml", "jinja", "jinja2", "j2")
DEFAULT_PATTERNS = (
    *(f"**/{folder}/**/*.{suffix}" for folder in ("prompts", "prompt") for suffix in _SUFFIXES),
    *(f"{stem}.{suffix}" for stem in ("prompt", "*[-_.]prompt", "system") for suffix in _SUFFIXES),
    *(f"*.{role}.{suffix}" for role in ("system", "user") for suffix in ("jinja", "jinja2")),
    "*.prompty",
    "*.prompt",
    *(f"!_*.{suffix}" for suffix in ("prompt", "jinja", "jinja2", "j2")),
    "!**/partials/**",
    "SKILL.md",
    "CLAUDE.md",
    "AGENTS.md",
    "GEMINI.md",
    "**/.claude/agents/**/*.md",
    "**/.claude/commands/**/*.md",
    "**/.claude/rules/**/*.md",
    "**/agents/*.md",
    "!docs/**/agents/*.md",
    "*.mdc",
    ".cursorrules",
    "copilot-instructions.md",
    "*.instructions.md",
    "*.agent.md",
    "*.chatmode.md",
    "!readme.*",
    "!changelog.*",
    "!license.*",
    "!requirements*.txt",
    "!**/node_modules/**",
)


class Patterns:
    """Patterns as in a .gitignore file, in any letter case. One that matches a file matches its parts."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._spec = GitIgnoreSpec.from_lines(pattern.lower() for pattern in patterns)

    def match(self, *paths: str | None) -> bool:
        names = {name.lower() for path in paths if path for name in (path, file_of(path))}
        return any(map(self._spec.match_file, names))


def file_of(path: str) -> str:
    return path.partition(SEPARATOR)[0]


def ancestors(path: str) -> Iterator[str]:
    """The folders that hold a file, from its own up to the root."""
    folder = file_of(path)
    while folder.strip("/"):
        yield (folder := posixpath.dirname(folder))


def partner_of(path: str) -> str | None:
    """x.system.jinja goes with x.user.jinja."""
    folder, name = posixpath.split(path)
    other = _ROLE_IN_NAME.sub("user" if role_in_name(path) == "system" else "system", name, count=1)
    return posixpath.join(folder, other) if other != name and name.lower().endswith(JINJA_SUFFIXES) else None


def role_in_name(path: str) -> str:
    named = _ROLE_IN_NAME.search(posixpath.basename(path))
    return named[1].lower() if named else "system"
