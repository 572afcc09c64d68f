"""A scenario's tools: what the model is offered, and the scripted results that stand in for running them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from expertbank.files.authored import fold, suggest
from expertbank.files.paths import resolve
from expertbank.llm.models import Tool, ToolCall
from expertbank.prompts.reading import mapping, read_tools
from expertbank.prompts.variables import as_text
from expertbank.scorers.tool_calls import includes

FILE = "file://"

_OUTCOMES = ("result", "error")
_SCRIPT_KEYS = (*_OUTCOMES, "results")
_RULE_KEYS = ("arguments", *_OUTCOMES, "times")


@dataclass(frozen=True)
class Rule:
    """What a tool gives for the calls that fit."""

    tool: str
    arguments: dict[str, Any]
    content: str
    is_error: bool
    times: int | None = None
    """After this many calls it no longer fits."""

    def fits(self, call: ToolCall) -> bool:
        return call.name == self.tool and includes(call.arguments, self.arguments)


@dataclass(frozen=True)
class Toolbox:
    defined: tuple[Tool, ...] = ()
    scripted: tuple[Tool, ...] = ()
    """Those that have only a name and results, and so may be defined elsewhere."""
    files: tuple[str, ...] = ()
    """Paths from the repository's root. Each side of a change reads its own."""
    rules: tuple[Rule, ...] = ()

    @classmethod
    def read(cls, written: Sequence[Any]) -> "Toolbox":
        """Raises ValueError, with the fix."""
        files = [each for each in written if isinstance(each, str) and each.startswith(FILE)]
        entries = [_split(each) for each in written if each not in files]
        tools = list(zip(read_tools([definition for definition, _ in entries]), entries, strict=True))
        scripted = tuple(tool for tool, (_, script) in tools if script and _is_bare(tool))
        return cls(
            defined=tuple(tool for tool, _ in tools if tool not in scripted),
            scripted=scripted,
            files=tuple(map(_path, files)),
            rules=tuple(rule for tool, (_, script) in tools for rule in _rules(tool.name, script)),
        )

    def beside(self, own: Sequence[Tool]) -> tuple[Tool, ...]:
        """A target's own tools win, since they are what a change edits, and one that it drops must stay gone."""
        extra = self.defined if own or self.files else (*self.defined, *self.scripted)
        return tuple({tool.name: tool for tool in (*extra, *own)}.values())


def _path(address: str) -> str:
    if not (path := resolve("", address.removeprefix(FILE))):
        raise ValueError(f"'{address}' is outside the repository, or private. Give its path from the repository's top.")
    return path


def _is_bare(tool: Tool) -> bool:
    return not tool.description and not tool.parameters.get("properties")


def _split(written: Any) -> tuple[Any, dict[str, Any]]:
    if not isinstance(written, dict):
        return written, {}
    script = {fold(key): value for key, value in mapping(written).items() if fold(key) in _SCRIPT_KEYS}
    return {key: value for key, value in mapping(written).items() if fold(key) not in script}, script


def _rules(tool: str, script: dict[str, Any]) -> list[Rule]:
    listed = script.get("results", [])
    rules = [_rule(tool, each) for each in (listed if isinstance(listed, list) else [listed])]
    otherwise = {key: script[key] for key in _OUTCOMES if key in script}
    return [*rules, _rule(tool, otherwise)] if otherwise else rules


def _rule(tool: str, written: Any) -> Rule:
    fields = {fold(key): value for key, value in mapping(written).items()}
    if unknown := fields.keys() - {*_RULE_KEYS}:
        raise ValueError(f"{tool}: unknown key '{min(unknown)}' in 'results'. {suggest(min(unknown), [*_RULE_KEYS])}")
    if len(given := [key for key in _OUTCOMES if key in fields]) != 1:
        raise ValueError(f"{tool}: give a 'result' or an 'error', as in {{arguments: {{order: 7}}, result: sent}}.")
    arguments, times = fields.get("arguments") or {}, fields.get("times")
    if not isinstance(arguments, dict):
        raise ValueError(f"{tool}: 'arguments' holds the values that a call must have, such as {{order: 7}}.")
    if times is not None and not (str(times).isdecimal() and int(times)):
        raise ValueError(f"{tool}: 'times' is a whole number from 1.")
    # Some servers refuse an empty result.
    content = as_text(fields[given[0]]).strip() or "(nothing)"
    return Rule(tool, arguments, content, given == ["error"], None if times is None else int(times))
