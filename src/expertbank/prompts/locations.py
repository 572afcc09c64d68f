"""Where prompts live, and how one is addressed: by its file, or as `file::name` where a file holds several."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from pathspec import GitIgnoreSpec

SEPARATOR = "::"
JINJA_SUFFIXES = (".jinja", ".jinja2", ".j2", ".njk")
DATA_SUFFIXES = (".toml", ".json", ".yml", ".yaml")
CODE_SUFFIXES = (".py", ".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
FOREIGN_SUFFIXES = (
    *(".go", ".rs", ".java", ".kt", ".scala", ".cs", ".swift", ".rb", ".php", ".dart", ".ex", ".lua", ".cpp", ".cc"),
    *(".vue", ".svelte", ".sh"),
)
SOURCE_SUFFIXES = (*CODE_SUFFIXES, *FOREIGN_SUFFIXES)

# Only these can hold several prompts, so a::b.md is a file's name. Any file can have a remark, such as (unread).
_HOLDERS = "|".join(map(re.escape, (*SOURCE_SUFFIXES, *DATA_SUFFIXES, ".txt")))
_ADDRESS = re.compile(rf"(.*?(?:{_HOLDERS}))::(.+)|(.*)::(\(\w+\))", re.IGNORECASE | re.DOTALL)
_AMONG_PROMPTS = re.compile(r"(^|/)([\w.-]*[_.-])?prompts?(/|([_.-]templates?)?\.\w+$)|Prompts?\.[jt]s$")
_ROLE_IN_NAME = re.compile(r"(?<![^._-])(system|user)(?=[._-])", re.IGNORECASE)

# A JSON or YAML file that these find is a prompt only if it holds messages.
_SUFFIXES = ("md", "txt", "json", "yml", "yaml", "jinja", "jinja2", "j2")
_FIXTURES = ("fixtures", "__fixtures__", "testdata", "__snapshots__")
_ABOUT_A_PROJECT = ("readme", "changelog", "license", "contributing", "requirements", "history")
_MANUALS = ("docs", "doc", "documentation", "blog", "_posts")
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
    "**/plugins/*/commands/**/*.md",
    "!docs/**/commands/**/*.md",
    "**/.cursor/commands/**/*.md",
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
    *(f"!**/{folder}/**" for folder in _FIXTURES),
)
# No file here is taken for a prompt for what it says.
UNSEARCHED_PATTERNS = (
    *(f"{folder}/" for folder in (*_FIXTURES, "test", "tests", "__tests__", "__mocks__", "e2e", "cassettes")),
    *(f"{folder}/" for folder in ("node_modules", "vendor", "third_party", "site-packages", "dist", ".venv", ".yarn")),
    *(f"{folder}/" for folder in ("locale", "locales", "i18n", "l10n", "issue_template", ".changeset")),
    *("test_*.py", "*_test.*", "conftest.py", "*.test.*", "*.spec.*", "*.stories.*", "*.mock.*", "*.min.js", "*.d.ts"),
    *("*-lock.*", "*.lock.*", "package.json", "*.schema.json", "openapi.*", "swagger.*", "evals.json"),
    *(f"{name}*.{suffix}" for name in _ABOUT_A_PROJECT for suffix in ("md", "txt")),
    *(f"/{folder}/" for folder in _MANUALS),
    *(f"**/{folder}/**/*.{suffix}" for folder in _MANUALS for suffix in ("md", "txt")),
    *(f"**/{folder}/**/*.json" for folder in ("*results", "logs", "output", "outputs", "datasets", "evals")),
)


class Patterns:
    """Patterns as in a .gitignore file, in any letter case. One that matches a file matches its parts."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._spec = GitIgnoreSpec.from_lines(pattern.lower() for pattern in patterns)

    def match(self, *paths: str | None) -> bool:
        names = {name.lower() for path in paths if path for name in (path, file_of(path))}
        return any(map(self._spec.match_file, names))


def split_address(path: str) -> tuple[str, str]:
    """The file, and the name of the part. That is empty for a whole file."""
    found = _ADDRESS.fullmatch(path) if SEPARATOR in path else None
    return (found[1] or found[3], found[2] or found[4]) if found else (path, "")


def file_of(path: str) -> str:
    return split_address(path)[0]


def is_among_prompts(path: str) -> bool:
    """It is named for them, or in a folder that is."""
    return bool(_AMONG_PROMPTS.search(path))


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
