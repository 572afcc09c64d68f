"""The files that a legacy expert needs. They come from a commit, which may be nowhere on disk."""

import contextlib
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from expertbank.errors import UserError
from expertbank.files.references import resolve
from expertbank.files.tree import NotText, Tree, decode
from expertbank.scenarios.scenario import MAX_FILE_BYTES

FOLDERS = ("experts", "test-scenarios")
MOST_FILES = 300

_RELATIVE_PATH = re.compile(r"""["'`](\.\.?/[\w./ -]{1,200})["'`]""")
_ENDINGS = ("", ".js", ".cjs", ".json", "/index.js")


def files_for(tree: Tree, path: str) -> dict[str, bytes]:
    """All that is directly in the two folders, and whatever their code names by a relative path."""
    files: dict[str, bytes] = {}
    waiting = [[path]] + [[each] for folder in FOLDERS for each in tree.files_in(folder)]
    for choices in waiting:
        if len(files) > MOST_FILES:
            raise UserError(f"{path}: needs more than {MOST_FILES} files. Run: expertbank experts migrate")
        found = ((each, files.get(each) or tree.read(each, MAX_FILE_BYTES)) for each in choices)
        name, data = next((pair for pair in found if pair[1] is not None), ("", None))
        if data is None or name in files:
            continue
        files[name] = data
        with contextlib.suppress(NotText):
            text = decode(data, name)
            files[name] = text.encode()
            if name.lower().endswith((".js", ".cjs", ".py")):
                targets = filter(None, (resolve(name, each) for each in _RELATIVE_PATH.findall(text)))
                waiting += [[target + ending for ending in _ENDINGS] for target in targets]
    return files


@contextlib.contextmanager
def laid_out(files: Mapping[str, bytes]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="expertbank-", ignore_cleanup_errors=True) as name:
        root = Path(name).resolve()
        # Without a package.json here, one in a folder above could turn CommonJS off.
        for path, data in {"package.json": b"{}", **files}.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(data)
        yield root
