"""The loop's records, and the rules that each must meet."""

import re
import unicodedata
from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, Field, StringConstraints, field_validator, model_validator

FEWEST_PRIORITIES = 4
_ITEM = re.compile(r"^(?:\d+[.)]|[-*•])[ \t]+(.+)$", re.MULTILINE)
_AFTER_TITLE = re.compile(r":| [-\u2013\u2014] ")
_FILLER = re.compile(r"[ao]s?|e|d[aeo]s?|em|n[ao]s?|um|uma|com|para|sobre|aprender|estudar|dominar|the|and|of|learn")
QUESTION = "O que é importante para um programador aprender"

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class RunConfiguration(BaseModel):
    iteration_limit: int = Field(default=3, ge=1)
    question: str = QUESTION
    timestamp_started: datetime | None = None
    timestamp_completed: datetime | None = None

    @field_validator("question")
    @classmethod
    def _the_fixed_question(cls, question: str) -> str:
        # Some keyboards write "é" as two code points.
        if unicodedata.normalize("NFC", question) != QUESTION:
            raise ValueError(f'the question must be "{QUESTION}"')
        return QUESTION


class DraftResponse(BaseModel):
    iteration_index: int = Field(ge=0)
    content: str
    improvements_applied: list[str] = []
    source_reflection_id: str | None = None


class ReflectionNote(BaseModel):
    reflection_id: Words
    iteration_index: int = Field(ge=0)
    strengths: list[str] = []
    gaps: list[str] = []
    action_items: list[Words] = []
    reuse_flag: bool = False

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if not self.action_items and not self.reuse_flag:
            raise ValueError("action_items may be empty only when reuse_flag is set")
        return self


class History(BaseModel):
    """A run so far. An outage can end one at any step."""

    drafts: list[DraftResponse] = []
    reflections: list[ReflectionNote] = []

    @model_validator(mode="after")
    def _each_step_follows_the_last(self) -> Self:
        if [draft.iteration_index for draft in self.drafts] != list(range(len(self.drafts))):
            raise ValueError("drafts must be numbered from 0, with no gaps")
        if len(self.drafts) - len(self.reflections) not in (0, 1):
            raise ValueError("drafts and reflections must alternate")
        if [note.iteration_index for note in self.reflections] != list(range(len(self.reflections))):
            raise ValueError("each reflection must have the index of the draft that it reviews")
        names = [note.reflection_id for note in self.reflections]
        if len(set(names)) < len(names):
            raise ValueError("each reflection needs an id of its own")
        if [draft.source_reflection_id for draft in self.drafts] != [None, *names][: len(self.drafts)]:
            raise ValueError("each draft but the first must name the reflection before it")
        for note, reviewed, following in zip(self.reflections, self.drafts, self.drafts[1:], strict=False):
            if note.reuse_flag and following.content != reviewed.content:
                raise ValueError("a reflection with reuse_flag must carry its draft forward unchanged")
        return self


class RunLog(History):
    """A finished run on the fixed question."""

    configuration: RunConfiguration = Field(default_factory=RunConfiguration)
    final_answer: DraftResponse

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        limit = self.configuration.iteration_limit
        if (len(self.drafts), len(self.reflections)) != (limit, limit - 1):
            raise ValueError(f"a limit of {limit} takes {limit} drafts and {limit - 1} reflections")
        if self.final_answer != self.drafts[-1]:
            raise ValueError("final_answer must be the last draft")
        if len(priorities_in(self.final_answer.content)) < FEWEST_PRIORITIES:
            raise ValueError(f"the final draft must hold at least {FEWEST_PRIORITIES} distinct learning priorities")
        return self


def priorities_in(content: str) -> list[str]:
    """The titles of the list's items. Two that differ only in case, accents, plurals or word order count once."""
    distinct: dict[frozenset[str], str] = {}
    for item in _ITEM.findall(content):
        title = _AFTER_TITLE.split(item, maxsplit=1)[0].strip(" *_")
        if words := _key_words(title):
            distinct.setdefault(words, title)
    return list(distinct.values())


def _key_words(title: str) -> frozenset[str]:
    plain = "".join(each for each in unicodedata.normalize("NFKD", title.casefold()) if not unicodedata.combining(each))
    return frozenset(
        word.removesuffix("s") for word in re.findall(r"[^\W_][\w+#]*", plain) if not _FILLER.fullmatch(word)
    )
