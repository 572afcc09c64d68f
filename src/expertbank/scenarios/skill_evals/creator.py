"""evals/evals.json, and lists of trigger queries, as skill-creator and the Agent Skills guide write them."""

import posixpath
from typing import Any

from expertbank.errors import UserError
from expertbank.files.authored import fold
from expertbank.files.tree import Tree
from expertbank.safety.escaping import shorten
from expertbank.scenarios.imported import Import
from expertbank.scenarios.skill_evals.cases import Case, first_of, items_of, keys_of, load, quoted, text_in, truth_of
from expertbank.scorers.assertions import RUBRIC

_BY_CODE = {"contains": "contains", "notcontains": "not-contains", "regex": "regex", "notregex": "not-regex"}
_OF_A_MACHINE = ("path", "file", "command", "script")


def read(tree: Tree, path: str, folder: str, found: Import) -> None:
    """`folder` is the skill's. Raises `UserError`."""
    data = load(tree, path)
    fields = keys_of(data)
    entries = items_of(first_of(fields, "evals", "tests", "testcases", "cases", "queries") if fields else data)
    for key, wanted in (("shouldtrigger", True), ("shouldnottrigger", False)):
        entries += [(keys_of(it) or {"query": it}) | {"shouldtrigger": wanted} for it in items_of(fields.get(key))]
    if not all(isinstance(each, dict) for each in entries) or not (entries or data == [] or "evals" in fields):
        raise UserError(f"{path}: should hold 'evals', a list of objects that each have a 'prompt'. Correct it.")
    for entry in map(keys_of, entries):
        prompt = text_in(entry, "prompt", "query", "input")
        label = text_in(entry, "name", "evalname", "slug") or quoted(prompt)
        number = text_in(entry, "id")
        case = Case(
            f"eval {number}, {label}" if number else label, prompt, triggers=truth_of(entry.get("shouldtrigger"))
        )
        expectations = [
            it for key in ("expectations", "assertions", "expectedbehavior") for it in items_of(entry.get(key))
        ]
        for each in expectations:
            _expect(case, each)
        if not case.assertions and (whole := text_in(entry, "expectedoutput", "expected")):
            case.check(RUBRIC, f"Is in line with this description of a good answer: {whole}")
        if case.triggers is False:
            case.assertions.clear()  # They are about a run without the skill.
        for file in items_of(entry.get("files")):
            case.attach(tree, file, [folder, posixpath.dirname(path), ""])
        case.add_to(found)


def _expect(case: Case, written: Any) -> None:
    fields = keys_of(written) if isinstance(written, dict) else {"text": written}
    kind, words = text_in(fields, "type"), text_in(fields, "text", "description", "assertion", "check", "name")
    if first_of(fields, *_OF_A_MACHINE) or kind.lower().startswith("file"):
        case.obstacles.append(f"'{shorten(words or kind, 80)}' checks a file or a command, and none is written or run")
    elif fold(kind) in _BY_CODE and (value := text_in(fields, "value", "pattern")):
        case.check(_BY_CODE[fold(kind)], value)
    elif words or fields.keys() - {"text"}:
        case.check(RUBRIC, words)
