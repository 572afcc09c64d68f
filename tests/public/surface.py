"""Everything that other people's programs can rely on, one fact a line.

`make surface` adds new lines to surface.txt. It removes none, since a line that is gone is a broken promise.
"""

import dataclasses
import inspect
from enum import Enum
from pathlib import Path

import typer
import yaml

import expertbank.api
import expertbank.experts
from expertbank.action import labels, starter
from expertbank.action.comment import State
from expertbank.candidates.assignment.rubric import Rubric
from expertbank.candidates.options import AccessFile
from expertbank.candidates.reports.ranking import Ranking
from expertbank.candidates.scorecard import Scorecard
from expertbank.cli.app import app
from expertbank.drills.drill import Drill
from expertbank.drills.result import DrillResult
from expertbank.drills.web.access import Access
from expertbank.drills.web.server import create_app
from expertbank.experts.expert import Header
from expertbank.experts.security import Assessment
from expertbank.reflection.question import ReflectResult
from expertbank.review.agreement.result import JudgeCheck
from expertbank.review.coverage.result import Coverage
from expertbank.review.logs.result import ImportedSuite
from expertbank.review.result import GeneratedSuite, ImproveResult, ReviewResult
from expertbank.scenarios.files import ScenarioFile
from expertbank.scorers.judge import FinalNumber, Finding
from expertbank.settings import Settings

ROOT = Path(__file__).resolve().parents[2]
RECORD = Path(__file__).with_name("surface.txt")

RESULTS = {
    shape.model_fields["kind"].default: shape
    for shape in (
        ReviewResult,
        ImproveResult,
        GeneratedSuite,
        ReflectResult,
        Scorecard,
        Ranking,
        DrillResult,
        JudgeCheck,
        Coverage,
        ImportedSuite,
    )
}
FILES = {
    "settings": Settings,
    "expert": Header,
    "scenarios": ScenarioFile,
    "assignment": Rubric,
    "comment": State,
    "access": AccessFile,
    "drill": Drill,
}
OBSERVED = {"finding": Finding, "number": FinalNumber, "security": Assessment}


def commands(command=None, name="expertbank"):
    """Each command and group, with its full name."""
    command = command or typer.main.get_command(app)
    yield name, command
    for each in command.list_commands(None) if hasattr(command, "list_commands") else ():
        yield from commands(command.get_command(None, each), f"{name} {each}")


def _command_line():
    for name, command in commands():
        yield f"command {name}"
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        for each in command.params:
            spelled = f"argument {arguments.index(each) + 1}" if each in arguments else " ".join(each.opts)
            traits = {
                "takes a value": each not in arguments and not each.is_flag,
                "required": each.required,
                "repeats": each.multiple or each.nargs == -1,
                f"default {each.default}": each.default not in (None, False, "", starter.PLACEHOLDER),
                f"variable {each.envvar}": each.envvar,
            }
            yield ", ".join([f"command {name} {spelled}", *(trait for trait, holds in traits.items() if holds)])


def _actions():
    for file in ("action.yml", "grade/action.yml"):
        action = yaml.safe_load((ROOT / file).read_text())
        for name, details in action["inputs"].items():
            yield f"{file} input {name}" + (f", default {details['default']}" if "default" in details else "")
        yield from (f"{file} output {name}" for name in action["outputs"])
    yield from (f"label {name}" for name in labels._LOOKS)


def _routes():
    described = create_app(None, Access("127.0.0.1")).openapi()
    for path, verbs in described["paths"].items():
        for verb, operation in verbs.items():
            route = f"route {verb.upper()} {path}"
            yield route
            for side, holder in (("takes", operation.get("requestBody")), ("gives", operation["responses"]["200"])):
                schema = (holder or {}).get("content", {}).get("application/json", {}).get("schema", {})
                yield from (f"{route} {side} {field}" for field in _fields(schema, described["components"]["schemas"]))


def _fields(schema, definitions, path="", around=()):
    """The path of every field in a JSON Schema, and every value that an enumeration allows."""
    if (name := schema.get("$ref", "").rpartition("/")[2]) and name not in around:
        yield from _fields(definitions[name], definitions, path, (*around, name))
    yield from (f"{path} = {value}" for value in schema.get("enum", []))
    for option in schema.get("anyOf", []):
        yield from _fields(option, definitions, path, around)
    for key, step in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(schema.get(key), dict):
            yield from _fields(schema[key], definitions, path + step, around)
    for key, inner in schema.get("properties", {}).items():
        yield (field := f"{path}.{key}".lstrip("."))
        yield from _fields(inner, definitions, field, around)


def _formats():
    for sort, mode, shapes in (
        ("result", "serialization", RESULTS),
        ("format", "validation", FILES),
        ("observed", "serialization", OBSERVED),
    ):
        for name, shape in shapes.items():
            schema = shape.model_json_schema(mode=mode)
            yield from (f"{sort} {name} {field}" for field in _fields(schema, schema.get("$defs", {})))


def _python():
    for module in (expertbank.api, expertbank.experts):
        for name in module.__all__:
            exported, full_name = getattr(module, name), f"python {module.__name__}.{name}"
            if inspect.isfunction(exported):
                yield from _function(full_name, exported)
                continue
            yield full_name
            if issubclass(exported, Enum):
                yield from (f"{full_name}.{member.name} = {member.value}" for member in exported)
            if dataclasses.is_dataclass(exported):
                yield from (f"{full_name}.{field.name}" for field in dataclasses.fields(exported))
            for member in MEMBERS.get(name, ()):
                found = getattr(exported, member)
                named = f"{full_name}.{member}"
                yield from _function(named, found) if inspect.isfunction(found) else [named]


MEMBERS = {
    "BaseExpert": ("check_if_passed", "calculate_metrics", "format_metrics"),
    "ReviewResult": ("score",),
    "Verdict": ("exit_code",),
}


def _function(name, function):
    yield name
    for number, each in enumerate(inspect.signature(function).parameters.values(), 1):
        place = "keyword" if each.kind is each.KEYWORD_ONLY else f"argument {number}"
        yield f"{name} {place} {each.name}" + ("" if each.default is each.empty else f", default {each.default!r}")


def current():
    return {*_command_line(), *_actions(), *_routes(), *_formats(), *_python()}


def recorded():
    return set(RECORD.read_text().splitlines())


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in sorted(recorded() | current())))
