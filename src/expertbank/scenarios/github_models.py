"""The `testData` and `evaluators` of a GitHub Models .prompt.yml, as scenarios."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

import regex

from expertbank.errors import UserError
from expertbank.files.authored import fold
from expertbank.files.tree import Change, Tree
from expertbank.prompts.reading import endless, mapping
from expertbank.prompts.variables import DOUBLE_BRACES, TooLong, as_text, fill, unfilled
from expertbank.safety.escaping import shorten
from expertbank.scenarios.imported import Import, name_from
from expertbank.scenarios.scenario import Scenario, ScenarioSource, Suite, TargetFile
from expertbank.scorers.assertions import RUBRIC, Assertion

_OWN_TESTS = re.compile(r"^(?:testData|evaluators):.*\n?(?:[ \t#-].*\n?|\n)*", re.MULTILINE | re.IGNORECASE)
# GitHub grades each from 1 to 5. Here the judge says whether it holds.
_BUILT_IN = {
    "github/similarity": "In substance, the answer says what this reference says: {{expected}}",
    "github/groundedness": "What the answer claims is supported by this context: {{expected}}",
    "github/relevance": "The answer addresses what was asked.",
    "github/coherence": "The answer's ideas are connected, in an order that a reader can follow.",
    "github/fluency": "The answer is grammatical and easy to read.",
}
_MOST_CHECKS = 100_000
_MOST_CHARACTERS = 20_000_000


class GitHubModels(ScenarioSource):
    def suites_in(self, target: TargetFile) -> list[Suite]:
        return [suite] if (suite := _suite_in(target)) else []

    def notes_on(self, base: TargetFile, head: TargetFile) -> list[str]:
        edited = tests_in(base) != tests_in(head)
        return ["This change edits the file's testData or evaluators. The base version's were used."] * edited

    def proposed(
        self, target: TargetFile, domain: str, suites: Sequence[Suite], changes: Sequence[Change], head: Tree
    ) -> Iterator[Scenario]:
        with contextlib.suppress(UserError):
            yield from (scenario for suite in self.suites_in(target) for scenario in suite.scenarios)


def tests_in(target: TargetFile) -> tuple[Any, Any]:
    return target.header.get("testdata"), target.header.get("evaluators")


def without_tests(text: str) -> str:
    """A .prompt.yml file holds its own tests, and a model that saw them would have none held back from it."""
    return _OWN_TESTS.sub("", text) if re.search("^messages:", text, re.MULTILINE | re.IGNORECASE) else text


def _suite_in(prompt: TargetFile) -> Suite | None:
    rows, evaluators = tests_in(prompt)
    if not isinstance(rows, list):
        return None
    evaluators = [mapping(each) for each in evaluators] if isinstance(evaluators, list) else []
    if len(rows) * len(evaluators) > _MOST_CHECKS:
        raise endless(prompt.path)
    tests, characters = Import(prompt.path), 0
    for row in map(mapping, rows):
        assertions, obstacles = [], []
        for evaluator in evaluators:
            try:
                assertions.append(_assertion(evaluator, row))
            except TooLong as error:
                raise endless(prompt.path) from error
            except ValueError as error:
                obstacles.append(f"the evaluator '{shorten(str(evaluator.get('name')), 40)}' {error}")
        if not evaluators and row.get("expected"):
            assertions.append(Assertion(type=RUBRIC, value=f"The answer agrees with: {as_text(row['expected'])}"))
        if (characters := characters + sum(len(each.value) for each in assertions)) > _MOST_CHARACTERS:
            raise endless(prompt.path)
        # The judge is shown the variables as the question, and the reference answer is no part of that.
        asked = {key: value for key, value in row.items() if key != "expected" or "{{expected}}" in prompt.body}
        tests.add(name_from(asked), assertions, obstacles, vars=asked)
    return tests.suite([]) if tests.scenarios or tests.unsupported else None


def _assertion(evaluator: dict[str, Any], row: dict[str, Any]) -> Assertion:
    def filled(template: Any, **more: str) -> str:
        if missing := unfilled(as_text(template), row | more, DOUBLE_BRACES):
            raise ValueError(f"needs a value for {min(missing)}")
        return fill(as_text(template), row | more, DOUBLE_BRACES)

    if judged := mapping(evaluator.get("llm")):
        choices = [mapping(each) for each in judged["choices"]] if isinstance(judged.get("choices"), list) else []
        passing = [each for each in choices if isinstance(each.get("score"), int | float) and each["score"] > 0]
        if not passing:
            raise ValueError("has no choice with a score above 0")
        task = filled(f"{judged.get('systemPrompt') or ''}\n{judged.get('prompt') or ''}", completion="[the answer]")
        every, good = (", ".join(str(each.get("choice")) for each in group) for group in (choices, passing))
        return Assertion(type=RUBRIC, value=f"Graded as below (choices: {every}), it earns one of: {good}.\n{task}")
    tests = {fold(key): value for key, value in mapping(evaluator.get("string")).items() if value not in (None, "")}
    # GitHub applies the first of these that is given, and all but equals in any letter case.
    if kind := next((each for each in ("equals", "contains", "startswith", "endswith") if each in tests), None):
        if not (value := filled(tests[kind])):
            raise ValueError("has an empty value")
        if kind in ("equals", "contains"):
            return Assertion(type="equals" if kind == "equals" else "icontains", value=value)
        literal = regex.escape(value, literal_spaces=True) if len(value) <= 1500 else None
        if literal:
            return Assertion(type="regex", value=f"(?i)^{literal}" if kind == "startswith" else rf"(?i){literal}\Z")
    if criterion := _BUILT_IN.get(str(uses := evaluator.get("uses")).strip().lower()):
        return Assertion(type=RUBRIC, value=filled(criterion))
    raise ValueError(f"uses {shorten(str(uses), 40)}" if uses else "is of no kind that can be run")
