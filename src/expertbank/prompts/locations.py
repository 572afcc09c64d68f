"""Which files are prompts."""

from collections.abc import Iterable

from pathspec import GitIgnoreSpec

from expertbank.prompts.parts import file_of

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
