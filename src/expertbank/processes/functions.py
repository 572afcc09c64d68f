"""Calling one Python or JavaScript function, in a process of its own."""

import json
import re
import secrets
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from expertbank.processes.child import Failed, output_of

Language = Literal["python", "javascript"]

_ADDRESS = re.compile(r"(?:file://)?(.+\.(py|[cm]?[jt]s))(?::([\w.$]+))?", re.IGNORECASE)


@dataclass(frozen=True)
class Function:
    language: Language
    place: str = ""
    """A file or a Python module."""
    name: str = ""
    """In JavaScript, none stands for the default export."""
    body: str = ""
    """In place of both: the function's own lines."""
    parameters: tuple[str, ...] = ()
    """The names by which `body` knows its arguments."""

    @classmethod
    def at(cls, address: str, usual_name: str = "") -> Self | None:
        """From `file.py:name`. `usual_name` is for Python, which has no default export."""
        if "\n" in address.strip() or not (found := _ADDRESS.fullmatch(address.strip())):
            return None
        is_python = found[2].lower() == "py"
        return cls("python" if is_python else "javascript", found[1], found[3] or usual_name * is_python)


async def call(
    function: Function,
    arguments: Sequence[Any] | Mapping[str, Any],
    folder: Path,
    environment: Mapping[str, str],
    seconds: float,
    construct: Mapping[str, Any] | None = None,
) -> Any:
    """Its result, as JSON holds it. Raises `Failed`.

    Of named arguments, a Python function gets those that it asks for. With `construct`, a JavaScript export is a class,
    which is built from it, and whose `callApi` is called.
    """
    marker = secrets.token_hex(16)
    job = vars(function) | {"arguments": arguments, "construct": construct, "marker": marker}
    given = json.dumps(job, default=str).encode()
    printed = await output_of(_host(function.language, environment), folder, environment, seconds, given)
    _, is_marked, reply = printed.rpartition(marker)
    if not is_marked:
        raise Failed("ended before it gave a result", printed[-3000:])
    result = json.JSONDecoder().raw_decode(reply)[0]
    if "error" in result:
        raise Failed(f"raised {result['error']}", result["trace"])
    return result.get("value")


def _host(language: Language, environment: Mapping[str, str]) -> list[str]:
    """The team's own interpreter comes first, since it has their packages."""
    names = ("python", "python3") if language == "python" else ("node", "nodejs")
    found = next(filter(None, (shutil.which(name, path=environment.get("PATH")) for name in names)), None)
    if language == "python":
        # Run as a file, its folder would lead the import path, and our modules could hide theirs.
        return [found or sys.executable, "-B", "-X", "utf8", "-c", Path(__file__).with_name("host.py").read_text()]
    if not found:
        raise Failed("needs Node.js, which is not on PATH. Install it")
    return [found, "--no-warnings", str(Path(__file__).with_name("host.cjs"))]
