"""Runs in the team's own Python, which may be older than ours and lack our packages. See functions.py."""

from __future__ import annotations

import functools
import importlib.util
import json
import math
import os
import sys
import textwrap
import traceback
from pathlib import Path
from typing import Any


def load(job: dict[str, Any]) -> Any:
    if job["body"]:
        lines = textwrap.dedent(job["body"]).strip("\n")
        try:
            compile(lines.strip(), "<inline>", "eval")
            lines = f"return (\n{lines.strip()}\n)"
        except SyntaxError:
            pass
        names = {"json": json, "math": math}
        source = f"def inline({', '.join(job['parameters'])}):\n{textwrap.indent(lines, '    ')}"
        exec(compile(source, "<inline>", "exec"), names)
        return names["inline"]
    if not job["place"].lower().endswith(".py"):
        module = importlib.import_module(job["place"])
    else:
        file = Path(job["place"]).resolve()
        sys.path.insert(0, str(file.parent))
        spec: Any = importlib.util.spec_from_file_location(file.stem, file)
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(file.stem, module)
        spec.loader.exec_module(module)
    return functools.reduce(getattr, job["name"].split("."), module)


def invoke(function: Any, arguments: Any) -> Any:
    if isinstance(arguments, list):
        return function(*arguments)
    import inspect

    known, parameters = {**arguments, "request": arguments}, list(inspect.signature(function).parameters.values())
    named = {each.name: known[each.name] for each in parameters if each.name in known}
    if any(each.kind == each.VAR_KEYWORD for each in parameters):
        named = {**arguments, **named}
    first = parameters[0] if parameters and parameters[0].kind != parameters[0].VAR_KEYWORD else None
    if first and (first.name not in named or first.kind == first.POSITIONAL_ONLY):
        return function(named.pop(first.name, arguments["input"]), **named)
    return function(**named)


async def awaited(result: Any) -> Any:
    return [each async for each in result] if hasattr(result, "__aiter__") else await result


def settled(result: Any) -> Any:
    """A coroutine's result, and a stream's whole text."""
    is_stream = hasattr(result, "__next__") or hasattr(result, "__aiter__")
    if hasattr(result, "__await__") or hasattr(result, "__aiter__"):
        import asyncio

        result = asyncio.run(awaited(result))
    return "".join(result) if is_stream else result


def as_json(value: Any) -> Any:
    for method in ("model_dump", "tolist"):  # Pydantic's models, and NumPy's numbers and arrays.
        if hasattr(value, method):
            return getattr(value, method)()
    return vars(value) if hasattr(value, "__dict__") else str(value)


def main() -> None:
    job = json.load(sys.stdin)
    try:
        reply = json.dumps({"value": settled(invoke(load(job), job["arguments"]))}, default=as_json)
    except BaseException as error:  # noqa: BLE001
        frames = traceback.format_exception(type(error), error, error.__traceback__)
        trace = "".join(each for each in frames if not each.startswith(('  File "<string>"', '  File "<frozen')))
        reply = json.dumps({"error": f"{type(error).__name__}: {error}"[:300], "trace": trace[-3000:]})
    out: Any = sys.__stdout__
    out.write(job["marker"] + reply)
    out.flush()
    os._exit(0)  # A thread that it left running must not count as a hang.


if __name__ == "__main__":
    main()
