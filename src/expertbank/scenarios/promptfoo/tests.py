"""One promptfoo test at a time, into scenarios."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from expertbank.errors import UserError
from expertbank.prompts.engines import jinja
from expertbank.prompts.reading import BadPrompt, Neighbours, mapping
from expertbank.safety.escaping import shorten
from expertbank.scenarios.imported import HISTORY, NEEDS_HISTORY, Import, name_from
from expertbank.scenarios.promptfoo import javascript
from expertbank.scenarios.promptfoo.assertions import RUNNABLE, SET, PromptfooAssertion, assertion
from expertbank.scenarios.promptfoo.files import CannotRun, ConfigFiles
from expertbank.scorers.assertions import RUBRIC

# Each of these changes what is asked or what is checked, so none of the test can be run without it.
_TEST_KEYS = ("provider", "providerOutput", "assertScoringFunction", "path")
_OPTION_KEYS = ("transform", "postprocess", "transformVars", "storeOutputAs")
_ASSERTION_KEYS = ("transform", "rubricPrompt", "normalizeUnicode")
_MOST_HOPS = 5


class CaseReader:
    def __init__(self, files: ConfigFiles, default: dict[str, Any], into: Import) -> None:
        self._files, self._default, self._into = files, default, into
        self._neighbours = Neighbours(files.path, None)
        self._turns = Counter[str]()

    def read(self, test: Any) -> None:
        if not isinstance(test, dict):
            raise UserError(f"{self._files.path}: a test must be keys with values, such as 'vars' and 'assert'.")
        title = shorten(" ".join(str(test.get("description") or "").split()), 200)
        options = mapping(self._default.get("options")) | mapping(test.get("options"))
        merged = self._default | test
        conversation = str(
            (mapping(self._default.get("metadata")) | mapping(test.get("metadata"))).get("conversationId")
        )
        is_alone = options.get("disableConversationVar")
        try:
            needs = [key for key in _TEST_KEYS if merged.get(key)] + [key for key in _OPTION_KEYS if options.get(key)]
            if needs:
                raise CannotRun(f"it uses '{needs[0]}'")
            shared = [] if options.get("disableDefaultAsserts") else self._files.listed(self._default.get("assert"))
            written = shared + self._files.listed(test.get("assert"))
            own = self.variables(test.get("vars"))
            for given in self._combinations(self.variables(self._default.get("vars")) | own, options):
                self._files.spend(len(written) + len(given))
                self._turns[conversation] += 1
                variables = self._resolved(given)
                obstacles: list[str] = []
                self._into.add(
                    title or name_from({name: given[name] for name in own or given}),
                    self._group(written, self._number(merged, "threshold"), variables, obstacles),
                    obstacles,
                    vars=variables,
                    nunjucks=True,
                    turn=1 if is_alone else self._turns[conversation],
                    prefix=str(options.get("prefix") or ""),
                    suffix=str(options.get("suffix") or ""),
                    only_for=list(map(str, merged["prompts"])) if isinstance(merged.get("prompts"), list) else None,
                )
        except CannotRun as error:
            self._turns[conversation] += 1
            self._into.add(title or name_from(mapping(test.get("vars"))), [], [str(error)])

    def variables(self, written: Any) -> dict[str, Any]:
        return {name: value for each in self._files.listed(written) for name, value in mapping(each).items()}

    def _combinations(self, variables: dict[str, Any], options: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """A list of texts, or a pattern of files, makes one test for each."""

        def choices(value: Any) -> list[Any]:
            if options.get("disableVarExpansion"):
                return [value]
            if isinstance(value, str) and value.startswith("file://"):
                return [f"file://{target}" for target in self._files.matching(value)]
            return value if isinstance(value, list) and value and isinstance(value[0], str) else [value]

        for values in itertools.product(*map(choices, variables.values())):
            yield dict(zip(variables, values, strict=True))

    def _resolved(self, given: dict[str, Any]) -> dict[str, Any]:
        variables = {name: self._loaded(value) for name, value in given.items()}
        for _ in range(_MOST_HOPS):
            templates = {name: value for name, value in variables.items() if isinstance(value, str) and "{" in value}
            rendered = {name: self._rendered(value, variables, lenient=True) for name, value in templates.items()}
            if rendered == templates:
                break
            variables |= rendered
        return variables

    def _loaded(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if not value.startswith(("file://", "package:")):
            return value.removesuffix("\n")
        path, text = self._files.text(self._files.matching(value)[0])
        is_yaml = path.lower().endswith((".yml", ".yaml"))
        return javascript.text_of(self._files.content(value)) if is_yaml else text.strip()

    def _rendered(self, source: str, variables: dict[str, Any], lenient: bool = False) -> str:
        """`lenient` leaves text alone that only looks like a template."""
        try:
            text, missing = jinja.render(self._files.path, source, variables, self._neighbours, "nunjucks")
        except BadPrompt as error:
            if lenient:
                return source
            raise CannotRun("a value of its checks is not a valid template") from error
        self._files.spend(len(text) // 200)
        if "env" in missing:
            raise CannotRun("it reads the environment")
        if HISTORY in missing:
            raise CannotRun(NEEDS_HISTORY)
        if missing and not lenient:
            raise CannotRun(f"a check needs a value for {min(missing)}")
        return source if missing else text

    def _group(
        self, written: list[Any], threshold: float | None, variables: dict[str, Any], obstacles: list[str]
    ) -> list[PromptfooAssertion]:
        """The checks that must all hold. Under a threshold they are weighed together, so all must be runnable."""
        checks = []
        for each in map(mapping, written):
            try:
                if threshold is not None:
                    checks.append(self._weighed(each, variables))
                elif self._number(each, "weight") == 0:
                    continue  # It is only measured.
                elif each.get("type") == SET:
                    members = self._files.listed(each.get("assert"))
                    checks += self._group(members, self._number(each, "threshold"), variables, obstacles)
                else:
                    checks.append(self._single(each, variables))
            except CannotRun as error:
                obstacles.append(str(error))
        if threshold is None or not checks:
            return checks
        return [assertion(SET, checks, threshold)] if len(checks) == len(written) else []

    def _weighed(self, written: dict[str, Any], variables: dict[str, Any]) -> PromptfooAssertion:
        if written.get("type") == SET:
            members = [self._weighed(mapping(each), variables) for each in self._files.listed(written.get("assert"))]
            return assertion(SET, members, self._number(written, "threshold"), self._weight(written))
        if (single := self._single(written, variables)).needs_judge:
            raise CannotRun(f"{RUBRIC} has no score to weigh against a threshold")
        return single

    def _single(self, written: dict[str, Any], variables: dict[str, Any]) -> PromptfooAssertion:
        kind, threshold = str(written.get("type")), self._number(written, "threshold")
        if kind.removeprefix("not-") not in RUNNABLE or kind.endswith(SET):
            raise CannotRun(f"it has a check of type {shorten(kind, 40)}")
        extras = [key for key in _ASSERTION_KEYS if written.get(key)]
        if extras := extras + ["threshold"] * (kind.endswith(RUBRIC) and threshold is not None):
            raise CannotRun(f"its {kind} check uses '{extras[0]}'")

        def loaded(value: Any) -> Any:
            if not isinstance(value, str):
                return value
            return (
                self._files.content(value) if re.match("file://|package:", value) else self._rendered(value, variables)
            )

        value = written.get("value")
        value = list(map(loaded, value)) if isinstance(value, list) else loaded(value)
        if kind.endswith(RUBRIC) and isinstance(value, dict):
            value = javascript.text_of(value)
        try:
            return assertion(kind, value, threshold, self._weight(written))
        except ValueError as error:
            raise CannotRun(f"its {kind} check {str(error).rstrip('.')}") from error

    def _weight(self, written: dict[str, Any]) -> float:
        return 1 if (weight := self._number(written, "weight")) is None else weight

    def _number(self, fields: dict[str, Any], key: str) -> float | None:
        try:
            return None if fields.get(key) is None else float(fields[key])
        except (TypeError, ValueError) as error:
            raise UserError(f"{self._files.path}: a '{key}' is not a number. Write one such as 0.5.") from error
