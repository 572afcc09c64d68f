"""The loop on its fixed question. The prompts are short and in Portuguese, so that a small model can follow them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from expertbank.llm.client import ModelClient
from expertbank.llm.models import Message, Model, Request
from expertbank.reflection.loop import Critique, Revision, run_loop
from expertbank.reflection.models import (
    FEWEST_PRIORITIES,
    DraftResponse,
    History,
    ReflectionNote,
    RunConfiguration,
    RunLog,
    priorities_in,
)
from expertbank.results import Result, Verdict
from expertbank.safety.fencing import SECURITY_RULES, fence
from expertbank.safety.redaction import redact_result

_WRITER = (
    "Você é um mentor de programadores. Responda em português, em JSON. Em priorities, dê de 4 a 6 prioridades de "
    "aprendizado diferentes, cada uma com um título curto (title) e uma frase que explica o motivo (reason)."
)
_CRITIC = (
    f"{SECURITY_RULES}\n\nVocê revisa respostas de um mentor de programadores. "
    "Responda em português, em JSON, com frases curtas: pontos fortes (strengths), o que falta (gaps) e melhorias "
    "concretas (action_items). Se nada precisa mudar, deixe action_items vazio."
)
_TOO_FEW = f"Liste pelo menos {FEWEST_PRIORITIES} prioridades de aprendizado, sem repetir nenhuma."

# Bounds that a server may enforce, which keeps a small model from running on. A reply past them is still read.
_Few = Annotated[list[str], Field(json_schema_extra={"maxItems": 3})]


class _Priority(BaseModel):
    title: str
    reason: str


class _Answer(BaseModel):
    priorities: list[_Priority] = Field(json_schema_extra={"minItems": FEWEST_PRIORITIES, "maxItems": 6})

    @property
    def content(self) -> str:
        lines = (" ".join(f"{each.title}: {each.reason}".split()) for each in self.priorities)
        return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))


class _RevisedAnswer(_Answer):
    improvements_applied: _Few


class _Review(BaseModel):
    strengths: _Few
    gaps: _Few
    action_items: _Few


class ReflectResult(History, Result):
    kind: Literal["reflect"] = "reflect"
    verdict: Verdict
    reason: str
    model: str
    configuration: RunConfiguration
    final_answer: DraftResponse | None = None
    """Set when the run is a valid `RunLog`."""
    priorities: list[str] = []
    """The distinct ones in the last draft."""


@dataclass(frozen=True)
class _Mentor:
    configuration: RunConfiguration
    client: ModelClient
    model: Model
    announce: Callable[[str], None]

    async def first_draft(self) -> str:
        return (await self._write(0, f"{self.configuration.question}?", _Answer)).content

    async def critique(self, draft: DraftResponse) -> Critique:
        self.announce(f"Reflecting on draft {draft.iteration_index}")
        request = self._request(_CRITIC, self._with_question(draft), draft.iteration_index)
        critique = Critique(**(await self.client.structured(request, _Review)).model_dump())
        if len(priorities_in(draft.content)) < FEWEST_PRIORITIES:
            critique.action_items.append(_TOO_FEW)
        return critique

    async def revise(self, draft: DraftResponse, note: ReflectionNote) -> Revision:
        task = (
            f"{self._with_question(draft)}\n\nMelhorias pedidas:\n{fence('notes', chr(10).join(note.action_items))}\n\n"
            "Reescreva a resposta com essas melhorias. Em improvements_applied, diga o que mudou."
        )
        answer = await self._write(draft.iteration_index + 1, task, _RevisedAnswer)
        return Revision(answer.content, getattr(answer, "improvements_applied", []))

    async def _write(self, index: int, task: str, shape: type[_Answer]) -> _Answer:
        self.announce(f"Writing draft {index}")
        answer = await self.client.structured(self._request(_WRITER, task, index), shape)
        is_final = index == self.configuration.iteration_limit - 1
        if is_final and len(priorities_in(answer.content)) < FEWEST_PRIORITIES:  # No reflection is left to say so.
            return await self.client.structured(self._request(_WRITER, f"{task}\n\n{_TOO_FEW}", index), shape)
        return answer

    def _with_question(self, draft: DraftResponse) -> str:
        return f"Pergunta: {self.configuration.question}?\n\nRascunho:\n{fence('draft', draft.content)}"

    def _request(self, system: str, task: str, index: int) -> Request:
        # With the index, a draft that came back unchanged gets a new attempt instead of the cached one.
        return Request(self.model, system, (Message("user", task),), effort="low", sample=index)


async def reflect(
    configuration: RunConfiguration,
    client: ModelClient,
    model: Model,
    announce: Callable[[str], None] = lambda step: None,
) -> ReflectResult:
    """The result is redacted."""
    client.endpoints.require(model)
    started, limit = datetime.now(UTC), configuration.iteration_limit
    history, stopped = await run_loop(_Mentor(configuration, client, model, announce), limit)
    times = {"timestamp_started": started, "timestamp_completed": datetime.now(UTC)}
    configuration = configuration.model_copy(update=times)
    priorities = priorities_in(history.drafts[-1].content) if history.drafts else []
    counted = (
        f"The final draft names {len(priorities)} distinct learning priorit{'y' if len(priorities) == 1 else 'ies'}"
    )
    final = None
    if stopped:
        verdict, reason = Verdict.INCONCLUSIVE, f"Stopped with {len(history.drafts)} of {limit} drafts: {stopped}."
    elif len(priorities) < FEWEST_PRIORITIES:
        verdict, reason = Verdict.FAIL, f"{counted}; {FEWEST_PRIORITIES} are needed."
    else:
        verdict, reason = Verdict.PASS, f"{counted}."
        final = RunLog(**dict(history), configuration=configuration, final_answer=history.drafts[-1]).final_answer
    result = ReflectResult(
        **dict(history),
        verdict=verdict,
        reason=reason,
        model=str(model),
        configuration=configuration,
        final_answer=final,
        priorities=priorities,
        usage=client.usage,
    )
    return redact_result(result, client.endpoints.secrets)
