"""The lines that a pull request adds.

The libraries fail on real `git diff` output. unidiff 1.0.1 refuses a whole diff that adds a file under a folder named
like "plan b", or in which a lone CR has split a line. whatthepatch 1.0.7 reads a binary "my demo.mp4" as "demo.mp4".
"""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from expertbank.errors import UserError

MAX_BYTES = 20 * 1024 * 1024

_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_DOCUMENTS = (".md", ".markdown", ".mdx", ".txt", ".rst")
_GENERATED = re.compile(
    r"(^|/)(node_modules|vendor|\.next|\.venv)/|(\.lock|-lock\.(json|yaml)|go\.sum|\.min\.(js|css)|\.map|\.svg)$"
)
_CODE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|php|swift|c|cpp|h|sql|vue|svelte|ex|scala|sh)$")


@dataclass(frozen=True)
class ChangedFile:
    path: str
    added: tuple[tuple[int, str], ...] = ()
    """Each added line, with its number."""
    whole: bool = True
    """False when GitHub left the patch out, as it does for large files."""
    empty: bool = False

    @property
    def is_document(self) -> bool:
        name = PurePosixPath(self.path.lower()).name
        return name == "readme" or (name.endswith(_DOCUMENTS) and not name.startswith(("requirements", "cmakelists")))

    @property
    def is_source(self) -> bool:
        """Code and configuration that somebody wrote."""
        return not self.is_document and not _GENERATED.search(self.path)

    @property
    def is_code(self) -> bool:
        return self.is_source and bool(_CODE.search(self.path.lower()))

    @property
    def text(self) -> str:
        return "\n".join(line for _, line in self.added)

    def in_place(self) -> str:
        """The added lines at their own numbers, with the others left blank."""
        lines = dict(self.added)
        return "\n".join(lines.get(number, "") for number in range(1, min(max(lines, default=0), 100_000) + 1))


def added_lines(patch: str) -> tuple[tuple[int, str], ...]:
    """From the hunks of one file."""
    return parse_diff(f"+++ b/file\n{patch}", "patch")[0].added


def parse_diff(text: str, name: str) -> list[ChangedFile]:
    """The files that a unified diff adds or changes."""
    files: dict[str, list[tuple[int, str]]] = {}
    path, empty = "", set()
    number = old_left = new_left = 0
    for line in text.split("\n"):
        if line.startswith("diff --git "):
            path, old_left, new_left = _path(re.split(r' (?="?b/)', line)[-1]), 0, 0
            files[path] = []
        elif hunk := _HUNK.match(line):
            old_left, number, new_left = int(hunk[1] or 1), int(hunk[2]), int(hunk[3] or 1)
        elif (old_left > 0 or new_left > 0) and not line.startswith("\\"):
            if line.startswith("+") and path in files:
                files[path].append((number, line[1:]))
            old_left -= not line.startswith("+")
            new_left -= not line.startswith("-")
            number += not line.startswith("-")
        elif re.match(r"index \w+\.\.e69de29", line):  # Git's name for no content.
            empty.add(path)
        elif line.startswith("deleted file mode"):
            files.pop(path, None)
        elif line.startswith("+++ ") and not line.startswith("+++ /dev/null"):
            files.setdefault(path := _path(line[4:]), [])
    if text.strip() and not path:
        raise UserError(f"{name}: not a diff. Make one with: git diff BASE...HEAD > {name}")
    return [ChangedFile(path, tuple(lines), empty=path in empty) for path, lines in files.items()]


def _path(written: str) -> str:
    return written.split("\t")[0].strip().strip('"').removeprefix("b/")
