"""A skill, sub-agent, command or rule. Its host chooses it by its description, and only then loads its text."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from expertbank.errors import UserError
from expertbank.files.tree import Tree, text_at
from expertbank.llm.client import ModelClient
from expertbank.llm.failures import Halted
from expertbank.llm.models import Request
from expertbank.prompts import catalogue, skills
from expertbank.prompts.catalogue import MOST_NEIGHBOURS, Entry
from expertbank.prompts.reading import MAX_PROMPT_BYTES, Rendered
from expertbank.safety.escaping import counted, listed, shorten
from expertbank.scenarios.scenario import Scenario
from expertbank.targets.prompt import PromptTarget
from expertbank.targets.target import Preflight
from expertbank.transcript import Choice, Transcript

MOST_FILES = 100

_CHOOSING = """\
You are a general assistant. You also have the skills below. You load one only for a request that it is meant for, and \
handle any other request yourself.

{listing}

Do not answer the user's request, and take it that any files which it mentions are at hand. Reply with just the name \
of the skill that you would load first, or with the word none."""


@dataclass(frozen=True, kw_only=True)
class HostedTarget(PromptTarget):
    @classmethod
    def read(cls, tree: Tree, path: str) -> Self | None:
        target = super().read(tree, path) if path.lower().endswith((".md", ".mdc")) else None
        return target if target and (catalogue.is_hosted(path, target.header) or target._skill) else None

    @property
    def entry(self) -> Entry | None:
        return catalogue.entry_of(self.path, self.header)

    @functools.cached_property
    def neighbours(self) -> list[Entry]:
        tree = self.prompt.neighbours.tree
        return catalogue.read_entries(tree, self._beside[:MOST_NEIGHBOURS]) if tree else []

    @property
    def unlisted(self) -> list[str]:
        """The neighbours past the limit."""
        return self._beside[MOST_NEIGHBOURS:]

    @functools.cached_property
    def _beside(self) -> list[str]:
        return catalogue.neighbours_of(tree, self.path) if (tree := self.prompt.neighbours.tree) else []

    @functools.cached_property
    def _skill(self) -> str | None:
        """It is a skill's SKILL.md, or one of its references, which is then loaded from the start."""
        tree = self.prompt.neighbours.tree
        return self.path if skills.is_skill(self.path) else skills.skill_of(tree, self.path) if tree else None

    @functools.cached_property
    def _paths(self) -> dict[str, str]:
        if not self._skill or not (tree := self.prompt.neighbours.tree):
            return {}
        return skills.files_of(tree, self._skill, self.as_sent())

    @functools.cached_property
    def _files(self) -> dict[str, str]:
        files, tree = {}, self.prompt.neighbours.tree
        for name, path in list(self._paths.items())[:MOST_FILES]:
            with contextlib.suppress(UserError):  # It is no text, too large, or a link that leads out.
                if tree and (text := text_at(tree, path, MAX_PROMPT_BYTES)) is not None:
                    files[name] = self.text if path == self.path else text
        return files

    def on_demand(self) -> dict[str, str]:
        return self._files

    def readable(self, scenario: Scenario) -> Mapping[str, str]:
        return scenario.files if self.model.is_local else self._files | scenario.files

    def rendered(self, scenario: Scenario) -> Rendered:
        if scenario.is_trigger:
            entries = sorted(filter(None, [self.entry, *self.neighbours]), key=lambda each: each.name)
            listing = "\n".join(map(str, entries)) or "(There are none.)"
            return Rendered(_CHOOSING.format(listing=listing), tuple(scenario.turns[:1]))
        if scenario.input is not None and "$ARGUMENTS" in self.body and "ARGUMENTS" not in scenario.vars:
            arguments = re.sub(r"^\s*/[\w:-]+\s*", "", scenario.turns[0].content)
            scenario = scenario.model_copy(update={"vars": scenario.vars | {"ARGUMENTS": arguments}})
        return super().rendered(scenario)

    def _opening(self, scenario: Scenario, sample: int) -> Request:
        request = super()._opening(scenario, sample)
        # The model that an agent names runs only once the host's own has chosen it.
        return replace(request, model=self.host_model or self.model) if scenario.is_trigger else request

    async def run(self, scenario: Scenario, sample: int, client: ModelClient) -> Transcript:
        transcript = await super().run(scenario, sample, client)
        if not scenario.is_trigger:
            return transcript
        names = sorted({"none", *(each.name for each in (self.entry, *self.neighbours) if each)}, key=len, reverse=True)
        said = transcript.answer.text.strip().lower()
        # A reply that names none must not pass for "this one was not chosen".
        if not (found := re.search(rf"(?<![\w-])({'|'.join(map(re.escape, names))})(?![\w-])", said)):
            raise Halted(f'the model named no skill, but replied "{shorten(" ".join(said.split()), 60)}"')
        chosen = None if found[1] == "none" else found[1]
        return replace(transcript, choice=Choice(chosen, catalogue.name_of(self.path, self.header)))

    def preflight(self, scenarios: Sequence[Scenario]) -> Preflight:
        found = super().preflight(scenarios)
        if scenarios and all(each.is_trigger for each in scenarios):
            return replace(found, notes=[])
        digest = hashlib.sha256(repr((found.fingerprint, sorted(self._files.items()))).encode(errors="replace"))
        return replace(found, fingerprint=digest.hexdigest(), notes=[*found.notes, *self._limits()])

    def _limits(self) -> list[str]:
        notes = []
        if scripts := list(filter(skills.is_script, self._paths)):
            notes.append(f"Its scripts were not run, so what they do is untested: {listed(scripts)}.")
        if self._files and self.model.is_local:
            notes.append("A local model is offered no tools, so it could not read the skill's other files.")
        elif unread := [name for name in self._paths if name not in self._files]:
            notes.append(f"The model could not read {counted(len(unread), 'file')} of the skill: {listed(unread)}.")
        return notes
