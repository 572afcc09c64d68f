"""Claude Code's plugin evals: a folder for each case, with prompt.md or case.yaml, and graders."""

import posixpath
import re
from collections.abc import Sequence
from typing import Any

from expertbank.files import front_matter
from expertbank.files.tree import Tree, text_at
from expertbank.scenarios.imported import Import
from expertbank.scenarios.skill_evals.cases import Case, items_of, keys_of, load, text_in
from expertbank.scorers import patterns
from expertbank.scorers.assertions import RUBRIC, TOOL_CALL, TOOL_ORDER
from expertbank.scorers.score import CannotCheck

CASE_FILES = ("prompt.md", "case.yaml", "case.yml")

_LOADERS = {"Skill": "skill", "Agent": "subagent_type", "Task": "subagent_type"}


def read(tree: Tree, folder: str, name: str, names: Sequence[str], plugin: str, found: Import) -> None:
    """Adds the case, unless it is only about other `names` in the plugin than this one. Raises `UserError`."""
    fields, graders = _fields_of(tree, folder)
    case = Case(text_in(fields, "name") or posixpath.basename(folder), text_in(fields, "prompt"))
    loading = [each for each in graders if each.get("type") == "tool_used" and text_in(each, "tool") in _LOADERS]
    commands = re.findall(r"(?<!\S)/[-:a-z0-9]+", case.prompt)
    words = " ".join([folder.rpartition("evals/")[2], text_in(fields, "tags"), *commands])
    about = [it for it in names if any(each.get("inputmatch") and _loads(each, it, plugin) for each in loading)]
    about = about or [it for it in names if re.search(rf"(?<![a-z0-9]){re.escape(it)}(?![a-z0-9])", words.lower())]
    if about and name not in about:
        return
    for grader in graders:
        if grader not in loading:
            _grade(case, grader)
        elif str(grader.get("max")) == "0" and _loads(grader, name, plugin):
            case.triggers = False
        elif _loads(grader, name, plugin) and (about or len(names) == 1):
            # A slash command is the user's choice, and not the model's.
            case.triggers = None if case.prompt.startswith("/") else True
        else:
            case.obstacles.append(f"'{grader['name']}' needs another skill or agent to be loaded")
    context = keys_of(fields.get("context"))
    for key, what in (("scaffoldscript", "a script sets up its files"), ("historyfile", "it resumes a saved session")):
        if context.get(key):
            case.give_up(what)
    for each in items_of(context.get("adddirs")):
        case.attach(tree, each, [folder])
    if case.triggers is False:
        case.assertions, case.obstacles = [], []  # They are about a run without this skill.
    case.add_to(found)


def _fields_of(tree: Tree, folder: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """prompt.md wins over case.yaml."""
    paths = sorted(path for path in tree.all_files().paths if path.startswith(f"{folder}/"))
    fields: dict[str, Any] = {}
    for path in (path for path in paths if path.removeprefix(f"{folder}/") in CASE_FILES):
        written = _document(tree, path, "prompt") if path.endswith(".md") else keys_of(load(tree, path))
        fields |= written | keys_of(written.get("execution"))
    graders = [{"name": "a grader"} | keys_of(each) for each in items_of(fields.get("graders"))]
    for path in (path for path in paths if posixpath.dirname(path) == f"{folder}/graders" and path.endswith(".md")):
        if "type" in (grader := _document(tree, path, "body")):
            graders.append({"name": posixpath.basename(path).removesuffix(".md")} | grader)
    return fields, graders


def _document(tree: Tree, path: str, body_key: str) -> dict[str, Any]:
    document = front_matter.split(text_at(tree, path) or "")
    return keys_of(front_matter.loose_fields(document.header) | {body_key: document.body.strip() or None})


def _loads(grader: dict[str, Any], name: str, plugin: str) -> bool:
    calls = (f'{{"{_LOADERS[text_in(grader, "tool")]}":"{each}"}}' for each in (name, f"{plugin}:{name}"))
    try:
        return any(patterns.found(text_in(grader, "inputmatch"), each) for each in calls)
    except CannotCheck:
        return False


def _grade(case: Case, grader: dict[str, Any]) -> None:
    kind, looks_at = text_in(grader, "type"), text_in(grader, "target", "focus") or "last_message"
    calls = [_call(grader[key]) for key in ("before", "after") if key in grader] or [_call(grader)]
    match = text_in(grader, "match") or "contains"
    if kind == "llm" and looks_at in ("last_message", "trace"):
        case.check(RUBRIC, text_in(grader, "criteria", "body"))
    elif kind == "regex" and looks_at == "last_message" and match in ("contains", "not_contains"):
        flags = "".join(flag for flag in "ims" if flag in text_in(grader, "flags"))
        pattern = text_in(grader, "pattern", "body")
        case.check("regex" if match == "contains" else "not-regex", f"(?{flags}){pattern}" if flags else pattern)
    elif kind in ("tool_used", "tool_order") and (others := [it["name"] for it in calls if it["name"] != "Read"]):
        case.obstacles.append(f"'{grader['name']}' needs the tool {others[0]}, and only Read is offered")
    elif kind == "tool_used":
        times = {"min": grader.get("min", 1)} | ({"max": grader["max"]} if "max" in grader else {})
        case.check(TOOL_CALL, calls[0] | {"times": times})
    elif kind == "tool_order":
        case.check(TOOL_ORDER, calls)
    else:
        what = {"baseline": "compares with a saved run", "file_exists": "looks for a file, and none is written"}
        reason = what.get(kind, "counts matches" if match.startswith("count") else "checks files or the host's own log")
        case.obstacles.append(f"'{grader['name']}' {reason}")


def _call(written: Any) -> dict[str, str]:
    fields = keys_of(written) or {"tool": written}
    return {"name": text_in(fields, "tool"), "regex": text_in(fields, "inputmatch")}
