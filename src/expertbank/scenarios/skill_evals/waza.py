"""waza's eval.yaml with its tasks, and its trigger_tests.yaml."""

import posixpath
from typing import Any

from expertbank.errors import UserError
from expertbank.files.authored import fold
from expertbank.files.tree import Tree
from expertbank.prompts.locations import Patterns
from expertbank.prompts.reading import mapping
from expertbank.prompts.variables import as_text
from expertbank.scenarios.imported import Import
from expertbank.scenarios.skill_evals.cases import Case, items_of, keys_of, load, text_in, truth_of
from expertbank.scorers.assertions import RUBRIC

_EACH = {
    "outputcontains": "icontains",
    "outputnotcontains": "not-icontains",
    "contains": "icontains",
    "notcontains": "not-icontains",
    "mustcontain": "icontains",
    "mustnotcontain": "not-icontains",
    "containscs": "contains",
    "notcontainscs": "not-contains",
    "regexmatch": "regex",
    "regexnotmatch": "not-regex",
    "mustmatch": "regex",
    "mustnotmatch": "not-regex",
}


def read_triggers(tree: Tree, path: str, found: Import) -> None:
    """Raises `UserError`."""
    fields = keys_of(load(tree, path))
    for key, wanted in (("shouldtriggerprompts", True), ("shouldnottriggerprompts", False)):
        for each in items_of(fields.get(key)):
            Case("", text_in(keys_of(each) or {"prompt": each}, "prompt"), triggers=wanted).add_to(found)


def read(tree: Tree, path: str, found: Import) -> None:
    """Raises `UserError`."""
    spec, folder = keys_of(load(tree, path)), posixpath.dirname(path)
    tasks = [each for each in items_of(spec.get("tasks")) if isinstance(each, dict)]
    for pattern in (each for each in items_of(spec.get("tasks")) if isinstance(each, str)):
        wanted = Patterns([posixpath.normpath(posixpath.join("/", folder, pattern))])
        if not (files := sorted(filter(wanted.match, tree.all_files().paths))):
            raise UserError(f"{path}: no file matches its tasks, '{pattern}'. Correct the pattern.")
        tasks += [load(tree, file) for file in files]
    if spec.get("tasksfrom"):
        found.add("tasks_from", [], ["tasks that are made from a table are not read"])
    for task in (each for each in map(keys_of, tasks) if truth_of(each.get("enabled")) is not False):
        inputs = keys_of(task.get("inputs")) or task
        case = Case(text_in(task, "name", "id"), text_in(inputs, "prompt"))
        case.triggers = truth_of(keys_of(task.get("expected")).get("shouldtrigger"))
        if case.triggers is not False:
            _expect(case, task.get("expected"))
            for grader in [*items_of(spec.get("graders")), *items_of(task.get("graders") or task.get("validators"))]:
                _grade(case, keys_of(grader))
            fixtures = posixpath.join(folder, text_in(task, "contextdir") or "fixtures")
            for file in items_of(inputs.get("files")):
                case.attach(tree, file, [fixtures, folder])
        case.add_to(found)


def _expect(case: Case, expected: Any) -> None:
    for written, value in mapping(expected).items():
        if (key := fold(written)) in _EACH:
            for each in items_of(value):
                case.check(_EACH[key], each)
        elif key == "outputcontainsany":
            case.check("icontains-any", value)
        elif key == "behavior":
            _expect(case, value)
        elif key == "outcomes" and all(keys_of(each) == {"type": "task_completed"} for each in items_of(value)):
            case.check("regex", r"\S")
        elif value and key != "shouldtrigger":
            case.obstacles.append(f"its check of {written} needs waza's own agent")


def _grade(case: Case, grader: dict[str, Any]) -> None:
    kind, config = text_in(grader, "type"), keys_of(grader.get("config"))
    if kind in ("text", "regex", "keyword", "behavior"):
        _expect(case, grader.get("config"))
    elif kind in ("prompt", "llm") and (rubric := text_in(config | grader, "prompt", "rubric")):
        case.check(RUBRIC, rubric)
    elif kind == "json_schema" and config.get("schema"):
        case.check("is-json", config["schema"])
    else:
        case.obstacles.append(f"'{as_text(grader.get('name', kind))}' is a grader of type {kind}, which waza must run")
