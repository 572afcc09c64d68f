"""Which files are prompts."""

from collections.abc import Iterable

from pathspec import GitIgnoreSpec

DEFAULT_PATTERNS = (
    "**/prompts/**/*.md",
    "**/prompts/**/*.txt",
    "**/prompt/**/*.md",
    "**/prompt/**/*.txt",
    "prompt.md",
    "prompt.txt",
    "*[-_.]prompt.md",
    "*[-_.]prompt.txt",
    "system.md",
    "system.txt",
    "!readme.*",
    "!changelog.*",
    "!license.*",
    "!requirements*.txt",
    "!**/node_modules/**",
)


class Patterns:
    """Patterns as in a .gitignore file, in any letter case."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._spec = GitIgnoreSpec.from_lines(pattern.lower() for pattern in patterns)

    def match(self, *paths: str | None) -> bool:
        return any(self._spec.match_file(path.lower()) for path in paths if path)
