"""Values in a scenario's `vars` and `files` that are `file://` addresses, and so stand for a file's text."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from expertbank.errors import UserError
from expertbank.files.paths import follow, resolve
from expertbank.files.tree import Tree, exists_in
from expertbank.llm.models import Image
from expertbank.processes.code import CodeReader
from expertbank.prompts.variables import TooLong
from expertbank.scenarios.attachments import read_attachment
from expertbank.scenarios.scenario import MAX_FILE_BYTES, Scenario, Suite
from expertbank.scorers.code import CodeScorer

_SCHEME = "file://"


def files_of(suite: Suite) -> set[str]:
    """Every path that one of its addresses could mean."""
    names = set[str]()
    for scenario in suite.scenarios:
        _replaced([scenario.vars, scenario.files], names.add)
        names.update(name.removeprefix(_SCHEME) for name in scenario.attachments)
        checks = (each.scorer for each in scenario.assertions if each.type.endswith(("python", "javascript")))
        names.update(each.code.function.place for each in checks if isinstance(each, CodeScorer))
    return {path for name in names for path in _places(suite.path, name)}


def with_files(suite: Suite, tree: Tree, code: CodeReader | None = None) -> Suite:
    """Without `code`, its python and javascript checks cannot run. Raises `UserError`."""
    size, located = 0, functools.partial(_located, tree, suite.path)

    @functools.cache
    def text_of(name: str) -> str:
        nonlocal size
        text = follow(tree, suite.path, located(name))[1]
        if (size := size + len(text)) > MAX_FILE_BYTES:
            raise UserError(f"{suite.path}: the files in its 'vars' hold more than 20 MB. Split it.")
        return text.strip()

    def loaded(scenario: Scenario) -> Scenario:
        written = {"vars": scenario.vars, "files": scenario.files}
        if (values := _replaced(written, text_of)) == written:
            return scenario
        scenario = scenario.model_copy(update=values)
        try:
            _ = scenario.turns
        except TooLong as error:
            raise UserError(f"{suite.path}: '{scenario.name}' grows too long with its files. Shorten it.") from error
        return scenario

    @functools.cache
    def attachment(name: str) -> str | Image:
        return read_attachment(tree, suite.path, located(name.removeprefix(_SCHEME)))

    def ready(scenario: Scenario) -> Scenario:
        if any(each.type.endswith(("python", "javascript")) for each in scenario.assertions):
            checks = [each.with_code(code or CodeReader(tree), suite.path, located) for each in scenario.assertions]
            scenario = scenario.model_copy(update={"assertions": checks})
        return loaded(scenario.with_attached([*map(attachment, scenario.attachments)]))

    return replace(suite, scenarios=list(map(ready, suite.scenarios)))


def _located(tree: Tree, origin: str, name: str) -> str:
    places = _places(origin, name)
    is_from_the_root = places and not exists_in(tree, places[0]) and exists_in(tree, places[-1])
    return f"../{places[-1]}" if is_from_the_root else name


def _places(origin: str, name: str) -> list[str]:
    """Beside the scenario file, and then from the top of the repository."""
    return list(filter(None, [resolve(origin, name), resolve("", name)]))


def _replaced(value: Any, text_of: Callable[[str], object]) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(each, text_of) for key, each in value.items()}
    if isinstance(value, list):
        return [_replaced(each, text_of) for each in value]
    is_address = isinstance(value, str) and value.startswith(_SCHEME) and "\n" not in value.strip()
    return text_of(value.removeprefix(_SCHEME).strip()) if is_address else value
