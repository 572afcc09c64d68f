"""Writes the manual's reference pages from the code, to docs/reference/ or FOLDER."""

import ast
import inspect
import itertools
import json
import re
import sys
import textwrap
from enum import Enum
from pathlib import Path
from typing import Annotated, Literal, get_args, get_origin

import typer
import yaml
from pydantic import BaseModel

from expertbank.candidates.assignment.rubric import Rubric
from expertbank.candidates.options import AccessFile
from expertbank.cli.app import app
from expertbank.drills.drill import DrillHeader
from expertbank.drills.web.access import Access
from expertbank.drills.web.server import create_app
from expertbank.experts.expert import Header
from expertbank.results import Result
from expertbank.scenarios.files import ScenarioFile
from expertbank.settings import Settings

ROOT = Path(__file__).resolve().parents[1]
NOTICE = "<!-- Written by `make reference` from the code. Edit the code, not this page. -->"
FILES = {
    "Settings": Settings,
    "Scenario files": ScenarioFile,
    "An expert's front matter": Header,
    "An assignment's front matter": Rubric,
    "Access files": AccessFile,
    "A drill's front matter": DrillHeader,
}
PLAIN = {str: "text", int: "whole number", float: "number", bool: "true or false"}


def table(columns, rows):
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(cell.replace("|", "\\|").split()) for cell in line) + " |" for line in lines
    )


def commands(command, name):
    if not hasattr(command, "list_commands"):
        if not command.hidden:
            yield name, command
        return
    for each in command.list_commands(None):
        yield from commands(command.get_command(None, each), f"{name} {each}")


def commands_page():
    yield "# Commands"
    for name, command in commands(typer.main.get_command(app), "expertbank"):
        yield f"## {name}"
        yield re.sub(r"Example: (.*)", r"Example: `\1`", inspect.cleandoc(command.help))
        rows = []
        for each in command.params:
            is_argument, value = each.param_type_name == "argument", each.metavar or each.name.upper()
            spelled = value if is_argument else " ".join([*each.opts, *[value] * (not each.is_flag)])
            default = f" The default is `{each.default}`." * (each.default not in (None, False, ""))
            rows.append((f"`{spelled}`", f"{each.help or ''}{default}{' It is required.' * each.required}"))
        if rows:
            yield table(("Argument", "Meaning"), rows)


def actions_page():
    yield "# The actions' inputs and outputs"
    for file, title in (("action.yml", "The review action"), ("grade/action.yml", "The grading action")):
        action = yaml.safe_load((ROOT / file).read_text(encoding="utf-8"))
        yield f"## {title}"
        rows = [(f"`{name}`", _code(it.get("default")), it["description"]) for name, it in action["inputs"].items()]
        yield table(("Input", "Default", "Meaning"), rows)
        yield table(("Output", "Meaning"), [(f"`{name}`", it["description"]) for name, it in action["outputs"].items()])


def routes_page():
    described, routes, failures = create_app(None, Access("127.0.0.1")).openapi(), [], {}
    for path, verbs in described["paths"].items():
        for verb, operation in verbs.items():
            body = re.search(r"schemas/(\w+)", json.dumps(operation.get("requestBody")))
            fields = described["components"]["schemas"][body[1]]["properties"] if body else {}
            routes.append((f"`{verb.upper()} {path}`", ", ".join(map(_code, fields)), operation["description"]))
            failures |= {status: it["description"] for status, it in operation["responses"].items() if status != "200"}
    yield "# The drill server's routes"
    yield 'A reply is `{"success": true, "data": ...}` or `{"success": false, "error": {"code": ..., "message": ...}}`.'
    yield "A running server describes every field at `/docs`, and gives the schema at `/openapi.json`."
    yield table(("Route", "Body", "Meaning"), routes)
    yield table(("Status", "Code and cause"), sorted(failures.items()))


def models_page(title, models, with_defaults):
    """A table for each model, and then one for each model that it holds and that the page has not shown yet."""
    yield f"# {title}"
    shown = set(models.values())
    for heading, top in models.items():
        waiting = [top]
        while waiting:
            model, rows = waiting.pop(0), []
            yield f"## {heading}" if model is top else f"### {_title(model)}"
            if model.__doc__:
                yield inspect.cleandoc(model.__doc__)
            meanings = _docstrings(model)
            for name, field in model.model_fields.items():
                if field.exclude:
                    continue
                held = []
                kind = _kind(field.annotation, held)
                waiting += [each for each in dict.fromkeys(held) if each not in shown]
                shown.update(held)
                default = "Required" if field.is_required() else _code(field.default)
                key = field.serialization_alias or field.alias or name
                rows.append(
                    (f"`{key}`", kind, *[default] * with_defaults, meanings.get(name) or field.description or "")
                )
            yield table(("Key", "Holds", *["Default"] * with_defaults, "Meaning"), rows)


def _title(model):
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", model.__name__.strip("_")).capitalize()


def _kind(annotation, held):
    origin, inner = get_origin(annotation), [each for each in get_args(annotation) if each is not type(None)]
    if origin is Annotated:
        return _kind(inner[0], held)
    if origin is Literal:
        return ", ".join(f"`{each}`" for each in inner)
    if origin in (list, tuple, set, frozenset):
        return f"list of {_kind(inner[0], held)}"
    if origin is dict:
        return f"map of {_kind(inner[1], held)}"
    if origin:
        return " or ".join(dict.fromkeys(_kind(each, held) for each in inner))
    if inspect.isclass(annotation) and issubclass(annotation, Enum):
        return ", ".join(f"`{each.value}`" for each in annotation)
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        held.append(annotation)
        return f"*{_title(annotation).lower()}*"
    return PLAIN.get(annotation) or {"date": "date", "timedelta": "text", "datetime": "time"}.get(
        getattr(annotation, "__name__", ""), "any"
    )


def _code(default):
    if isinstance(default, Enum | str):
        return f"`{default}`" if default else ""
    return f"`{json.dumps(default)}`" if isinstance(default, int | float) else ""


def _docstrings(model):
    found = {}
    for each in reversed([it for it in model.__mro__ if it.__module__.startswith("expertbank")]):
        [definition] = ast.parse(textwrap.dedent(inspect.getsource(each))).body
        for field, after in itertools.pairwise(definition.body):
            if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                found[field.target.id] = after.value.value
    return found


def main(folder):
    pages = {"commands": list(commands_page()), "actions": actions_page(), "routes": routes_page()}
    # Listing the commands has imported every job, and so every kind of result.
    results = {f"Kind `{each.model_fields['kind'].default}`": each for each in Result.__subclasses__()}
    pages["files"] = models_page("The files that you write", FILES, with_defaults=True)
    in_order = dict(sorted(results.items(), key=lambda each: (each[0] != "Kind `review`", each[0])))
    pages["results"] = models_page("Results", in_order, with_defaults=False)
    folder.mkdir(parents=True, exist_ok=True)
    for name, blocks in pages.items():
        (folder / f"{name}.md").write_text("\n\n".join([NOTICE, *blocks]) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "docs" / "reference")
