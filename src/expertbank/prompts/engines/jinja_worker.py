"""The process in which Jinja templates run. It is started as a script, and speaks one JSON object a line.

Jinja's sandbox keeps a template away from Python. It does not bound time or memory, so the operating system does.
"""

import contextlib
import faulthandler
import functools
import json
import random
import re
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from typing import Any

sys.path += sys.argv[1:]  # Isolated mode hides a user's own site-packages, where Jinja may be.

import jinja2
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

MOST_SECONDS = 1.0
MOST_MEMORY = 512 * 1024 * 1024
MOST_CHARACTERS = 2_000_000

_UNCLOSED_TAG = re.compile(r"\{%[^%]*$|\{\{[^}]*$|\{#[^#]*$", re.MULTILINE)
_missing: set[str] = set()


class Missing(jinja2.ChainableUndefined):
    """Notes each use of a variable that has no value. Asking `is defined`, or giving a default, is not a use."""

    def _noted(self) -> str | None:
        if self._undefined_obj is not jinja2.utils.missing or not self._undefined_name:
            return None
        _missing.add(self._undefined_name)
        return self._undefined_name

    def __str__(self) -> str:
        name = self._noted()
        return f"{{{{{name}}}}}" if name else ""

    def __iter__(self) -> Iterator[Any]:
        self._noted()
        return iter(())

    def __bool__(self) -> bool:
        self._noted()
        return False

    def __eq__(self, other: object) -> bool:
        self._noted()
        return super().__eq__(other)

    __hash__ = jinja2.Undefined.__hash__


class Blank(Missing):
    def __str__(self) -> str:
        self._noted()
        return ""


class Jinja(SandboxedEnvironment):
    def join_path(self, template: str, parent: str) -> str:
        """A name carries those that led to it, since it can be relative to the file that it is written in."""
        return f"{parent}\0{template}"


class Nunjucks(Jinja):
    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        if attribute == "length" and isinstance(obj, str | list):
            return len(obj)
        return super().getattr(obj, attribute)


def as_javascript_prints(value: Any) -> Any:
    if isinstance(value, list) and not any(isinstance(item, dict) for item in value):
        return ",".join(str(as_javascript_prints(item)) for item in value)
    if isinstance(value, bool | dict | list):  # JavaScript would print "[object Object]", which helps nobody.
        return str(dump(value))
    return "" if value is None else int(value) if isinstance(value, float) and value.is_integer() else value


def inside_json(value: Any) -> Any:
    if isinstance(value, Markup):
        return value
    return json.dumps(str(as_javascript_prints(value)), ensure_ascii=False)[1:-1]


def dump(value: Any, indent: int | None = None) -> Markup:
    separators = None if indent else (",", ":")
    return Markup(json.dumps(value, ensure_ascii=False, indent=indent, separators=separators, default=str))


def exchange(message: dict[str, Any]) -> Any:
    print(json.dumps(message), flush=True)
    return json.loads(sys.stdin.readline() or sys.exit())


@functools.lru_cache(maxsize=64)
def compiled(source: str, dialect: str, blank: bool) -> jinja2.Template:
    environment = (Jinja if dialect == "jinja" else Nunjucks)(
        loader=jinja2.FunctionLoader(lambda name: exchange({"include": str(name).split("\0")})),
        undefined=Blank if blank else Missing,
        finalize={"nunjucks": as_javascript_prints, "json": inside_json}.get(dialect),
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        keep_trailing_newline=True,
        cache_size=0,  # One name means another file on the other side of a change.
    )
    environment.policies["json.dumps_kwargs"] = {"sort_keys": True, "default": str}
    environment.filters |= {"dump": dump, "load": json.loads}
    if dialect != "jinja":
        environment.globals["null"] = None
        if dialect == "nunjucks" and _UNCLOSED_TAG.search(source) and "endraw" not in source:
            source = f"{{% raw %}}{source}{{% endraw %}}"  # promptfoo takes such text as it stands.
        else:
            source = re.sub(r"\{%.*?%\}", lambda tag: re.sub(r"(?<=[=!]=)=|(?<=\bel)se(?=if\b)", "", tag[0]), source)
    return environment.from_string(source)


def render(job: dict[str, Any]) -> dict[str, Any]:
    _missing.clear()
    random.seed(0)  # The `random` filter must not make two sides differ.
    pieces, size = [], 0
    try:
        for piece in compiled(job["source"], job["dialect"], job["blank"]).generate(job["variables"]):
            pieces.append(piece)
            if (size := size + len(piece)) > MOST_CHARACTERS:
                return {"endless": True}
    except (MemoryError, RecursionError, OverflowError):
        return {"endless": True}
    except jinja2.TemplateNotFound as error:
        name = str(error.name).rpartition("\0")[2]
        return {"error": f"it includes '{name}', which is not in the repository", "line": 0}
    except Exception as error:  # noqa: BLE001 - a template can raise anything
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
        return {"error": str(getattr(error, "message", error))[:200], "line": getattr(error, "lineno", [0, *lines][-1])}
    return {"text": "".join(pieces), "missing": sorted(_missing)}


def stop_after(seconds: float) -> None:
    if sys.platform != "win32":
        # Processor time, so that a busy machine stops no honest template. The signal ends the process even inside C.
        signal.setitimer(signal.ITIMER_PROF, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(10 * seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def serve() -> None:
    with contextlib.suppress(ImportError, ValueError, OSError):  # Only Linux enforces it.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    for line in iter(sys.stdin.readline, ""):
        started = time.process_time()
        stop_after(MOST_SECONDS)
        outcome = render(json.loads(line))
        stop_after(0)
        print(json.dumps(outcome | {"seconds": time.process_time() - started}), flush=True)


if __name__ == "__main__":
    serve()
