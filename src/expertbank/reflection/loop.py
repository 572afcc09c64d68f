"""The loop itself. What is being written, and who criticises it, is up to the `Author`."""

from dataclasses import dataclass, field
from typing import Protocol

from pydantic import BaseModel

from expertbank.errors import Explained, UserError
from expertbank.llm.failures import NoAnswer
from expertbank.reflection.models import DraftResponse, History, ReflectionNote

MOST_ITERATIONS = 100


class Critique(BaseModel):
    """With no action items, the draft stands as it is."""

    strengths: list[str]
    gaps: list[str]
    action_items: list[str]


@dataclass(frozen=True)
class Revision:
    content: str
    improvements: list[str] = field(default_factory=list)


class Author(Protocol):
    """Each step may raise `NoAnswer`."""

    async def first_draft(self) -> str: ...

    async def critique(self, draft: DraftResponse) -> Critique: ...

    async def revise(self, draft: DraftResponse, note: ReflectionNote) -> Revision: ...


async def run_loop(author: Author, iteration_limit: int) -> tuple[History, str | None]:
    """N drafts and N-1 reflections; or those that were done, and why the rest are missing."""
    if not 1 <= iteration_limit <= MOST_ITERATIONS:
        raise UserError(f"The iteration limit must be from 1 to {MOST_ITERATIONS}, not {iteration_limit}.")
    drafts: list[DraftResponse] = []
    notes: list[ReflectionNote] = []
    stopped = None
    try:
        drafts.append(DraftResponse(iteration_index=0, content=await author.first_draft()))
        while len(drafts) < iteration_limit:
            draft = drafts[-1]
            # A draft that was carried forward has been reviewed already.
            settled = notes and notes[-1].reuse_flag
            critique = Critique(**notes[-1].model_dump()) if settled else await author.critique(draft)
            notes.append(note := _note(critique, draft))
            revision = Revision(draft.content) if note.reuse_flag else await author.revise(draft, note)
            drafts.append(
                DraftResponse(
                    iteration_index=len(drafts),
                    content=revision.content,
                    # A model may claim a change and hand back the same text.
                    improvements_applied=_said(revision.improvements) if revision.content != draft.content else [],
                    source_reflection_id=note.reflection_id,
                )
            )
    except (NoAnswer, Explained) as error:
        if isinstance(error, Explained) and not drafts:  # Such as a bad key. Later, there is paid work to keep.
            raise
        stopped = str(error).rstrip(".")
    return History(drafts=drafts, reflections=notes), stopped


def _note(critique: Critique, draft: DraftResponse) -> ReflectionNote:
    actions = _said(critique.action_items)
    return ReflectionNote(
        reflection_id=f"reflection-{draft.iteration_index}",
        iteration_index=draft.iteration_index,
        strengths=_said(critique.strengths),
        gaps=_said(critique.gaps),
        action_items=actions,
        reuse_flag=not actions,
    )


def _said(items: list[str]) -> list[str]:
    return list(dict.fromkeys(item.strip() for item in items if item.strip()))
