"""One promptfoo test at a time, into scenarios."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from expertbank.errors import UserError
from expertbank.files.paths import resolve
from expertbank.llm.models import Image
from expertbank.processes.code import Code
from expertbank.processes.functions import Function
from expertbank.prompts.engines import jinja
from expertbank.prompts.reading import BadPrompt, Neighbours, mapping
from expertbank.safety.escaping import shorten
from expertbank.scenarios.imported import Import, name_from
from expertbank.scenarios.promptfoo import javascript
from expertbank.scenarios.promptfoo.assertions import IN_CODE, RUNNABLE, SET, PromptfooAssertion, assertion
from expertbank.scenarios.promptfoo.files import CannotRun, ConfigFiles
from expertbank.scenarios.promptfoo.graders import GRADERS
from expertbank.scenarios.promptfoo.providers import SAMPLING, read_provider, shape_of
from expertbank.scenarios.promptfoo.scenario import Case, Place
from expertbank.scorers.code import function_in

_TEST_KEYS = {
    *("description", "vars", "assert", "options", "threshold", "metadata"),
    *("provider", "providers", "prompts", "providerOutput", "assertScoringFunction"),
}
_OPTION_KEYS = {
    *("prefix", "suffix", "transform", "postprocess", "transformVars", "storeOutputAs", "provider", "rubricPrompt"),
    *("factuality", "disableVarExpansion", "disableConversationVar", "disableDefaultAsserts", "runSerially"),
    *("tools", "functions", "response_format", "output_format", *SAMPLING),
}
_CHECK_KEYS = {
    *("type", "value", "threshold", "weight", "metric", "config", "assert", "provider", "rubricPrompt"),
    *("transform", "contextTransform", "normalizeUnicode"),
}
_PROSE = (".md", ".txt", ".j2", ".jinja", ".njk")
_A_PROMPT = re.compile(r"prompt|system|instruction|persona|skill", re.IGNORECASE)
_A_PROMPTS_FILE = re.compile(r"(^|/)prompts?/|(prompt|system|skill|agents|claude)\.\w+$", re.IGNORECASE)
_MOST_HOPS = 5


class CaseReader:
    def __init__(self, files: ConfigFiles, default: dict[str, Any], into: Import, unknown: set[str]) -> None:
        """`unknown` collects the keys that have no effect."""
        self._files, self._default, self._into, self._unknown = files, default, into, unknown
        self._neighbours = Neighbours(files.path, None)
        self._cases, self._storing = list[Case](), tuple[int, ...]()
        self._options, self._is_late = dict[str, Any](), False

    def read(self, test: Any) -> None:
        if not isinstance(test, dict):
            raise UserError(f"{self._files.path}: a test must be keys with values, such as 'vars' and 'assert'.")
        title = shorten(" ".join(str(test.get("description") or "").split()), 200)
        self._options = options = mapping(self._default.get("options")) | mapping(test.get("options"))
        merged, metadata = self._default | test, mapping(self._default.get("metadata")) | mapping(test.get("metadata"))
        self._unknown |= ({*map(str, merged)} - _TEST_KEYS) | {f"options.{it}" for it in {*options} - _OPTION_KEYS}
        conversation = None if options.get("disableConversationVar") else str(metadata.get("conversationId"))
        store_as = str(options.get("storeOutputAs") or "")
        try:
            self._require_plain(merged)
            shared = [] if options.get("disableDefaultAsserts") else self._files.listed(self._default.get("assert"))
            written = shared + self._files.listed(test.get("assert"))
            own = self.variables(test.get("vars"))
            for given in self._combinations(self.variables(self._default.get("vars")) | own):
                self._files.spend(len(written) + len(given))
                values, made, media = self._resolved(given)
                case = Case(
                    values,
                    made,
                    media,
                    self._prompts_among(given, {*made, *media}),
                    {name: it for name, it in given.items() if isinstance(it, str) and it == f"{values[name]}\n"},
                    prefix=str(options.get("prefix") or ""),
                    suffix=str(options.get("suffix") or ""),
                    transform_vars=self._files.transform(options.get("transformVars"), "vars"),
                    transform=self._files.transform(options.get("transform") or options.get("postprocess")),
                    store_as=store_as,
                    given_output=merged.get("providerOutput"),
                    conversation=conversation,
                    fields={"description": test.get("description"), "metadata": metadata},
                )
                self._is_late = bool(made or case.transform_vars or self._storing)
                obstacles: list[str] = []
                self._into.add(
                    title or name_from({name: given[name] for name in own or given}),
                    self._group(written, self._number(merged, "threshold"), values, obstacles),
                    obstacles,
                    vars=values,
                    case=case,
                    shape=shape_of(options, self._files),
                    place=Place(self._cases, len(self._cases), self._storing),
                    only_for=_names(merged.get("prompts")),
                    only_on=_names(merged.get("providers")),
                )
                self._keep(case)
        except CannotRun as error:
            self._keep(Case(store_as=store_as, conversation=conversation, obstacle=str(error)))
            self._into.add(title or name_from(mapping(test.get("vars"))), [], [str(error)])

    def variables(self, written: Any) -> dict[str, Any]:
        return {name: value for each in self._files.listed(written) for name, value in mapping(each).items()}

    def _prompts_among(self, given: dict[str, Any], others: set[str]) -> dict[str, str]:
        files = {name: str(value) for name, value in given.items() if name not in others and isinstance(value, str)}
        paths = {name: resolve(self._files.path, it[7:]) for name, it in files.items() if it.startswith("file://")}
        return {
            name: path
            for name, path in paths.items()
            if path and path.lower().endswith(_PROSE) and (_A_PROMPT.search(str(name)) or _A_PROMPTS_FILE.search(path))
        }

    def _keep(self, case: Case) -> None:
        self._storing += (len(self._cases),) * bool(case.store_as)
        self._cases.append(case)

    def _require_plain(self, test: dict[str, Any]) -> None:
        if test.get("assertScoringFunction"):
            raise CannotRun("it uses 'assertScoringFunction'")
        own = read_provider(test["provider"], 1, self._files) if test.get("provider") else None
        if own and (own.kind != "model" or own.obstacle or own.shape.tools or own.shape.schema):
            raise CannotRun("it has a provider of its own")

    def _combinations(self, variables: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """A list of texts, or a pattern of files, makes one test for each."""

        def choices(value: Any) -> list[Any]:
            if self._options.get("disableVarExpansion"):
                return [value]
            if isinstance(value, str) and value.startswith("file://") and not Function.at(value):
                return [f"file://{target}" for target in self._files.matching(value)]
            return value if isinstance(value, list) and value and isinstance(value[0], str) else [value]

        for values in itertools.product(*map(choices, variables.values())):
            yield dict(zip(variables, values, strict=True))

    def _resolved(self, given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Code], dict[str, Image]]:
        loaded = {name: self._loaded(value) for name, value in given.items()}
        made = {name: value for name, value in loaded.items() if isinstance(value, Code)}
        media = {name: value for name, value in loaded.items() if isinstance(value, Image)}
        variables = loaded | {name: given[name] for name in made} | {it: f"[{media[it].caption}]" for it in media}
        for _ in range(_MOST_HOPS):
            templates = {name: value for name, value in variables.items() if isinstance(value, str) and "{" in value}
            rendered = {name: self._rendered(value, variables, lenient=True) for name, value in templates.items()}
            if rendered == templates:
                break
            variables |= rendered
        return variables, made, media

    def _loaded(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if not value.startswith(("file://", "package:")):
            return value.removesuffix("\n")
        if value.startswith("file://") and (function := Function.at(value, "get_var")):
            return self._files.function(function)
        if media := self._files.media(value):
            return media
        path, text = self._files.text(self._files.matching(value)[0])
        is_yaml = path.lower().endswith((".yml", ".yaml"))
        return javascript.text_of(self._files.content(value)) if is_yaml else text.strip()

    def _rendered(self, source: str, variables: dict[str, Any], lenient: bool = False) -> str:
        """`lenient` leaves text alone that only looks like a template."""
        if not re.search(r"\{[{%#]", source):
            return source
        try:
            text, missing = jinja.render(self._files.path, source, variables, self._neighbours, "nunjucks", not lenient)
        except BadPrompt as error:
            if lenient:
                return source
            raise CannotRun("a value of its checks is not a valid template") from error
        self._files.spend(len(text) // 200)
        if "env" in missing:
            raise CannotRun("it reads the environment")
        if missing and not lenient and (self._is_late or not text.strip()):
            raise CannotRun(f"a check needs a value for {min(missing)}")
        return source if missing and lenient else text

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
        if written.get("type") != SET:
            return self._single(written, variables)
        members = [self._weighed(mapping(each), variables) for each in self._files.listed(written.get("assert"))]
        return assertion(SET, members, self._number(written, "threshold"), self._weight(written))

    def _single(self, written: dict[str, Any], variables: dict[str, Any]) -> PromptfooAssertion:
        kind, value = str(written.get("type")), written.get("value")
        if (plain := kind.removeprefix("not-")) not in RUNNABLE or plain == SET:
            raise CannotRun(f"it has a check of type {shorten(kind, 40)}")
        if written.get("normalizeUnicode"):
            raise CannotRun(f"its {kind} check uses 'normalizeUnicode'")
        self._unknown |= {f"assert.{key}" for key in {*written} - _CHECK_KEYS}

        def loaded(value: Any) -> Any:
            if not isinstance(value, str):
                return value
            return (
                self._files.content(value) if re.match("file://|package:", value) else self._rendered(value, variables)
            )

        more: dict[str, Any] = {"config": mapping(written.get("config")), "options": self._grading(written)}
        more |= {"transform": self._files.transform(written.get("transform"))}
        more |= {"context_transform": self._files.transform(written.get("contextTransform"))}
        try:
            if isinstance(value, str) and value.startswith("file://") and (made := Function.at(value, "get_assert")):
                more["code"] = self._files.function(made)
            elif plain in IN_CODE:
                more["code"] = self._files.function(function_in(loaded(value), IN_CODE[plain], "get_assert"))
            else:
                value = list(map(loaded, value)) if isinstance(value, list) else loaded(value)
            own_words = written.get("rubricPrompt") or self._options.get("rubricPrompt")
            if own_words and plain in GRADERS and GRADERS[plain].needs_judge:
                value = self._in_own_words(own_words, value, variables, plain)
            return assertion(kind, value, self._number(written, "threshold"), self._weight(written), **more)
        except ValueError as error:
            raise CannotRun(f"its {kind} check {str(error).rstrip('.')}") from error

    def _in_own_words(self, written: Any, rubric: Any, variables: dict[str, Any], kind: str) -> str:
        """A team's prompt for its grader becomes the criterion, since our judge gets the answer fenced and apart."""
        if kind not in ("llm-rubric", "model-graded-closedqa"):
            raise CannotRun(f"its {kind} check uses 'rubricPrompt'")
        data = self._files.content(written) if str(written).startswith("file://") else written
        turns = data if isinstance(data, list) else [data]
        text = "\n\n".join(str(mapping(each).get("content") or each) for each in turns)
        places = dict.fromkeys(("output", "completion"), "(the answer)") | dict.fromkeys(("rubric", "criteria"), rubric)
        return f"It would pass under these grading instructions:\n{self._rendered(text, variables | places)}"

    def _grading(self, written: dict[str, Any]) -> dict[str, Any]:
        named = re.search(
            r"openai:embeddings?:([\w.-]+)", str(written.get("provider") or self._options.get("provider"))
        )
        weights = mapping(self._options.get("factuality"))
        found = {"factuality": {name: self._number(weights, name) or 0 for name in weights}} if weights else {}
        return found | ({"embedding": named[1]} if named else {})

    def _weight(self, written: dict[str, Any]) -> float:
        return 1 if (weight := self._number(written, "weight")) is None else weight

    def _number(self, fields: dict[str, Any], key: str) -> float | None:
        try:
            return None if fields.get(key) is None else float(fields[key])
        except (TypeError, ValueError) as error:
            raise UserError(f"{self._files.path}: a '{key}' is not a number. Write one such as 0.5.") from error


def _names(written: Any) -> list[str] | None:
    return list(map(str, written)) if isinstance(written, list) else None
