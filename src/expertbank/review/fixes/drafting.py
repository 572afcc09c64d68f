"""The loop's two roles for a failing prompt: the expert criticises failed answers, and a writer edits the prompt."""

from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from expertbank.llm.models import Message, Request
from expertbank.reflection.loop import Critique, Revision
from expertbank.reflection.models import DraftResponse, ReflectionNote
from expertbank.review.blame import Reviewed
from expertbank.review.fixes.objections import objection
from expertbank.review.fixes.proof import Split
from expertbank.review.result import Tally, mean_rate
from expertbank.review.run import all_of, require_scored
from expertbank.review.verdict import tally
from expertbank.safety.escaping import shorten
from expertbank.safety.fencing import SECURITY_RULES, fence
from expertbank.scenarios.github_models import without_tests
from expertbank.scenarios.scenario import Scenario
from expertbank.targets.target import Target

_FIRST_SAMPLE = 2000
_SAMPLES = 3
_ANSWER_CHARACTERS = 1200

_CRITIC = """\
A prompt gives wrong answers. From the failed answers, work out what in the prompt causes them. Give its strengths, \
its gaps and at most three action items, a sentence each. An action item says what to change in the prompt so that \
every such question is answered well, not just the ones shown. It must keep what the author's edit was meant to do."""
_WRITER = """\
You repair a prompt with the smallest edit that carries out the action items.
- Keep what the author's edit was meant to do, with its wording and tone. Put back only what is needed.
- Leave the front matter, the file's syntax and every variable, such as {{name}}, as they are.
- Never copy a test's question or expected answer into the prompt, and never invent a fact. Facts that the author's \
edit removed may be put back.
- Each edit gives text that occurs exactly once in the prompt, and what replaces it. To insert, \
repeat the text found."""


class _Edit(BaseModel):
    find: str = Field(description="Text that occurs exactly once in the prompt, copied exactly.")
    replace: str


class _Edits(BaseModel):
    edits: list[_Edit]
    improvements_applied: list[str] = Field(description="What each edit does, in a few words.")

    def applied_to(self, text: str) -> str:
        for edit in self.edits:
            if not edit.find or text.count(edit.find) != 1:
                raise ValueError(f"'{shorten(edit.find, 80)}' must occur exactly once in the prompt")
            text = text.replace(edit.find, edit.replace.replace("\r\n", "\n"))
        return text


@dataclass(frozen=True)
class DraftCheck:
    objection: str | None = None
    failures: list[tuple[Scenario, Tally]] = field(default_factory=list)


@dataclass
class FixAuthor:
    reviewed: Reviewed
    split: Split
    assessed: dict[str, DraftCheck] = field(default_factory=dict)
    _asked_for: list[str] = field(default_factory=list)

    @property
    def best(self) -> str:
        """The earliest acceptable draft with the fewest failures."""
        acceptable = [text for text, found in self.assessed.items() if not found.objection]
        return min(acceptable, key=lambda text: len(self.assessed[text].failures))

    async def first_draft(self) -> str:
        failures = [(each, self.reviewed.seen[each.name].head) for each in self.split.shown]
        self.assessed[self.reviewed.head_text] = DraftCheck(failures=failures)
        return self.reviewed.head_text

    async def critique(self, draft: DraftResponse) -> Critique:
        found = await self.assess(draft.content)
        if found.objection:
            gap = f"Rejected: it {found.objection}."
            again = f"The last attempt was thrown away, since it {found.objection}. Avoid that."
            return Critique(strengths=[], gaps=[gap], action_items=[*self._asked_for, again])
        if not found.failures:
            return Critique(strengths=["It passes every scenario that the loop is shown."], gaps=[], action_items=[])
        failures = fence("failures", "\n\n".join(self._describe(*each) for each in found.failures))
        system = f"{self.reviewed.plan.expert.definition.standards}\n\n{_CRITIC}"
        request = self._request(system, draft.content, failures, draft.iteration_index)
        critique = await self.reviewed.sampler.client.structured(request, Critique)
        # Whether a draft is good enough is for the samples to say, not the critic.
        self._asked_for = [item for item in critique.action_items if item.strip()] or [
            f"Make the prompt handle requests like: {shorten(each.question, 200)}" for each, _ in found.failures
        ]
        return critique.model_copy(update={"action_items": self._asked_for})

    async def revise(self, draft: DraftResponse, note: ReflectionNote) -> Revision:
        text = self.best if self.assessed[draft.content].objection else draft.content

        def check(edits: _Edits) -> None:
            edits.applied_to(text)

        actions = fence("action-items", "\n".join(f"- {item}" for item in note.action_items))
        request = self._request(_WRITER, text, actions, draft.iteration_index)
        edits = await self.reviewed.sampler.client.structured(request, _Edits, check)
        return Revision(edits.applied_to(text), edits.improvements_applied)

    async def assess(self, text: str) -> DraftCheck:
        if text not in self.assessed:
            if reason := objection(self.reviewed, text):
                self.assessed[text] = DraftCheck(reason)
            else:
                version, scenarios = self.reviewed.version(text), self.split.shown + self.split.watched
                tallies = await all_of(self._try(version, each) for each in scenarios)
                failures = [pair for pair in zip(scenarios, tallies, strict=True) if mean_rate([pair[1]]) < 0.5]
                self.assessed[text] = DraftCheck(failures=failures)
        return self.assessed[text]

    async def _try(self, version: Target, scenario: Scenario) -> Tally:
        """The best of three, except that one pass will do for a scenario that passed before."""
        samples = [await self.reviewed.sample(version, scenario, _FIRST_SAMPLE)]
        if require_scored(samples) == [False] or scenario in self.split.shown:
            more = range(_FIRST_SAMPLE + 1, _FIRST_SAMPLE + _SAMPLES)
            samples += await all_of(self.reviewed.sample(version, scenario, number) for number in more)
        require_scored(samples)
        return tally(samples)

    def _describe(self, scenario: Scenario, failed: Tally) -> str:
        before = self.reviewed.seen[scenario.name].base
        parts = {
            "Question": scenario.question,
            "Failed answer": failed.answer or "(empty)",
            "That answer": failed.problem,
            "A good answer from before the edit": before.answer if before.passed else None,
        }
        return "\n".join(f"{label}: {shorten(text, _ANSWER_CHARACTERS)}" for label, text in parts.items() if text)

    def _request(self, system: str, text: str, material: str, index: int) -> Request:
        reviewed, shown = self.reviewed, {each.name for each in self.split.shown}
        blocks = [f"The prompt now:\n{fence('prompt', without_tests(text))}"]
        if reviewed.plan.base:
            blocks.append(f"The author's edit:\n{fence('edit', reviewed.diff)}")
        if blamed := [f"Was: {each.before}\nNow: {each.after}" for each in reviewed.blame if shown & {*each.scenarios}]:
            blocks.append("Tests traced the failures to these lines:\n" + fence("blame", "\n\n".join(blamed)))
        system = f"{system}\n\n{SECURITY_RULES}\n\nReply with one JSON object."
        return Request(
            reviewed.sampler.judge_model, system, (Message("user", "\n\n".join([*blocks, material])),), sample=index
        )
