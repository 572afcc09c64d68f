"""Which cached samples a comparison of two versions may use.

A target keeps each sample under its number. So a sample that must not come from an earlier review gets a number that
only these two versions lead to, and an unchanged re-run still finds it.
"""

import hashlib
from collections.abc import Mapping, Sequence

from expertbank.errors import UserError
from expertbank.llm.client import ModelClient
from expertbank.scenarios.scenario import Scenario
from expertbank.targets.target import Target
from expertbank.trials.protocol import Draw, Side

_WHOLE = "whole"


class Pairing:
    """Half of a pair that an outage or a kill left in the cache is never matched with a half that is drawn later."""

    def __init__(self, sides: Mapping[Side, Target], scenarios: Sequence[Scenario], client: ModelClient) -> None:
        self._sides, self._scenarios, self._client = sides, scenarios, client
        self._versions: dict[int, str] = {}
        self._attempts: dict[str, int] = {}
        self._halves: set[str] = set()

    def number(self, draw: Draw) -> int:
        if draw.kind == "shared":
            return draw.sample
        name = self._name(draw)
        if draw.kind == "paired" and name not in self._attempts:
            self._attempts[name] = self._attempt_at(name)
        return int(_digest(name, self._attempts.get(name))[:12], 16)

    def finished(self, draw: Draw) -> None:
        """That sample is in the cache, with its scores."""
        if draw.kind != "paired":
            return
        if (name := self._name(draw)) in self._halves:
            self._client.note(name, f"{self._attempts[name]} {_WHOLE}")
        self._halves.add(name)

    def _attempt_at(self, name: str) -> int:
        last, _, state = (self._client.noted(name) or "0").partition(" ")
        options = self._client.options
        # A batch that was left running holds both halves.
        if int(last) and (state == _WHOLE or options.batch) and not options.fresh:
            return int(last)
        self._client.note(name, str(int(last) + 1))
        return int(last) + 1

    def _name(self, draw: Draw) -> str:
        if draw.scenario not in self._versions:
            scenario = self._scenarios[draw.scenario]
            sent = [(_sent(each, scenario), each.model, each.max_tokens) for each in self._sides.values()]
            self._versions[draw.scenario] = _digest(scenario.name, sent)
        return f"{self._versions[draw.scenario]} {draw.kind} {draw.sample}"


def _sent(target: Target, scenario: Scenario) -> str:
    try:
        return target.preflight([scenario]).fingerprint
    except UserError:
        return target.text


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()
